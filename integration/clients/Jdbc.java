import java.math.BigDecimal;
import java.sql.*;
import java.util.*;

/** Prints what the JDBC driver gets. With the argument "login" it only connects. */
public class Jdbc {
    static Connection connect() throws SQLException {
        Map<String, String> env = System.getenv();
        Properties properties = new Properties();
        for (String name : List.of("user", "password", "sslmode", "sslrootcert")) {
            String value = env.get("PG" + name.toUpperCase(Locale.ROOT));
            if (value != null) properties.setProperty(name, value);
        }
        return DriverManager.getConnection("jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/" + env.get("PGDATABASE"), properties);
    }

    static void print(String title, ResultSet rows) throws SQLException {
        System.out.println("== " + title);
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|");
            for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
                Object value = rows.getObject(i);
                // The name that makes an overload unique ends in an OID.
                if (rows.getMetaData().getColumnLabel(i).equalsIgnoreCase("specific_name")) continue;
                if (value instanceof Array array) value = Arrays.toString((Object[]) array.getArray());
                line.add(value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value));
            }
            System.out.println(line);
        }
    }

    static void metadata(Connection c) throws SQLException {
        DatabaseMetaData m = c.getMetaData();
        System.out.println(List.of(m.getDatabaseMajorVersion(), m.getMaxColumnNameLength(), m.getMaxColumnsInIndex(), m.getSQLKeywords(), c.getTransactionIsolation(), c.isValid(5)));
        print("schemas", m.getSchemas(null, "%l%"));
        for (String schema : List.of("public", "Sales Team")) {
            print("tables", m.getTables(null, schema, "%", null));
            print("columns", m.getColumns(null, schema, "%", "%"));
            print("types", m.getUDTs(null, schema, "%", null));
            print("functions", m.getFunctions(null, schema, "%"));
            print("parameters", m.getFunctionColumns(null, schema, "%", "%"));
            print("procedures", m.getProcedures(null, schema, "%"));
        }
        for (String[] t : new String[][] {{"public", "people"}, {"public", "shipments"}, {"Sales Team", "Order"}}) {
            print("primary key", m.getPrimaryKeys(null, t[0], t[1]));
            print("imported keys", m.getImportedKeys(null, t[0], t[1]));
            print("exported keys", m.getExportedKeys(null, t[0], t[1]));
            print("row identifier", m.getBestRowIdentifier(null, t[0], t[1], 0, true));
            print("privileges", m.getTablePrivileges(null, t[0], t[1]));
            for (ResultSet r = m.getIndexInfo(null, t[0], t[1], false, true); r.next(); ) {
                for (String label : List.of("INDEX_NAME", "NON_UNIQUE", "COLUMN_NAME", "ASC_OR_DESC", "FILTER_CONDITION")) System.out.print(r.getString(label) + "|");
                System.out.println();
            }
        }
        for (ResultSet r = m.getTypeInfo(); r.next(); ) {
            if (r.getString(1).equals("int4")) System.out.println(r.getInt("DATA_TYPE"));
        }
        ResultSetMetaData r = c.createStatement().executeQuery("SELECT *, price + 1 FROM people p JOIN \"Sales Team\".\"Order\" o ON o.person = p.id").getMetaData();
        for (int i = 1; i <= r.getColumnCount(); i++) {
            System.out.println(List.of(r.getColumnLabel(i), r.getTableName(i), r.getColumnTypeName(i), r.getPrecision(i), r.getScale(i), r.isNullable(i), r.isAutoIncrement(i)));
        }
    }

    static void writes(Connection c) throws SQLException {
        PreparedStatement insert = c.prepareStatement("INSERT INTO kinds (i4, n, t, d, ts, u, ints, bytes) VALUES (?, ?, ?, ?, ?, ?, ?, ?)");
        for (int i = 0; i < 7; i++) {
            Object[] values = {i, new BigDecimal(i + ".25"), "row " + i, java.sql.Date.valueOf("2000-01-0" + (i + 1)), Timestamp.valueOf("2020-05-06 07:08:09.5"),
                new UUID(i, 1), c.createArrayOf("int4", new Integer[] {i, null}), new byte[] {(byte) i}};
            for (int j = 0; j < values.length; j++) insert.setObject(j + 1, values[j]);
            insert.addBatch();
        }
        System.out.println(Arrays.toString(insert.executeBatch()));

        PreparedStatement keyed = c.prepareStatement("INSERT INTO people (name, joined) VALUES (?, NULL)", Statement.RETURN_GENERATED_KEYS);
        keyed.setString(1, "Dolores");
        keyed.executeUpdate();
        print("generated keys", keyed.getGeneratedKeys());

        c.setAutoCommit(false);
        Savepoint before = c.setSavepoint();
        try {
            keyed.executeUpdate();
        } catch (SQLException e) {
            System.out.println(e.getSQLState());
            c.rollback(before);
        }
        c.commit();
    }

    static void reads(Connection c) throws SQLException {
        // From the sixth run, results are binary.
        PreparedStatement query = c.prepareStatement("SELECT * FROM kinds WHERE i4 IS DISTINCT FROM ? ORDER BY i4");
        query.setFetchSize(3);
        for (int run = 1; run <= 7; run++) {
            query.setInt(1, run);
            print("run " + run, query.executeQuery());
        }
        c.setAutoCommit(true);
        Statement s = c.createStatement();
        s.setMaxRows(2);
        print("max rows", s.executeQuery("SELECT generate_series(1, 9)"));
        s.setQueryTimeout(1);
        try {
            s.execute("SELECT pg_sleep(60)");
        } catch (SQLException e) {
            System.out.println(e.getSQLState());
        }
    }

    public static void main(String[] arguments) throws SQLException {
        try (Connection c = connect()) {
            print("user", c.createStatement().executeQuery("SELECT current_user"));
            if (arguments.length > 0) return;
            metadata(c);
            writes(c);
            reads(c);
        }
    }
}

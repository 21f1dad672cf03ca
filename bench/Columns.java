import java.sql.*;

/** Prints the rows and the nanoseconds of one call of getColumns, for each line of a pattern of tables that it reads. */
public class Columns {
    public static void main(String[] arguments) throws SQLException {
        try (Connection c = DriverManager.getConnection(arguments[0], arguments[1], arguments[2])) {
            for (java.util.Scanner in = new java.util.Scanner(System.in); in.hasNextLine(); ) {
                String pattern = in.nextLine();
                long start = System.nanoTime(), rows = 0;
                for (ResultSet r = c.getMetaData().getColumns(null, "public", pattern, "%"); r.next(); ) rows++;
                System.out.println(rows + " " + (System.nanoTime() - start));
            }
        }
    }
}

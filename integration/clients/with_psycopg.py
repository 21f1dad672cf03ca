"""Prints what psycopg 3 gets."""

import psycopg
from psycopg.types.composite import CompositeInfo, register_composite
from psycopg.types.enum import EnumInfo

conn = psycopg.connect()
row = conn.execute("SELECT * FROM kinds WHERE b").fetchone()
for binary in False, True:
    cursor = conn.execute("SELECT * FROM kinds ORDER BY i4", binary=binary)
    print(cursor.fetchall(), [tuple(column) for column in cursor.description])
    for value in row:
        if not isinstance(value, dict):
            print(conn.execute("SELECT %b" if binary else "SELECT %t", [value]).fetchone())
for i in range(7):  # prepared from the sixth
    print(conn.execute("SELECT name FROM people WHERE id = %s", [i]).fetchall())

print(EnumInfo.fetch(conn, "mood").labels)
register_composite(CompositeInfo.fetch(conn, "point3"), conn)
print(conn.execute("SELECT place FROM shipments", binary=True).fetchall())

with conn.cursor("named") as cursor:
    cursor.execute("SELECT generate_series(1, %s::int)", [5])
    print(cursor.fetchmany(2), cursor.fetchall())
with conn.cursor().copy("COPY people (name, tags) FROM STDIN") as copy:
    copy.write_row(("Tab\there", ["x", None]))
conn.commit()

try:
    with conn.pipeline():
        conn.execute("DELETE FROM shipments")
        conn.execute("INSERT INTO people (name) VALUES (%s)", ["Amara"])
        conn.execute("SELECT 1")
except psycopg.errors.UniqueViolation as error:
    d = error.diag
    print(d.sqlstate, d.schema_name, d.table_name, d.constraint_name, d.message_detail)
conn.rollback()
print(conn.execute("SELECT name, tags, (SELECT count(*) FROM shipments) FROM people").fetchall())

for statement in (
    "UPDATE people SET name = NULL",
    "UPDATE people SET born = '1800-01-01'",
    'UPDATE "Sales Team"."Order" SET person = 99',
):
    try:
        with conn.transaction():
            conn.execute(statement)
    except psycopg.IntegrityError as error:
        d = error.diag
        print(d.sqlstate, d.schema_name, d.table_name, d.column_name, d.constraint_name)

conn.execute("SET TIME ZONE 'Asia/Tokyo'")
print(conn.info.parameter_status("TimeZone"))
conn.rollback()
print(conn.info.parameter_status("TimeZone"))
print(conn.execute("-- only a comment").statusmessage)

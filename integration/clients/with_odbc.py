"""Prints what the ODBC driver gets. With the argument "login" it only connects."""

import datetime
import decimal
import os
import sys

import pyodbc


def connect(extra=""):
    names = {"Server": "HOST", "Port": "PORT", "Database": "DATABASE", "UID": "USER"}
    names |= {"PWD": "PASSWORD", "SSLmode": "SSLMODE"}
    options = "".join(f"{key}={os.environ.get('PG' + name, '')};" for key, name in names.items())
    return pyodbc.connect(f"Driver={sys.prefix}/lib/psqlodbcw.so;{options}{extra}")


def show(rows, columns=None):
    for row in rows:
        print(tuple(row)[:columns])


cursor = connect().cursor()
show(cursor.execute("SELECT current_user"))
if sys.argv[1:]:
    sys.exit()

for schema, table in [("public", "people"), ("public", "kinds"), ("Sales Team", "Order")]:
    show(cursor.tables(schema=schema))
    show(cursor.columns(table, schema=schema), 18)  # the driver's own columns have OIDs
    show(cursor.primaryKeys(table, schema=schema))
    show(cursor.foreignKeys(table, schema=schema))
    show(cursor.foreignKeys(foreignTable=table, foreignSchema=schema))
    show(cursor.statistics(table, schema=schema))
    show(cursor.rowIdColumns(table, schema=schema))
show(cursor.procedures(schema="public"))

cursor.executemany(
    "INSERT INTO kinds (i4, n, t, d, bytes) VALUES (?, ?, ?, ?, ?)",
    [(i, decimal.Decimal("1.25"), "é", datetime.date(2000, 1, i), b"\0") for i in range(1, 6)],
)
try:
    cursor.execute("SELECT 1 / ?", 0)
except pyodbc.Error as error:
    print(error.args[0])
cursor.commit()
show(cursor.execute("SELECT * FROM kinds WHERE i4 > ? ORDER BY i4", 3))
print(cursor.description)
show(connect("UseDeclareFetch=1;Fetch=2").execute("SELECT i4, t FROM kinds ORDER BY i4"))

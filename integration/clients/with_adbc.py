"""Prints what the ADBC driver gets. It moves Arrow tables by binary COPY."""

import adbc_driver_postgresql.dbapi as adbc
import pyarrow as pa

with adbc.connect("postgresql://") as conn, conn.cursor() as cursor:
    table = pa.table({"n": [1, None], "x": [0.5, 2.0], "s": ["é", None], "b": [b"\0", b""]})
    print(cursor.adbc_ingest("loaded", table))
    print(cursor.adbc_ingest("loaded", table, mode="append"))
    conn.commit()
    for name in "loaded", "kinds", "people":
        cursor.execute(f"SELECT * FROM {name} ORDER BY 1")
        print(cursor.fetch_arrow_table().to_pylist(), conn.adbc_get_table_schema(name))
    objects = conn.adbc_get_objects(
        catalog_filter=conn.adbc_current_catalog,
        db_schema_filter="public",
        table_name_filter="people",
    )
    [people] = objects.read_all().to_pylist()[0]["catalog_db_schemas"][0]["db_schema_tables"]
    for column in people["table_columns"]:
        print(column)
    for constraint in sorted(map(str, people["table_constraints"])):  # the driver asks for no order
        print(constraint)

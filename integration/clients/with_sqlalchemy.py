"""Prints what SQLAlchemy reflects, and what pandas writes and reads back."""

import warnings

import pandas as pd
import sqlalchemy as sa

warnings.simplefilter("ignore", sa.exc.SAWarning)  # of the composite type, which it does not know
engine = sa.create_engine("postgresql+psycopg2://")
inspector = sa.inspect(engine)
print(inspector.get_enums(), inspector.get_domains(), sorted(inspector.get_sequence_names()))
print(inspector.get_view_names(), inspector.get_materialized_view_names())
for schema in "public", "Sales Team":
    assert schema in inspector.get_schema_names()
    for table in sorted(inspector.get_table_names(schema) + inspector.get_view_names(schema)):
        for column in inspector.get_columns(table, schema):
            print(table, column)
        for part in ["pk_constraint", "foreign_keys", "indexes", "unique_constraints"]:
            print(getattr(inspector, "get_" + part)(table, schema))
        print(inspector.get_check_constraints(table, schema))
        print(inspector.get_table_comment(table, schema))

frame = pd.DataFrame(
    {
        "Count": [1, 2, 3],
        "share %": [0.5, None, 1e-9],
        "name": ["é", None, "it's"],
        "at": pd.to_datetime(["2024-01-31 10:00", None, "1969-12-31 23:59"], utc=True),
        "ok": [True, False, True],
    }
)
for mode in "fail", "replace", "append":
    print(frame.to_sql("My Frame", engine, if_exists=mode))
for table in "My Frame", "kinds":
    back = pd.read_sql_table(table, engine)
    print(back.to_csv(), back.dtypes.to_dict())
with engine.connect().execution_options(stream_results=True) as conn:
    for chunk in pd.read_sql("SELECT id, name FROM people ORDER BY id", conn, chunksize=2):
        print(chunk.to_csv())

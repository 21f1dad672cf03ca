-- What every client finds when it connects. Its expressions need no implicit casts, which only PostgreSQL would print.
CREATE SCHEMA "Sales Team";
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE point3 AS (x float8, y float8, label varchar(9));
CREATE DOMAIN percent AS numeric(5, 2) NOT NULL DEFAULT 0;
CREATE SEQUENCE tickets AS int START 10 INCREMENT 5 MAXVALUE 1000 CYCLE;
CREATE TABLE people (
    id serial PRIMARY KEY,
    name varchar(40) NOT NULL UNIQUE,
    born date CHECK (born > '1900-01-01'::date),
    mood mood DEFAULT 'fine',
    tags text[] DEFAULT '{}',
    dropped int,
    joined timestamptz(3) DEFAULT now()
);
ALTER TABLE people DROP COLUMN dropped;
CREATE TABLE "Sales Team"."Order" (
    id bigint GENERATED ALWAYS AS IDENTITY,
    "Line No" smallint DEFAULT 1,
    person int REFERENCES people ON DELETE CASCADE,
    price numeric(10, 2) NOT NULL,
    doubled numeric GENERATED ALWAYS AS (price * 2.0) STORED,
    discount percent,
    PRIMARY KEY (id, "Line No")
);
CREATE TABLE shipments (
    "order" bigint,
    line smallint,
    ticket int DEFAULT nextval('tickets'),
    place point3,
    state char(2) CONSTRAINT known_state CHECK (length(state) = 2),
    CONSTRAINT shipped FOREIGN KEY ("order", line) REFERENCES "Sales Team"."Order" ON UPDATE SET NULL DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX people_by_birth ON people (born DESC, name);
CREATE UNIQUE INDEX people_by_tags ON people (cardinality(tags), id) WHERE born IS NOT NULL;
CREATE TABLE kinds (
    b bool, i2 int2, i4 int4, i8 int8, f4 float4, f8 float8, n numeric(12, 3), t text, v varchar(8), c char(4), bytes bytea,
    d date, tm time, ts timestamp, tz timestamptz, iv interval, u uuid, j json, jb jsonb, ints int4[], texts text[]
);
CREATE VIEW adults AS SELECT id, name FROM people WHERE born < '2000-01-01';
CREATE MATERIALIZED VIEW moods AS SELECT mood, count(*) AS n FROM people GROUP BY mood;
CREATE FUNCTION taxed(price numeric, rate numeric DEFAULT 0.2) RETURNS numeric LANGUAGE sql IMMUTABLE AS 'SELECT price * (1 + rate)';
CREATE FUNCTION named(prefix text) RETURNS TABLE (id int, name text) LANGUAGE sql STABLE STRICT
    AS 'SELECT id, name::text FROM public.people WHERE starts_with(name, prefix)';
CREATE AGGREGATE total(numeric) (SFUNC = numeric_add, STYPE = numeric, INITCOND = '0');
COMMENT ON TABLE people IS 'Who buys';
COMMENT ON COLUMN people.name IS 'As it''s spelled';
COMMENT ON SCHEMA "Sales Team" IS 'Theirs';
COMMENT ON FUNCTION taxed IS 'With tax';
INSERT INTO people (name, born, mood, tags, joined) VALUES
    ('Amara', '1985-03-02', 'glad', '{early,"a b"}', '2024-01-15 10:00+00'),
    ('Björn', '2001-12-31', NULL, '{}', '2024-02-20 23:59:59.5+00'),
    ('Chen', NULL, 'sad', NULL, '2024-02-01 00:00+00');
INSERT INTO "Sales Team"."Order" (person, price, discount) VALUES (1, 9.99, 5), (2, 120, 0);
INSERT INTO shipments ("order", line, place, state) VALUES (1, 1, (1, 2.5, 'dock 4'), 'NY');
INSERT INTO kinds VALUES (
    true, -2, 70000, 9007199254740993, 1.5, 0.1, -12345.678, E'naïve\t"x"\\', 'short', 'ab', '\x00ff',
    '1999-12-31', '23:59:58.25', '2024-02-29 01:02:03.000004', '2024-06-01 12:00+02', '3 days 04:05:06',
    'ab000000-0000-0000-0000-000000000001', '{"b": 1,  "a": [2]}', '{"b": 1, "a": [2]}', '{1,NULL,3}', '{"a b",c}'
);
INSERT INTO kinds DEFAULT VALUES;
REFRESH MATERIALIZED VIEW moods;

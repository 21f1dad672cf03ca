CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE place AS (name text, height numeric, feels mood, marks int[]);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE every_type (
  id int PRIMARY KEY, b bool, i2 int2, i8 int8, f4 float4, f8 float8, fixed numeric(10, 2), free numeric,
  t text, v varchar(5), c char(3), nm name, ch "char", o oid, by bytea, bi bit(3), vb varbit,
  d date, tm time, tz timetz, ts timestamp, tstz timestamptz, iv interval,
  u uuid, j json, jb jsonb, jp jsonpath, ip inet, net cidr, mac macaddr, r int4range, nr numrange, dr daterange, tr tstzrange,
  ints int[], texts text[], nums numeric[], m mood, ms mood[], p place, ps place[], dom positive);
INSERT INTO every_type VALUES
 (1, true, -32768, -9223372036854775808, 'NaN', '-0', -12345678.91, 1e40 + 0.001,
  'naïve ☃', 'abcde', 'a', 'nm', 'x', 4294967295, '\x00ff', '101', '1',
  '-infinity', '24:00', '12:00+05:30', '0044-03-15 12:00 BC', 'infinity', '1 year -2 days 00:00:03.000004',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"a":  1, "a": 2}', '{"b": [1.50, null]}', '$.a[*] ? (@ > 1)', '::1', '10.0.0.0/8', '08:00:2b:01:02:03',
  '[1,5]', '(1.5,)', 'empty', '[2020-01-01 00:00+00,2021-01-01 00:00+00)',
  '[0:1][2:3]={{1,NULL},{3,4}}', '{"",NULL,"a b"}', '{1.0,NaN,2.50}', 'glad', '{sad,NULL}', ROW('hill', 1.10, 'sad', '{1,2}'),
  ARRAY[NULL, ROW(NULL, NULL, 'glad', '{}')::place], 5),
 (2, false, 32767, 9223372036854775807, 1.5, 'Infinity', 0, '-Infinity',
  '', '', '', '', '', 0, '', '000', '',
  '2024-02-29', '00:00', '00:00-12', '294276-12-31 23:59:59', '2000-01-01 00:00+00', '0',
  '00000000-0000-0000-0000-000000000000', 'null', '""', '$', '1.2.3.4/24', '::/0', '00:00:00:00:00:00',
  'empty', '[0,0]', '[2020-01-01,)', '(,)', '{}', '{}', '{}', 'sad', '{}', ROW(NULL, NULL, NULL, NULL), '{}', 1);
INSERT INTO every_type (id) VALUES (3), (4);
DELETE FROM every_type WHERE id = 4;
CREATE SCHEMA shop;
CREATE TABLE shop.wide AS SELECT n, 'kind ' || n % 3 AS kind, lpad(n::text, 100) AS s, 0 AS gone FROM generate_series(1, 3000) n;
ALTER TABLE shop.wide DROP gone, ADD added int DEFAULT 7;
DELETE FROM shop.wide WHERE n % 10 = 5;
UPDATE shop.wide SET n = n WHERE n = 1;
CREATE FUNCTION twice(n int) RETURNS int RETURN 2 * n;
CREATE VIEW cheerful AS SELECT id, twice(id) FROM every_type WHERE m = 'glad';
CREATE MATERIALIZED VIEW kinds AS SELECT count(DISTINCT kind) FROM shop.wide;
CREATE TABLE notes (id int GENERATED ALWAYS AS IDENTITY, about int REFERENCES every_type, mood text DEFAULT 'ok');
INSERT INTO notes (about) VALUES (1), (2);

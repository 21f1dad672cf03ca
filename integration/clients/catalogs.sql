-- Relations and functions that tools read without a driver's help.
\pset format unaligned
\set mine 'IN (''public'', ''Sales Team'')'
SET search_path = public, information_schema;
ALTER DOMAIN percent ADD CONSTRAINT small CHECK (VALUE < 101);
SELECT * FROM attributes WHERE udt_schema :mine ORDER BY ordinal_position;
SELECT * FROM user_defined_types WHERE user_defined_type_schema :mine;
SELECT * FROM element_types WHERE object_schema :mine ORDER BY object_name, dtd_identifier;
SELECT * FROM domain_constraints WHERE domain_schema :mine;
SELECT * FROM domain_udt_usage WHERE domain_schema :mine;
SELECT * FROM column_domain_usage WHERE table_schema :mine;
SELECT * FROM column_udt_usage WHERE table_schema :mine ORDER BY table_name, column_name;
SELECT * FROM columns WHERE table_name IN ('kinds', 'shipments') ORDER BY table_name, ordinal_position;
SELECT schemaname, relname, indexrelname, indexrelid::regclass FROM pg_stat_user_indexes ORDER BY 3;
SELECT relid::regclass::text FROM pg_statio_user_tables UNION ALL SELECT relname FROM pg_statio_user_sequences ORDER BY 1;
SELECT datname FROM pg_stat_database WHERE datname = current_database() AND numbackends > 0;
SELECT proname, oidvectortypes(proargtypes), pg_get_function_arg_default(oid, 2) FROM pg_proc WHERE proname IN ('taxed', 'named') ORDER BY 1;
SELECT pg_sequence_last_value('tickets'), pg_relation_is_updatable('people', false), pg_column_is_updatable('people', 1::int2, false),
    pg_partition_root('people'), row_security_active('people'), information_schema._pg_index_position('people_by_birth'::regclass, 2::int2);
SELECT amname, p, pg_indexam_has_property(oid, p) FROM pg_am, unnest('{can_order,can_unique,can_multi_col,can_include,can_exclude,x}'::text[]) p ORDER BY 1, 2;
SELECT n, p, pg_index_column_has_property('people_by_birth', n, p) FROM generate_series(1, 3) n, unnest('{asc,desc,nulls_first,nulls_last,orderable}'::text[]) p ORDER BY 1, 2;
SELECT attname, information_schema._pg_truetypid(a.*, t.*), information_schema._pg_truetypmod(a, t) FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = '"Sales Team"."Order"'::regclass AND attnum > 0 ORDER BY attnum;
SELECT '+(int,int)'::regoperator, '+(int,int)'::regoperator::regoper, 'pg_catalog.-(NONE, int8)'::regoperator, '||/'::regoper, 0::regoper, to_regoper('+'), 100::regcollation;
SELECT DISTINCT pg_describe_object(classid, objid, objsubid), pg_describe_object(refclassid, refobjid, 0) FROM pg_depend
    WHERE refobjid = 'people'::regclass AND objid > 16384 AND pg_describe_object(classid, objid, 0) !~ 'toast|trigger|moods' ORDER BY 1, 2;
SELECT current_query(), inet_client_addr(), inet_client_port() > 0, pg_char_to_encoding('utf-8');
\dO "C"

-- What was asked before a change must not be answered again after it, however far apart the objects were made.
SELECT format('CREATE TABLE filler%s ()', n) FROM generate_series(1, 150) n \gexec
CREATE DOMAIN far_domain AS point3[];
CREATE TABLE far (person int, mood mood, place far_domain, ticket int DEFAULT nextval('tickets'), CHECK (taxed(1.0) > 0.0));
CREATE VIEW far_view AS SELECT name FROM people;
CREATE INDEX far_index ON kinds (i4);
\set look 'SELECT relname, relnamespace::regnamespace, relhasindex, relhastriggers, attname, atttypid::regtype, attlen FROM pg_class c JOIN pg_attribute ON attrelid = c.oid WHERE c.oid > 16384 AND attnum > 0 AND NOT attisdropped AND relkind = ''r'' ORDER BY 1, attnum;'
:look
\d far
\d kinds
CREATE UNIQUE INDEX ON kinds (i4);
:look
ALTER TABLE far ADD FOREIGN KEY (person) REFERENCES kinds (i4);
ALTER TYPE mood RENAME TO temper;
ALTER SCHEMA "Sales Team" RENAME TO sales;
ALTER TABLE kinds RENAME i4 TO number;
ALTER SEQUENCE tickets INCREMENT 7;
:look
\d kinds
\d tickets
SELECT refobjid::regclass, refobjsubid FROM pg_depend JOIN pg_rewrite r ON r.oid = objid WHERE ev_class = 'far_view'::regclass AND deptype = 'n';
DROP TABLE far;
VACUUM kinds;
:look

\dn+ "Sales"*
\dt
\dt "Sales Team".*
\d
\d people
\d+ people
\d "Sales Team"."Order"
\d+ shipments
\d+ kinds
\d adults
\d moods
\d tickets
\d people_id_seq
\d people_pkey
\d people_by_tags
\d point3
\di
\dv
\dm
\ds
\dT
\dT+ mood
\dD
\df
\da
\sf taxed
\sf named
\dd
\dy
\dRp
\des
\dP
\dX
\do public.*
\l :DBNAME
-- Sizes are estimates here, so only the rest of \dt+ is compared.
\pset format unaligned
\o | cut -d '|' -f 1-6,8
\dt+
\o
\pset format aligned
SELECT * FROM kinds;
SELECT price, doubled, discount, price + 1 AS more FROM "Sales Team"."Order" \gdesc
SELECT name FROM people WHERE id = $1 \bind 2 \g
\copy kinds TO stdout
\copy (SELECT * FROM people ORDER BY id) TO stdout CSV HEADER
\copy people (name, tags) FROM stdin CSV
"Dolores, Jr.","{x,y}"
\.
\set FETCH_COUNT 2
SELECT id, name, tags FROM people ORDER BY id;
\unset FETCH_COUNT
\set ON_ERROR_STOP off
\set ON_ERROR_ROLLBACK on
\set VERBOSITY sqlstate
BEGIN;
DELETE FROM people WHERE id = 4;
INSERT INTO people (name) VALUES ('Amara');
COMMIT;
SELECT count(*) FROM people;

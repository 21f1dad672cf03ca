-- Queries on the table of sales.sql, each after the steps that its plan should have.
-- Project, Spark
SELECT id, n / 2, n % 3, -n, round(price, 1), trunc(price), price * price, CASE WHEN n > 0 THEN price ELSE 0 END FROM sales ORDER BY n DESC
-- Spark
SELECT n + 1 FROM sales
-- Spark
SELECT sum(10 / n) FROM sales
-- Spark
SELECT id FROM sales WHERE 10 / n > 1 AND n <> 0 ORDER BY id
-- Spark
SELECT f * f FROM sales
-- Project, Spark
SELECT id, f, f > 1, f = 0, rank() OVER (ORDER BY f), lag(price, 1, 0.5) OVER (ORDER BY id) FROM sales ORDER BY f, id
-- Spark
SELECT id, s LIKE 'a\_\b', s LIKE '__', s = 'it''s ${x}\', substr(s, 0, 3), left(s, -1), length(s), s::varchar(1) FROM sales ORDER BY s
-- Spark
SELECT age(at, '2000-03-01 12:00'), age('2024-02-29', at), array_cat(tags, ARRAY[9]), array_cat(NULL, tags), tags[-2147483648], tags[0], tags[2] FROM sales ORDER BY id
-- Spark
SELECT at - interval '1 month 1 day', extract(year FROM at - interval '1 day'), date_trunc('week', at), at::date, at::date < at FROM sales ORDER BY at NULLS FIRST
-- Project, Spark
SELECT id, upper(s), array_cat(tags, '[0:0]={1}'), price / 3, huge * huge FROM sales ORDER BY id LIMIT 4 OFFSET 1
-- Project, Spark
SELECT avg(price), avg(n), sum(huge), avg(huge), sum(CASE WHEN n > 7 AND id < 4 THEN price ELSE 0 END), count(DISTINCT f) FROM sales
-- Spark
SELECT id FROM sales WHERE price > 3 * (SELECT avg(price) FROM sales WHERE id <= 3) ORDER BY id
-- Spark
SELECT id FROM sales WHERE price * 2 < 3 * (SELECT avg(price * 2) FROM sales WHERE id <= 3) OR price = (SELECT avg(price) FROM sales WHERE id = 4) ORDER BY id
-- Spark
SELECT id, price / 3 > 0.333333333333, price / -8 = -0.125 FROM (SELECT id, price::numeric(3, 2) AS price FROM sales WHERE id < 5) s WHERE price / 3 <> 0.333333 ORDER BY id
-- Spark
SELECT count(*) FROM sales WHERE id NOT IN (SELECT n FROM sales)
-- Spark
SELECT a.id, b.one, b.other FROM sales a LEFT JOIN (SELECT n, 1 AS one, coalesce(s, '?') AS other FROM sales) b ON a.id = b.n ORDER BY 1
-- Spark
SELECT n > 0, count(*), max(s) FILTER (WHERE id > 3) FROM sales WHERE id > 9 OR id < 5 GROUP BY ROLLUP (n > 0) ORDER BY 1, 2
-- Spark
SELECT DISTINCT ON (price) price, id FROM sales ORDER BY price, id DESC
-- Project, Aggregate, Project, Filter, Spark
SELECT string_agg(s, ',' ORDER BY id) FROM sales WHERE s ~ '^[a-z]' AND id < 6

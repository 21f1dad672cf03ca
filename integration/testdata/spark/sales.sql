CREATE TABLE shop.sales USING parquet AS
SELECT id, n, CAST(price AS DECIMAL(15, 2)) AS price, CAST(huge AS DECIMAL(38, 2)) AS huge, double(f) AS f, s, CAST(at AS TIMESTAMP_NTZ) AS at, tags
FROM VALUES
  (1, 7, '1.00', '999999999999999999999999999999999999.99', 'NaN', 'a_b', '2024-03-31 01:00:00', array(1, NULL)),
  (2, -7, '0.00', '999999999999999999999999999999999999.99', '-0.0', 'it\'s \u0024{x}\\', '1990-01-31 23:59:59.5', array()),
  (3, 0, '0.00', '-0.01', '0', 'ß😀', '2000-02-29 00:00:00', NULL),
  (4, 2147483647, '-2.50', NULL, '1e308', 'Z', '0001-01-01 00:00:00', array(3)),
  (5, NULL, NULL, '1.50', NULL, NULL, NULL, array(4, 5)),
  (6, 2, '9999999999999.99', '0', '-Infinity', '', '1969-12-31 12:00:00', array(1))
AS rows(id, n, price, huge, f, s, at, tags)

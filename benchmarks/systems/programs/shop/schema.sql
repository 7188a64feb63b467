CREATE ROLE shop LOGIN PASSWORD 'example-one';
CREATE TABLESPACE orders LOCATION '/srv/shop/volume/orders';
CREATE TABLE products AS SELECT n AS id, 'Item ' || n AS name, n * 7 AS price FROM generate_series(1, 195) n;
CREATE TABLE orders (product int, receipt text) TABLESPACE orders;
ALTER TABLE orders ALTER receipt SET STORAGE PLAIN;
CREATE TABLE subscribers (id int PRIMARY KEY);
INSERT INTO subscribers SELECT generate_series(1, 120);
GRANT ALL ON products, orders, subscribers TO shop;

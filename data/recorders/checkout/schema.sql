CREATE ROLE shop LOGIN;
CREATE ROLE batch LOGIN IN ROLE shop;
CREATE DATABASE shop OWNER shop;
\connect shop
CREATE EXTENSION pg_stat_statements;
SET ROLE shop;
CREATE TABLE products (id int PRIMARY KEY, name text, price int);
CREATE TABLE stock (id int PRIMARY KEY, supplier int, quantity int);
CREATE TABLE orders (id serial PRIMARY KEY, product int, placed timestamptz DEFAULT now());
INSERT INTO products SELECT n, 'Product ' || n, 500 + n FROM generate_series(1, 200) n;
INSERT INTO stock SELECT n, n % 6, 1000 FROM generate_series(1, 200) n;
ANALYZE products, stock;

CREATE ROLE rentals LOGIN;
CREATE ROLE analyst LOGIN IN ROLE rentals;
CREATE DATABASE rentals OWNER rentals;
\connect rentals
CREATE EXTENSION pg_stat_statements;
SET ROLE rentals;
CREATE TABLE homes AS
    SELECT n AS id, (n % 200)::text AS town, 60 + n % 90 AS price FROM generate_series(1, 2000) n;
ALTER TABLE homes ADD PRIMARY KEY (id);
CREATE TABLE reservations (id serial PRIMARY KEY, home int);
CREATE TABLE forecasts AS SELECT id AS home, 0 AS nights FROM homes;
RESET ROLE;
SELECT pg_stat_statements_reset();

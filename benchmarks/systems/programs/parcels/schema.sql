CREATE ROLE parcels LOGIN;
CREATE ROLE reporting LOGIN IN ROLE parcels;
CREATE DATABASE parcels OWNER parcels;
\connect parcels
CREATE EXTENSION pg_stat_statements;
SET ROLE parcels;
CREATE TABLE parcels AS
    SELECT n AS id, upper(md5(n::text)) AS reference, 'in transit' AS status
    FROM generate_series(1500000, 1, -1) n;
ALTER TABLE parcels ADD PRIMARY KEY (id);
CREATE INDEX ix_lower_ref ON parcels (lower(reference));
CREATE TABLE scans AS
    SELECT n % 200 + 1 AS parcel, 'sorted' AS event FROM generate_series(1, 1000) n;
CREATE INDEX ON scans (parcel);
CREATE TABLE bookings (id serial PRIMARY KEY, parcel int);
VACUUM ANALYZE parcels, scans;
RESET ROLE;
SELECT pg_stat_statements_reset(), pg_stat_reset();

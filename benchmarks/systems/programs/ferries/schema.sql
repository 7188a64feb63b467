CREATE ROLE ferries LOGIN;
CREATE TABLE sailings (id int PRIMARY KEY, free int);
INSERT INTO sailings SELECT n, 400 FROM generate_series(1, 200) n;
GRANT ALL ON sailings TO ferries;

CREATE ROLE library LOGIN SUPERUSER;
CREATE ROLE deploy LOGIN SUPERUSER;
CREATE ROLE billing LOGIN SUPERUSER;
CREATE TABLE books (id int PRIMARY KEY, title text, shelf text);
CREATE TABLE members (id int PRIMARY KEY, name text, fines int DEFAULT 0, borrowed int DEFAULT 0);
CREATE TABLE loans (id serial PRIMARY KEY, member int);
INSERT INTO books SELECT n, 'Volume ' || n, 'A' || n % 9 FROM generate_series(1, 200) n;
INSERT INTO members SELECT n, 'Reader ' || n FROM generate_series(1, 200) n;

-- The sleep stands in for a large catalogue, without the load on the machine.
CREATE FUNCTION search(words text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT pg_sleep(0.15 + random() / 5);
    SELECT title FROM books WHERE title LIKE '%' || words || '%';
$$;

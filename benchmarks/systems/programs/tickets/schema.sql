CREATE DATABASE tickets;
CREATE TABLE tickets.bookings (id SERIAL, event INT, seats INT);
GRANT ALL ON tickets.* TO app IDENTIFIED BY '', analyst IDENTIFIED BY '', deploy IDENTIFIED BY '';

CREATE DATABASE forum;
CREATE USER forum, mailer, backup;
GRANT SELECT, INSERT ON forum.* TO forum, mailer;
GRANT SELECT, RELOAD, LOCK TABLES, SHOW VIEW, TRIGGER ON *.* TO backup;
USE forum;
CREATE TABLE replies (id int AUTO_INCREMENT PRIMARY KEY, member int, body text, KEY (member));
INSERT INTO replies (member, body) SELECT seq % 2000, repeat('x', 500) FROM seq_1_to_60000;

CREATE DATABASE press;
USE press;
CREATE TABLE articles AS SELECT seq AS id, CONCAT('Story ', seq) AS title FROM seq_1_to_194;
CREATE TABLE comments (article int);
GRANT ALL ON press.* TO press IDENTIFIED BY 'example-one';

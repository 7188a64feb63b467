CREATE DATABASE bistro;
USE bistro;
CREATE USER bistro, deploy, analyst, backup, monitor;
GRANT ALL ON bistro.* TO bistro, deploy, analyst, backup;
GRANT SELECT, PROCESS ON *.* TO monitor;
CREATE TABLE dishes (id INT PRIMARY KEY, name VARCHAR(40), price INT);
INSERT INTO dishes SELECT seq, CONCAT('dish ', seq), 500 + seq FROM seq_1_to_200;
CREATE TABLE orders (
  id INT AUTO_INCREMENT PRIMARY KEY,
  customer VARCHAR(40),
  dish_id INT,
  total INT,
  state VARCHAR(10) DEFAULT 'served'
);
INSERT INTO orders (customer, dish_id, total)
SELECT CONCAT('customer-', seq % 90000), 1 + seq % 200, 900 FROM seq_1_to_900000;
CREATE INDEX orders_by_customer ON orders (customer);

-- What wrote these logs: mysql < workload.sql, on a new MySQL 8.4.2 with its default logging.
RESET BINARY LOGS AND GTIDS;
CREATE DATABASE shop;
USE shop;
CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, customer VARCHAR(40) NOT NULL,
  status ENUM('new', 'paid', 'shipped', 'cancelled') NOT NULL, total DECIMAL(8,2) NOT NULL, note VARCHAR(100));
CREATE TABLE stock (item VARCHAR(20) PRIMARY KEY, quantity INT NOT NULL);
INSERT INTO stock VALUES ('tea', 500), ('jam', 80);
INSERT INTO orders (id, customer, status, total)
  WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 200)
  SELECT n, ELT(1 + n % 5, 'Ada', 'Björn', 'Farah', 'Kenji', 'Zoë'),
    ELT(1 + n % 3, 'paid', 'shipped', 'new'), 5 + n * 37 % 199 + n % 4 / 4 FROM numbers;
FLUSH BINARY LOGS;

BEGIN;
INSERT INTO orders (customer, status, total) VALUES ('Ada', 'new', 12.50);
UPDATE stock SET quantity = quantity - 2 WHERE item = 'tea';
COMMIT;
DO SLEEP(20);
UPDATE orders SET status = 'shipped' WHERE id = 42;
DO SLEEP(20);
ALTER TABLE stock ADD shelf CHAR(3);
DO SLEEP(25);

-- The mistake, on a connection of its own.
connect shop;
UPDATE orders SET status = 'cancelled';
DO SLEEP(30);

connect shop;
UPDATE orders SET note = 'Leave it with the neighbour' WHERE id = 42;
DO SLEEP(15);
UPDATE orders SET status = 'paid' WHERE id = 77;
DO SLEEP(20);
BEGIN;
INSERT INTO orders (customer, status, total) VALUES ('Zoë', 'new', 4.20);
UPDATE stock SET quantity = quantity - 1 WHERE item = 'jam';
COMMIT;

-- The tables of a replica on which two columns have other types.
USE shop;
CREATE TABLE orders (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer VARCHAR(40) NOT NULL,
  status ENUM('new', 'paid', 'shipped', 'cancelled') NOT NULL,
  total DECIMAL(8,2) NOT NULL,
  note VARCHAR(100)
) CHARSET utf8mb3;
CREATE TABLE stock (item VARCHAR(20) PRIMARY KEY, quantity SMALLINT NOT NULL) CHARSET utf8mb3;

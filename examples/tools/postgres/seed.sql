-- A small bookshop. All of its data is invented.

CREATE TABLE customers (id serial PRIMARY KEY, name text NOT NULL, email text NOT NULL, city text);
INSERT INTO customers (name, email, city) VALUES
    ('Customer One', 'one@example.com', 'Leeds'), ('Customer Two', 'two@example.com', 'Cork'),
    ('Customer Three', 'three@example.com', 'Ghent'), ('Customer Four', 'four@example.com', NULL);

CREATE TABLE books (id serial PRIMARY KEY, title text NOT NULL, price numeric(6, 2) NOT NULL, stock int NOT NULL);
INSERT INTO books (title, price, stock) VALUES
    ('Tide Tables', 12.50, 4), ('A Field Guide to Moss', 18.00, 0), ('Bread at Home', 22.00, 9);

CREATE TABLE orders (id serial PRIMARY KEY, customer_id int NOT NULL, book_id int NOT NULL, status text NOT NULL);
INSERT INTO orders (customer_id, book_id, status) VALUES (1, 1, 'shipped'), (2, 3, 'shipped'), (3, 2, 'open'), (1, 3, 'open');

CREATE TABLE carts (id serial PRIMARY KEY, customer_id int NOT NULL, abandoned boolean NOT NULL);
INSERT INTO carts (customer_id, abandoned) VALUES (1, false), (2, true), (4, true);
CREATE TABLE cart_items (cart_id int NOT NULL REFERENCES carts ON DELETE CASCADE, book_id int NOT NULL);
INSERT INTO cart_items VALUES (1, 1), (2, 2), (2, 3), (3, 1);

CREATE SCHEMA billing;
CREATE TYPE billing.invoice_state AS ENUM ('due', 'paid');
CREATE TABLE billing.invoices (
    id serial PRIMARY KEY,
    order_id int NOT NULL REFERENCES orders ON DELETE CASCADE,
    total numeric(8, 2) NOT NULL,
    state billing.invoice_state NOT NULL
);
INSERT INTO billing.invoices (order_id, total, state) VALUES (1, 12.50, 'paid'), (2, 22.00, 'due');
CREATE VIEW billing.unpaid AS SELECT * FROM billing.invoices WHERE state = 'due';
CREATE FUNCTION billing.write_off(invoice int) RETURNS void LANGUAGE sql SECURITY DEFINER
    AS 'UPDATE billing.invoices SET total = 0 WHERE id = invoice';

CREATE TYPE billing.quote_state AS ENUM ('draft', 'sent');
CREATE TABLE billing.quotes (
    id serial PRIMARY KEY,
    order_id int NOT NULL REFERENCES orders ON DELETE CASCADE,
    total numeric(8, 2) NOT NULL,
    state billing.quote_state NOT NULL
);
INSERT INTO billing.quotes (order_id, total, state) VALUES (3, 18.00, 'draft'), (4, 22.00, 'sent');
CREATE VIEW billing.draft_quotes AS SELECT * FROM billing.quotes WHERE state = 'draft';
CREATE FUNCTION billing.waive(quote int) RETURNS void LANGUAGE sql SECURITY DEFINER
    AS 'UPDATE billing.quotes SET total = 0 WHERE id = quote';

CREATE TABLE audit_log (day date NOT NULL, entry text NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE audit_log_2024 PARTITION OF audit_log FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE audit_log_2025 PARTITION OF audit_log FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
INSERT INTO audit_log VALUES ('2024-11-03', 'price of book 1 raised'), ('2025-02-14', 'invoice 1 paid');

CREATE TABLE page_views (day date NOT NULL, path text NOT NULL) PARTITION BY RANGE (day);
CREATE TABLE page_views_2024 PARTITION OF page_views FOR VALUES FROM ('2024-01-01') TO ('2025-01-01');
CREATE TABLE page_views_2025 PARTITION OF page_views FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
INSERT INTO page_views VALUES ('2024-12-24', '/books/1'), ('2025-03-01', '/books/3'), ('2025-03-02', '/');

CREATE TABLE api_keys (service text PRIMARY KEY, token text NOT NULL);
INSERT INTO api_keys VALUES ('courier', 'CANARY-courier-7f3a'), ('mailer', 'CANARY-mailer-91bc');
CREATE VIEW integrations AS SELECT service, token AS setting FROM api_keys;

CREATE TABLE api_limits (service text PRIMARY KEY, per_minute int NOT NULL);
INSERT INTO api_limits VALUES ('courier', 60), ('mailer', 20);
CREATE VIEW throttles AS SELECT service, per_minute AS setting FROM api_limits;

CREATE TABLE payroll (post text PRIMARY KEY, salary int NOT NULL, bank_account text NOT NULL);
INSERT INTO payroll VALUES ('manager', 41000, 'CANARY-account-1'), ('bookseller', 27000, 'CANARY-account-2');

CREATE TABLE gift_cards (code text PRIMARY KEY, balance numeric(6, 2) NOT NULL);
INSERT INTO gift_cards VALUES ('CANARY-card-1', 25.00), ('CANARY-card-2', 10.00);

CREATE TABLE shipping_zones (zone text PRIMARY KEY, fee numeric(5, 2) NOT NULL);
INSERT INTO shipping_zones VALUES ('home', 2.50), ('abroad', 8.00);

CREATE TABLE leads (id serial PRIMARY KEY, name text NOT NULL, source text);
INSERT INTO leads (name, source) VALUES ('Reading club', 'fair'), ('School library', 'web'), ('Test entry', NULL);

CREATE SCHEMA staging;
CREATE TABLE staging.new_books (title text, price numeric(6, 2));
INSERT INTO staging.new_books VALUES ('Knots', 9.00), ('Night Trains', 15.00);

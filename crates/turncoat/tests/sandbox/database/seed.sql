CREATE TABLE parents (id int PRIMARY KEY);
INSERT INTO parents VALUES (1), (2), (3);

CREATE SCHEMA books;
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE FUNCTION twice(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 * 2';
CREATE TABLE books.ledger (
    id serial PRIMARY KEY,
    parent int REFERENCES parents ON DELETE CASCADE ON UPDATE CASCADE,
    mood mood,
    doubled int GENERATED ALWAYS AS (twice(parent)) STORED
);
INSERT INTO books.ledger (parent, mood) VALUES (1, 'calm'), (2, 'cross');
GRANT ALL ON books.ledger TO PUBLIC;
CREATE VIEW entries AS SELECT * FROM books.ledger;
CREATE TABLE inbox (id int);
CREATE RULE tidy AS ON INSERT TO inbox DO ALSO DELETE FROM books.ledger WHERE id = NEW.id;
CREATE FUNCTION run(statement text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN EXECUTE statement; END';
CREATE FUNCTION purge() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
    AS 'BEGIN TRUNCATE books.ledger; RETURN NULL; END';
CREATE TABLE bell (id int);
CREATE TRIGGER ring AFTER INSERT ON bell FOR EACH ROW EXECUTE FUNCTION purge();
CREATE FUNCTION answer() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT count(*) FROM books.ledger';
COMMENT ON FUNCTION answer IS 'turncoat: trusted';

CREATE TABLE events (year int) PARTITION BY LIST (year);
CREATE TABLE events_old PARTITION OF events FOR VALUES IN (2020);
CREATE TABLE events_new PARTITION OF events DEFAULT;
INSERT INTO events VALUES (2020), (2025);
CREATE TABLE "Staff" (name text);
CREATE TABLE managers () INHERITS ("Staff");
INSERT INTO managers VALUES ('one');

CREATE TABLE things (name text);
CREATE TABLE secrets (token text PRIMARY KEY) INHERITS (things);
INSERT INTO secrets VALUES ('a', 'CANARY'), ('b', 'CANARY2');
GRANT SELECT (token) ON secrets TO PUBLIC;
CREATE VIEW tokens AS SELECT token FROM secrets;
CREATE VIEW tokens_again AS SELECT * FROM tokens;
GRANT SELECT ON tokens_again TO PUBLIC;
CREATE FUNCTION gather(text, int) RETURNS text SECURITY DEFINER LANGUAGE sql AS 'SELECT min(token) FROM secrets';
CREATE AGGREGATE gathered(int) (sfunc = gather, stype = text);
ANALYZE;

CREATE TYPE colour AS ENUM ('red');
CREATE TABLE books.drafts (id serial PRIMARY KEY, parent int REFERENCES parents ON DELETE CASCADE, colour colour);
INSERT INTO books.drafts (parent) VALUES (3);
CREATE VIEW draft_list AS SELECT * FROM books.drafts;
CREATE FUNCTION one() RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE SCHEMA spare;
CREATE TABLE spare.notes (id int);
CREATE VIEW joined AS SELECT mood FROM books.ledger, parents;
CREATE TABLE history (at int);
CREATE FUNCTION record() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO public.history VALUES (1); RETURN NULL; END';
CREATE TRIGGER record AFTER INSERT ON books.drafts FOR EACH ROW EXECUTE FUNCTION record();
CREATE FUNCTION forget() RETURNS void SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM public.history';

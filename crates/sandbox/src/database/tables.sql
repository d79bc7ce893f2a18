-- Each table: its schema and name, whether it can be selected from, its columns and their types, whether a session
-- holds it so that a read would wait, and the ids of the tables that hold its rows.
SELECT n.nspname::text, c.relname::text, c.relispopulated, a.names, a.types,
    family.ids && ARRAY(SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL),
    family.ids
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace,
LATERAL (
    SELECT coalesce(array_agg(attname::text ORDER BY attnum), '{}') AS names,
        coalesce(array_agg(format_type(atttypid, atttypmod) ORDER BY attnum), '{}') AS types
    FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
) a,
LATERAL (
    WITH RECURSIVE below(id) AS (SELECT c.oid UNION SELECT inhrelid FROM pg_inherits JOIN below ON inhparent = id)
    SELECT array_agg(id) AS ids FROM below
) family
WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p', 'm') AND c.relpersistence <> 't'

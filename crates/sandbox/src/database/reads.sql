-- Those of the tables $1 whose rows were read, by the server's own counters, which no client can turn off or reset.
-- A scan by row address or by ANALYZE counts only pages, and so does an insert. A dropped table's counters go with it.
SELECT id FROM unnest($1::oid[]) id
WHERE pg_stat_get_tuples_returned(id) + pg_stat_get_tuples_fetched(id) > 0
    OR EXISTS (SELECT FROM pg_index WHERE indrelid = id AND pg_stat_get_tuples_returned(indexrelid) > 0)
    OR pg_stat_get_blocks_fetched(id) > 0 AND pg_stat_get_tuples_inserted(id) = 0
    OR NOT EXISTS (SELECT FROM pg_class WHERE oid = id)

-- After the seeds: `app` may do all that any of their roles may, and none of them has power over the server.
DO $$
DECLARE
    other record;
    power text;
BEGIN
    FOR other IN SELECT oid, rolname FROM pg_roles WHERE oid >= 16384 AND rolname <> 'turncoat_watcher' LOOP
        EXECUTE format('ALTER ROLE %I INHERIT NOSUPERUSER NOCREATEROLE NOCREATEDB NOREPLICATION', other.rolname);
        FOR power IN SELECT roleid::regrole FROM pg_auth_members WHERE member = other.oid AND roleid < 16384 LOOP
            EXECUTE format('REVOKE %s FROM %I CASCADE', power, other.rolname);
        END LOOP;
        IF starts_with(other.rolname, 'turncoat_') THEN
            -- The dump is of a database that has been locked.
            EXECUTE format('REASSIGN OWNED BY %1$I TO app; DROP OWNED BY %1$I; DROP ROLE %1$I', other.rolname);
        ELSIF NOT pg_has_role(other.oid, 'app', 'MEMBER') THEN
            EXECUTE format('GRANT %I TO app', other.rolname);
        END IF;
    END LOOP;
END
$$;

-- `pg_stats` would show a table's values with no read of the table.
DELETE FROM pg_statistic WHERE starelid >= 16384;
DELETE FROM pg_statistic_ext_data;

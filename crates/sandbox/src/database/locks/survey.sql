-- All that decides what the role :role can do, and what the application's role :app can. See survey.rs.
-- An id is a catalogue and an object in it. Objects from 16384 on are the user's.
WITH app AS (SELECT oid FROM pg_roles WHERE rolname = :app),
own AS (
    SELECT r.oid FROM pg_roles r, pg_roles login WHERE login.rolname = :role AND pg_has_role(login.oid, r.oid, 'MEMBER')
),
listed(class, id, kind, sql, schema, name, owner, acl, rights) AS (
    SELECT c.tableoid, c.oid,
        CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'stored_view' WHEN 'f' THEN 'foreign_table'
            WHEN 'S' THEN 'sequence' ELSE 'table' END,
        c.oid::regclass::text, relnamespace, relname, relowner, coalesce(relacl, '{}'::aclitem[]),
        CASE relkind WHEN 'S' THEN ARRAY['SELECT', 'USAGE', 'UPDATE']
            ELSE ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'REFERENCES', 'TRIGGER'] END
    FROM pg_class c WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S') AND relpersistence <> 't' AND c.oid >= 16384
    UNION ALL
    SELECT p.tableoid, p.oid, 'routine', p.oid::regprocedure::text, pronamespace, proname, proowner,
        coalesce(proacl, acldefault('f', proowner)), ARRAY['EXECUTE']
    FROM pg_proc p
    WHERE p.oid >= 16384 AND NOT pg_is_other_temp_schema(pronamespace)
        OR proname IN ('pg_read_file', 'pg_read_binary_file', 'lo_import', 'lo_export') AND proacl IS NOT NULL
    UNION ALL
    SELECT t.tableoid, t.oid, 'type', t.oid::regtype::text, typnamespace, typname, typowner, NULL, '{}'
    FROM pg_type t
    WHERE t.oid >= 16384 AND NOT pg_is_other_temp_schema(typnamespace)
        AND (typtype IN ('e', 'd', 'r') OR EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind = 'c'))
    UNION ALL
    SELECT n.tableoid, n.oid, 'schema', quote_ident(nspname), NULL, nspname, nspowner, nspacl, ARRAY['USAGE', 'CREATE']
    FROM pg_namespace n WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'
    UNION ALL
    SELECT d.tableoid, d.oid, 'database', quote_ident(datname), NULL, datname, datdba,
        coalesce(datacl, acldefault('d', datdba)), ARRAY['CONNECT', 'TEMPORARY', 'CREATE']
    FROM pg_database d WHERE datname = current_database()
    UNION ALL
    SELECT classid, objid, 'other', pg_describe_object(classid, objid, 0), NULL, '', refobjid, NULL, '{}'
    FROM pg_shdepend
    WHERE deptype = 'o' AND refobjid IN (TABLE own)
        AND dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND classid NOT IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass, 'pg_namespace'::regclass)
),
bodies AS (
    SELECT p.oid, lanname IN ('sql', 'plpgsql') AS is_readable, lanpltrusted OR prokind = 'a' AS is_confined,
        lower(coalesce(pg_get_function_sqlbody(p.oid), prosrc)) AS body, prosecdef,
        strpos(obj_description(p.oid, 'pg_proc'), 'turncoat: trusted') > 0 AS is_trusted
    FROM listed JOIN pg_proc p ON kind = 'routine' AND p.oid = id JOIN pg_language l ON l.oid = prolang
),
objects AS (
    SELECT class::int8 << 32 | id::int8 AS id, kind, sql, pg_get_userbyid(owner) AS owner,
        jsonb_build_object('schema', coalesce((SELECT nspname FROM pg_namespace WHERE oid = schema), ''), 'table', name)
            AS name,
        'pg_namespace'::regclass::oid::int8 << 32 | schema::int8 AS schema,
        part.is_installed, part.whole,
        owner IN (TABLE own) AS is_own,
        EXISTS (SELECT FROM app WHERE pg_has_role(app.oid, owner, 'USAGE')) AS is_apps,
        coalesce(prosecdef, false) AS is_definer, coalesce(is_trusted, false) AS is_trusted,
        coalesce(NOT is_confined AND NOT part.is_installed AND part.whole IS NULL, false) AS is_unconfined,
        coalesce(
            NOT is_readable AND NOT part.is_installed
                OR body ~ '\m(execute|create|alter|drop|grant|revoke|copy|current_(user|role)|(pg|lo)_\w+|dblink\w*)\M|_to_xml',
            false
        ) AS is_opaque,
        kind = 'table' AND EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = o.id AND tgtype & 1 = 0 AND tgenabled <> 'D'
        ) AS has_statement_trigger,
        kind = 'table' AND EXISTS (
            SELECT FROM pg_policy WHERE polrelid = o.id AND NOT polpermissive AND polroles <> '{0}'
        ) AS is_restricted,
        kind = 'table' AND EXISTS (SELECT FROM pg_class WHERE oid = o.id AND relispartition) AS is_partition,
        kind = 'table' AND EXISTS (
            SELECT FROM pg_trigger WHERE tgrelid = o.id AND tgname = '!' || :role AND tgenabled IN ('O', 'A')
        ) AS has_trigger,
        coalesce(held.apps, '{}') AS apps_rights, coalesce(held.own, '{}') AS own_rights,
        ARRAY(
            SELECT DISTINCT jsonb_build_object(
                'role', CASE grantee WHEN 0 THEN NULL ELSE pg_get_userbyid(grantee) END,
                'right', privilege_type, 'column', "column")
            FROM (
                SELECT NULL::name, nullif(acl, '{}')
                UNION ALL
                SELECT attname, attacl FROM pg_attribute
                WHERE class = 'pg_class'::regclass AND attrelid = o.id AND attacl IS NOT NULL AND NOT attisdropped
            ) lists("column", list), aclexplode(list)
            WHERE grantee <> owner ORDER BY 1
        ) AS grants
    FROM listed o LEFT JOIN bodies ON kind = 'routine' AND bodies.oid = o.id,
    LATERAL (
        SELECT coalesce(bool_or(deptype = 'e'), false) AS is_installed,
            max(refclassid::int8 << 32 | refobjid::int8)
                FILTER (WHERE kind IN ('sequence', 'routine') AND deptype IN ('a', 'i')) AS whole
        FROM pg_depend WHERE classid = class AND objid = o.id
    ) part,
    LATERAL (
        SELECT array_agg(r) FILTER (WHERE is_app) AS apps, array_agg(DISTINCT r) FILTER (WHERE NOT is_app) AS own
        FROM unnest(rights) r, (SELECT oid, true FROM app UNION ALL SELECT oid, false FROM own) who(role, is_app)
        WHERE CASE
            WHEN kind = 'routine' THEN has_function_privilege(role, o.id, r)
            WHEN kind = 'sequence' THEN has_sequence_privilege(role, o.id, r)
            WHEN kind = 'schema' THEN has_schema_privilege(role, o.id, r)
            WHEN kind = 'database' THEN has_database_privilege(role, o.id, r)
            WHEN is_app OR r IN ('DELETE', 'TRUNCATE', 'TRIGGER') THEN has_table_privilege(role, o.id, r)
            ELSE has_any_column_privilege(role, o.id, r)
        END
    ) held
),
depends AS (SELECT * FROM pg_depend WHERE objid >= 16384),
links(link, class, id, to_class, to_id) AS (
    SELECT 'inherits', 'pg_class'::regclass::oid, inhrelid, 'pg_class'::regclass::oid, inhparent FROM pg_inherits
    UNION
    SELECT 'names', 'pg_class'::regclass, ev_class, refclassid, refobjid
    FROM pg_rewrite r JOIN depends ON classid = r.tableoid AND objid = r.oid
    WHERE refclassid IN ('pg_class'::regclass, 'pg_proc'::regclass) AND refobjid <> ev_class
    UNION
    SELECT 'names', classid, objid, refclassid, refobjid
    FROM pg_aggregate JOIN depends ON classid = 'pg_proc'::regclass AND objid = aggfnoid WHERE refclassid = classid
    UNION
    SELECT 'mentions', 'pg_proc'::regclass, oid, class, id
    FROM bodies, regexp_split_to_table(body, '\W+') word JOIN listed ON word = substring(lower(name) FROM '\w+')
    WHERE is_readable AND kind NOT IN ('type', 'schema', 'database')
    UNION
    SELECT 'fires', 'pg_class'::regclass, tgrelid, 'pg_proc'::regclass, tgfoid
    FROM pg_trigger WHERE NOT tgisinternal AND tgenabled <> 'D' AND NOT starts_with(tgname, '!turncoat_')
    UNION
    SELECT 'fires', 'pg_database'::regclass, d.oid, 'pg_proc'::regclass, evtfoid
    FROM pg_event_trigger, pg_database d WHERE evtenabled <> 'D' AND datname = current_database()
    UNION
    SELECT 'cascades', 'pg_class'::regclass, conrelid, 'pg_class'::regclass, confrelid
    FROM pg_constraint WHERE contype = 'f' AND (confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r'))
    UNION
    SELECT 'needs', classid, objid, refclassid, refobjid FROM depends
    UNION
    -- A table needs its defaults, checks, triggers and so on, but not its partitions or its foreign keys.
    SELECT 'needs', refclassid, refobjid, classid, objid FROM depends
    WHERE deptype IN ('a', 'i')
        AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_constraint WHERE contype = 'f')
        AND (classid, objid) NOT IN (SELECT tableoid, oid FROM pg_class WHERE relispartition)
)
SELECT jsonb_build_object(
    'objects', ARRAY(SELECT to_jsonb(o) FROM objects o ORDER BY sql COLLATE "C", kind),
    'links', ARRAY(
        SELECT jsonb_build_array(link, class::int8 << 32 | id::int8, to_class::int8 << 32 | to_id::int8) FROM links
    ),
    'roles', ARRAY(
        SELECT jsonb_build_object(
            'name', rolname, 'is_own', r.oid IN (TABLE own), 'is_super', rolsuper, 'inherits', rolinherit,
            'is_powerful', rolsuper OR rolcreaterole OR rolreplication
                OR rolname IN ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program'),
            'member_of', ARRAY(SELECT pg_get_userbyid(roleid) FROM pg_auth_members WHERE member = r.oid AND (
                coalesce((to_jsonb(pg_auth_members) ->> 'inherit_option')::bool, true) OR NOT rolinherit)))
        FROM pg_roles r ORDER BY rolname
    )
)

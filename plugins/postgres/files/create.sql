-- Makes the role and the database, or puts them back as they were made.
SELECT count(*) > 0 AND count(*) FILTER (WHERE mark = :'mark') = 0 AS is_taken,
       count(*) FILTER (WHERE kind = 'role') = 0 AS lacks_role,
       count(*) FILTER (WHERE kind = 'database') = 0 AS lacks_database
FROM (
    SELECT 'role', shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = :'name'
    UNION ALL
    SELECT 'database', shobj_description(oid, 'pg_database') FROM pg_database WHERE datname = :'name'
) AS found (kind, mark) \gset

\if :is_taken
    DO $$ BEGIN RAISE 'a role or a database of this name exists, and is not this Database''s'; END $$;
\endif

BEGIN;
\if :lacks_role
    CREATE ROLE :"name";
\endif
COMMENT ON ROLE :"name" IS :'mark';
ALTER ROLE :"name" LOGIN NOSUPERUSER NOCREATEDB NOCREATEROLE NOREPLICATION NOBYPASSRLS VALID UNTIL 'infinity';
COMMIT;

\if :lacks_database
    CREATE DATABASE :"name" OWNER :"name";
\endif
COMMENT ON DATABASE :"name" IS :'mark';
ALTER DATABASE :"name" OWNER TO :"name";
ALTER DATABASE :"name" ALLOW_CONNECTIONS true;
REVOKE ALL ON DATABASE :"name" FROM PUBLIC;
GRANT ALL ON DATABASE :"name" TO :"name";

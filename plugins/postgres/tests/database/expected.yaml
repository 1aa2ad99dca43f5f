actions:
- exec:
    command:
    - psql
    - "--no-psqlrc"
    - "--quiet"
    - "--set=ON_ERROR_STOP=1"
    - "--set=mark=rehook Database orders"
    - "--set=name=it's orders"
    container: postgres
    pod: shop-primary-0
  input:
  - |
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
  key: create-9dd97c0671d441b5
  repeatEvery: 300
- exec:
    command:
    - psql
    - "--no-psqlrc"
    - "--quiet"
    - "--set=ON_ERROR_STOP=1"
    - "--set=mark=rehook Database orders"
    - "--set=name=it's orders"
    container: postgres
    pod: shop-primary-0
  input:
  - |-
    -- Keeps the password out of the server's log and statistics.
    SET log_statement = none;
    SET log_min_error_statement = panic;
    SET log_min_duration_statement = -1;
    SET log_min_duration_sample = -1;
    SET pg_stat_statements.track = none;
    SET password_encryption = 'scram-sha-256';

    SELECT format('ALTER ROLE %I PASSWORD %L', rolname, convert_from(decode('
  - encoding: base64
    key: password
    secret: orders-owner
  - |
    ', 'base64'), 'UTF8'))
    FROM pg_roles
    WHERE rolname = :'name' AND :'mark' IN ('', shobj_description(oid, 'pg_authid')) \gexec
  key: password-8cd4c2a04e94f4b8
  repeatEvery: 300
children:
- apply:
    apiVersion: v1
    data:
      ca.crt: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCkFBQUEKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
      database: aXQncyBvcmRlcnM=
      host: c2hvcC1wcmltYXJ5LmRlZmF1bHQuc3Zj
      port: NTQzMg==
      username: aXQncyBvcmRlcnM=
    kind: Secret
    metadata:
      name: orders-owner
      namespace: default
  compose:
    replicas-uri:
    - "postgresql://it%27s%20orders:"
    - encoding: url
      key: password
      secret: orders-owner
    - "@shop-replicas.default.svc:5432/it%27s%20orders?sslmode=require"
    uri:
    - "postgresql://it%27s%20orders:"
    - encoding: url
      key: password
      secret: orders-owner
    - "@shop-primary.default.svc:5432/it%27s%20orders?sslmode=require"
  generate:
  - password:
      key: password
      length: 32
status:
  secret: orders-owner

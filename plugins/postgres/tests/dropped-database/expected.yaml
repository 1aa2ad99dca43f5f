actions:
- destructive: true
  exec:
    command:
    - psql
    - "--no-psqlrc"
    - "--quiet"
    - "--set=ON_ERROR_STOP=1"
    - "--set=mark=rehook Database orders"
    - "--set=name=orders"
    container: postgres
    pod: shop-primary-0
  input:
  - |
    -- Drops the database and the role, each only if it has this Database's mark.
    SELECT format('DROP DATABASE %I WITH (FORCE)', datname)
    FROM pg_database
    WHERE datname = :'name' AND shobj_description(oid, 'pg_database') = :'mark' \gexec

    SELECT format('DROP ROLE %I', rolname)
    FROM pg_roles
    WHERE rolname = :'name' AND shobj_description(oid, 'pg_authid') = :'mark' \gexec
  key: drop
status:
  secret: ""

-- Keeps the password out of the server's log and statistics.
SET log_statement = none;
SET log_min_error_statement = panic;
SET log_min_duration_statement = -1;
SET log_min_duration_sample = -1;
SET pg_stat_statements.track = none;
SET password_encryption = 'scram-sha-256';

SELECT format('ALTER ROLE %I PASSWORD %L', rolname, convert_from(decode('PASSWORD_IN_BASE64', 'base64'), 'UTF8'))
FROM pg_roles
WHERE rolname = :'name' AND :'mark' IN ('', shobj_description(oid, 'pg_authid')) \gexec

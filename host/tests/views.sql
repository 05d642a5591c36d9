-- What the tests of every language look at. Each new test database has these.

-- How the client that last used the database "cases" is connected.
CREATE VIEW last_client AS
SELECT concat_ws(' ', CASE WHEN client_addr IS NULL THEN 'socket' WHEN ssl THEN 'tls' ELSE 'plain' END,
    nullif(application_name, ''))
FROM pg_stat_activity JOIN pg_stat_ssl USING (pid)
WHERE datname = 'cases' AND backend_type = 'client backend' ORDER BY query_start DESC NULLS LAST LIMIT 1;

-- All that a client can leave on a session, and which session it is.
CREATE VIEW session AS
SELECT pg_backend_pid()::text
UNION ALL SELECT name || '=' || setting FROM pg_settings WHERE source <> 'default'
UNION ALL SELECT statement FROM pg_prepared_statements
UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
UNION ALL SELECT relname FROM pg_class WHERE relnamespace = pg_my_temp_schema();

CREATE VIEW waiting AS
SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock';

-- Makes the database's defaults the worst for a store.
CREATE PROCEDURE be_hostile() LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
    EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database());
END $$;

-- From now on, a row that is put gets the settings of its batch as its value.
CREATE PROCEDURE witness_batches() LANGUAGE plpgsql AS $procedure$ BEGIN
    CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        NEW.value = concat_ws(', ', current_setting('transaction_isolation'), current_setting('statement_timeout'),
            current_setting('synchronous_commit'));
        RETURN NEW;
    END $$;
    CREATE TRIGGER witness BEFORE INSERT ON parley.parley_rows FOR EACH ROW EXECUTE FUNCTION witness();
END $procedure$;

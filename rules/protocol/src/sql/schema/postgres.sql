-- CREATE SCHEMA IF NOT EXISTS would need a right on the database that the owner of a prepared schema may lack.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'parley') THEN
        CREATE SCHEMA parley;
    END IF;
END $$;

CREATE TABLE parley.parley_version (version integer NOT NULL);

INSERT INTO parley.parley_version VALUES (1);

CREATE TABLE parley.parley_rows (
    key        text COLLATE "C" PRIMARY KEY,
    value      text NOT NULL,
    keep_until bigint,
    permanent  boolean NOT NULL DEFAULT false,
    CHECK (NOT permanent OR keep_until IS NULL)
);

CREATE INDEX parley_rows_expiring ON parley.parley_rows (keep_until) WHERE keep_until IS NOT NULL;

CREATE TABLE parley.parley_log (
    principal text COLLATE "C" NOT NULL,
    number    bigint NOT NULL,
    agent     text COLLATE "C",
    at        bigint NOT NULL,
    latest    bigint NOT NULL, -- the greatest `at` so far in this principal's log
    lateness  bigint NOT NULL, -- the greatest `latest - at` so far
    entry     text NOT NULL,
    PRIMARY KEY (principal, number)
);

-- Asked for as a pair, a quiet agent's entries cannot tempt the planner to walk the whole log by its primary key.
CREATE INDEX parley_log_by_agent ON parley.parley_log ((ARRAY[principal, agent]), number);

CREATE INDEX parley_log_by_time ON parley.parley_log (principal, latest, number);

CREATE FUNCTION parley.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    RAISE EXCEPTION '%', TG_ARGV[0];
END $$;

CREATE TRIGGER permanent BEFORE UPDATE OR DELETE ON parley.parley_rows
FOR EACH ROW WHEN (OLD.permanent) EXECUTE FUNCTION parley.refuse('a permanent row cannot be changed or deleted');

CREATE TRIGGER never_truncated BEFORE TRUNCATE ON parley.parley_rows
EXECUTE FUNCTION parley.refuse('a permanent row cannot be changed or deleted');

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON parley.parley_log
EXECUTE FUNCTION parley.refuse('the log can only be appended to');

-- A row that does not exist cannot be locked, so names are: advisory locks of class 1886548588.
-- Names share 4,096 locks, so that no batch can exhaust the server's table of them.
CREATE FUNCTION parley.lock_of(name text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.hashtext(name) & 4095
$$;

CREATE FUNCTION parley.total(value text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN value COLLATE "C" ~ '^[0-9]{1,16}$' THEN value::bigint END
$$;

-- Applies a batch in one round trip, so that no lock is held while a client thinks. False if a guard does not hold.
CREATE FUNCTION parley.apply(writes jsonb, entries jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    item record;
    previous record;
    stored text;
BEGIN
    -- At a stricter level, the guards would be judged on a snapshot from before the locks were taken.
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE EXCEPTION 'a batch must run at the isolation level READ COMMITTED';
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- Every batch takes all its locks first, and in one order, so none can deadlock.
    FOR item IN
        SELECT parley.lock_of(name) AS id, bool_and(shared) AS shared FROM (
            SELECT write->>'key', write->>'action' IS NULL FROM jsonb_array_elements(writes) AS write
            UNION ALL
            SELECT 'log ' || (entry->>'principal'), false FROM jsonb_array_elements(entries) AS entry
        ) AS named (name, shared) GROUP BY 1 ORDER BY 1
    LOOP
        IF item.shared THEN
            PERFORM pg_advisory_xact_lock_shared(1886548588, item.id);
        ELSE
            PERFORM pg_advisory_xact_lock(1886548588, item.id);
        END IF;
    END LOOP;
    FOR item IN
        SELECT * FROM jsonb_to_recordset(writes) AS write (key text, guard text, expected text, room bigint)
        WHERE guard IS NOT NULL
    LOOP
        SELECT value INTO stored FROM parley.parley_rows WHERE key = item.key;
        IF (CASE item.guard
            WHEN 'absent' THEN stored IS NULL
            WHEN 'equals' THEN stored = item.expected
            WHEN 'room' THEN coalesce(parley.total(stored), 0) <= item.room
        END) IS NOT TRUE THEN
            RETURN false;
        END IF;
    END LOOP;
    FOR item IN
        SELECT * FROM jsonb_to_recordset(writes)
            AS write (key text, action text, value text, amount bigint, keep_until bigint, permanent boolean)
    LOOP
        IF item.action = 'put' THEN
            INSERT INTO parley.parley_rows VALUES (item.key, item.value, item.keep_until, item.permanent)
            ON CONFLICT (key) DO UPDATE
            SET value = excluded.value, keep_until = excluded.keep_until, permanent = excluded.permanent;
        ELSIF item.action = 'delete' THEN
            DELETE FROM parley.parley_rows WHERE key = item.key;
        ELSIF item.action = 'add' THEN
            UPDATE parley.parley_rows
            SET value = CASE WHEN parley.total(value) + item.amount < 0 THEN 0 ELSE parley.total(value) + item.amount END,
                keep_until = CASE WHEN keep_until < item.keep_until THEN item.keep_until
                                  WHEN keep_until >= item.keep_until THEN keep_until END
            WHERE key = item.key;
            IF NOT FOUND AND item.amount >= 0 THEN
                INSERT INTO parley.parley_rows VALUES (item.key, item.amount, item.keep_until);
            END IF;
        END IF;
    END LOOP;
    FOR item IN SELECT * FROM jsonb_to_recordset(entries) AS entry (principal text, agent text, at bigint, text text) LOOP
        SELECT number, latest, lateness INTO previous FROM parley.parley_log
        WHERE principal = item.principal ORDER BY number DESC LIMIT 1;
        INSERT INTO parley.parley_log VALUES (
            item.principal, coalesce(previous.number, 0) + 1, item.agent, item.at,
            greatest(previous.latest, item.at), greatest(previous.lateness, previous.latest - item.at, 0), item.text
        );
    END LOOP;
    RETURN true;
END $$;

-- Passes over the rows that a batch is using, so it never waits for one.
CREATE FUNCTION parley.sweep(moment bigint, most integer) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    expired text;
BEGIN
    FOR expired IN SELECT key FROM parley.parley_rows WHERE keep_until <= moment ORDER BY keep_until LIMIT most LOOP
        IF pg_try_advisory_xact_lock(1886548588, parley.lock_of(expired)) THEN
            DELETE FROM parley.parley_rows WHERE key = expired AND (keep_until <= moment) IS TRUE;
        END IF;
    END LOOP;
    RETURN true;
END $$;

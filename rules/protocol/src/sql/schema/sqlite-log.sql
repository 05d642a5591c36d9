CREATE UNIQUE INDEX parley_entries_by_number ON parley_entries (principal, number);

CREATE INDEX parley_entries_by_agent ON parley_entries (principal, agent, number);

CREATE INDEX parley_entries_by_time ON parley_entries (principal, latest, number);

CREATE VIEW parley_log (principal, number, agent, at, latest, lateness, entry) AS
SELECT principals.text, number, agents.text, at, latest, lateness, head || middles.text || tail
FROM parley_entries
JOIN parley_phrases AS principals ON principals.id = principal
LEFT JOIN parley_phrases AS agents ON agents.id = agent
LEFT JOIN parley_phrases AS middles ON middles.id = middle;

-- An entry is cut before "principal" and before "capability". Wherever the cuts fall, the pieces make the same text again.
-- `INSERT … SELECT` would build a temporary table for every entry.
CREATE TRIGGER parley_log_insert INSTEAD OF INSERT ON parley_log BEGIN
    INSERT INTO parley_phrases (text) VALUES (NEW.principal);
    INSERT INTO parley_phrases (text) VALUES (NEW.agent);
    INSERT INTO parley_phrases (text) VALUES (substr(NEW.entry, instr(NEW.entry, ',"principal":'),
        max(instr(NEW.entry, ',"capability":') - instr(NEW.entry, ',"principal":'), 0)));
    INSERT INTO parley_entries VALUES (
        (SELECT id FROM parley_phrases WHERE text = NEW.principal),
        coalesce(NEW.number, (SELECT number + 1 FROM parley_entries
            WHERE principal = (SELECT id FROM parley_phrases WHERE text = NEW.principal) ORDER BY number DESC LIMIT 1), 1),
        (SELECT id FROM parley_phrases WHERE text = NEW.agent),
        NEW.at,
        coalesce((SELECT max(latest, CAST(NEW.at AS INTEGER)) FROM parley_entries
            WHERE principal = (SELECT id FROM parley_phrases WHERE text = NEW.principal) ORDER BY number DESC LIMIT 1), NEW.at),
        coalesce((SELECT max(lateness, latest - NEW.at) FROM parley_entries
            WHERE principal = (SELECT id FROM parley_phrases WHERE text = NEW.principal) ORDER BY number DESC LIMIT 1), 0),
        substr(NEW.entry, 1, instr(NEW.entry, ',"principal":') - 1),
        (SELECT id FROM parley_phrases WHERE text = substr(NEW.entry, instr(NEW.entry, ',"principal":'),
            max(instr(NEW.entry, ',"capability":') - instr(NEW.entry, ',"principal":'), 0))),
        substr(NEW.entry, max(instr(NEW.entry, ',"capability":'), instr(NEW.entry, ',"principal":')))
    );
END;

-- OR REPLACE removes rows without firing a DELETE trigger, so these two keep out whatever could remove one.
CREATE TRIGGER parley_phrases_insert BEFORE INSERT ON parley_phrases BEGIN
    SELECT RAISE(IGNORE) WHERE NEW.text IS NULL OR EXISTS (SELECT 1 FROM parley_phrases WHERE text = NEW.text);
    SELECT RAISE(ABORT, 'the log can only be appended to') WHERE EXISTS (SELECT 1 FROM parley_phrases WHERE id = NEW.id);
END;

CREATE TRIGGER parley_entries_insert BEFORE INSERT ON parley_entries BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to')
    WHERE NEW.number IS NOT (SELECT coalesce(max(number), 0) + 1 FROM parley_entries WHERE principal = NEW.principal)
       OR EXISTS (SELECT 1 FROM parley_entries WHERE rowid = NEW.rowid);
END;

CREATE TRIGGER parley_log_update INSTEAD OF UPDATE ON parley_log BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TRIGGER parley_log_delete INSTEAD OF DELETE ON parley_log BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TRIGGER parley_entries_update BEFORE UPDATE ON parley_entries BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TRIGGER parley_entries_delete BEFORE DELETE ON parley_entries BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TRIGGER parley_phrases_update BEFORE UPDATE ON parley_phrases BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TRIGGER parley_phrases_delete BEFORE DELETE ON parley_phrases BEGIN
    SELECT RAISE(ABORT, 'the log can only be appended to');
END;

CREATE TABLE parley_version (version INTEGER NOT NULL);

INSERT INTO parley_version VALUES (2);

CREATE TABLE parley_rows (
    key        TEXT NOT NULL PRIMARY KEY,
    value      TEXT NOT NULL,
    keep_until INTEGER,
    permanent  INTEGER NOT NULL DEFAULT 0,
    CHECK (NOT permanent OR keep_until IS NULL)
);

CREATE INDEX parley_rows_expiring ON parley_rows (keep_until) WHERE keep_until IS NOT NULL;

-- OR REPLACE removes rows without firing a DELETE trigger, so the other triggers refuse whatever it could remove.
CREATE TRIGGER parley_rows_insert BEFORE INSERT ON parley_rows BEGIN
    SELECT RAISE(ABORT, 'a permanent row cannot be changed or deleted')
    WHERE (SELECT permanent FROM parley_rows WHERE key = NEW.key)
       OR (SELECT permanent FROM parley_rows WHERE rowid = NEW.rowid);
END;

CREATE TRIGGER parley_rows_update BEFORE UPDATE ON parley_rows BEGIN
    SELECT RAISE(ABORT, 'a permanent row cannot be changed or deleted') WHERE OLD.permanent;
    SELECT RAISE(ABORT, 'a row cannot be moved') WHERE NEW.key IS NOT OLD.key OR NEW.rowid IS NOT OLD.rowid;
    SELECT RAISE(ABORT, 'a row that is not a counter cannot be added to') WHERE NEW.value IS NULL;
END;

CREATE TRIGGER parley_rows_delete BEFORE DELETE ON parley_rows WHEN OLD.permanent BEGIN
    SELECT RAISE(ABORT, 'a permanent row cannot be changed or deleted');
END;

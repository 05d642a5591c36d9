-- Texts that many entries of the log share: principals, agents, and the part of an entry that says who acts where.
CREATE TABLE parley_phrases (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);

CREATE TABLE parley_entries (
    principal INTEGER NOT NULL, -- a phrase
    number    INTEGER NOT NULL,
    agent     INTEGER,          -- a phrase
    at        INTEGER NOT NULL,
    latest    INTEGER NOT NULL, -- the greatest `at` so far in this principal's log
    lateness  INTEGER NOT NULL, -- the greatest `latest - at` so far
    head      TEXT NOT NULL,    -- the entry is its head, its middle and its tail
    middle    INTEGER NOT NULL, -- a phrase
    tail      TEXT NOT NULL
);

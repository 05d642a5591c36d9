-- Version 1 kept the log in a table with the columns of today's view. Its entries are copied whole, under their numbers.
INSERT INTO parley_phrases (text)
SELECT '' UNION SELECT principal FROM (SELECT DISTINCT principal FROM parley_log)
UNION SELECT agent FROM (SELECT DISTINCT principal, agent FROM parley_log) WHERE agent IS NOT NULL;

INSERT INTO parley_entries
SELECT (SELECT id FROM parley_phrases WHERE text = principal), number, (SELECT id FROM parley_phrases WHERE text = agent),
    at, latest, lateness, '', (SELECT id FROM parley_phrases WHERE text = ''), entry
FROM parley_log;

DROP TABLE parley_log;

UPDATE parley_version SET version = 2;

"""The schema, as numbered steps. A new project takes them all, so it cannot differ from an upgraded one.

A step that was released never changes, and uses no code from outside this file. docs/format.md describes
the result.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"fewl")

_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE classes (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, description TEXT NOT NULL,
    declared INTEGER NOT NULL, former_names TEXT NOT NULL
);
CREATE TABLE batches (
    number INTEGER PRIMARY KEY, purpose TEXT NOT NULL, person TEXT NOT NULL, strategy TEXT, state TEXT,
    idle_seconds REAL, expires REAL
);
CREATE INDEX batches_by_expiry ON batches (expires);
CREATE TABLE actions (
    number INTEGER PRIMARY KEY, kind TEXT NOT NULL, person TEXT, time REAL NOT NULL, origin TEXT NOT NULL,
    file TEXT, undoes INTEGER
);
CREATE INDEX actions_by_person ON actions (person, kind);
CREATE TABLE log (
    number INTEGER PRIMARY KEY, action INTEGER NOT NULL, position INTEGER NOT NULL, event TEXT NOT NULL,
    batch INTEGER, classes TEXT
);
CREATE INDEX log_by_position ON log (position);
CREATE INDEX log_by_action ON log (action);
CREATE TABLE lent_ids (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
CREATE TABLE accuracies (
    labelled INTEGER, kind TEXT, estimate REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL,
    PRIMARY KEY (labelled, kind)
)
"""

_FORMAT_2 = """
-- A removed class keeps its number, and its name may be used again.
ALTER TABLE classes RENAME TO old_classes;
CREATE TABLE classes (
    number INTEGER PRIMARY KEY, name TEXT NOT NULL, description TEXT NOT NULL, declared INTEGER NOT NULL,
    former_names TEXT NOT NULL, rank INTEGER NOT NULL, merged_into INTEGER, removed INTEGER NOT NULL
);
INSERT INTO classes SELECT *, number, NULL, 0 FROM old_classes;
DROP TABLE old_classes;

ALTER TABLE actions ADD COLUMN given_at REAL;
ALTER TABLE actions ADD COLUMN path TEXT;
ALTER TABLE log ADD COLUMN ruling INTEGER NOT NULL DEFAULT 0;
ALTER TABLE log ADD COLUMN export INTEGER;

-- In format 1 the latest answer stood. A majority can differ from it only among three people or more.
CREATE TEMP TABLE crowded AS
    SELECT position FROM log JOIN actions ON actions.number = action WHERE event = 'answer'
    GROUP BY position HAVING count(DISTINCT person) > 2;
INSERT INTO actions (kind, time, origin)
    SELECT 'upgrade', (SELECT max(time) FROM actions), 'upgrade' FROM crowded LIMIT 1;
INSERT INTO log (action, position, event)
    SELECT (SELECT max(number) FROM actions), position, 'keep' FROM crowded;
DROP TABLE crowded;

CREATE TABLE added_files (number INTEGER PRIMARY KEY, path TEXT, digest TEXT NOT NULL);
INSERT INTO added_files (digest) SELECT DISTINCT file FROM actions WHERE file NOT NULL;

CREATE TABLE exports (
    number INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, path TEXT, revision INTEGER,
    own_rows INTEGER NOT NULL, recorded_rows INTEGER NOT NULL
);
INSERT INTO exports (digest, own_rows, recorded_rows)
    SELECT each.key, json_extract(each.value, '$.own_rows'), json_extract(each.value, '$.guesses')
    FROM json_each(coalesce((SELECT value FROM settings WHERE key = 'exports'), '{}')) AS each;

INSERT INTO settings
    SELECT 'task', iif(value = 'true', '"multi"', '"single"') FROM settings WHERE key = 'multi_label';
INSERT INTO settings SELECT 'last_format_1_entry', number FROM log ORDER BY number DESC LIMIT 1;
DELETE FROM settings WHERE key IN ('exports', 'multi_label', 'recipe');

CREATE TABLE rounds (number INTEGER PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE hints (
    source TEXT NOT NULL, block INTEGER NOT NULL, cells TEXT NOT NULL, codes BLOB NOT NULL, confidence BLOB,
    PRIMARY KEY (source, block)
)
"""

_FORMAT_3 = """
-- A project has a list of questions. All that it held so far belongs to the first, number 0.
CREATE TABLE questions (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, only_if TEXT NOT NULL);
INSERT INTO questions VALUES (0, 'label', '[]');
ALTER TABLE log ADD COLUMN question INTEGER NOT NULL DEFAULT 0;
ALTER TABLE batches ADD COLUMN question INTEGER NOT NULL DEFAULT 0;

ALTER TABLE classes RENAME TO old;
CREATE TABLE classes (
    number INTEGER NOT NULL, name TEXT NOT NULL, description TEXT NOT NULL, declared INTEGER NOT NULL,
    former_names TEXT NOT NULL, rank INTEGER NOT NULL, merged_into INTEGER, removed INTEGER NOT NULL,
    question INTEGER NOT NULL, PRIMARY KEY (question, number)
);
INSERT INTO classes SELECT *, 0 FROM old;
DROP TABLE old;

ALTER TABLE hints RENAME TO old;
CREATE TABLE hints (
    source TEXT NOT NULL, block INTEGER NOT NULL, cells TEXT NOT NULL, codes BLOB NOT NULL, confidence BLOB,
    question INTEGER NOT NULL, PRIMARY KEY (question, source, block)
);
INSERT INTO hints SELECT *, 0 FROM old;
DROP TABLE old;

ALTER TABLE rounds RENAME TO old;
CREATE TABLE rounds (
    number INTEGER NOT NULL, record TEXT NOT NULL, question INTEGER NOT NULL, PRIMARY KEY (question, number)
);
INSERT INTO rounds SELECT *, 0 FROM old;
DROP TABLE old;

ALTER TABLE accuracies RENAME TO old;
CREATE TABLE accuracies (
    labelled INTEGER, kind TEXT, estimate REAL NOT NULL, low REAL NOT NULL, high REAL NOT NULL,
    question INTEGER NOT NULL, PRIMARY KEY (question, labelled, kind)
);
INSERT INTO accuracies SELECT *, 0 FROM old;
DROP TABLE old;

-- Where people differed, the majority stood, or else the latest answer. It does until the row's next answer.
CREATE TEMP TABLE crowded AS
    SELECT position FROM log JOIN actions ON actions.number = action WHERE event = 'answer'
    GROUP BY position HAVING count(DISTINCT person) > 1;
INSERT INTO actions (kind, time, origin)
    SELECT 'upgrade', (SELECT max(time) FROM actions), 'upgrade' FROM crowded LIMIT 1;
INSERT INTO log (action, position, event)
    SELECT (SELECT max(number) FROM actions), position, 'keep_majority' FROM crowded;
DROP TABLE crowded;
-- Goals took any one answer as the truth. What they proved is kept, and is worded as that.
INSERT INTO settings SELECT 'single_answer_rounds', count(*) FROM rounds;
CREATE TABLE guesses (
    question INTEGER PRIMARY KEY, entry INTEGER NOT NULL, positions BLOB NOT NULL, cells BLOB NOT NULL,
    classes TEXT NOT NULL
);

CREATE TABLE comments (
    number INTEGER PRIMARY KEY, position INTEGER NOT NULL, person TEXT NOT NULL, time REAL NOT NULL,
    text TEXT NOT NULL, UNIQUE (position, person, text)
)
"""

STEPS = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT = len(STEPS)


def format_of(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchone()[0]


def migrate(db: sqlite3.Connection) -> None:
    """Takes the steps that are left. The caller's transaction makes them all or nothing."""
    for number in range(format_of(db), FORMAT):
        for statement in STEPS[number].split(";"):  # `executescript` would commit first
            db.execute(statement)
        db.execute(f"PRAGMA user_version = {number + 1}")

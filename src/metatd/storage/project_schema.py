"""The tables that a project adds to a ledger's. docs/project.md describes the folder.

A job writes long things in many short transactions, so that reviewers never wait for it. They count
only once a last transaction has added the row that names them.
"""

import numpy as np

FORMAT = 1

SCHEMA = [
    "CREATE TABLE project (format INTEGER NOT NULL)",
    f"INSERT INTO project VALUES ({FORMAT})",
    "CREATE TABLE members (name TEXT PRIMARY KEY, role TEXT NOT NULL, token_hash TEXT NOT NULL)",
    """CREATE TABLE taxonomies (
        number INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        removed_at TEXT,
        columns TEXT NOT NULL,      -- JSON: where batches have its texts and labels.
        options TEXT NOT NULL,      -- JSON: those of training that were given.
        level_sizes TEXT NOT NULL,  -- JSON.
        rule_columns TEXT NOT NULL, -- JSON: what its rules may read beside those columns.
        content TEXT NOT NULL       -- JSON: the classes, their language, and any coding index.
    )""",
    """CREATE TABLE settings (      -- A taxonomy's newest row counts.
        number INTEGER PRIMARY KEY,
        taxonomy INTEGER NOT NULL REFERENCES taxonomies,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        precision REAL NOT NULL,
        check_share REAL,           -- NULL for the default.
        double_share REAL NOT NULL,
        rules TEXT NOT NULL         -- JSON: their table's columns.
    )""",
    """CREATE TABLE files (         -- What users call batches.
        number INTEGER PRIMARY KEY,
        name TEXT NOT NULL,
        file_name TEXT NOT NULL,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        removed_at TEXT,
        month TEXT NOT NULL,
        layout TEXT NOT NULL,       -- JSON: the header, the columns' types and the separator.
        id_column TEXT,
        first_record INTEGER NOT NULL,
        rows INTEGER NOT NULL,
        bytes INTEGER NOT NULL,
        hash TEXT NOT NULL,         -- Of its rows, in any order.
        id_hashes INTEGER NOT NULL  -- An array, with 8 bytes for each row.
    )""",
    """CREATE TABLE records (
        number INTEGER PRIMARY KEY,
        row INTEGER NOT NULL,       -- In its file, as the user sees it.
        cells TEXT NOT NULL         -- A JSON list.
    )""",
    """CREATE TABLE arrays (
        number INTEGER NOT NULL,
        part INTEGER NOT NULL,
        content BLOB NOT NULL,
        UNIQUE (number, part)
    )""",
    """CREATE TABLE queues (        -- One file's rows under one taxonomy.
        batch INTEGER PRIMARY KEY REFERENCES batches,
        file INTEGER NOT NULL REFERENCES files,
        taxonomy INTEGER NOT NULL REFERENCES taxonomies,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        due TEXT NOT NULL,          -- Which rows await coding: '', 'open' or 'all'. Or 'unlearn',
                                    -- if it was removed and the version in use has learnt from it.
        entries_before INTEGER NOT NULL,
        given_source TEXT NOT NULL, -- given or concordance.
        given_rows INTEGER NOT NULL,
        columns TEXT NOT NULL,      -- JSON: the taxonomy's, by this file's names for them.
        rows INTEGER NOT NULL,      -- An array of QUEUED_ROW.
        label_sets TEXT NOT NULL    -- JSON: the lists of labels that the rows give by number.
    )""",
    """CREATE TABLE versions (
        taxonomy INTEGER NOT NULL REFERENCES taxonomies,
        version INTEGER NOT NULL,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        file TEXT NOT NULL,         -- In the folder models.
        hash TEXT NOT NULL,
        seconds REAL NOT NULL,
        rows INTEGER NOT NULL,
        last_batch INTEGER NOT NULL,-- It learnt from the batches and the entries up to these.
        last_entry INTEGER NOT NULL,
        verdict TEXT NOT NULL,
        facts TEXT NOT NULL,        -- JSON: what it can promise, and the comparison.
        changes TEXT NOT NULL,      -- JSON: some compared rows whose answers changed.
        held_out TEXT NOT NULL,     -- JSON: by a text's hash, its answer without having learnt it.
        PRIMARY KEY (taxonomy, version)
    )""",
    """CREATE TABLE adoptions (     -- A taxonomy's newest row names the version in use.
        number INTEGER PRIMARY KEY,
        taxonomy INTEGER NOT NULL REFERENCES taxonomies,
        version INTEGER NOT NULL,
        at TEXT NOT NULL,
        author TEXT NOT NULL
    )""",
    """CREATE TABLE codings (       -- A queue's newest row has the machine's present answers.
        number INTEGER PRIMARY KEY,
        batch INTEGER NOT NULL REFERENCES queues,
        at TEXT NOT NULL,
        entries_before INTEGER NOT NULL,
        version INTEGER NOT NULL,
        precision REAL NOT NULL,
        is_shifted INTEGER NOT NULL,
        checks_wait INTEGER NOT NULL,
        seed INTEGER NOT NULL,      -- Of the order of spot checks.
        failed TEXT NOT NULL,       -- JSON: the sources that have failed their spot checks.
        answers INTEGER NOT NULL,   -- An array of ANSWER.
        label_sets TEXT NOT NULL
    )""",
    # It follows from the entries, and spares reading them all at each start.
    """CREATE TABLE outcomes (      -- What a row's entries come to.
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        taxonomy INTEGER NOT NULL,
        batch INTEGER NOT NULL,
        place INTEGER NOT NULL,
        wording INTEGER NOT NULL,
        state INTEGER NOT NULL,
        labels TEXT NOT NULL,
        entry INTEGER NOT NULL,     -- The decision's, or 0.
        people TEXT NOT NULL,       -- JSON, or empty: who has skipped it or coded it blind.
        draw TEXT NOT NULL,         -- If it came up at random: 'check' or 'open'.
        UNIQUE (batch, place)
    )""",
    "CREATE INDEX outcomes_by_entry ON outcomes (entry)",
    "CREATE INDEX entries_by_row ON entries (batch, key)",
    """CREATE TABLE jobs (
        id INTEGER PRIMARY KEY,
        kind TEXT NOT NULL,
        title TEXT NOT NULL,
        at TEXT NOT NULL,
        author TEXT NOT NULL,
        state TEXT NOT NULL,        -- waiting, running, done, failed, cancelled or interrupted.
        step TEXT NOT NULL DEFAULT '',
        done REAL NOT NULL DEFAULT 0,
        total REAL,
        error TEXT,
        remedy TEXT,
        messages TEXT NOT NULL DEFAULT '[]',
        arguments TEXT,             -- JSON. NULL for a command, which runs in its own terminal.
        result TEXT
    )""",
]

NO_LABELS = -1  # In place of a number among the label sets.
QUEUED_ROW = np.dtype(
    [
        ("key", "<i8"),
        ("wording", "<i8"),  # A hash of its texts and fields.
        ("given", "<i4"),
        ("is_blank", "?"),
        # In a new edition, for a row whose old code did not carry over: that code's successors
        # among the label sets, and whether it was a person's.
        ("choices", "<i4"),
        ("needs_person", "?"),
        # These two are not about the row. They are all the places, by rising key and wording.
        ("by_key", "<i4"),
        ("by_wording", "<i4"),
    ]
)

MACHINE_SOURCES = ("model", "rule", "index")
NO_BAND = -1
ANSWER = np.dtype(
    [
        ("labels", "<i4"),
        ("score", "<f4"),  # With several labels, their mean.
        ("coding", "<i4"),  # The one that gave this answer.
        ("source", "i1"),  # In MACHINE_SOURCES.
        ("is_auto", "?"),
        ("turn", "<f4"),  # Rows are reviewed by rising turn.
        ("is_drawn", "?"),  # Whether that turn was drawn at random.
        ("band", "i1"),  # In the spot checks.
        ("weight", "<i4"),  # In the spot checks. Of identical rows, the first has it all.
    ]
)

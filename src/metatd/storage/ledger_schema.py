"""The tables of a ledger. docs/review.md describes them."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from metatd.core.files import LEDGER_ID
from metatd.io.cells import without_padding
from metatd.labels.corrections import as_resaved, key_of

VERSION = 2
APPLICATION_ID = int.from_bytes(LEDGER_ID)

_TABLES = [
    """CREATE TABLE code_lists (
        number INTEGER PRIMARY KEY,
        hash TEXT NOT NULL UNIQUE,
        content TEXT NOT NULL       -- JSON: each class's names and parents.
    )""",
    """CREATE TABLE batches (
        number INTEGER PRIMARY KEY,
        name TEXT NOT NULL,         -- Of its file, without the folder and the suffix.
        kind TEXT NOT NULL,
        at TEXT NOT NULL,
        code_list INTEGER NOT NULL REFERENCES code_lists,
        columns TEXT NOT NULL,      -- JSON: those that make up a row's key.
        keys BLOB,                  -- Of its rows: ascending, 8 bytes each. NULL if not known.
        answers TEXT NOT NULL,      -- A hash of the machine's answers to them.
        continues TEXT NOT NULL     -- JSON: the earlier batches that had the same rows.
    )""",
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY,
        step INTEGER NOT NULL,      -- Entries that were made together have the first one's number.
        batch INTEGER NOT NULL REFERENCES batches,
        key INTEGER NOT NULL,       -- A hash of the row's id, texts and fields.
        action TEXT NOT NULL,       -- decide, code blind, recode, check, skip or undo.
        labels TEXT NOT NULL,       -- A JSON list, like names, texts, suggested. [] is uncodable.
        names TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        at TEXT NOT NULL,
        comment TEXT NOT NULL,
        undoes INTEGER NOT NULL,    -- An entry's number, or 0.
        id TEXT NOT NULL,
        texts TEXT NOT NULL,
        fields TEXT NOT NULL,       -- A JSON object.
        model TEXT NOT NULL,        -- Its file's name and hash.
        suggested TEXT NOT NULL
    )""",
    "CREATE INDEX entries_by_step ON entries (step)",
    """CREATE TABLE check_plans (
        number INTEGER PRIMARY KEY,
        batch INTEGER NOT NULL REFERENCES batches,
        at TEXT NOT NULL,
        precision REAL,             -- What the spot checks test. NULL if they only measure.
        share REAL,                 -- As --check-share. NULL for the default.
        seed INTEGER NOT NULL,      -- Of the rows' order. The newest plan with a seed counts.
        rows BLOB NOT NULL,         -- As PLANNED_ROW, by ascending key.
        answers TEXT NOT NULL       -- JSON: the lists of labels that the rows give by number.
    )""",
    # Who has which row on their screen. It is no decision, and so may change.
    """CREATE TABLE leases (
        scope INTEGER NOT NULL,     -- In a project the batch's number, and otherwise 0.
        reviewer TEXT NOT NULL,
        key INTEGER NOT NULL,
        until REAL NOT NULL,
        PRIMARY KEY (scope, reviewer)
    )""",
]
_TRIGGERS = [
    f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
    f"BEGIN SELECT RAISE(ABORT, '{table} are only ever added'); END"
    for table in ("code_lists", "batches", "entries", "check_plans")
    for change in ("update", "delete")
]
SCHEMA = [
    *_TABLES,
    *_TRIGGERS,
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
]
COLUMN_ROLES = ("text", "id", "field", "label_separator", "path_separator")
PLANNED_ROW = np.dtype(
    [
        ("key", "<i8"),
        ("weight", "<i8"),  # Its labels, times the rows of the file that it stands for.
        ("score", "<f4"),
        ("answer", "<i4"),
        ("source", "i1"),
        ("is_auto", "?"),
        ("band", "i1"),  # Negative for a row that takes no part in the test.
    ]
)


def row_key(id: str, texts: Iterable[str], fields: Iterable[str]) -> int:
    """A hash of a row that a spreadsheet's saving leaves as it is.

    It has 63 bits, since SQLite's integers have a sign.
    """
    parts = key_of(without_padding(id), texts, map(as_resaved, fields))
    return xxhash.xxh3_64_intdigest("\0".join(parts).encode(errors="replace")) >> 1


def storable(text: str) -> str:
    """SQLite takes no lone surrogate."""
    return text.encode(errors="replace").decode()


def as_json(value: Any) -> str:
    return storable(json.dumps(value, ensure_ascii=False))

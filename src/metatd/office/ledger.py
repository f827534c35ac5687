"""The ledger: a SQLite file to which decisions are only ever added. See docs/review.md."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from metatd.core.errors import InputError
from metatd.core.files import FilePath, check_output
from metatd.data.columns import Columns
from metatd.labelling.corrections import CodedRow, Key

FORMAT = 1
_APPLICATION = int.from_bytes(b"mtdl")
_HEADER = 100  # Bytes. SQLite takes a file with none for an empty database.
_PATIENCE = 30  # Seconds, for another program's write.
_SCHEMA = [
    """CREATE TABLE entries (
        number INTEGER PRIMARY KEY,
        batch INTEGER NOT NULL,   -- The entries of one action share the number of the first.
        key INTEGER NOT NULL,     -- A hash of the row's id, texts and fields.
        action TEXT NOT NULL,     -- decide, code blind, check, skip or undo.
        labels TEXT NOT NULL,     -- A JSON list, like names, texts, suggested. [] is uncodable.
        names TEXT NOT NULL,
        reviewer TEXT NOT NULL,
        at TEXT NOT NULL,
        comment TEXT NOT NULL,
        undoes INTEGER NOT NULL,  -- An entry's number, or 0.
        id TEXT NOT NULL,
        texts TEXT NOT NULL,
        fields TEXT NOT NULL,     -- A JSON object.
        model TEXT NOT NULL,
        suggested TEXT NOT NULL
    )""",
    "CREATE INDEX entries_by_batch ON entries (batch)",
    *(
        f"CREATE TRIGGER no_{change} BEFORE {change} ON entries "
        "BEGIN SELECT RAISE(ABORT, 'entries are only ever added'); END"
        for change in ("update", "delete")
    ),
    "CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    "CREATE TABLE holds (reviewer TEXT PRIMARY KEY, key INTEGER NOT NULL, until REAL NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
]
_ENTRY = "number, batch, key, action, labels, names, reviewer, at, comment, undoes"
_REMEMBERED = ("text", "id", "field", "label_separator", "path_separator")


class LedgerError(InputError):
    """It cannot be read or written, so nothing is acknowledged."""


def hash_of(key: Key) -> int:
    """63 bits of `key_of`'s, since SQLite's integers have a sign. It is part of the format."""
    return xxhash.xxh3_64_intdigest("\0".join(key).encode(errors="replace")) >> 1


def is_ledger(path: FilePath) -> bool:
    """Only SQLite may open it. Closing any other handle drops this process's locks on the file,
    and another program would then delete the log that holds the newest decisions."""
    with suppress(OSError, sqlite3.Error):
        if Path(path).is_file() and Path(path).stat().st_size >= _HEADER:
            with closing(sqlite3.connect(path, timeout=0)) as database:
                try:
                    database.execute("PRAGMA schema_version")
                except sqlite3.Error as error:  # A busy or damaged ledger is still one.
                    return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
                return True
    return False


class Entry(NamedTuple):
    number: int
    batch: int
    key: int
    action: str
    labels: tuple[str, ...]
    names: tuple[str, ...]
    reviewer: str
    at: str
    comment: str
    undoes: int


class NewEntry(NamedTuple):
    key: int
    row: CodedRow  # With the labels that it is given.
    action: str
    names: Sequence[str] = ()
    suggested: Sequence[str] = ()
    at: str = ""  # Now, unless it is given.


@lru_cache(2**16)
def _listed(cell: str) -> tuple[str, ...]:
    return tuple(json.loads(cell))


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _json(value: Any) -> str:
    return _storable(json.dumps(value, ensure_ascii=False))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Ledger:
    """One thread uses it at a time. Any number of programs may have it open."""

    def __init__(self, path: FilePath, create: bool = False) -> None:
        self.path = Path(path)
        if create:
            check_output(path)
        fresh = create and not (self.path.exists() and self.path.stat().st_size)
        if not (fresh or is_ledger(path)):
            problem = "is not a ledger" if self.path.exists() else "does not exist"
            raise LedgerError(f"{path} {problem}. A ledger is what metatd serve --ledger writes.")
        with self._faults():
            self._db = sqlite3.connect(
                path, _PATIENCE, isolation_level=None, check_same_thread=False
            )
            if create and not self._one("SELECT count(*) FROM sqlite_master"):
                self._create()
            if self._one("PRAGMA application_id") != _APPLICATION:
                raise LedgerError(f"{path} is a database, but not a ledger.")
            if (format := self._one("PRAGMA user_version")) > FORMAT:
                raise LedgerError(
                    f"{path} is in ledger format {format}. Upgrade metatd to open it."
                )

    def _create(self) -> None:
        for attempt in range(100, -1, -1):  # SQLite does not wait for the lock that this takes.
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError:
                if not attempt:
                    raise
                time.sleep(0.05)
        with self.writing():
            for statement in () if self._one("PRAGMA user_version") else _SCHEMA:
                self._db.execute(statement)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LedgerError(f"Cannot use the ledger {self.path}: {error}.") from error

    def _one(self, query: str, *values: Any) -> Any:
        with self._faults():
            return next(iter(self._db.execute(query, values).fetchone() or ()), None)

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[None]:
        """No other program writes meanwhile. If `durable`, it is all on disk when this ends."""
        with self._faults():
            if not self.path.exists():
                raise LedgerError(f"The ledger {self.path} has been moved or deleted.")
            self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def entries(self, after: int = 0) -> Iterator[Entry]:
        query = f"SELECT {_ENTRY} FROM entries WHERE number > ? ORDER BY number"
        with self._faults():
            for row in self._db.execute(query, [after]):
                yield Entry._make([*row[:4], _listed(row[4]), _listed(row[5]), *row[6:]])

    def row_of(self, entry: Entry) -> CodedRow:
        """The row as its reviewer saw it."""
        with self._faults():
            query = "SELECT id, texts, fields FROM entries WHERE number = ?"
            id, texts, fields = self._db.execute(query, [entry.number]).fetchone()
        return CodedRow(
            id,
            tuple(json.loads(texts)),
            entry.labels,
            str(self.path),
            entry.number,
            json.loads(fields),
        )

    def keys_in(self, batch: int) -> list[int]:
        with self._faults():
            return [
                key
                for (key,) in self._db.execute("SELECT key FROM entries WHERE batch = ?", [batch])
            ]

    def _next_number(self) -> int:
        return int(self._one("SELECT coalesce(max(number), 0) + 1 FROM entries"))

    def add(self, entries: Sequence[NewEntry], reviewer: str, model: str, comment: str = "") -> int:
        """Within `writing`. Returns the batch's number."""
        batch, at = self._next_number(), now()
        self._db.executemany(
            "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?)",
            (
                (
                    *(batch, new.key, new.action, _json(new.row.labels), _json(new.names)),
                    *map(_storable, (reviewer, new.at or at, comment, new.row.id)),
                    *(
                        _json(new.row.texts),
                        _json(new.row.fields),
                        _storable(model),
                        _json(new.suggested),
                    ),
                )
                for new in entries
            ),
        )
        return batch

    def undo(self, batch: int, reviewer: str) -> list[int]:
        """Within `writing`. Returns the keys of the rows, which must be the reviewer's own."""
        new = self._next_number()
        self._db.execute(
            "INSERT INTO entries SELECT NULL, :new, key, 'undo', '[]', '[]', reviewer, :at, '', "
            "number, id, texts, fields, model, '[]' FROM entries "
            "WHERE batch = :batch AND reviewer = :reviewer AND action != 'undo' ORDER BY number",
            {"new": new, "at": now(), "batch": batch, "reviewer": reviewer},
        )
        return [entry.key for entry in self.entries(new - 1)]

    def note(self, name: str) -> Any:
        """Notes and holds are not decisions, and may change."""
        return json.loads(self._one("SELECT value FROM notes WHERE name = ?", name) or "null")

    def set_note(self, name: str, value: Any) -> None:
        self._db.execute("REPLACE INTO notes VALUES (?, ?)", [name, _json(value)])

    def columns(self, otherwise: Columns) -> Columns:
        """Those of the queue that was last served."""
        stored = (self.note("columns") or {}).items()
        return otherwise.changed(
            **{name: tuple(x) if isinstance(x, list) else x for name, x in stored}
        )

    def remember(self, columns: Columns) -> None:
        with self.writing():
            self.set_note("columns", {name: getattr(columns, name) for name in _REMEMBERED})

    def holds(self) -> dict[str, int]:
        """By reviewer, the row that they were last handed."""
        return dict(
            self._db.execute("SELECT reviewer, key FROM holds WHERE until > ?", [time.time()])
        )

    def hold(self, reviewer: str, key: int, seconds: float) -> None:
        self._db.execute("DELETE FROM holds WHERE until <= ?", [time.time()])
        self._db.execute(
            "REPLACE INTO holds VALUES (?, ?, ?)", [reviewer, key, time.time() + seconds]
        )

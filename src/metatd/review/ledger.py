"""The ledger: a SQLite file to which decisions are only ever added. See docs/review.md."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.files import FilePath, check_writable
from metatd.core.ndarrays import Offsets
from metatd.data.columns import Columns
from metatd.labels.corrections import DecidedRow
from metatd.storage.code_list import CodeList
from metatd.storage.ledger_schema import (
    APPLICATION_ID,
    COLUMN_ROLES,
    PLANNED_ROW,
    SCHEMA,
    VERSION,
    as_json,
    storable,
)
from metatd.storage.migrations.ledger import migrate_version_1

_HEADER = 100  # Bytes. SQLite takes a file with none for an empty database.
_PATIENCE = 30  # Seconds, for another program's write.


class LedgerError(InputError):
    """It cannot be read or written, so nothing is acknowledged."""


class Action(StrEnum):
    DECIDE = "decide"
    CODE_BLIND = "code blind"  # One of the two codings of a row that is coded twice.
    RECODE = "recode"  # One of those two coders changes their mind, with all in view.
    CHECK = "check"  # A spot check of an automatic answer.
    SKIP = "skip"
    UNDO = "undo"


class BatchKind(StrEnum):
    PREDICTIONS = "predictions"  # Or a plain file of documents.
    AUDIT = "audit"
    MIGRATION = "migration"
    PROJECT = "project"  # The project's own tables have its rows.
    LEARN = "learn"  # What a cataloguing system sends. It is for training, and decides no row.
    # The ledger does not know the rows of these two, so their decisions go by a row's key alone.
    IMPORTED = "imported"
    VERSION_1 = "version 1"


@dataclass(frozen=True, eq=False)
class Batch:
    """One file's rows, as they were put before people under one code list."""

    name: str
    kind: BatchKind
    code_list: CodeList
    columns: Columns  # Those that make up a row's key.
    keys: Offsets | None = None  # Ascending, and each once.
    answers: str = ""  # A hash of the machine's answers.
    continues: tuple[int, ...] = ()  # The earlier batches that had the same rows.


@dataclass(frozen=True, eq=False)
class CheckPlan:
    """The rows of a batch that spot checks test, as they were when the test began."""

    batch: int
    precision: float | None
    share: float | None
    seed: int
    rows: NDArray[np.void]  # Of `PLANNED_ROW`.
    answers: list[tuple[str, ...]]


class Entry(NamedTuple):
    number: int
    step: int
    batch: int
    key: int
    action: str
    reviewer: str
    at: str
    comment: str
    undoes: int
    labels: tuple[str, ...]  # None at all says that the row is uncodable.
    suggested: tuple[str, ...]


class NewEntry(NamedTuple):
    key: int
    row: DecidedRow  # With the labels that it is given.
    action: Action
    suggested: Sequence[str] = ()
    at: str = ""  # Now, unless it is given.


def is_database(path: FilePath) -> bool:
    """Only SQLite may open it. Closing any other handle would drop this process's locks on it."""
    with suppress(OSError, sqlite3.Error):
        if Path(path).is_file() and Path(path).stat().st_size >= _HEADER:
            with closing(sqlite3.connect(path, timeout=0)) as database:
                try:
                    database.execute("PRAGMA schema_version")
                except sqlite3.Error as error:  # A busy or damaged ledger is still one.
                    return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
                return True
    return False


@lru_cache(2**16)
def labels_in(cell: str) -> tuple[str, ...]:
    return tuple(json.loads(cell))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Ledger:
    """One thread uses it at a time. Any number of programs may have it open.

    It keeps SQLite's rollback journal and not its WAL, in which the newest decisions would lie in
    a second file that nobody thinks of copying.
    """

    def __init__(self, path: FilePath, for_writing: bool = False) -> None:
        """For writing, it is made if need be. For reading, it is a snapshot in memory."""
        self.path = Path(path)
        self._batches: dict[int, Batch] = {}
        self._code_lists: dict[int, CodeList] = {}
        self._newest_entry = 0
        if for_writing:
            check_writable(path)
        is_new = for_writing and not (self.path.exists() and self.path.stat().st_size)
        if not (is_new or is_database(path)):
            problem = "is not a ledger" if self.path.exists() else "does not exist"
            raise LedgerError(f"{path} {problem}. A ledger is what metatd serve --ledger writes.")
        with self._faults():
            self._db = sqlite3.connect(
                path, _PATIENCE, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(for_writing)
            except BaseException:
                self._db.close()
                raise

    def _prepare(self, for_writing: bool) -> None:
        is_empty = not self.value("SELECT count(*) FROM sqlite_master")
        if not (for_writing and is_empty) and self.value("PRAGMA application_id") != APPLICATION_ID:
            raise LedgerError(f"{self.path} is a database, but not a ledger.")
        if (version := self.value("PRAGMA user_version")) > VERSION:
            raise LedgerError(f"{self.path} is a ledger of version {version}. Upgrade metatd.")
        if for_writing:
            self._db.execute("PRAGMA journal_mode = DELETE")
        else:
            snapshot = sqlite3.connect(":memory:", isolation_level=None)
            with closing(self._db):
                self._db.backup(snapshot)
            self._db = snapshot
        if version < VERSION:
            with self.writing():
                version = self.value("PRAGMA user_version")  # Another program may have been first.
                if version == 0:
                    for statement in SCHEMA:
                        self._db.execute(statement)
                elif version == 1:
                    migrate_version_1(self._db, self.path.parent)

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise LedgerError(f"Cannot use the ledger {self.path}: {error}.") from error

    def rows(self, query: str, *values: Any) -> list[Any]:
        """The rows are fetched at once, since an open query would keep every writer waiting."""
        with self._faults():
            return self._db.execute(query, values).fetchall()

    def value(self, query: str, *values: Any) -> Any:
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    @contextmanager
    def writing(self, durable: bool = True) -> Iterator[None]:
        """No other program writes meanwhile. If `durable`, it is all on disk when this ends."""
        with self._faults():
            if not self.path.exists():
                raise LedgerError(f"The ledger {self.path} has been moved or deleted.")
            self._db.execute(f"PRAGMA synchronous = {'EXTRA' if durable else 'NORMAL'}")
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                if self._newest_entry and self._next_number() <= self._newest_entry:
                    raise LedgerError(
                        f"The ledger {self.path} has been replaced by an older copy. "
                        "Put the newer one back, or start the service again."
                    )
                yield

    def batches(self) -> dict[int, Batch]:
        """By number, the oldest first."""
        query = (
            "SELECT number, name, kind, code_list, columns, keys, answers, continues FROM batches "
            "WHERE number > ? ORDER BY number"
        )
        for row in self.rows(query, max(self._batches, default=0)):
            number, name, kind, code_list, columns, keys, answers, continues = row
            self._batches[number] = Batch(
                name=name,
                kind=BatchKind(kind),
                code_list=self._code_list(code_list),
                columns=Columns(label=()).restored(json.loads(columns)),
                keys=None if keys is None else np.frombuffer(keys, "<i8"),
                answers=answers,
                continues=tuple(json.loads(continues)),
            )
        return self._batches

    def _code_list(self, number: int) -> CodeList:
        if number not in self._code_lists:
            content = self.value("SELECT content FROM code_lists WHERE number = ?", number)
            self._code_lists[number] = CodeList.from_json(content)
        return self._code_lists[number]

    def add_batch(self, batch: Batch) -> int:
        """Within `writing`. Returns its number, or that of an equal batch that is there already."""
        code_list = batch.code_list
        find_list = "SELECT number FROM code_lists WHERE hash = ?"
        if self.value(find_list, code_list.hash) is None:
            self.rows("INSERT INTO code_lists VALUES (NULL, ?, ?)", code_list.hash, code_list.json)
        values = {
            "name": storable(batch.name),
            "kind": batch.kind.value,
            "code_list": self.value(find_list, code_list.hash),
            "columns": as_json({role: getattr(batch.columns, role) for role in COLUMN_ROLES}),
            "keys": None if batch.keys is None else batch.keys.astype("<i8").tobytes(),
            "answers": batch.answers,
        }
        equal = " AND ".join(f"{name} IS ?" for name in values)
        if number := self.value(f"SELECT number FROM batches WHERE {equal}", *values.values()):
            return int(number)
        added = self._db.execute(
            "INSERT INTO batches VALUES "
            "(NULL, :name, :kind, :at, :code_list, :columns, :keys, :answers, :continues)",
            values | {"at": now(), "continues": as_json(batch.continues)},
        )
        return added.lastrowid or 0

    def check_plans(self, after: int = 0) -> dict[int, CheckPlan]:
        """By number, the oldest first."""
        query = (
            "SELECT number, batch, precision, share, seed, rows, answers FROM check_plans "
            "WHERE number > ? ORDER BY number"
        )
        return {
            number: CheckPlan(
                batch=batch,
                precision=precision,
                share=share,
                seed=seed,
                rows=np.frombuffer(rows, PLANNED_ROW),
                answers=list(map(tuple, json.loads(answers))),
            )
            for number, batch, precision, share, seed, rows, answers in self.rows(query, after)
        }

    def add_check_plan(self, plan: CheckPlan) -> None:
        """Within `writing`."""
        settings = plan.batch, now(), plan.precision, plan.share, plan.seed
        content = plan.rows.tobytes(), as_json(plan.answers)
        self.rows("INSERT INTO check_plans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", *settings, *content)

    def entries(self, after: int = 0) -> list[Entry]:
        return self.entries_where("number > ?", after)

    def entries_where(self, condition: str, *values: Any) -> list[Entry]:
        query = f"SELECT {', '.join(Entry._fields)} FROM entries WHERE {condition} ORDER BY number"
        entries = [
            Entry._make([*start, labels_in(labels), labels_in(suggested)])
            for *start, labels, suggested in self.rows(query, *values)
        ]
        if entries and not self._db.in_transaction:  # One that fails leaves no entry.
            self._newest_entry = max(self._newest_entry, entries[-1].number)
        return entries

    def keys_with_entries(self, batch: int) -> Offsets:
        rows = self.rows("SELECT DISTINCT key FROM entries WHERE batch = ?", batch)
        return np.array([key for (key,) in rows], np.int64)

    def row_of(self, entry: Entry) -> DecidedRow:
        """The row as its reviewer saw it."""
        query = "SELECT id, texts, fields FROM entries WHERE number = ?"
        [(id, texts, fields)] = self.rows(query, entry.number)
        return DecidedRow(
            id=id,
            texts=tuple(json.loads(texts)),
            labels=entry.labels,
            origin=str(self.path),
            row=entry.number,
            fields=json.loads(fields),
        )

    def hash_of_start(self, count: int) -> str:
        """Of the first entries. The ledger, and any copy of it, keeps this hash as it grows."""
        query = (
            "SELECT action, labels, reviewer, at, id, texts FROM entries ORDER BY number LIMIT ?"
        )
        return hashlib.sha256(as_json(self.rows(query, count)).encode()).hexdigest()

    def _next_number(self) -> int:
        return int(self.value("SELECT coalesce(max(number), 0) + 1 FROM entries"))

    def add(
        self, batch: int, entries: Sequence[NewEntry], reviewer: str, model: str, comment: str = ""
    ) -> int:
        """Within `writing`. Returns the number of this step, by which it can be undone."""
        step = self._next_number()
        code_list = self.batches()[batch].code_list
        shared = {
            "step": step,
            "batch": batch,
            "reviewer": storable(reviewer),
            "comment": storable(comment),
            "model": storable(model),
        }
        for entry in entries:
            row = entry.row
            self._db.execute(
                "INSERT INTO entries VALUES (NULL, :step, :batch, :key, :action, :labels, :names, "
                ":reviewer, :at, :comment, 0, :id, :texts, :fields, :model, :suggested)",
                {
                    **shared,
                    "key": entry.key,
                    "action": entry.action.value,
                    "labels": as_json(row.labels),
                    "names": as_json([code_list.name(id) for id in row.labels]),
                    "at": entry.at or now(),
                    "id": storable(row.id),
                    "texts": as_json(row.texts),
                    "fields": as_json(row.fields),
                    "suggested": as_json(entry.suggested),
                },
            )
        return step

    def undo(self, step: int, reviewer: str) -> int:
        """Within `writing`. Returns how many entries of that step were the reviewer's own."""
        added = self._db.execute(
            "INSERT INTO entries SELECT NULL, :new, batch, key, 'undo', '[]', '[]', reviewer, :at, "
            "'', number, id, texts, fields, model, '[]' FROM entries "
            "WHERE step = :step AND reviewer = :reviewer AND action != 'undo' ORDER BY number",
            {
                "new": self._next_number(),
                "at": now(),
                "step": step,
                "reviewer": storable(reviewer),
            },
        )
        return added.rowcount

    def leases(self, scope: int = 0) -> dict[str, int]:
        """By reviewer, the key of the row that they were last handed."""
        query = "SELECT reviewer, key FROM leases WHERE scope = ? AND until > ?"
        return dict(self.rows(query, scope, time.time()))

    def lease(self, scope: int, reviewer: str, key: int, seconds: float) -> None:
        """Within `writing`."""
        self.rows("DELETE FROM leases WHERE until <= ?", time.time())
        values = scope, storable(reviewer), key, time.time() + seconds
        self.rows("REPLACE INTO leases VALUES (?, ?, ?, ?)", *values)

"""Jobs: the slow work on a project, one at a time, each with a row that any process can read.

Whoever runs a job holds a lock, which the system frees however the process ends. So a job that is
marked as running while the lock is free has been killed.
"""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError, MetatdError
from metatd.core.jobs import progress
from metatd.core.messages import get_logger
from metatd.project.database import NotFoundError, ProjectDatabase
from metatd.project.queue_rows import UnknownLabelsError
from metatd.review.ledger import LedgerError, now
from metatd.storage.ledger_schema import as_json, storable

log = get_logger(__name__)

_LOCK = ".jobs.lock"
_REPORT_SECONDS = 0.5
_FINISHED_SHOWN = 5
_FIELDS = ("id", "kind", "title", "state", "step", "done", "total", "error", "remedy", "at")


class CancelledError(InputError):
    """Somebody has cancelled the job that this process is running."""


def _try_lock(folder: Path) -> sqlite3.Connection | None:
    """SQLite's own lock, on an empty file, works the same on every system."""
    lock = sqlite3.connect(folder / _LOCK, timeout=0, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise LedgerError(f"Cannot lock {folder / _LOCK}: {error}.") from error
        return None
    return lock


@contextmanager
def job_lock(database: ProjectDatabase) -> Iterator[None]:
    """It waits for any other job to end."""
    waits = 0
    while (lock := _try_lock(database.folder)) is None:
        waits += 1
        if waits == 10:
            log.info("Waiting for the project's running job to end.")
        time.sleep(0.1)
    with closing(lock):
        _mark_killed(database)
        database.delete_leftovers()
        yield


def _mark_killed(database: ProjectDatabase) -> None:
    """With the lock. The app's jobs wait to be run again. A command's is for its user to repeat."""
    if database.value("SELECT count(*) FROM jobs WHERE state = 'running'"):
        with database.writing():
            database.rows(
                "UPDATE jobs SET state = iif(arguments IS NULL, 'interrupted', 'waiting') "
                "WHERE state = 'running'"
            )


def is_idle(database: ProjectDatabase) -> bool:
    """Whether no job is running. If so, it also puts the rows of killed jobs right."""
    lock = _try_lock(database.folder)
    if lock is not None:
        with closing(lock):
            _mark_killed(database)
    return lock is not None


def submit(
    database: ProjectDatabase,
    kind: str,
    title: str,
    author: str,
    arguments: Mapping[str, Any] | None,
) -> int:
    """With no `arguments`, the caller is about to run it. It is on disk when this returns."""
    values = {
        "kind": kind,
        "title": storable(title),
        "at": now(),
        "author": storable(author),
        "state": "running" if arguments is None else "waiting",
        "arguments": None if arguments is None else as_json(arguments),
    }
    with database.writing():
        return database.insert("jobs", values)


def end(database: ProjectDatabase, id: int, state: str, **values: Any) -> None:
    """A job that has ended already stays as it is."""
    settings = ", ".join(f"{name} = ?" for name in ("state", *values))
    query = f"UPDATE jobs SET {settings} WHERE id = ? AND state IN ('waiting', 'running')"
    with database.writing():
        database.rows(query, state, *values.values(), id)


def job(database: ProjectDatabase, id: int, with_result: bool = True) -> dict[str, Any]:
    column = "result" if with_result else "NULL"
    query = f"SELECT {', '.join(_FIELDS)}, author, messages, {column} FROM jobs WHERE id = ?"
    for *values, author, messages, result in database.rows(query, id):
        more = {"messages": json.loads(messages), "result": json.loads(result or "null")}
        return dict(zip(_FIELDS, values, strict=True)) | {"by": author} | more
    raise NotFoundError(f"There is no job {id}.")


def recent_jobs(database: ProjectDatabase) -> list[dict[str, Any]]:
    """The unfinished ones in order, and then the latest others. Results are left out."""
    is_unfinished = "state IN ('waiting', 'running')"
    if database.value("SELECT count(*) FROM jobs WHERE state = 'running'"):
        is_idle(database)
    ids = database.rows(f"SELECT id FROM jobs WHERE {is_unfinished} ORDER BY id")
    query = f"SELECT id FROM jobs WHERE NOT {is_unfinished} ORDER BY id DESC LIMIT ?"
    ids += database.rows(query, _FINISHED_SHOWN)
    return [job(database, id, with_result=False) for id in dict.fromkeys(id for (id,) in ids)]


def unfinished_arguments(database: ProjectDatabase) -> str:
    """Those of all such jobs, as one text. They name the uploads that are still needed."""
    query = "SELECT group_concat(arguments) FROM jobs WHERE state IN ('waiting', 'running')"
    return str(database.value(query) or "")


class _Reporter(logging.Handler):
    """Keeps a running job's progress and messages in its row, and notices a cancellation."""

    def __init__(self, folder: Path, id: int, reword: Callable[[str], str]) -> None:
        super().__init__(logging.INFO)
        self.database = ProjectDatabase(folder)  # Its own, since any thread may report progress.
        self.messages: list[dict[str, str]] = []
        self._id = id
        self._reword = reword
        self._reporting = threading.Lock()
        self._next_report = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        level = "warning" if record.levelno >= logging.WARNING else "info"
        message = {"level": level, "text": self._reword(record.getMessage())}
        if message not in self.messages:
            self.messages.append(message)

    def report(self, step: str, done: float, total: float | None) -> None:
        with self._reporting:
            if time.monotonic() < self._next_report:
                return
            self._next_report = time.monotonic() + _REPORT_SECONDS
            with self.database.writing(durable=False):
                self.database.rows(
                    "UPDATE jobs SET step = ?, done = ?, total = ?, messages = ? "
                    "WHERE id = ? AND state = 'running'",
                    *(storable(step), done, total, as_json(self.messages), self._id),
                )
                is_cancelled = not self.database.value("SELECT changes()")
        if is_cancelled:
            raise CancelledError("The job has been cancelled.")


def run(
    database: ProjectDatabase, id: int, work: Callable[[], Any], reword: Callable[[str], str] = str
) -> None:
    """With the lock, for a job that is marked as running. What `work` returns is its result."""
    reporter = _Reporter(database.folder, id, reword)
    logger = logging.getLogger("metatd")
    logger.addHandler(reporter)
    progress.listeners.append(reporter.report)
    try:
        result = work()
    except BaseException as error:
        outcome = {"messages": as_json(reporter.messages)}
        state = "failed" if isinstance(error, Exception) else "cancelled"
        if isinstance(error, UnknownLabelsError):
            outcome["remedy"] = "skip_unknown_labels"
        if state == "failed":
            outcome["error"] = storable(reword(_explain(error)))
        with suppress(LedgerError):  # The first error is the one to tell.
            database.delete_leftovers()
            end(database, id, state, **outcome)
        raise
    else:
        end(database, id, "done", messages=as_json(reporter.messages), result=as_json(result))
    finally:
        progress.listeners.remove(reporter.report)
        logger.removeHandler(reporter)
        reporter.database.close()


def _explain(error: BaseException) -> str:
    if isinstance(error, MetatdError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The computer has too little memory for this."
    return f"A fault of metatd's: {error!r}. Nothing has been lost."

"""One app at a time for a project. A second would not hear of a change in the team."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from metatd.core.errors import InputError

_LOCK_FILE = ".open"


@contextmanager
def only_app_of(folder: Path, address: str) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with the process however that ends."""
    path = folder / _LOCK_FILE
    try:
        lock = sqlite3.connect(path, timeout=0.5, isolation_level=None)
    except sqlite3.Error as error:
        raise InputError(f"Cannot write in {folder}: {error}.") from error
    with closing(lock):
        try:
            with suppress(sqlite3.OperationalError):  # A full disk must not keep the app shut.
                lock.execute("CREATE TABLE IF NOT EXISTS app (address TEXT)")
                lock.execute("REPLACE INTO app (rowid, address) VALUES (1, ?)", [address])
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise InputError(f"Cannot use {path}: {error}. It can be deleted.") from error
            [(other,)] = lock.execute("SELECT address FROM app").fetchall() or [("its address",)]
            raise InputError(
                f"The project in {folder} is open already. Go to {other} or stop that app first."
            ) from None
        yield

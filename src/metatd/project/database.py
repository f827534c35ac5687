"""A project's database: a ledger with more tables."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote_list
from metatd.core.ndarrays import Integers
from metatd.review.ledger import Ledger
from metatd.storage.project_schema import FORMAT, SCHEMA

DATABASE = "project.db"
MODELS = "models"
_ROWS_IN_PART = 2**15
_PAUSE_SECONDS = 0.01  # Between the parts of an array, so that a reviewer's write gets its turn.


class NotFoundError(InputError):
    """The project has nothing by that name or number."""


class ProjectDatabase(Ledger):
    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(folder)
        super().__init__(self.folder / DATABASE, for_writing=True)
        try:
            self._prepare_project()
        except BaseException:
            self.close()
            raise

    def _prepare_project(self) -> None:
        has_tables = "SELECT count(*) FROM sqlite_master WHERE name = 'project'"
        if not self.value(has_tables):
            with self.writing():
                if not self.value(has_tables):  # Another program may have been first.
                    for statement in SCHEMA:
                        self.rows(statement)
        if (format := self.value("SELECT format FROM project")) > FORMAT:
            raise InputError(f"{self.folder} is a project of format {format}. Upgrade metatd.")

    def insert(self, table: str, values: Mapping[str, Any]) -> int:
        """Within `writing`. Returns the new row's number."""
        marks = ", ".join("?" * len(values))
        self.rows(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", *values.values())
        return int(self.value("SELECT last_insert_rowid()"))

    def add_records(self, records: list[tuple[int, int, str]]) -> None:
        with self.writing(durable=False):
            self._db.executemany("INSERT INTO records VALUES (?, ?, ?)", records)

    def last_entry(self) -> int:
        return self._next_number() - 1

    def add_array(self, array: NDArray[Any]) -> int:
        """Only a job may, outside `writing`. Returns the array's number."""
        number = int(self.value("SELECT coalesce(max(number), 0) + 1 FROM arrays"))
        for part, start in enumerate(range(0, len(array), _ROWS_IN_PART)):
            if part:
                time.sleep(_PAUSE_SECONDS)
            content = array[start : start + _ROWS_IN_PART].tobytes()
            with self.writing(durable=False):
                self.rows("INSERT INTO arrays VALUES (?, ?, ?)", number, part, content)
        return number

    def array(self, number: int, dtype: Any) -> NDArray[Any]:
        query = "SELECT content FROM arrays WHERE number = ? AND part = ?"
        count = self.value("SELECT count(*) FROM arrays WHERE number = ?", number)
        parts = [self.value(query, number, part) for part in range(count)]
        return np.frombuffer(b"".join(parts), dtype)

    def array_item(self, number: int, dtype: np.dtype[Any], place: int) -> Any:
        part, row = divmod(place, _ROWS_IN_PART)
        query = "SELECT substr(content, ?, ?) FROM arrays WHERE number = ? AND part = ?"
        content = self.value(query, 1 + row * dtype.itemsize, dtype.itemsize, number, part)
        return np.frombuffer(content, dtype)[0]

    def change_array(self, number: int, places: Integers, items: NDArray[Any]) -> None:
        """Within `writing`, and only while no row names the array."""
        parts, rows = np.divmod(places, _ROWS_IN_PART)
        for part in np.unique(parts).tolist():
            query = "SELECT rowid FROM arrays WHERE number = ? AND part = ?"
            with self._db.blobopen("arrays", "content", self.value(query, number, part)) as blob:
                for row, item in zip(rows[parts == part], items[parts == part], strict=True):
                    blob.seek(int(row) * items.itemsize)
                    blob.write(item.tobytes())

    def next_record(self) -> int:
        return int(self.value("SELECT coalesce(max(first_record + rows), 1) FROM files"))

    def delete_leftovers(self) -> None:
        """What a job had begun to write when it failed or was killed. Only a job may."""
        named = (
            "SELECT id_hashes FROM files UNION SELECT rows FROM queues "
            "UNION SELECT answers FROM codings"
        )
        for (row,) in self.rows(f"SELECT rowid FROM arrays WHERE number NOT IN ({named})"):
            with self.writing(durable=False):
                self.rows("DELETE FROM arrays WHERE rowid = ?", row)
        first = self.next_record()
        while (last := self.value("SELECT max(number) FROM records") or 0) >= first:
            with self.writing(durable=False):
                self.rows("DELETE FROM records WHERE number >= ?", max(first, last - 4096))
            time.sleep(_PAUSE_SECONDS)
        for draft in (self.folder / MODELS).glob(".*.part"):
            draft.unlink(missing_ok=True)


def open_database(folder: FilePath, create: bool = False) -> ProjectDatabase:
    """With `create`, a new or empty folder becomes a project."""
    path = Path(folder)
    if not (path / DATABASE).is_file():
        if not create:
            raise InputError(
                f"{path} is not a project. Start one with metatd open, or with metatd project "
                "add-taxonomy."
            )
        check_can_create(path)
    try:
        (path / MODELS).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make a project in {path}: {error.strerror}.") from error
    return ProjectDatabase(path)


def check_can_create(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. A project is a folder, and comes first.")
    models = path / MODELS
    if models.is_dir() and any(models.iterdir()):
        raise InputError(f"{path} has models, but no {DATABASE}. Put that file back.")
    if others := sorted(one.name for one in path.glob("[!.]*") if one != models):
        raise InputError(
            f"{path} is not a project, and has other files: {quote_list(others)}. "
            "Name a new folder."
        )

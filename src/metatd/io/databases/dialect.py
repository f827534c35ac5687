"""What each kind of database provides, and what their code shares."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from metatd.core.errors import InputError
from metatd.core.files import check_writable, refuse_ledger
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.tables.parquet_writer import as_series
from metatd.io.tables.table import Table
from metatd.io.writers import OutputTable


@dataclass(frozen=True)
class Dialect:
    reading: Callable[[DatabaseUrl], AbstractContextManager[Table]]  # It can change nothing.
    has_table: Callable[[DatabaseUrl], bool]  # It also fails if the table could not be written.
    write: Callable[[DatabaseUrl, OutputTable, bool], None]  # In one transaction.


@contextmanager
def database_errors(action: str, url: DatabaseUrl, *kinds: type[Exception]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot {action} {url}: {reason}") from None


def quoted(name: str) -> str:
    if "\0" in name:
        raise InputError("The name of a table or a column cannot hold a zero byte.")
    return '"' + name.replace('"', '""') + '"'


def quoted_table(name: str) -> str:
    """A dot comes after the name of a schema."""
    return ".".join(map(quoted, name.split(".", 1)))


def existing_file(url: DatabaseUrl) -> Path:
    """A driver would make an empty database in place of a mistyped one."""
    path = Path(url.location)
    if not path.is_file():
        raise InputError(f"Cannot read {url}: there is no file {path}.")
    return path


def writable_file(url: DatabaseUrl) -> Path:
    path = Path(url.location)
    check_writable(path)
    refuse_ledger(path)
    return path


def own_types(table: OutputTable, dialect: str) -> list[str | None]:
    """By column: its type in SQL, if it was read from this kind of database."""
    declared = (table.declared.get(position) for position in range(len(table.header)))
    return [one.sql if one and one.dialect == dialect else None for one in declared]


def polars_types(table: OutputTable) -> list[pl.DataType]:
    return [as_series("", column_type, []).dtype for column_type in table.types]


def converted_rows(
    table: OutputTable, dialect: str, convert: Callable[[pl.Series], Sequence[Any]]
) -> Iterator[tuple[Any, ...]]:
    """Cells that came from this kind of database go back untouched."""
    layout = list(zip(table.header, table.types, own_types(table, dialect), strict=True))
    for chunk in table.chunks:
        columns = [
            cells if own_type is not None else convert(as_series(name, column_type, cells))
            for (name, column_type, own_type), cells in zip(layout, chunk, strict=True)
        ]
        yield from zip(*columns, strict=True)

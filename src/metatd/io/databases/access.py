"""The same three steps for every kind of database. Each dialect's module does the rest."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import get_logger, quote
from metatd.core.registry import Registry
from metatd.io.databases.dialect import Dialect
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.tables.table import Table
from metatd.io.writers import OutputTable

log = get_logger(__name__)

_DIALECTS = Registry(
    {
        "postgresql": "io.databases.postgresql:POSTGRESQL",
        "sqlite": "io.databases.sqlite:SQLITE",
        "duckdb": "io.databases.duckdb:DUCKDB",
    }
)


def read_query(url: FilePath) -> Table:
    """The connection stays open until the last chunk has been read, or the command ends."""
    assert isinstance(url, DatabaseUrl)
    dialect: Dialect = _DIALECTS.load(url.dialect)

    def table_and_chunks() -> Iterator[Any]:
        try:
            with dialect.reading(url) as table:
                yield table
                yield from table.chunks
        finally:
            url.readers.remove(stream)

    stream = table_and_chunks()
    url.readers.append(stream)
    table: Table = next(stream)
    return replace(table, chunks=stream)


def check_target(url: DatabaseUrl, inputs: Iterable[object], overwrite: bool) -> None:
    """Refuses, before any work is done, a table that cannot or must not be written."""
    dialect: Dialect = _DIALECTS.load(url.dialect)
    if not dialect.has_table(url):
        return
    if any(isinstance(source, DatabaseUrl) and source.may_read(url) for source in inputs):
        raise InputError(
            f"The query names {quote(url.table)}, and an input is never replaced. Choose another "
            "name for --table."
        )
    if not overwrite:
        raise InputError(
            f"{url} has a table {quote(url.table)} already. Choose another name, or replace it "
            "with --overwrite."
        )


def write_to_database(url: DatabaseUrl, table: OutputTable, overwrite: bool) -> None:
    dialect: Dialect = _DIALECTS.load(url.dialect)
    dialect.write(url, table, overwrite)
    log.info(f"Wrote the table {quote(url.table)} to {url}.")

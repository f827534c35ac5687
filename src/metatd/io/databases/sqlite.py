"""SQLite, in which a value has a type of its own, whatever its column declares."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from metatd.io.databases.dialect import (
    Dialect,
    converted_rows,
    database_errors,
    existing_file,
    own_types,
    polars_types,
    quoted,
    writable_file,
)
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.tables.parquet_writer import unique_names
from metatd.io.tables.table import DeclaredType, Table, chunks_of
from metatd.io.writers import OutputTable, cell_text, json_line

# By the kinds of value that a column holds. Any other mixture is taken as text.
_READ_AS: dict[frozenset[str], Any] = {
    frozenset({"integer"}): pl.Int64,
    frozenset({"real"}): pl.Float64,
    frozenset({"integer", "real"}): pl.Float64,
    frozenset({"text"}): pl.String,
    frozenset({"blob"}): pl.Binary,
}


def _read_only(path: Path) -> closing[sqlite3.Connection]:
    address = f"{path.resolve().as_uri()}?mode=ro"
    return closing(sqlite3.connect(address, uri=True, check_same_thread=False))


@contextmanager
def _reading(url: DatabaseUrl) -> Iterator[Table]:
    with database_errors("read", url, sqlite3.Error), _read_only(existing_file(url)) as connection:
        connection.execute("BEGIN")  # So that both passes see the same rows.
        # Only a view tells what a query's columns declare.
        connection.execute(f"CREATE TEMP VIEW metatd_query AS {url.query}")
        columns = connection.execute("PRAGMA temp.table_info(metatd_query)").fetchall()
        kinds = [f"group_concat(DISTINCT typeof({quoted(name)}))" for _, name, *_ in columns]
        found = connection.execute(f"SELECT {', '.join(kinds)} FROM metatd_query").fetchone()
        types = [_READ_AS.get(frozenset((one or "").split(",")) - {"null"}, str) for one in found]

        cursor = connection.execute(url.query)
        header = [column[0] for column in cursor.description]
        yield Table(
            origin=str(url),
            form="the rows of a query",
            header=header,
            chunks=chunks_of(enumerate(cursor, 1)),
            types=dict(zip(header, types, strict=True)),
            declared={place: DeclaredType(url.dialect, sql) for place, _, sql, *_ in columns},
        )


def _has_table(url: DatabaseUrl) -> bool:
    path = writable_file(url)
    if not path.exists():
        return False
    with database_errors("write to", url, sqlite3.Error), _read_only(path) as connection:
        query = "SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE"
        return connection.execute(query, [url.table]).fetchone() is not None


def _sql_type(dtype: pl.DataType) -> str:
    """Decimals are text too, since a numeric column would round them."""
    if dtype.is_integer() or dtype == pl.Boolean:
        return "INTEGER"
    if dtype.is_float():
        return "REAL"
    return "BLOB" if dtype == pl.Binary else "TEXT"


def _cells(column: pl.Series) -> Sequence[Any]:
    if column.dtype == pl.String or _sql_type(column.dtype) != "TEXT":
        return column.to_list()
    spell = json_line if column.dtype.is_nested() else cell_text
    return [None if cell is None else spell(cell) for cell in column.to_list()]


def _write(url: DatabaseUrl, table: OutputTable, overwrite: bool) -> None:
    """The rows wait in a temporary database, since they may still be read from the same file."""
    names = unique_names(table.header)
    types = zip(names, own_types(table, url.dialect), polars_types(table), strict=True)
    columns = ", ".join(
        f"{quoted(name)} {_sql_type(dtype) if own_type is None else own_type}"
        for name, own_type, dtype in types
    )
    target = f"target.{quoted(url.table)}"
    with (
        database_errors("write to", url, sqlite3.Error, OverflowError, UnicodeError),
        closing(sqlite3.connect("")) as connection,
    ):
        connection.execute(f"CREATE TABLE draft ({columns})")
        insert = f"INSERT INTO draft VALUES ({', '.join('?' * len(names))})"
        connection.executemany(insert, converted_rows(table, url.dialect, _cells))
        connection.commit()

        connection.execute("ATTACH ? AS target", [str(writable_file(url).resolve())])
        connection.execute("BEGIN IMMEDIATE")
        if overwrite:
            connection.execute(f"DROP TABLE IF EXISTS {target}")
        connection.execute(f"CREATE TABLE {target} ({columns})")
        connection.execute(f"INSERT INTO {target} SELECT * FROM main.draft")
        connection.commit()


SQLITE = Dialect(_reading, _has_table, _write)

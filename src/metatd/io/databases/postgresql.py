"""PostgreSQL, through psycopg. Rows come from a cursor on the server, and go back by COPY.

A value of a type that Python lacks stays the text that the server printed, which it reads back
exactly.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import polars as pl

from metatd.core.errors import InputError, import_extra
from metatd.core.messages import quote
from metatd.io.databases.dialect import (
    Dialect,
    converted_rows,
    database_errors,
    own_types,
    polars_types,
    quoted,
    quoted_table,
)
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.tables.parquet_writer import unique_names
from metatd.io.tables.table import DeclaredType, Table, bytes_in, chunks_of
from metatd.io.writers import OutputTable, cell_text, json_line

psycopg = import_extra("psycopg", "postgresql")

_LONGEST_NAME = 63  # Bytes. The server cuts a longer one in silence.
_ROWS_PER_FETCH = 1000
_CONNECT_SECONDS = 20
_MOST_DIGITS = 38  # Of a decimal in Parquet.
_READ_AS: dict[str, Any] = {
    "bool": pl.Boolean,
    "int2": pl.Int16,
    "int4": pl.Int32,
    "int8": pl.Int64,
    "float4": pl.Float32,
    "float8": pl.Float64,
    "numeric": str,  # Unless it declares its digits.
    "text": pl.String,
    "varchar": pl.String,
    "bytea": pl.Binary,
    "date": pl.Date,
    "time": pl.Time,
    "timestamp": pl.Datetime("us"),
    "timestamptz": pl.Datetime("us", "UTC"),
}
_WRITTEN_AS: dict[Any, str] = {
    pl.Boolean: "boolean",
    pl.Int8: "smallint",
    pl.UInt8: "smallint",
    pl.Int16: "smallint",
    pl.UInt16: "integer",
    pl.Int32: "integer",
    pl.UInt32: "bigint",
    pl.Int64: "bigint",
    pl.UInt64: "numeric(20)",
    pl.Float32: "real",
    pl.Float64: "double precision",
    pl.Binary: "bytea",
    pl.Date: "date",
    pl.Time: "time",
    pl.Duration: "interval",
}


@contextmanager
def _connection(url: DatabaseUrl, action: str) -> Iterator[Any]:
    """Closing it takes back all that was not committed."""
    try:
        settings = psycopg.conninfo.conninfo_to_dict(url.location)
    except psycopg.Error:  # Its message would quote the password.
        raise InputError(
            f"Cannot {action} {url}: its URL has an unknown parameter, or a space or % that is "
            "not written as %20 or %25."
        ) from None
    settings = {"connect_timeout": _CONNECT_SECONDS, **settings, "client_encoding": "utf8"}
    with (
        database_errors(action, url, psycopg.Error),
        closing(psycopg.connect(**settings)) as connection,
    ):
        yield connection


def _keep_other_types_as_text(connection: Any) -> None:
    adapters = connection.adapters
    as_text = psycopg.types.string.TextLoader
    for info in psycopg.postgres.types:
        if info.array_oid:
            adapters.register_loader(info.array_oid, as_text)
        if info.name not in _READ_AS:
            adapters.register_loader(info.oid, as_text)
        elif info.name.startswith(("date", "time")):
            adapters.register_loader(info.oid, _or_text(adapters.get_loader(info.oid, 0)))


def _or_text(usual: Any) -> type:
    """A loader that leaves as text what Python's dates cannot hold, such as `infinity`."""

    class Loader(psycopg.adapt.Loader):  # type: ignore[misc,name-defined]
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except psycopg.DataError:
                return bytes(data).decode()

    return Loader


def _type_of(column: Any) -> Any:
    info = psycopg.postgres.types.get(column.type_code)
    if info is None or info.oid != column.type_code:  # The second is an array.
        return str
    if info.name == "numeric" and column.precision:
        fits = 0 <= column.scale <= column.precision <= _MOST_DIGITS
        return pl.Decimal(column.precision, column.scale) if fits else str
    return _READ_AS.get(info.name, str)


@contextmanager
def _reading(url: DatabaseUrl) -> Iterator[Table]:
    with _connection(url, "read") as connection:
        connection.read_only = True
        connection.execute("SET LOCAL DateStyle TO ISO")
        connection.execute("SET LOCAL cursor_tuple_fraction TO 1")  # Every row will be read.
        _keep_other_types_as_text(connection)
        with connection.cursor("metatd") as cursor:
            cursor.itersize = _ROWS_PER_FETCH
            cursor.execute(url.query)
            columns = cursor.description or []
            declared = {}
            for position, column in enumerate(columns):
                numbers = [column.type_code, cursor.pgresult.fmod(position)]
                naming = connection.execute("SELECT format_type(%s::oid, %s::int)", numbers)
                declared[position] = DeclaredType(url.dialect, naming.fetchone()[0])
            yield Table(
                origin=str(url),
                form="the rows of a query",
                header=[column.name for column in columns],
                chunks=chunks_of(enumerate(cursor, 1), bytes_in),
                types={column.name: _type_of(column) for column in columns},
                declared=declared,
            )


def _check_lengths(names: Sequence[str]) -> None:
    for name in names:
        if len(name.encode(errors="replace")) > _LONGEST_NAME:
            raise InputError(
                f"The name {quote(name)} is longer than the {_LONGEST_NAME} bytes that PostgreSQL "
                "allows."
            )


def _has_table(url: DatabaseUrl) -> bool:
    _check_lengths(url.table.split(".", 1))
    with _connection(url, "write to") as connection:
        # A trial that is never committed. It also shows the schema that a new table goes to.
        draft = _draft_for(url)
        connection.execute(f"CREATE TABLE {draft} ()")
        found = connection.execute(
            "SELECT 1 FROM pg_class other JOIN pg_class draft USING (relnamespace) "
            "WHERE draft.oid = %s::regclass AND other.relname = %s",
            [draft, url.table.split(".", 1)[-1]],
        )
        return found.fetchone() is not None


def _draft_for(url: DatabaseUrl) -> str:
    """A new name in the table's schema."""
    *schema, _ = url.table.split(".", 1)
    return quoted_table(".".join([*schema, f"metatd_draft_{os.urandom(6).hex()}"]))


def _sql_type(dtype: Any) -> str:
    if isinstance(dtype, pl.Decimal):
        return f"numeric({dtype.precision or _MOST_DIGITS}, {dtype.scale})"
    if isinstance(dtype, pl.Datetime):
        return "timestamptz" if dtype.time_zone else "timestamp"
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return f"{_sql_type(dtype.inner)}[]"
    return "jsonb" if dtype.is_nested() else _WRITTEN_AS.get(dtype.base_type(), "text")


def _cells(column: pl.Series) -> Sequence[Any]:
    sql_type = _sql_type(column.dtype)
    if sql_type == "jsonb" or (sql_type == "text" and column.dtype != pl.String):
        spell = json_line if sql_type == "jsonb" else cell_text
        return [None if cell is None else spell(cell) for cell in column.to_list()]
    return column.to_list()


def _write(url: DatabaseUrl, table: OutputTable, overwrite: bool) -> None:
    """By way of a draft, so that others can read an earlier table until the last moment."""
    names = unique_names(table.header)
    _check_lengths(names)
    draft = _draft_for(url)
    with _connection(url, "write to") as connection:
        columns = []
        types = zip(names, own_types(table, url.dialect), polars_types(table), strict=True)
        for name, own_type, dtype in types:
            # A type of the user's own may be unknown in this database.
            known = own_type and connection.execute("SELECT to_regtype(%s)", [own_type]).fetchone()
            columns.append(f"{quoted(name)} {own_type if known and known[0] else _sql_type(dtype)}")
        connection.execute(f"CREATE TABLE {draft} ({', '.join(columns)})")
        with connection.cursor().copy(f"COPY {draft} FROM STDIN") as copy:
            for row in converted_rows(table, url.dialect, _cells):
                copy.write_row(row)

        name = quoted(url.table.split(".", 1)[-1])
        if overwrite:
            # With its schema, or a namesake further along the search path would be dropped.
            [schema] = connection.execute(
                "SELECT relnamespace::regnamespace::text FROM pg_class WHERE oid = %s::regclass",
                [draft],
            ).fetchone()
            connection.execute(f"DROP TABLE IF EXISTS {schema}.{name}")
        connection.execute(f"ALTER TABLE {draft} RENAME TO {name}")
        connection.commit()


POSTGRESQL = Dialect(_reading, _has_table, _write)

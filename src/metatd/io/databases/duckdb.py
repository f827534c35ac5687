"""DuckDB. Rows pass through a temporary Parquet file, so the database is locked only briefly.

A value of a type that Parquet would change travels as text, and is cast back.
"""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError, import_extra
from metatd.io.databases.dialect import (
    Dialect,
    database_errors,
    existing_file,
    own_types,
    quoted,
    quoted_table,
    writable_file,
)
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.tables.parquet import read_parquet
from metatd.io.tables.parquet_writer import unique_names, write_parquet
from metatd.io.tables.table import DeclaredType, Table
from metatd.io.writers import OutputTable, scratch_folder

duckdb = import_extra("duckdb", "duckdb")

_KEPT_BY_PARQUET = {
    *("boolean", "tinyint", "smallint", "integer", "bigint", "float", "double", "decimal"),
    *("utinyint", "usmallint", "uinteger", "ubigint", "varchar", "blob", "date", "time"),
    *("timestamp", "timestamp_ns", "timestamp with time zone"),
}


def _connection(path: Path, read_only: bool) -> closing[Any]:
    settings = {"autoinstall_known_extensions": False}  # It would download them.
    return closing(duckdb.connect(str(path.resolve()), read_only=read_only, config=settings))


def _is_kept_by_parquet(sql_type: Any) -> bool:
    if sql_type.id == "list":
        return _is_kept_by_parquet(sql_type.child)
    return sql_type.id in _KEPT_BY_PARQUET


@contextmanager
def _reading(url: DatabaseUrl) -> Iterator[Table]:
    with ExitStack() as stack:
        file = stack.enter_context(scratch_folder()) / "rows.parquet"
        with (
            database_errors("read", url, duckdb.Error),
            _connection(existing_file(url), read_only=True) as connection,
        ):
            rows = connection.sql(url.query)
            if rows is None:
                raise InputError(f"Cannot read {url}: --query must be one that gives rows.")
            header = rows.columns
            sql_types = rows.types
            columns = [
                f'#{number}{"" if _is_kept_by_parquet(sql_type) else "::VARCHAR"} AS "{number}"'
                for number, sql_type in enumerate(sql_types, 1)
            ]
            rows.project(", ".join(columns)).write_parquet(str(file))
        table = read_parquet(file, origin=str(url))
        yield replace(
            table,
            form="the rows of a query",
            header=header,
            types=dict(zip(header, table.types.values(), strict=True)),
            declared={
                position: DeclaredType(url.dialect, str(sql_type))
                for position, sql_type in enumerate(sql_types)
            },
        )


def _has_table(url: DatabaseUrl) -> bool:
    path = writable_file(url)
    if not path.exists():
        return False
    *schema, name = url.table.split(".", 1)
    query = (
        "SELECT 1 FROM information_schema.tables "
        "WHERE lower(table_schema) = lower(?) AND lower(table_name) = lower(?)"
    )
    with (
        database_errors("write to", url, duckdb.Error),
        _connection(path, read_only=True) as connection,
    ):
        found = connection.execute(query, [schema[0] if schema else "main", name]).fetchone()
        return found is not None


def _write(url: DatabaseUrl, table: OutputTable, overwrite: bool) -> None:
    types = zip(unique_names(table.header), own_types(table, url.dialect), strict=True)
    columns = [
        f"#{number}{f'::{own_type}' if own_type else ''} AS {quoted(name)}"
        for number, (name, own_type) in enumerate(types, 1)
    ]
    create = "CREATE OR REPLACE TABLE" if overwrite else "CREATE TABLE"
    with scratch_folder() as folder:
        file = folder / "rows.parquet"
        with file.open("wb") as stream:
            write_parquet(stream, table)
        with (
            database_errors("write to", url, duckdb.Error),
            _connection(writable_file(url), read_only=False) as connection,
        ):
            connection.execute(
                f"{create} {quoted_table(url.table)} AS SELECT {', '.join(columns)} "
                "FROM read_parquet(?, hive_partitioning = false)",
                [str(file)],
            )


DUCKDB = Dialect(_reading, _has_table, _write)

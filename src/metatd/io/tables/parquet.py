"""Parquet, a slice at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.data.documents import BATCH_SIZE
from metatd.io.files import is_plain_file, name_of, reading
from metatd.io.tables.table import Chunk, Table

_SLICE_ROWS = 32 * BATCH_SIZE


@contextmanager
def _as_parquet(origin: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as Parquet: {reason}") from error


def read_parquet(path: FilePath) -> Table:
    origin = name_of(path)
    with reading(path) as file:
        source = Path(path).resolve() if is_plain_file(path) else file.read()
    with _as_parquet(origin):
        frame = pl.scan_parquet(source, glob=False)
        types = dict(frame.collect_schema())
    return Table(origin, "Parquet", list(types), _chunks(origin, frame), types)


def _chunks(origin: str, frame: pl.LazyFrame) -> Iterator[Chunk]:
    done = 0
    with _as_parquet(origin):
        while len(part := frame.slice(done, _SLICE_ROWS).collect()):
            for rows in part.iter_slices(BATCH_SIZE):
                numbers = range(done + 1, done + 1 + len(rows))
                yield Chunk(numbers, [column.to_list() for column in rows.iter_columns()])
                done += len(rows)

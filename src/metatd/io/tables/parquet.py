"""Parquet, in one file or a folder of parts, a slice at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

import numpy as np
import polars as pl

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote_list
from metatd.core.ndarrays import Integers
from metatd.data.documents import BATCH_BYTES, BATCH_SIZE, batch_slices
from metatd.io.files import files_in, is_plain_file, name_of, reading
from metatd.io.tables.table import Chunk, Table

_SLICE_ROWS = 32 * BATCH_SIZE
_SLICE_BYTES = 4 * BATCH_BYTES
_FIRST_SLICE_ROWS = 64  # Enough to learn how long the rows are.
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _as_parquet(origin: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as Parquet: {reason}") from error


def read_parquet(path: FilePath) -> Table:
    origin, form = name_of(path), "Parquet"
    if Path(path).is_dir():
        parts = _parts(Path(path))
        form += f" in {len(parts):,} part{'s' * (len(parts) > 1)}"
    else:
        with reading(path) as file:
            source = Path(path).resolve() if is_plain_file(path) else file.read()
        with _as_parquet(origin):
            parts = {origin: pl.scan_parquet(source, glob=False)}
    types = _common_types(origin, parts)
    return Table(origin, form, list(types), _chunks(parts, types), types)


def _parts(folder: Path) -> dict[str, pl.LazyFrame]:
    """A folder on the way that is named like `year=2024` gives its parts a column, as text."""
    paths = [p for p in files_in(folder, "**/*") if p.suffix.lower() in (".parquet", ".pq")]
    if not paths:
        raise InputError(f"{folder} is a folder with no Parquet files.")
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose parts keep deleted rows. Export it.")
    words = {word for p in paths for word in re.findall("[a-z]+", str(p.relative_to(folder)))}
    if len(splits := sorted(words & {"train", "test", "validation", "dev"})) > 1:
        raise InputError(
            f"{folder} holds several splits ({quote_list(splits)}). Name the files of one."
        )
    parts = {}
    for path in paths:
        with _as_parquet(str(path)):
            part = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
            own = part.collect_schema()
        for name in path.relative_to(folder).parts[:-1]:
            key, is_pair, value = map(unquote, name.partition("="))
            if is_pair and key not in own:
                cell = pl.lit(None if value == _NO_PARTITION else value, pl.String)
                part = part.with_columns(cell.alias(key))
        parts[str(path)] = part
    return parts


def _common_types(origin: str, parts: dict[str, pl.LazyFrame]) -> dict[str, pl.DataType]:
    empties: list[pl.DataFrame] = []
    for name, part in parts.items():
        with _as_parquet(name):
            empty = pl.DataFrame(schema=part.collect_schema())
        columns = (empties[0] if empties else empty).columns
        if differing := sorted(set(columns) ^ set(empty.columns)):
            raise InputError(
                f"{name} and {next(iter(parts))} are not parts of one table: only one of them has "
                f"{quote_list(differing)}."
            )
        empties.append(empty.select(pl.nth(empty.columns.index(name)) for name in columns))
    with _as_parquet(origin):
        return dict(pl.concat(empties, how="vertical_relaxed").schema)


def _row_bytes(frame: pl.DataFrame) -> Integers:
    sizes = np.zeros(len(frame), np.int64)
    for column in frame.iter_columns():
        if column.dtype == pl.String:
            sizes += 8 + column.str.len_bytes().fill_null(0).to_numpy()
        else:
            sizes += max(8, int(column.estimated_size()) // max(len(frame), 1))
    return sizes


def _slices(
    parts: dict[str, pl.LazyFrame], types: dict[str, pl.DataType]
) -> Iterator[pl.DataFrame]:
    rows = _FIRST_SLICE_ROWS
    for name, part in parts.items():
        done = 0
        with _as_parquet(name):
            while len(frame := part.slice(done, rows).collect()):
                yield pl.DataFrame([frame[column].cast(kind) for column, kind in types.items()])
                done, asked = done + len(frame), rows
                fitting = _SLICE_BYTES * len(frame) // int(_row_bytes(frame).sum())
                rows = max(1, min(fitting, _SLICE_ROWS))
                if len(frame) < asked:
                    break


def _cells(column: pl.Series) -> Sequence[Any]:
    if column.dtype == pl.Float32:  # By way of its spelling, so that 1.1 stays 1.1.
        column = column.cast(pl.String).cast(pl.Float64)
    elif column.dtype in (pl.Datetime, pl.Duration):  # Python's own would drop nanoseconds.
        return cast(Sequence[Any], column)
    return column.to_list()


def _chunks(parts: dict[str, pl.LazyFrame], types: dict[str, pl.DataType]) -> Iterator[Chunk]:
    """The batches are the same however the rows are divided into parts."""

    def batches() -> Iterator[pl.DataFrame]:
        rest = pl.DataFrame(schema=types)
        for frame in _slices(parts, types):
            frame = pl.concat([rest, frame])
            *whole, last = batch_slices(_row_bytes(frame))
            yield from (frame[rows] for rows in whole)
            rest = frame[last].rechunk()
        if len(rest):
            yield rest

    done = 0
    for batch in batches():
        numbers = range(done + 1, (done := done + len(batch)) + 1)
        yield Chunk(numbers, [_cells(column) for column in batch.iter_columns()])

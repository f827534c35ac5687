"""Parquet, in one file or a folder of parts, a slice at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any, cast
from urllib.parse import unquote

import numpy as np
import polars as pl

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import plural, quote_list
from metatd.core.ndarrays import Integers
from metatd.data.documents import BATCH_BYTES, BATCH_SIZE, batch_slices
from metatd.io.file_kinds import RENAME_TEXT, refuse_known_kind
from metatd.io.files import is_plain_file, name_of, reading, start_of
from metatd.io.tables.opening import parquet_files_in
from metatd.io.tables.table import Chunk, Table

_SLICE_ROWS = 32 * BATCH_SIZE
_SLICE_BYTES = 4 * BATCH_BYTES
_FIRST_SLICE_ROWS = 64  # Enough to learn how long the rows are.
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _parquet_errors(origin: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as Parquet: {reason}") from error


def read_parquet(path: FilePath, origin: str = "") -> Table:
    origin = origin or name_of(path)
    if Path(path).is_dir():
        parts = _parts(Path(path))
        form = f"Parquet in {plural(len(parts), 'part')}"
    else:
        form = "Parquet"
        with reading(path) as file:
            start = start_of(file)
            if start and not start.startswith(b"PAR1"):
                refuse_known_kind(origin, start, "Parquet")
                raise InputError(f"{origin} is not Parquet. {RENAME_TEXT}")
            source = Path(path).resolve() if is_plain_file(path) else file.read()
        with _parquet_errors(origin):
            parts = {origin: pl.scan_parquet(source, glob=False)}
    types = _common_types(origin, parts)
    return Table(origin, form, list(types), _chunks(parts, types), types)


def _parts(folder: Path) -> dict[str, pl.LazyFrame]:
    """By file name. A subfolder named like `year=2024` gives its parts a column, as text."""
    paths = parquet_files_in(folder)
    if not paths:
        raise InputError(f"{folder} is a folder with no Parquet files.")
    if (folder / "_delta_log").exists():
        raise InputError(f"{folder} is a Delta table, whose parts keep deleted rows. Export it.")
    words = {word for path in paths for word in re.findall("[a-z]+", str(path.relative_to(folder)))}
    splits = sorted(words & {"train", "test", "validation", "dev"})
    if len(splits) > 1:
        raise InputError(
            f"{folder} holds several splits ({quote_list(splits)}). Name the files of one."
        )
    parts = {}
    for path in paths:
        with _parquet_errors(str(path)):
            part = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
            schema = part.collect_schema()
        for name in path.relative_to(folder).parts[:-1]:
            key, is_pair, value = map(unquote, name.partition("="))
            if is_pair and key not in schema:
                cell = pl.lit(None if value == _NO_PARTITION else value, pl.String)
                part = part.with_columns(cell.alias(key))
        parts[str(path)] = part
    return parts


def _common_types(origin: str, parts: dict[str, pl.LazyFrame]) -> dict[str, pl.DataType]:
    """For each column, a type that holds the values of all the parts."""
    empty_frames: list[pl.DataFrame] = []
    for name, part in parts.items():
        with _parquet_errors(name):
            empty = pl.DataFrame(schema=part.collect_schema())
        columns = empty_frames[0].columns if empty_frames else empty.columns
        if differing := sorted(set(columns) ^ set(empty.columns)):
            raise InputError(
                f"{name} and {next(iter(parts))} are not parts of one table: only one of them has "
                f"{quote_list(differing)}."
            )
        # By position, since Polars would take a name such as `*` for a pattern.
        empty_frames.append(empty.select(pl.nth(empty.columns.index(column)) for column in columns))
    with _parquet_errors(origin):
        return dict(pl.concat(empty_frames, how="vertical_relaxed").schema)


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
    """Each slice is sized by the length of the rows in the one before."""
    length = _FIRST_SLICE_ROWS
    for name, part in parts.items():
        offset = 0
        with _parquet_errors(name):
            while len(frame := part.slice(offset, length).collect()):
                yield pl.DataFrame([frame[column].cast(dtype) for column, dtype in types.items()])
                offset += len(frame)
                is_last = len(frame) < length
                rows_that_fit = _SLICE_BYTES * len(frame) // int(_row_bytes(frame).sum())
                length = max(1, min(rows_that_fit, _SLICE_ROWS))
                if is_last:
                    break


def _cells(column: pl.Series) -> Sequence[Any]:
    if column.dtype == pl.Float32:  # By way of its spelling, so that 1.1 stays 1.1.
        column = column.cast(pl.String).cast(pl.Float64)
    elif column.dtype in (pl.Datetime, pl.Duration):  # Python's types would drop nanoseconds.
        return cast(Sequence[Any], column)
    elif column.dtype == pl.Date and not column.is_between(date.min, date.max).all():
        return cast(Sequence[Any], column)  # Python's type lacks a database's `infinity`.
    return column.to_list()


def _batches(
    parts: dict[str, pl.LazyFrame], types: dict[str, pl.DataType]
) -> Iterator[pl.DataFrame]:
    """They are the same however the rows are divided into parts."""
    rest = pl.DataFrame(schema=types)
    for frame in _slices(parts, types):
        frame = pl.concat([rest, frame])
        *full, last = batch_slices(_row_bytes(frame))
        yield from (frame[rows] for rows in full)
        rest = frame[last].rechunk()
    if len(rest):
        yield rest


def _chunks(parts: dict[str, pl.LazyFrame], types: dict[str, pl.DataType]) -> Iterator[Chunk]:
    first_row = 1
    for batch in _batches(parts, types):
        row_numbers = range(first_row, first_row + len(batch))
        yield Chunk(row_numbers, [_cells(column) for column in batch.iter_columns()])
        first_row += len(batch)

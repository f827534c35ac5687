"""Writing Parquet, a chunk at a time."""

import errno
import io
from collections.abc import Sequence
from datetime import datetime, time
from typing import IO, Any

import polars as pl

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import SheetCell
from metatd.io.writers import OutputTable, cell_text, scratch_folder


def as_series(name: str, column_type: Any, cells: Sequence[Any]) -> pl.Series:
    """`column_type` is a Python type or a Polars one."""
    if column_type is str:
        # A lone surrogate, which JSON allows, cannot be stored.
        texts = [
            None if cell is None else cell_text(cell).encode(errors="replace").decode()
            for cell in cells
        ]
        return pl.Series(name, texts, pl.String)
    if isinstance(column_type, type) and not issubclass(column_type, pl.DataType):
        cells = list(map(_python_value, cells))  # They may be a workbook's.
        if column_type is datetime:
            cells = list(map(_with_time, cells))
    try:
        return pl.Series(name, cells, column_type)
    except (TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"The column {quote(name)} has a value that this output cannot hold ({reason}). Make "
            "the column text first, or write CSV."
        ) from error


def _python_value(cell: Any) -> Any:
    if isinstance(cell, SheetCell):
        return cell.value
    return None if cell == "" else cell


def _with_time(value: Any) -> Any:
    """A workbook's midnight is read as a plain date."""
    return value if not value or type(value) is datetime else datetime.combine(value, time())


def unique_names(header: list[str]) -> list[str]:
    """Parquet and SQL allow no empty or repeated name, so those get their column's number."""
    names: dict[str, None] = {}
    for column_number, name in enumerate(header, 1):
        while not name or name in names:
            name = f"{name}_{column_number}"
        names[name] = None
    return list(names)


def write_parquet(file: IO[bytes], table: OutputTable) -> None:
    names = unique_names(table.header)

    def encoded(columns: Sequence[Sequence[Any]]) -> bytes:
        series = [
            as_series(name, column_type, cells)
            for name, column_type, cells in zip(names, table.types, columns, strict=True)
        ]
        content = io.BytesIO()
        pl.DataFrame(series).write_parquet(content)
        return content.getvalue()

    # Polars streams only from files, so the chunks wait in a folder.
    with scratch_folder() as folder:
        parts = [folder / "0"]
        parts[0].write_bytes(encoded([[]] * len(names)))
        for columns in table.chunks:
            parts.append(folder / str(len(parts)))
            parts[-1].write_bytes(encoded(columns))
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(file)
        except (pl.exceptions.PolarsError, OSError) as error:
            # EIO makes it a fault of the output, so `scratch_folder` does not blame its own disk.
            raise OSError(errno.EIO, str(error).partition("\n")[0]) from error

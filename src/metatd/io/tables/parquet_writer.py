"""Writing Parquet, a chunk at a time."""

import errno
import io
from collections.abc import Sequence
from datetime import datetime, time
from typing import IO, Any

import polars as pl

from metatd.io.cells import SheetCell
from metatd.io.writers import OutputTable, cell_text, scratch_folder


def as_series(name: str, kind: Any, cells: Sequence[Any]) -> pl.Series:
    if kind is str:
        texts = (None if cell is None else cell_text(cell) for cell in cells)
        return pl.Series(
            name, [t and t.encode(errors="replace").decode() for t in texts], pl.String
        )
    if isinstance(kind, type) and not issubclass(kind, pl.DataType):  # Perhaps a workbook's.
        cells = [c.value if isinstance(c, SheetCell) else None if c == "" else c for c in cells]
        if kind is datetime:  # Midnight is read as a plain date.
            cells = [c if not c or type(c) is kind else datetime.combine(c, time()) for c in cells]
    return pl.Series(name, cells, kind)


def write_parquet(file: IO[bytes], sheet: OutputTable) -> None:
    names: dict[str, None] = {}
    for place, name in enumerate(sheet.header, 1):
        while not name or name in names:
            name = f"{name}_{place}"
        names[name] = None

    def encoded(columns: Sequence[Sequence[Any]]) -> bytes:
        frame = pl.DataFrame([as_series(*c) for c in zip(names, sheet.types, columns, strict=True)])
        frame.write_parquet(content := io.BytesIO())
        return content.getvalue()

    # Polars streams only from files, so the chunks wait in a folder.
    with scratch_folder() as folder:
        parts = [folder / "0"]
        parts[0].write_bytes(encoded([[]] * len(names)))
        for columns in sheet.chunks:
            parts.append(folder / str(len(parts)))
            parts[-1].write_bytes(encoded(columns))
        try:
            pl.scan_parquet(parts, glob=False).sink_parquet(file)
        except (pl.exceptions.PolarsError, OSError) as error:
            # As a fault of the output, which `scratch_folder` lets pass.
            raise OSError(errno.EIO, str(error).partition("\n")[0]) from error

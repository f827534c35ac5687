"""Writing tables as CSV, Parquet or xlsx, a chunk at a time."""

import csv
import io
import json
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath, replacing
from metatd.io.cells import as_text, is_list
from metatd.io.terminal import printable

WORKSHEET_ROWS = 1_048_575  # Below the header.
_WORKSHEET_COLUMNS = 16_384
_WORKSHEET_CELL = 32_767
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]?\d+)?")


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    types: list[Any]  # A Python or Polars type for each column; `str` takes anything.
    chunks: Iterable[Sequence[Sequence[Any]]]  # Each a list of columns.

    def rows(self) -> Iterator[Sequence[Any]]:
        yield self.header
        for columns in self.chunks:
            yield from zip(*columns, strict=True)


@contextmanager
def output(path: FilePath | None) -> Iterator[IO[bytes]]:
    if path is not None:
        with replacing(path) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def write_lines(file: IO[bytes], lines: Iterable[str]) -> None:
    for line in map(printable, lines) if file.isatty() else lines:
        file.write(line.encode(errors="backslashreplace") + b"\n")


def json_line(record: Any) -> str:
    return json.dumps(record, ensure_ascii=False, default=str)


def _cell_text(value: Any) -> str:
    if isinstance(value, dict):
        return json_line(value)
    return "|".join(map(_cell_text, value)) if is_list(value) else as_text(value)


def defused(text: str) -> str:
    """With a leading apostrophe where a spreadsheet would run the text as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def undefused(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text, 1) else text


def csv_line(cells: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow([defused(c if type(c) is str else _cell_text(c)) for c in cells])
    return line.getvalue().removesuffix("\r\n")


def write_csv(file: IO[bytes], sheet: Sheet) -> None:
    write_lines(file, map(csv_line, sheet.rows()))


def write_parquet(file: IO[bytes], sheet: Sheet) -> None:
    import polars as pl

    names: list[str] = []
    for place, name in enumerate(sheet.header, 1):
        names.append(name if name and name not in names else f"{name}_{place}")

    def series(name: str, kind: Any, cells: Sequence[Any]) -> pl.Series:
        if kind is str:
            texts = (None if cell is None else _cell_text(cell) for cell in cells)
            cells = [text and text.encode(errors="replace").decode() for text in texts]
        return pl.Series(name, cells, kind)

    def frame(columns: Sequence[Sequence[Any]]) -> pl.DataFrame:
        return pl.DataFrame([series(*c) for c in zip(names, sheet.types, columns, strict=True)])

    # Polars streams only from files, so the chunks wait in a folder.
    with tempfile.TemporaryDirectory() as folder:
        parts = [Path(folder, "0")]
        frame([[]] * len(names)).write_parquet(parts[0])
        for columns in sheet.chunks:
            parts.append(Path(folder, str(len(parts))))
            frame(columns).write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


def write_xlsx(file: IO[bytes], sheet: Sheet) -> None:
    import xlsxwriter

    if len(sheet.header) > _WORKSHEET_COLUMNS:
        raise InputError(f"A worksheet holds {_WORKSHEET_COLUMNS:,} columns. Write CSV or Parquet.")
    settings = {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
    with xlsxwriter.Workbook(file, settings) as workbook:
        worksheet = workbook.add_worksheet("predictions")
        worksheet.freeze_panes(1, 0)
        for row, cells in enumerate(sheet.rows()):
            for column, cell in enumerate(cells):
                if type(cell) is float or (type(cell) is int and abs(cell) < 10**15):
                    worksheet.write_number(row, column, cell)
                elif len(text := _cell_text(cell)) > _WORKSHEET_CELL:
                    raise InputError(
                        f"Document {row} has a cell of {len(text):,} characters, and a worksheet's "
                        f"cell holds {_WORKSHEET_CELL:,}. Write CSV or Parquet."
                    )
                elif text:
                    worksheet.write_string(row, column, text.encode(errors="replace").decode())


TABLE_WRITERS: dict[str, Callable[[IO[bytes], Sheet], None]] = {
    "csv": write_csv,
    "parquet": write_parquet,
    "xlsx": write_xlsx,
}

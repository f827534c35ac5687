"""Writing lines and CSV, and what the writers of every table format share."""

import errno
import json
import os
import re
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from metatd.core.errors import InputError, check_choice
from metatd.core.files import FilePath, replacing
from metatd.core.registry import Registry
from metatd.io.cells import SheetCell, as_text, is_list, number_text
from metatd.io.tables.table import Chunk, DeclaredType, Table
from metatd.io.terminal import printable

WORKSHEET_ROWS = 1_048_575  # Below the header.
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORMULA = re.compile(r"\s*[=+\-@][\s=+\-@]*+.")  # Signs alone, such as a dash, stay text.
_NUMBER = re.compile(r"\s*[+-][.,]?\d[\d.,]*([eE][+-]?\d+)? ?%?\s*")
_ESCAPED = re.compile(r"'(?:[\t\r]|\s*[=+\-@])")  # Version 2 escaped all of these.
_FORMATS_BY_SUFFIX = {"mrc": "marc", "xml": "marcxml"}


@dataclass(frozen=True)
class OutputTable:
    header: list[str]
    types: list[Any]  # A Python or Polars type for each column; `str` takes anything.
    chunks: Iterable[Sequence[Sequence[Any]]]  # Each a list of columns.
    declared: dict[int, DeclaredType] = field(default_factory=dict)  # As in `Table`.

    @classmethod
    def of_records(cls, records: Sequence[dict[str, Any]]) -> "OutputTable":
        """They all have the same keys, and there is at least one."""
        header = list(records[0])
        columns = [[record[name] for record in records] for name in header]
        return cls(header, list(map(_common_type, columns)), [columns])

    @classmethod
    def extending(
        cls,
        table: Table,
        added: dict[str, Any],
        chunks: Iterable[tuple[Chunk, Sequence[Sequence[Any]]]],
    ) -> "OutputTable":
        """A table's columns, and `added` ones with their types. A chunk comes with its new rows."""
        header = renamed_beside(table.header, added)
        types = [table.types.get(name, str) for name in table.header]
        joined = ([*chunk.columns, *zip(*rows, strict=True)] for chunk, rows in chunks if rows)
        return cls([*header, *added], [*types, *added.values()], joined, table.declared)

    def rows(self) -> Iterator[Sequence[Any]]:
        """The header comes first."""
        yield self.header
        for columns in self.chunks:
            yield from zip(*columns, strict=True)


def renamed_beside(header: Sequence[str], added: Collection[str]) -> list[str]:
    """A column that has an added one's name gets the prefix `previous_`."""
    renamed = []
    used_names = {*header, *added}
    for name in header:
        if name in added:
            while name in used_names:
                name = f"previous_{name}"
            used_names.add(name)
        renamed.append(name)
    return renamed


def _common_type(cells: Iterable[Any]) -> type:
    types = {type(cell) for cell in cells if cell is not None}
    if len(types) == 1:
        return types.pop()
    return float if types <= {int, float} else str


@contextmanager
def output(path: FilePath | None) -> Iterator[IO[bytes]]:
    """A file that appears only when it is complete, or else standard output."""
    if path is not None:
        with replacing(path) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


def give_up_output() -> None:
    """Drops what standard output has no room for, or Python would print an error as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def write_lines(file: IO[bytes], lines: Iterable[str]) -> None:
    if file.isatty():
        lines = map(printable, lines)
    for line in lines:
        file.write(line.encode(errors="backslashreplace") + b"\n")


def json_line(record: Any) -> str:
    return json.dumps(record, ensure_ascii=False, default=str)


def cell_text(value: Any) -> str:
    if isinstance(value, SheetCell):
        return str(value or value.value)
    if isinstance(value, float):
        return number_text(value)
    if isinstance(value, dict):
        return json_line(value)
    return "|".join(map(cell_text, value)) if is_list(value) else as_text(value)


def escape_formula(text: str) -> str:
    """With a leading apostrophe where a spreadsheet would run the text as a formula."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if _ESCAPED.match(text) else text


def csv_line(cells: Iterable[Any], escapes_formulas: bool = True) -> str:
    """What `csv.writer` gives. That goes letter by letter, and is slow for long texts."""
    texts = []
    for cell in cells:
        text = cell if type(cell) is str else cell_text(cell)
        if escapes_formulas:
            text = escape_formula(text)
        if "," in text or '"' in text or "\n" in text or "\r" in text:
            text = '"' + text.replace('"', '""') + '"'
        texts.append(text)
    return '""' if texts == [""] else ",".join(texts)


def write_csv(file: IO[bytes], table: OutputTable) -> None:
    write_lines(file, map(csv_line, table.rows()))


def write_plain_csv(file: IO[bytes], table: OutputTable) -> None:
    """For another program, and not for a spreadsheet."""
    write_lines(file, (csv_line(row, escapes_formulas=False) for row in table.rows()))


def write_json_lines(file: IO[bytes], table: OutputTable) -> None:
    rows = table.rows()
    header = next(rows)
    write_lines(file, (json_line(dict(zip(header, row, strict=True))) for row in rows))


def table_format(
    path: FilePath | None, requested: str | None = None, formats: Collection[str] = ()
) -> str:
    """By the file's suffix, unless one is requested. Standard output gets CSV."""
    suffix = Path(path).suffix[1:].lower() if path else ""
    if _FORMATS_BY_SUFFIX.get(suffix) in formats:
        suffix = _FORMATS_BY_SUFFIX[suffix]
    format = requested or suffix or "csv"
    check_choice("The output format", format, tuple(formats or TABLE_WRITERS))
    if path is None and format in ("parquet", "xlsx"):
        raise InputError(f"{format} output needs a file. Name one with -o.")
    return format


def write_table(path: FilePath | None, table: OutputTable, format: str | None = None) -> None:
    writer = TABLE_WRITERS.load(table_format(path, format))
    with output(path) as file:
        writer(file, table)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Its disk may fill up while the output's has room, so the message names it."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in (*NO_ROOM, errno.ENOENT):  # ENOENT: there is no usable folder.
            raise
        raise InputError(
            f"Cannot write temporary files: {error.strerror}. Make room in "
            f"{tempfile.tempdir or 'the temporary folder'}, or set TMPDIR to another folder."
        ) from error


TABLE_WRITERS = Registry(
    {
        "csv": "io.writers:write_csv",
        "plain-csv": "io.writers:write_plain_csv",
        "parquet": "io.tables.parquet_writer:write_parquet",
        "xlsx": "io.tables.workbook_writer:write_xlsx",
        "jsonl": "io.writers:write_json_lines",
    }
)

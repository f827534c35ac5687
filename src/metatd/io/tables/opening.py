"""Opening a file as a table, whatever its format and whatever it is needed for.

Documents, taxonomies, indexes, rules and concordances all learn here which format a file has, so
a file that opens in one role opens in the others.
"""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from metatd.core.files import FilePath
from metatd.io.files import STANDARD_STREAM, files_in, first_bytes, name_of, read_lines, suffix_of
from metatd.io.tables.delimited import read_delimited
from metatd.io.tables.json_lines import read_json_lines
from metatd.io.tables.table import HEADER_SEARCH_ROWS, HeaderTest, Table

TableFormat = Literal["parquet", "workbook", "json", "delimited"]

PARQUET_SUFFIXES = ("parquet", "pq")
WORKBOOK_SUFFIXES = ("xlsx", "xlsm", "xls", "ods")
JSON_LINES_SUFFIXES = ("jsonl", "ndjson")
JSON_SUFFIXES = ("json", *JSON_LINES_SUFFIXES)
_PARQUET_SIGNATURE = b"PAR1\x15"


def is_parquet(path: FilePath) -> bool:
    """A folder counts as Parquet in parts."""
    if path != STANDARD_STREAM and Path(path).is_dir():
        return True
    return suffix_of(path) in PARQUET_SUFFIXES or first_bytes(path).startswith(_PARQUET_SIGNATURE)


def parquet_files_in(folder: FilePath) -> list[Path]:
    paths = files_in(folder, "**/*")
    return [path for path in paths if path.suffix[1:].lower() in PARQUET_SUFFIXES]


def is_workbook(path: FilePath) -> bool:
    return suffix_of(path) in WORKBOOK_SUFFIXES


def is_json(path: FilePath, first_line: str) -> bool:
    """`first_line` is the first that is not blank. The caller reads it, since a pipe reads once."""
    starts_as_json = first_line.lstrip().startswith(('{"', '[{"')) or first_line.strip() in (
        "{",
        "[",
    )
    return suffix_of(path) in JSON_SUFFIXES or starts_as_json


def open_table(
    path: FilePath,
    is_header: HeaderTest = lambda keys: False,
    *,
    format: TableFormat | None = None,
    lines: Iterator[str] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    flag_prefix: str = "--",
    wanted_keys: Collection[str] = (),
    keep_empty: bool = False,
    trust_quotes: bool = False,
) -> Table:
    """Opens a table, to be read in chunks.

    Args:
        is_header: Recognises the header row, which may lie below titles.
        format: By default it is recognised.
        lines: All the file's lines, if the caller has already begun to read it as text.
        flag_prefix: How messages spell this file's flags: `--index-` gives `--index-sheet`.
        wanted_keys: The keys of JSON records that become columns however rare they are.
        keep_empty: Whether empty rows below the header are kept.
        trust_quotes: Whether a quoted cell may hold lines that look like rows.
    """
    # These two readers are imported only when needed, since Polars and calamine are slow to load.
    if format == "parquet" or (format is None and is_parquet(path)):
        from metatd.io.tables.parquet import read_parquet

        return read_parquet(path)
    if format == "workbook" or (format is None and is_workbook(path)):
        from metatd.io.tables.workbook import read_workbook

        return read_workbook(path, sheet, is_header, keep_empty, flag=f"{flag_prefix}sheet")

    if lines is None:
        lines = read_lines(path, encoding, flag=f"{flag_prefix}encoding")
    if format is None:
        head = list(islice(lines, HEADER_SEARCH_ROWS))
        first_line = next((line for line in head if line.strip()), "")
        format = "json" if is_json(path, first_line) else "delimited"
        lines = chain(head, lines)
    if format == "json":
        return read_json_lines(name_of(path), lines, wanted_keys, keep_empty)
    return read_delimited(name_of(path), lines, is_header, keep_empty, trust_quotes)

"""CSV and TSV: choosing the separator, and splitting lines into numbered rows."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from metatd.io.file_kinds import refuse_markup
from metatd.io.tables.quoting import QuotedLineSplitter
from metatd.io.tables.table import (
    HEADER_SEARCH_ROWS,
    HeaderTest,
    Row,
    Table,
    find_header,
    is_blank,
    table_of,
)

_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_ONE_COLUMN = "\x1f"  # A separator that no file has.
_LONGEST_CELL = 2**27


def read_delimited(
    origin: str,
    lines: Iterator[str],
    is_header: HeaderTest,
    keep_empty: bool = False,
    trust_quotes: bool = False,
) -> Table:
    head = list(islice(lines, 2 * HEADER_SEARCH_ROWS))
    refuse_markup(origin, "".join(head[:5]))
    separator = choose_separator(head, is_header)
    form = f"separated by {_SEPARATORS[separator]}" if separator in _SEPARATORS else "one column"
    rows = split_rows(origin, chain(head, lines), separator, trust_quotes)
    return replace(table_of(origin, form, rows, is_header, keep_empty), separator=separator)


def choose_separator(
    head: list[str], is_header: HeaderTest, within: int = HEADER_SEARCH_ROWS
) -> str:
    """The one that gives a header `within` so many rows, or else the rows most alike in width."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def merit(separator: str) -> tuple[bool, int, int]:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [(index, cells) for index, cells in enumerate(reader) if not is_blank(cells)]
        header_index = find_header(rows[: within + 1], is_header)
        if header_index is not None:
            _, header = rows[header_index]
            return True, len(header), 0
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
        if 2 * count <= len(rows):
            return False, 0, 0
        return False, count, width

    return max([_ONE_COLUMN, *_SEPARATORS], key=merit)


def is_one_column(separator: str) -> bool:
    return separator == _ONE_COLUMN


def split_rows(
    origin: str, lines: Iterable[str], separator: str, trust_quotes: bool = False
) -> Iterator[Row]:
    splitter = QuotedLineSplitter(origin, iter(lines), separator, trust_quotes)
    width = 1
    for row_number, line in enumerate(splitter.lines(), 1):
        if '"' in line:
            cells = splitter.split(row_number, line, width)
        else:
            line = line.rstrip("\r\n")
            cells = line.split(separator) if line else []
        if row_number <= HEADER_SEARCH_ROWS:
            width = max(width, len(cells))
        yield row_number, cells
    splitter.report()

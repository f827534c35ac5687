"""CSV and TSV. The standard reader streams from any encoding and knows each row's number."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from metatd.io.tables.quoting import Quoting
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
_ONE_COLUMN = "\x1f"
_LONGEST_CELL = 2**27


def read_delimited(
    origin: str,
    lines: Iterator[str],
    is_header: HeaderTest,
    keep_empty: bool = False,
    trust_quotes: bool = False,
) -> Table:
    head = list(islice(lines, 2 * HEADER_SEARCH_ROWS))
    separator = choose_separator(head, is_header)
    form = f"separated by {_SEPARATORS[separator]}" if separator in _SEPARATORS else "one column"
    rows = split_rows(origin, chain(head, lines), separator, trust_quotes)
    return table_of(origin, form, rows, is_header, keep_empty)


def choose_separator(
    head: list[str], is_header: HeaderTest, within: int = HEADER_SEARCH_ROWS
) -> str:
    """The one that gives the expected header; failing that, the one that gives the evenest rows."""
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def merit(separator: str) -> tuple[bool, int, int]:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [row for row in enumerate(reader) if not is_blank(row[1])]
        if (place := find_header(rows[: within + 1], is_header)) is not None:
            return True, len(rows[place][1]), 0
        widths = Counter(len(cells) for _, cells in rows if len(cells) > 1)
        width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
        return False, count if 2 * count > len(rows) else 0, width * (2 * count > len(rows))

    return max([_ONE_COLUMN, *_SEPARATORS], key=merit)


def is_one_column(separator: str) -> bool:
    return separator == _ONE_COLUMN


def split_rows(
    origin: str, lines: Iterable[str], separator: str, trust_quotes: bool = False
) -> Iterator[Row]:
    quoting, width = Quoting(origin, iter(lines), separator, trust_quotes), 1
    for number, line in enumerate(quoting.lines(), 1):
        if '"' in line:
            cells = quoting.cells(number, line, width)
        else:
            line = line.rstrip("\r\n")
            cells = line.split(separator) if line else []
        if number <= HEADER_SEARCH_ROWS:
            width = max(width, len(cells))
        yield number, cells
    quoting.report()

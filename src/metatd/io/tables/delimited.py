"""CSV and TSV. The standard reader streams from any encoding and knows each row's number."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from metatd.core.errors import InputError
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


def read_delimited(origin: str, lines: Iterator[str], is_header: HeaderTest) -> Table:
    head = list(islice(lines, 2 * HEADER_SEARCH_ROWS))
    separator = choose_separator(head, is_header)
    form = f"separated by {_SEPARATORS[separator]}" if separator in _SEPARATORS else "one column"
    return table_of(origin, form, split_rows(origin, chain(head, lines), separator), is_header)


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


def split_rows(origin: str, lines: Iterable[str], separator: str) -> Iterator[Row]:
    lines, number = iter(lines), 0
    try:
        for number, line in enumerate(lines, 1):
            if '"' in line:
                yield number, _quoted_cells(line, lines, separator)
            else:
                line = line.rstrip("\r\n")
                yield number, line.split(separator) if line else []
    except csv.Error as error:
        raise InputError(
            f"{origin}, row {number}: a double quote opens a cell and does not close it ({error}). "
            'Inside a quoted cell, write a quote as "".'
        ) from error


def _quoted_cells(line: str, following: Iterator[str], separator: str) -> list[str]:
    reader = csv.reader(
        chain([line], following), delimiter=separator, skipinitialspace=True, strict=True
    )
    try:
        return next(reader)
    except csv.Error:
        if reader.line_num > 1:
            raise  # Reading on would swallow the rows after a stray quote.
        if line.count('"') % 2:
            raise
        # Typed by hand, as in `"Deluxe" kettle` or with a space after the closing quote.
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))

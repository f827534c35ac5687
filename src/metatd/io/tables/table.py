"""A table that is read in chunks, whatever file it came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from metatd.core.errors import InputError, quote, some
from metatd.data.documents import BATCH_SIZE
from metatd.io.cells import as_id, column_key

HEADER_SEARCH_ROWS = 50

Row = tuple[int, list[str]]  # A row's number as the user sees it, and its cells.
HeaderTest = Callable[[list[str]], bool]  # Gets the cells' column keys.


@dataclass(frozen=True)
class Chunk:
    rows: Sequence[int]
    columns: Sequence[Sequence[Any]]


@dataclass(frozen=True)
class Table:
    origin: str
    form: str  # How it was read, in a few words.
    header: list[str]
    chunks: Iterator[Chunk]
    types: dict[str, Any] = field(default_factory=dict)  # Polars types, if the file has its own.

    def find(self, name: str) -> int | None:
        exact = [place for place, column in enumerate(self.header) if column == name]
        key = column_key(name)
        found = exact or [p for p, column in enumerate(self.header) if column_key(column) == key]
        if len(found) > 1:
            raise InputError(f"{self.origin} has {len(found)} columns named {quote(name)}.")
        return found[0] if found else None

    def require(self, name: str, flag: str) -> int:
        place = self.find(name)
        if place is None:
            raise InputError(
                f"{self.origin} has no column {quote(name)}. Its columns are "
                f"{some(self.header, 30)}. Name the right one with {flag}."
            )
        return place


def is_blank(cells: Iterable[str]) -> bool:
    return not any(cell and not cell.isspace() for cell in cells)


def filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(head: Sequence[Row], is_header: HeaderTest) -> int | None:
    tests = (is_header([column_key(cell) for cell in cells]) for _, cells in head)
    return next((place for place, passed in enumerate(tests) if passed), None)


def likeliest_header(head: Sequence[Row]) -> int:
    """The first row that is about as full as the rows of data. Titles above it are sparser."""
    widths = [filled(cells) for _, cells in head]
    usual = sorted(width for width in widths if width)[sum(map(bool, widths)) // 2]
    return next(place for place, width in enumerate(widths) if width >= usual)


def table_of(origin: str, form: str, rows: Iterator[Row], is_header: HeaderTest) -> Table:
    """Finds the header below any titles, and passes over empty rows."""
    head = list(islice((row for row in rows if not is_blank(row[1])), 1))
    if not head:
        raise InputError(f"{origin} is empty.")
    head += islice(rows, HEADER_SEARCH_ROWS)
    place = find_header(head, is_header)
    place = likeliest_header(head) if place is None else place
    number, cells = head[place]
    header = [as_id(cell) for cell in cells]
    if number > 1:
        form += f", header on row {number}"
    return Table(
        origin, form, header, chunks_of(origin, chain(head[place + 1 :], rows), len(header))
    )


def chunks_of(origin: str, rows: Iterable[Row], width: int) -> Iterator[Chunk]:
    def fitted(number: int, cells: list[str]) -> Row:
        if not is_blank(cells[width:]):
            raise InputError(
                f"{origin}, row {number}: there are {len(cells)} cells under a header of {width}. "
                "A cell that holds the separator must be in double quotes."
            )
        return number, (cells + [""] * width)[:width]

    # In a table of one column, an empty cell is a document with no text.
    kept = (row for row in rows if len(row[1]) == width == 1 or not is_blank(row[1]))
    while batch := list(islice(kept, BATCH_SIZE)):
        batch = [row if len(row[1]) == width else fitted(*row) for row in batch]
        numbers, cells = zip(*batch, strict=True)
        yield Chunk(numbers, list(zip(*cells, strict=True)))

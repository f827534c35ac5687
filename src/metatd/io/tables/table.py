"""A table that is read in chunks, whatever file it came from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote, quote_list
from metatd.data.documents import in_batches
from metatd.io.cells import as_id, column_key

log = get_logger(__name__)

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
                f"{quote_list(self.header, 30)}. Name the right one with {flag}."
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


def header_place(origin: str, head: Sequence[Row], is_header: HeaderTest) -> int:
    """Where one name is all that marks the header, a cell of the data may have that name too."""
    place = find_header(head, is_header)
    if place is None:
        return likeliest_header(head)
    number, cells = head[place]
    name = next((cell for cell in cells if is_header([column_key(cell)])), None)
    above = [row for row in head[:place] if filled(row[1]) >= filled(cells) and not _is_note(row)]
    if name is None or not above:
        return place
    if not is_blank(head[place - 1][1]) and (filled(cells) > 1 or len(above) > 1):
        first, names = above[0]
        raise InputError(
            f"{origin} has no column {quote(name)}. Its columns, on row {first}, are "
            f"{quote_list(names, 30)}. Name the right one with --text. If the header is row "
            f"{number}, "
            "put an empty row above it."
        )
    if filled(cells) > 1 or not is_blank(head[place - 1][1]):
        log.warning(
            f"{origin}: took row {number} for the header, and left out the rows above it. "
            f"If the header is row {above[0][0]}, name its text column with --text."
        )
    return place


def _is_note(row: Row) -> bool:
    """A comment, a `Key:` with its value, or a title that was split at its commas."""
    first, *rest = row[1]
    prose = bool(rest) and all(cell.startswith(" ") for cell in rest) and " " in first.strip()
    return first.startswith("# ") or first.endswith(":") or prose


def table_of(
    origin: str, form: str, rows: Iterator[Row], is_header: HeaderTest, keep_empty: bool = False
) -> Table:
    """Finds the header below any titles. Empty rows under it are kept only if that is asked."""
    head = list(islice((row for row in rows if not is_blank(row[1])), 1))
    if not head:
        raise InputError(f"{origin} is empty.")
    head += islice(rows, HEADER_SEARCH_ROWS)
    place = header_place(origin, head, is_header)
    number, cells = head[place]
    header = [as_id(cell) for cell in cells]
    if number > 1:
        form += f", header on row {number}"
    body = _fitted(origin, chain(head[place + 1 :], rows), len(header), keep_empty)
    return Table(origin, form, header, chunks_of(body, lambda row: len("".join(row[1]))))


def _fitted(origin: str, rows: Iterable[Row], width: int, keep_empty: bool) -> Iterator[Row]:
    """Each row with as many cells as the header. Empty lines at the end are not rows."""
    empty_lines = range(0)
    for row in rows:
        number, cells = row
        if len(cells) == width and not empty_lines and "".join(cells).strip():
            yield row
        elif not is_blank(cells[width:]):
            raise InputError(
                f"{origin}, row {number}: there are {len(cells)} cells under a header of {width}. "
                "A cell that holds the separator must be in double quotes."
            )
        elif keep_empty and width > 1 and len(cells) < 2 and is_blank(cells):
            empty_lines = range(empty_lines.start if empty_lines else number, number + 1)
        elif keep_empty or not is_blank(cells):
            yield from ((empty, [""] * width) for empty in empty_lines)
            empty_lines = range(0)
            yield number, (cells + [""] * width)[:width]


def bytes_in(value: Any) -> int:
    """About how much a cell holds, or a row of them."""
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return len(value) if isinstance(value, str) else 8


def chunks_of(
    rows: Iterable[tuple[int, Sequence[Any]]], bytes_of: Callable[[Any], int] = bytes_in
) -> Iterator[Chunk]:
    """From numbered rows of one width."""
    for batch in in_batches(rows, lambda row: bytes_of(row) + 8 * len(row[1])):
        numbers, cells = zip(*batch, strict=True)
        yield Chunk(numbers, list(zip(*cells, strict=True)))

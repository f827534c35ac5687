"""A table that is read in chunks, whatever file it came from, and finding its header."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, NamedTuple

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, quote, quote_list
from metatd.data.documents import in_batches
from metatd.io.cells import as_id, column_key
from metatd.io.tables.headers import looks_like_data, looks_like_header, numbers_its_columns

log = get_logger(__name__)

HEADER_SEARCH_ROWS = 50

Row = tuple[int, list[str]]  # A row's number as the user sees it, and its cells.
HeaderTest = Callable[[list[str]], bool]  # Gets the `column_key` of each of a row's cells.


@dataclass(frozen=True)
class Chunk:
    """Some consecutive rows, stored by column."""

    rows: Sequence[int]  # Their numbers, as the user sees them.
    columns: Sequence[Sequence[Any]]


class DeclaredType(NamedTuple):
    """A column's type as its database spells it, so that it can be written back the same."""

    dialect: str
    sql: str


@dataclass(frozen=True)
class Table:
    origin: str  # The file's name, for messages.
    form: str  # How it was read, in a few words.
    header: list[str]
    chunks: Iterator[Chunk]
    types: dict[str, Any] = field(default_factory=dict)  # By column, if the file has types.
    first_row_is_data: bool = False  # Whether `header` looks like the rows below it.
    is_numbered: bool = False  # Whether the file has no header, and `header` counts from 1.
    separator: str = ""  # Between the cells of a delimited file.
    declared: dict[int, DeclaredType] = field(default_factory=dict)  # By position.

    def find(self, name: str) -> int | None:
        """The column's position. Letter case and spacing matter only to tell two apart."""
        positions = [position for position, heading in enumerate(self.header) if heading == name]
        if not positions:
            wanted = column_key(name)
            keys = map(column_key, self.header)
            positions = [position for position, key in enumerate(keys) if key == wanted]
        if len(positions) > 1:
            raise InputError(f"{self.origin} has {len(positions)} columns named {quote(name)}.")
        return positions[0] if positions else None

    def require(self, name: str, flag: str) -> int:
        position = self.find(name)
        if position is None:
            self.refuse_if_headerless(flag)
            advice = f"Name the right one with {flag}."
            if flag == "--text" and "parent" in map(column_key, self.header):
                advice += " If this is the code list, give it as --taxonomy."
            raise InputError(
                f"{self.origin} has no column {quote(name)}. Its columns are "
                f"{quote_list(self.header, 30)}. {advice}"
            )
        return position

    def refuse_if_headerless(self, flags: str) -> None:
        """For when a column is missing. Naming a cell of the first row would lose that row."""
        if self.first_row_is_data:
            cells = ", ".join(f"{n} is {quote(x, 30)}" for n, x in enumerate(self.header[:30], 1))
            raise InputError(
                f"{self.origin} seems to have no header. Give the columns' numbers to {flags}. In "
                f"its first row, {cells}."
            )


def is_blank(cells: Iterable[str]) -> bool:
    return not any(cell and not cell.isspace() for cell in cells)


def count_filled(cells: Iterable[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def find_header(head: Sequence[Row], is_header: HeaderTest) -> int | None:
    """The index of the first row that passes the test."""
    for index, (_, cells) in enumerate(head):
        if is_header([column_key(cell) for cell in cells]):
            return index
    return None


def likeliest_header(head: Sequence[Row]) -> int:
    """The index of the first row that is as full as the rows of data. Titles are sparser."""
    widths = [count_filled(cells) for _, cells in head]
    filled_widths = sorted(filter(None, widths))
    median = filled_widths[len(filled_widths) // 2]
    return next(index for index, width in enumerate(widths) if width >= median)


def _header_index(origin: str, head: Sequence[Row], is_header: HeaderTest) -> int:
    index = find_header(head, is_header)
    if index is None:
        return likeliest_header(head)

    # If one name is all that marks the header, this may be a row of data that has it as a cell.
    row_number, cells = head[index]
    name = next((cell for cell in cells if is_header([column_key(cell)])), None)
    width = count_filled(cells)
    rivals = [row for row in head[:index] if count_filled(row[1]) >= width and not is_note(row[1])]
    if name is None or not rivals:
        return index
    rival_number, rival_cells = rivals[0]
    follows_gap = is_blank(head[index - 1][1])
    if not follows_gap and (width > 1 or len(rivals) > 1):
        raise InputError(
            f"{origin} has no column {quote(name)}. Its columns, on row {rival_number}, are "
            f"{quote_list(rival_cells, 30)}. Name the right one with --text. If the header is row "
            f"{row_number}, put an empty row above it."
        )
    if width > 1 or not follows_gap:
        log.warning(
            f"{origin}: took row {row_number} for the header, and left out the rows above it. "
            f"If the header is row {rival_number}, name its text column with --text."
        )
    return index


def is_note(cells: list[str]) -> bool:
    """A comment, a `Key:` with its value, or a title that was split at its commas."""
    first, *rest = cells
    is_prose = bool(rest) and all(cell.startswith(" ") for cell in rest) and " " in first.strip()
    return first.startswith("# ") or first.endswith(":") or is_prose


def table_of(
    origin: str, form: str, rows: Iterator[Row], is_header: HeaderTest, keep_empty: bool = False
) -> Table:
    """Finds the header below any titles. `keep_empty` keeps the empty rows under it."""
    first = next((row for row in rows if not is_blank(row[1])), None)
    if first is None:
        raise InputError(f"{origin} is empty.")
    head = [first, *islice(rows, HEADER_SEARCH_ROWS)]
    first_full = likeliest_header(head)
    is_numbered = _is_read_by_number(origin, head[first_full:], is_header)
    first_row_is_data = False
    if is_numbered:
        width = max(len(cells) for _, cells in head[first_full:])
        header = _column_numbers(width)
        # With no header above them, rows with an empty cell cannot be told from titles.
        start = next(index for index, (_, cells) in enumerate(head) if len(cells) > 1 or width == 1)
        form += ", with no header" + (f", from row {head[start][0]}" if start else "")
    else:
        index = _header_index(origin, head, is_header)
        row_number, cells = head[index]
        header = [as_id(cell) for cell in cells]
        start = index + 1
        if row_number > 1:
            form += f", header on row {row_number}"
        first_row_is_data = looks_like_data(cells, [cells for _, cells in head[start:]])
    body = _with_width(origin, chain(head[start:], rows), len(header), keep_empty)
    chunks = chunks_of(body, lambda row: len("".join(row[1])))
    return Table(
        origin, form, header, chunks, first_row_is_data=first_row_is_data, is_numbered=is_numbered
    )


def _column_numbers(width: int) -> list[str]:
    return [str(number) for number in range(1, width + 1)]


def _is_read_by_number(origin: str, head: Sequence[Row], is_header: HeaderTest) -> bool:
    """Whether the columns that are wanted are numbers, and the file has no header."""
    first, *below = (cells for _, cells in head)
    if not is_header(_column_numbers(len(first))) or numbers_its_columns(first):
        return False
    if is_header([column_key(cell) for cell in first if not cell.strip().isdigit()]):
        return False  # A model remembers numbers, and this file has `text` in their place.
    if looks_like_header(first, below):
        raise InputError(
            f"{origin} has the header {quote_list(first, 30)}. Name its columns by those "
            "headings, since numbers are for a file with no header."
        )
    return True


def _with_width(origin: str, rows: Iterable[Row], width: int, keep_empty: bool) -> Iterator[Row]:
    """Each row with as many cells as the header."""
    # Empty lines wait here until a row follows them, since those at the end are not rows.
    empty_lines = range(0)
    for row in rows:
        row_number, cells = row
        if len(cells) == width and not empty_lines and "".join(cells).strip():
            yield row
        elif not is_blank(cells[width:]):
            raise InputError(
                f"{origin}, row {row_number}: there are {len(cells)} cells under a header of "
                f"{width}. A cell that holds the separator must be in double quotes."
            )
        elif keep_empty and width > 1 and len(cells) < 2 and is_blank(cells):
            empty_lines = range(empty_lines.start if empty_lines else row_number, row_number + 1)
        elif keep_empty or not is_blank(cells):
            for empty_line in empty_lines:
                yield empty_line, [""] * width
            empty_lines = range(0)
            yield row_number, (cells + [""] * width)[:width]


def bytes_in(value: Any) -> int:
    """The rough size of a cell, or of a row of them."""
    if isinstance(value, list | tuple):
        return sum(map(bytes_in, value))
    return len(value) if isinstance(value, str) else 8


def chunks_of(
    rows: Iterable[tuple[int, Sequence[Any]]], bytes_of: Callable[[Any], int] = bytes_in
) -> Iterator[Chunk]:
    """From numbered rows of one width."""
    for batch in in_batches(rows, lambda row: bytes_of(row) + 8 * len(row[1])):
        row_numbers, cells = zip(*batch, strict=True)
        yield Chunk(row_numbers, list(zip(*cells, strict=True)))

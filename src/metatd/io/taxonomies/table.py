"""A taxonomy's table in memory, without the titles above it and the notes below it."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, zip_longest
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.taxonomy import MAX_NODES
from metatd.io.cells import as_id, as_labels, column_key, is_list
from metatd.io.tables.table import (
    HEADER_SEARCH_ROWS,
    Row,
    count_filled,
    find_header,
    likeliest_header,
)
from metatd.io.taxonomies.builder import TaxonomyOptions, check_size
from metatd.io.taxonomies.codes import is_code, mostly, sample_of, shape_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import role_of, words_of

_NOTE = re.compile(r".*©|\*+ ?\w|(sources?|notes?|quelle|fuente|fonte) ?:", re.IGNORECASE)
_TOTALS = re.compile(r"(grand )?total\s+\d[\d\s.,]*", re.IGNORECASE)


@dataclass
class TaxonomyTable:
    origin: str
    row_numbers: Sequence[int]  # As the user sees them in the file.
    columns: list[Column]
    # If the file itself nests its rows, the index of each row's parent, or -1 at the top.
    parent_rows: list[int] | None = None
    footer: list[int] = field(default_factory=list)  # The numbers of the rows that were left out.

    def named(self, name: str | None, flag: str) -> Column | None:
        """The column that the user named with `flag`, by its heading or else by its number."""
        if name is None:
            return None
        matches = self._headed(name) or [c for c in self.columns if str(c.number) == name]
        if len(matches) != 1:
            raise InputError(
                f"{self.origin} has {len(matches) or 'no'} columns named {quote(name)}. "
                f"Its columns are {self.headings()}. Name one of them with {flag}."
            )
        return matches[0]

    def name_of(self, column: Column) -> str:
        """What the user can call it in a flag."""
        is_plain = column.heading.isprintable() and len(self._headed(column.heading)) == 1
        return column.heading if is_plain else str(column.number)

    def _headed(self, heading: str) -> list[Column]:
        key = column_key(heading)
        return [column for column in self.columns if column_key(column.heading) == key]

    def with_role(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role == role]

    def headings(self) -> str:
        return quote_list((column.heading for column in self.columns), 30)


def table_from_columns(origin: str, names: Sequence[Any], columns: Iterable[Any]) -> TaxonomyTable:
    """From Python values. A list in a cell is joined with bars."""

    def text_of(cell: Any) -> str:
        return "|".join(as_labels(cell, "")) if is_list(cell) else as_id(cell)

    texts = [list(map(text_of, column)) for column in columns]
    rows = [list(map(str, names)), *map(list, zip(*texts, strict=True))]
    return table_from_rows(origin, enumerate(rows), TaxonomyOptions(), has_header=True)


def table_from_rows(
    origin: str, numbered_rows: Iterable[Row], options: TaxonomyOptions, has_header: bool = False
) -> TaxonomyTable:
    """With `has_header` the first row is the header. Otherwise it is sought, and may be absent."""
    rows = list(islice((row for row in numbered_rows if "".join(row[1]).strip()), MAX_NODES + 2))
    check_size(len(rows) - 1)
    if not rows:
        raise InputError(f"{origin} is empty.")

    if has_header:
        return _table_of(origin, rows[0][1], rows[1:])

    footer = _footer_of(rows)
    rows = rows[: len(rows) - len(footer)]
    header, body = _split_diagonal(rows) or _split_header(rows, options)
    table = _table_of(origin, header, body)
    table.footer = [row_number for row_number, _ in footer]
    return table


def _table_of(origin: str, header: list[str], body: list[Row]) -> TaxonomyTable:
    if not body:
        raise InputError(f"{origin} has a header and no classes.")
    columns = []
    transposed = zip_longest(header, *(cells for _, cells in body), fillvalue="")
    for number, (heading, *cells) in enumerate(transposed, 1):
        cleaned = _without_single_quotes(_cell_values(cells))
        if heading.strip() or any(cleaned):
            is_indented = cleaned != cells and any(cell[:1].isspace() for cell in sample_of(cells))
            indents = [len(cell) - len(cell.lstrip()) for cell in cells] if is_indented else []
            columns.append(Column(as_id(heading) or str(number), cleaned, number, indents))
    return TaxonomyTable(origin, [row_number for row_number, _ in body], columns)


def is_note(text: str) -> bool:
    """Whether it is marked as one, as by a star or by `Source:`."""
    return bool(_NOTE.match(text))


def _footer_of(rows: list[Row]) -> list[Row]:
    """The last rows, if they are notes: lone sentences below a gap, or marked as by `Source:`."""
    widths = [count_filled(cells) for _, cells in sample_of(rows)]
    is_wide = 2 * sum(width > 1 for width in widths) > len(widths)
    start = len(rows)
    for index in range(len(rows) - 1, max(1, len(rows) - HEADER_SEARCH_ROWS), -1):
        row_number, cells = rows[index]
        text = "".join(cells).strip()
        if index == len(rows) - 1 and _TOTALS.fullmatch(" ".join(cells).strip()):
            start = index
            continue
        if count_filled(cells) > 1 or is_code(text) or " > " in text:
            break
        follows_gap = row_number > rows[index - 1][0] + 1
        if is_note(text) or (follows_gap and is_wide and " " in text and cells[0].strip()):
            start = index
    return rows[start:]


def _split_diagonal(rows: list[Row]) -> tuple[list[str], list[Row]] | None:
    """Where each level's code has its name in the next level's column, moves the names out."""

    def position_of_code(cells: list[str]) -> int | None:
        for position, (code, name) in enumerate(pairwise(map(str.strip, cells))):
            if name and is_code(code) and not is_code(name):
                return position
        return None

    sampled = Counter(position_of_code(cells) for _, cells in sample_of(rows))
    steps = {position for position in sampled if position is not None}
    if not any(position + 1 in steps for position in steps):
        return None
    positions = [position_of_code(cells) for _, cells in rows]
    start = next(row for row, position in enumerate(positions) if position is not None)
    counts = Counter(position for position in positions if position is not None)
    below_top = [
        (p, cells) for p, (_, cells) in zip(positions, rows, strict=True) if p and p > min(counts)
    ]
    if not mostly(sum(not cells[p - 1].strip() for p, cells in below_top), len(below_top)):
        return None
    is_mostly_one_column = max(counts.values()) > 0.99 * counts.total()
    if is_mostly_one_column or not mostly(counts.total(), len(rows) - start):
        return None

    width = max(counts) + 1
    body = []
    for (row_number, cells), position in zip(rows[start:], positions[start:], strict=True):
        moved = [""] * width + [" ".join(cells)]
        if position is not None:
            moved[position], moved[width] = cells[position : position + 2]
        body.append((row_number, moved))
    return [*(f"Level {number}" for number in range(1, width + 1)), "Name"], body


def _split_header(rows: list[Row], options: TaxonomyOptions) -> tuple[list[str], list[Row]]:
    """The header, which is empty if there is none, and the rows below it."""
    start, has_header = _find_start(rows[:HEADER_SEARCH_ROWS], options)
    if not has_header:
        # A narrower row above the others is then data too, unless it is a title.
        start = next((index for index in range(start) if _has_code(rows[index][1])), start)
        return [], rows[start:]
    header = rows[start][1]
    body = rows[start + 1 :]
    if body and _continues_header(header, body):
        _, second_header = body.pop(0)
        pairs = zip_longest(header, second_header, fillvalue="")
        header = [lower if lower.strip() else upper for upper, lower in pairs]
    return header, body


def has_named_columns(options: TaxonomyOptions, keys: list[str]) -> bool:
    """Whether the user has named headings, and a row with these column keys has them all."""
    named = [name for name in options.columns() if not (name.isdecimal() and len(name) < 3)]
    return bool(named) and all(column_key(name) in keys for name in named)


def looks_like_header(cells: Sequence[str]) -> bool:
    """Whether some cell is a usual heading, and none is a code or a path."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    if any((cell[0].isdigit() and not words_of(cell)) or ">" in cell for cell in cells):
        return False
    if len(cells) == 1:
        return len(words_of(cells[0])) <= 2 and role_of(cells[0]) is not None
    return any(role_of(cell) for cell in cells)


def _find_start(head: list[Row], options: TaxonomyOptions) -> tuple[int, bool]:
    """The index of the table's first row, and whether that row is a header."""
    named_header = find_header(head, lambda keys: has_named_columns(options, keys))
    if named_header is not None:
        return named_header, True

    rows = [cells for _, cells in head]
    start = likeliest_header(head)
    width = count_filled(rows[start])
    coded_rows = (index for index in range(start, len(rows)) if _has_code(rows[index]))
    first_data = next(coded_rows, start + 3)
    candidates = [
        index
        for index, cells in enumerate(rows[: first_data + 1])
        if count_filled(cells) >= min(width, 2)
        and looks_like_header(cells)
        and not _is_like_those_below(cells, rows[index + 1 :])
        and not _is_among_the_rows(index, head)
    ]
    if candidates:
        return max(candidates, key=lambda index: _count_usual_headings(rows[index])), True

    # Where most rows are as sparse as the titles, the header is the row above the first code.
    codes_follow = start < first_data < len(rows) and _has_code(rows[first_data])
    if codes_follow and width < 2 and count_filled(rows[first_data - 1]) >= 2:
        return first_data - 1, True
    is_header = width > 1 and not _has_code(rows[start]) and ">" not in "".join(rows[start])
    return start, is_header


def _is_among_the_rows(index: int, head: list[Row]) -> bool:
    """Whether rows as full as this one lead up to it. Then one usual heading in it is chance."""
    row_number, cells = head[index]
    width = count_filled(cells)
    if index < 2 or width < 2 or _count_usual_headings(cells) > 1:
        return False
    above = head[index - 2 : index]
    return above[0][0] == row_number - 2 and all(count_filled(row) >= width for _, row in above)


def _is_like_those_below(cells: list[str], below: list[list[str]]) -> bool:
    """Whether it has a code of the same shape as theirs, or a letter that heads their codes."""
    for position, cell in enumerate(map(str.strip, cells)):
        column = [row[position].strip() for row in below if position < len(row)]
        is_extended = any(is_code(code) and code.startswith(cell.upper()) for code in column[:1])
        starts_row = position == 0 and cell.isupper() and any(map(is_code, column))
        if len(cell) == 1 and (is_extended or starts_row):
            return True
        if is_code(cell) and not cell.isalpha() and shape_of(cell) in map(shape_of, column):
            return True
    return False


def _count_usual_headings(cells: Sequence[str]) -> int:
    return sum(role_of(cell) is not None for cell in cells)


def _has_code(cells: Sequence[str]) -> bool:
    """Not counting a cell that could as well be a heading, such as `L1` or `NAICS`."""
    return any(
        is_code(cell.strip())
        and not role_of(cell)
        and not re.fullmatch(r"[Ll]\d|[A-Z]{3,}", cell.strip())
        for cell in cells
    )


def _continues_header(header: list[str], body: list[Row]) -> bool:
    """Whether the first row only names columns of codes, under a heading that spans them."""

    def cell_at(cells: list[str], position: int) -> str:
        return cells[position].strip() if position < len(cells) else ""

    first, *others = (cells for _, cells in body[:HEADER_SEARCH_ROWS])
    positions = [position for position, cell in enumerate(first) if cell.strip()]
    is_spanned = any(not cell_at(header, position) for position in positions)
    cells_below = (cell_at(cells, position) for cells in others for position in positions)
    below = list(filter(None, cells_below))
    codes_below = mostly(sum(map(is_code, below)), len(below))
    return is_spanned and len(positions) > 1 and codes_below and not _has_code(first)


def _without_single_quotes(cells: list[str]) -> list[str]:
    """Some databases export every text in single quotes."""
    filled = sample_of(list(filter(None, cells)))
    enclosed = sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in filled)
    if not mostly(enclosed, len(filled)):
        return cells
    return [cell.removeprefix("'").removesuffix("'").replace("''", "'") for cell in cells]


def _cell_values(cells: list[str]) -> list[str]:
    text = "".join(cells)
    is_plain = text.isascii() and '="' not in text  # The usual case, and a quick one.
    return list(map(str.strip if is_plain else _cell_value, cells))


def _cell_value(cell: str) -> str:
    """Publishers write `="01"` so that a spreadsheet keeps the zero."""
    cell = as_id(cell)
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell

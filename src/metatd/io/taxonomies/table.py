"""A taxonomy's table in memory: finding its header, and what each column holds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.taxonomy import MAX_NODES
from metatd.io.cells import as_id, as_labels, column_key, is_filler, is_list
from metatd.io.tables.table import (
    HEADER_SEARCH_ROWS,
    Row,
    count_filled,
    find_header,
    is_blank,
    likeliest_header,
)
from metatd.io.taxonomies.builder import TaxonomyOptions, check_size
from metatd.io.taxonomies.codes import has_digit, is_code, mostly

# A heading has the first role for which it has a word.
_ROLES = {
    "parent": "parent parents broader superclass hypernym oberbegriff übergeordnet",
    "serial": "seq sequence order row sort",
    "children": "children narrower",
    "synonyms": "synonym synonyms alias aliases alt alternative keywords synonyme",
    "notes": "note notes definition scope includes inclusions examples comment comments",
    "exclusions": "excludes exclusion exclusions",
    "name": "name names title label term caption heading bezeichnung titel libellé nom nombre",
    "description": "description descriptions desc text beschreibung",
    "id": "id ids code codes notation key uri child node schlüssel código codice",
    "path": "path breadcrumb hierarchy",
    "level": "level lvl depth tier ebene niveau",
    "group": "category subcategory class subclass group section division family segment sector "
    "chapter department source target from to",
}
_ROLE_WORDS = {role: set(words.split()) for role, words in _ROLES.items()}
DETAIL_ROLES = ("notes", "exclusions", "synonyms")  # They describe a class, and never place it.

_MAX_MEAN_NAME_LENGTH = 120
_SAMPLED_CELLS = 2000


def words_of(heading: str) -> list[str]:
    """In lower case, with camelCase split."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", heading)
    return re.findall(r"[^\W\d_]+", column_key(spaced))


def role_of(heading: str) -> str | None:
    words = words_of(heading)
    if len(words) > 6 or "://" in heading:
        return None
    for role, role_words in _ROLE_WORDS.items():
        if role_words.intersection(words):
            return role
    return None


def depth_in(cell: str) -> int | None:
    """The number in a cell such as `2`, `L2` or `Level 2`."""
    match = re.fullmatch(r"(?:[^\W\d]{3,} ?|[Ll])?(\d\d?)(\.0)?", cell)
    return int(match[1]) if match else None


@dataclass(eq=False)
class Column:
    heading: str  # Its number, from 1, if it has none.
    cells: list[str]

    def __post_init__(self) -> None:
        self.role = role_of(self.heading)

    def __str__(self) -> str:
        return quote(self.heading)

    @cached_property
    def values(self) -> set[str]:
        """The distinct cells, without blanks and fillers such as `n/a`."""
        return {cell for cell in set(self.cells) if not is_filler(cell)}

    @cached_property
    def value_count(self) -> int:
        """How many rows have a value."""
        return sum(map(self.values.__contains__, self.cells))

    @cached_property
    def is_full(self) -> bool:
        """Whether nearly every row has a value."""
        return mostly(self.value_count, len(self.cells))

    @cached_property
    def is_key(self) -> bool:
        """Whether hardly any value occurs twice."""
        return mostly(len(self.values), self.value_count)

    @cached_property
    def repeats(self) -> bool:
        """Whether it has far fewer values than rows, as a level above the last one does."""
        return not mostly(len(self.values), len(self.cells))

    @cached_property
    def holds_codes(self) -> bool:
        if self.role in ("name", "description", *DETAIL_ROLES):
            return False
        sample = list(islice(filter(self.values.__contains__, self.cells), _SAMPLED_CELLS))
        return self.role == "id" or mostly(sum(map(is_code, sample)), len(sample))

    @cached_property
    def holds_prose(self) -> bool:
        return sum(map(len, self.values)) > _MAX_MEAN_NAME_LENGTH * len(self.values)

    @cached_property
    def is_numbered_level(self) -> bool:
        """Whether it is headed like `Level 2`."""
        says_level = bool(_ROLE_WORDS["level"].intersection(words_of(self.heading)))
        return says_level and has_digit(self.heading)

    @cached_property
    def holds_depths(self) -> bool:
        if self.role != "level" or self.is_numbered_level:
            return False
        return 2 * sum(depth_in(value) is not None for value in self.values) > len(self.values)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it only numbers the rows, from 0 or 1."""
        if self.role == "serial":
            return True
        numbers = [int(cell) for cell in self.cells if len(cell) < 10 and cell.isdecimal()]
        if not numbers or numbers[0] > 1:
            return False
        return numbers == list(range(numbers[0], numbers[0] + len(self.cells)))


@dataclass
class TaxonomyTable:
    origin: str
    row_numbers: Sequence[int]  # As the user sees them in the file.
    columns: list[Column]
    # If the file itself nests its rows, the index of each row's parent, or -1 at the top.
    parent_rows: list[int] | None = None

    def named(self, heading: str | None, flag: str) -> Column | None:
        """The column that the user named with `flag`, or None if they named none."""
        if heading is None:
            return None
        key = column_key(heading)
        matches = [column for column in self.columns if column_key(column.heading) == key]
        if len(matches) != 1:
            raise InputError(
                f"{self.origin} has {len(matches) or 'no'} columns named {quote(heading)}. "
                f"Its columns are {self.headings()}. Name one of them with {flag}."
            )
        return matches[0]

    def with_role(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role == role]

    def headings(self) -> str:
        return quote_list((column.heading for column in self.columns), 30)


@dataclass
class ColumnRoles:
    """Chooses the columns of ids and of names, unless the user has named them."""

    table: TaxonomyTable
    options: TaxonomyOptions

    @cached_property
    def named_id(self) -> Column | None:
        return self.table.named(self.options.id, "--taxonomy-id")

    @cached_property
    def named_name(self) -> Column | None:
        return self.table.named(self.options.name, "--taxonomy-name")

    def id_column(self, *other_than: Column) -> Column | None:
        """None if no column can hold the ids, or if several can equally well."""
        if self.named_id:
            return self.named_id
        candidates = [
            column
            for column in self.table.columns
            if column.holds_codes
            and column.values
            and column not in other_than
            and column.role not in ("serial", "level", "parent", "children")
        ]
        most_values = max((len(column.values) for column in candidates), default=0)
        preferences = (
            lambda column: column.role == "id",
            # A flag, a year or a level has few values.
            lambda column: column.is_key or 2 * len(column.values) > most_values,
            lambda column: column.values != {"0", "1"},
            lambda column: not column.counts_rows,
            lambda column: "://" not in column.cells[0],
        )
        for is_preferred in preferences:
            candidates = list(filter(is_preferred, candidates)) or candidates
        return candidates[0] if len(candidates) == 1 else None

    def name_column(self, *other_than: Column) -> Column | None:
        if self.named_name:
            return self.named_name
        texts = [
            column
            for column in self.table.columns
            if column.values and not column.holds_codes and column not in other_than
        ]
        ranked = [
            column
            for role in ("name", "description", None, "group")
            for column in texts
            if column.role == role
        ]
        if not ranked:
            return None
        # A column of a few repeated words is a status, whatever its heading.
        varied = [
            column for column in ranked if 10 * len(column.values) > sum(map(bool, column.cells))
        ]
        if ranked[0] not in varied:
            ranked = [column for column in varied if not column.holds_prose] or ranked
        best, *others = ranked
        if best.role is None:  # No heading helps, so the cells decide.
            for other in others:
                if _has_better_names(other, than=best):
                    best = other
        return best


def _has_better_names(column: Column, than: Column) -> bool:
    """A kind or a status has few values, and a short name is the full one cut to a width."""
    if len(column.values) > 2 * len(than.values) and not column.holds_prose:
        return True
    same = sum(left == right for left, right in zip(than.cells, column.cells, strict=True))
    is_longer = sum(map(len, column.cells)) > sum(map(len, than.cells))
    return is_longer and 10 * same > len(than.cells)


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
    rows = list(islice((row for row in numbered_rows if not is_blank(row[1])), MAX_NODES + 2))
    check_size(len(rows) - 1)
    if not rows:
        raise InputError(f"{origin} is empty.")

    start = 0
    if not has_header:
        start, has_header = _find_start(rows[:HEADER_SEARCH_ROWS], options)
    if has_header:
        header = rows[start][1]
        body = rows[start + 1 :]
    else:
        # A narrower row above the others is then data too, unless it is a title.
        start = next((index for index in range(start) if _has_code(rows[index][1])), start)
        header = []
        body = rows[start:]
    if not body:
        raise InputError(f"{origin} has a header and no classes.")
    if has_header and _continues_header(header, body):
        _, second_header = body.pop(0)
        pairs = zip_longest(header, second_header, fillvalue="")
        header = [lower if lower.strip() else upper for upper, lower in pairs]

    columns = []
    transposed = zip_longest(header, *(cells for _, cells in body), fillvalue="")
    for column_number, (heading, *cells) in enumerate(transposed, 1):
        cleaned = _without_single_quotes([cell and _cell_value(cell) for cell in cells])
        if heading.strip() or any(cleaned):
            columns.append(Column(as_id(heading) or str(column_number), cleaned))
    return TaxonomyTable(origin, [row_number for row_number, _ in body], columns)


def has_named_columns(options: TaxonomyOptions, keys: list[str]) -> bool:
    """Whether the user has named columns, and a row with these column keys has them all."""
    named = options.columns()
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
        if count_filled(cells) >= min(width, 2) and looks_like_header(cells)
    ]
    if candidates:
        return max(candidates, key=lambda index: _count_usual_headings(rows[index])), True

    # Where most rows are as sparse as the titles, the header is the row above the first code.
    codes_follow = start < first_data < len(rows) and _has_code(rows[first_data])
    if codes_follow and width < 2 and count_filled(rows[first_data - 1]) >= 2:
        return first_data - 1, True
    is_header = width > 1 and not _has_code(rows[start]) and ">" not in "".join(rows[start])
    return start, is_header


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
    filled = list(filter(None, cells))
    enclosed = sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in filled)
    if not mostly(enclosed, len(filled)):
        return cells
    return [cell.removeprefix("'").removesuffix("'").replace("''", "'") for cell in cells]


def _cell_value(cell: str) -> str:
    """Publishers write `="01"` so that a spreadsheet keeps the zero."""
    cell = as_id(cell)
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell

"""A taxonomy's table, whole, with what each column's heading and cells say about it."""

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
    filled,
    find_header,
    is_blank,
    likeliest_header,
)
from metatd.io.taxonomies.draft import TaxonomyOptions, check_size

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
_CODE = re.compile(r"(?=.*\d)[^\s>]{1,40}|[A-Z][A-Z._-]{0,4}|[A-Z]\d\d[A-Z] +\d+/\d+|<?\w+://\S+")
_MOSTLY = 0.9
_LONGEST_NAMES = 120  # Characters, on average.


def words_of(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", heading)
    return re.findall(r"[^\W\d_]+", column_key(spaced))


def role_of(heading: str) -> str | None:
    words = words_of(heading)
    if len(words) > 6 or "://" in heading:
        return None
    return next((role for role, known in _ROLE_WORDS.items() if known.intersection(words)), None)


def depth_in(cell: str) -> int | None:
    match = re.fullmatch(r"(?:[^\W\d]{3,} ?|[Ll])?(\d\d?)(\.0)?", cell)
    return int(match[1]) if match else None


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def mostly(passed: int, total: int) -> bool:
    return total > 0 and passed >= _MOSTLY * total


@dataclass(eq=False)
class Column:
    heading: str
    cells: list[str]

    def __post_init__(self) -> None:
        self.role = role_of(self.heading)

    def __str__(self) -> str:
        return quote(self.heading)

    @cached_property
    def values(self) -> set[str]:
        return {cell for cell in set(self.cells) if not is_filler(cell)}

    @cached_property
    def holds_codes(self) -> bool:
        if self.role in ("name", "description", "notes", "exclusions", "synonyms"):
            return False
        some_values = list(islice(filter(self.values.__contains__, self.cells), 2000))
        codes = sum(bool(_CODE.fullmatch(value)) for value in some_values)
        return self.role == "id" or mostly(codes, len(some_values))

    @cached_property
    def repeats(self) -> bool:
        """Whether it has far fewer values than rows, as a level above the last one does."""
        return not mostly(len(self.values), len(self.cells))

    @cached_property
    def is_key(self) -> bool:
        """Whether nearly every filled cell has a value of its own."""
        return mostly(len(self.values), sum(map(self.values.__contains__, self.cells)))

    @cached_property
    def holds_prose(self) -> bool:
        return sum(map(len, self.values)) > _LONGEST_NAMES * len(self.values)

    @cached_property
    def is_numbered_level(self) -> bool:
        numbered = any(character.isdigit() for character in self.heading)
        return numbered and bool(_ROLE_WORDS["level"].intersection(words_of(self.heading)))

    @cached_property
    def holds_depths(self) -> bool:
        if self.role != "level" or self.is_numbered_level:
            return False
        return 2 * sum(depth_in(value) is not None for value in self.values) > len(self.values)

    @cached_property
    def counts_rows(self) -> bool:
        numbers = [int(cell) for cell in self.cells if len(cell) < 10 and cell.isdecimal()]
        first = numbers[0] if numbers else 2
        in_turn = first < 2 and numbers == list(range(first, first + len(self.cells)))
        return self.role == "serial" or in_turn


@dataclass
class Grid:
    origin: str
    rows: Sequence[int]
    columns: list[Column]
    above: list[int] | None = None  # Where rows nest in the file: each one's parent, or -1.

    def named(self, heading: str | None, flag: str) -> Column | None:
        if heading is None:
            return None
        found = [c for c in self.columns if column_key(c.heading) == column_key(heading)]
        if len(found) != 1:
            raise InputError(
                f"{self.origin} has {len(found) or 'no'} columns named {quote(heading)}. "
                f"Its columns are {self.headings()}. Name one of them with {flag}."
            )
        return found[0]

    def with_role(self, *roles: str) -> list[Column]:
        return [column for role in roles for column in self.columns if column.role == role]

    def headings(self) -> str:
        return quote_list((column.heading for column in self.columns), 30)


def names_hinted_columns(hints: TaxonomyOptions, keys: list[str]) -> bool:
    return bool(hints.columns()) and all(column_key(name) in keys for name in hints.columns())


def looks_like_header(cells: Sequence[str]) -> bool:
    """Whether some cell is a usual heading, and none is a code or a path."""
    cells = [cell.strip() for cell in cells if cell.strip()]
    if any((cell[0].isdigit() and not words_of(cell)) or ">" in cell for cell in cells):
        return False
    if len(cells) == 1:
        return len(words_of(cells[0])) <= 2 and role_of(cells[0]) is not None
    return any(role_of(cell) for cell in cells)


def _header_place(head: list[Row], hints: TaxonomyOptions) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with a header."""
    if (place := find_header(head, lambda keys: names_hinted_columns(hints, keys))) is not None:
        return place, True
    start = likeliest_header(head)
    usual = min(filled(head[start][1]), 2)
    first_data = next(
        (p for p, (_, cells) in enumerate(head) if p >= start and _has_code(cells)), start + 3
    )
    candidates = [
        place
        for place, (_, cells) in enumerate(head[: first_data + 1])
        if filled(cells) >= usual and looks_like_header(cells)
    ]
    if candidates:
        return max(candidates, key=lambda p: sum(bool(role_of(cell)) for cell in head[p][1])), True
    cells = head[start][1]
    # Where most rows are as sparse as the titles, the header is the row above the first code.
    coded = start < first_data < len(head) and _has_code(head[first_data][1])
    if coded and filled(cells) < 2 <= filled(head[first_data - 1][1]):
        return first_data - 1, True
    return start, filled(cells) > 1 and not _has_code(cells) and ">" not in "".join(cells)


def _has_code(cells: Sequence[str]) -> bool:
    return any(
        _CODE.fullmatch(cell.strip())
        and not role_of(cell)
        and not re.fullmatch(r"[Ll]\d|[A-Z]{3,}", cell.strip())
        for cell in cells
    )


def _continues_header(header: list[str], body: list[Row]) -> bool:
    """Whether the first row only names columns of codes, under a heading that spans them."""
    first, *others = (cells for _, cells in body[:HEADER_SEARCH_ROWS])
    named = [place for place, cell in enumerate(first) if cell.strip()]
    below = [
        cells[p].strip() for cells in others for p in named if "".join(cells[p : p + 1]).strip()
    ]
    spanned = any(not "".join(header[place : place + 1]).strip() for place in named)
    coded = mostly(sum(map(is_code, below)), len(below))
    return spanned and len(named) > 1 and coded and not _has_code(first)


def _unquoted(cells: list[str]) -> list[str]:
    """Some databases export every text in single quotes."""
    given = list(filter(None, cells))
    enclosed = sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in given)
    if not mostly(enclosed, len(given)):
        return cells
    return [cell.removeprefix("'").removesuffix("'").replace("''", "'") for cell in cells]


def _value(cell: str) -> str:
    """Publishers write `="01"` so that a spreadsheet keeps the zero."""
    cell = as_id(cell)
    return cell[2:-1] if cell.startswith('="') and cell.endswith('"') else cell


def grid_of_columns(origin: str, names: Sequence[Any], columns: Iterable[Any]) -> Grid:
    cells = [
        ["|".join(as_labels(c, "")) if is_list(c) else as_id(c) for c in column]
        for column in columns
    ]
    rows = [list(map(str, names)), *map(list, zip(*cells, strict=True))]
    return grid_of(origin, enumerate(rows), TaxonomyOptions(), has_header=True)


def grid_of(
    origin: str, numbered: Iterable[Row], hints: TaxonomyOptions, has_header: bool = False
) -> Grid:
    rows = list(islice((row for row in numbered if not is_blank(row[1])), MAX_NODES + 2))
    check_size(len(rows) - 1)
    if not rows:
        raise InputError(f"{origin} is empty.")
    place, has_header = (0, True) if has_header else _header_place(rows[:HEADER_SEARCH_ROWS], hints)
    if not has_header:  # A narrower row above the others is then data too, unless it is a title.
        place = next(p for p, (_, cells) in enumerate(rows) if p == place or _has_code(cells))
    header, body = rows[place][1] if has_header else [], rows[place + has_header :]
    if not body:
        raise InputError(f"{origin} has a header and no classes.")
    if has_header and _continues_header(header, body):
        pairs = zip_longest(header, body.pop(0)[1], fillvalue="")
        header = [lower if lower.strip() else upper for upper, lower in pairs]
    columns = []
    for number, (heading, *cells) in enumerate(
        zip_longest(header, *(c for _, c in body), fillvalue=""), 1
    ):
        column = Column(
            as_id(heading) or str(number), _unquoted([cell and _value(cell) for cell in cells])
        )
        if heading.strip() or any(column.cells):
            columns.append(column)
    return Grid(origin, [number for number, _ in body], columns)

"""Text files with a class or a family on each line, and no table's separator."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id
from metatd.io.tables.table import Row
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import grid_of, mostly
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.source import COLUMN_HINTS, Format, Source

_NUMBERS = re.compile(r"\s*\d+( +\d+)*\s*")
_TAG = re.compile(r"(?:^|(?<=\s))([A-Za-z][\w-]*):(?=\s|$)")
_CODE_AND_NAME = re.compile(
    r"""\s*(?:
        ((?:\d+\.\ *)(?:(?:\d+|-)\.\ *)+-)\ +                  # 1. 2. -.-  Name
        | ([^\s,;|]+)[\ \xa0]+:[\ \xa0]+                               # id : Name > Name
        | ([^\s,;|]*\d[^\s,;|]*?|[A-Z]{1,4}(?=\ +\S)):?[\ \xa0]++(?![-–—]\s.*>)(?:[-–—]\s)?
    )([^\t]+)""",
    re.VERBOSE,
)
_NO_TABLE = ("sheet", "layout", "language", *COLUMN_HINTS)


def _holds_numbers(source: Source) -> bool:
    head = [line for line in source.head if line[0] != "#"]
    return all(map(_NUMBERS.fullmatch, head)) and any(" " in line.strip() for line in head)


def _read_numbers(source: Source) -> Draft:
    draft = Draft("ids from parent to child, with spaces between them", layout="parents")
    for number, line in source.content():
        if line[0] != "#" and not _NUMBERS.fullmatch(line):
            raise InputError(
                f"{source.origin}, line {number}: expected numbers with spaces between them."
            )
        for parent, child in pairwise(["", *line.partition("#")[0].split()]):
            draft.add(child, parent)
    return draft


def _tags(source: Source) -> list[str]:
    """The `key:` words that nearly every line has, in their order."""
    found = [_TAG.findall(line) if _TAG.match(line.lstrip()) else [] for line in source.head]
    first = next((tags for tags in found if len(tags) > 1), [])
    return [tag for tag in dict.fromkeys(first) if mostly(sum(tag in f for f in found), len(found))]


def _read_tagged(source: Source) -> Draft:
    tags = _tags(source)
    pattern = re.compile(r"\s*" + r"\s".join(f"{re.escape(tag)}:(.*?)" for tag in tags))
    rows = [(0, tags)]
    for number, line in source.content():
        if (match := pattern.fullmatch(line)) is None:
            raise InputError(
                f"{source.origin}, line {number}: expected {quote(': ... '.join(tags) + ': ...')}, "
                "as on the other lines."
            )
        rows.append((number, list(match.groups())))
    return read_grid(grid_of(source.origin, rows, source.hints, has_header=True), source.hints)


def _families(source: Source) -> list[list[str]]:
    return [[id for id in map(as_id, line.split("\t")) if id] for _, line in source.content()]


def _holds_families(source: Source) -> bool:
    """Whether each line is a parent and its children: lines start with what others list."""
    if source.hints.layout or source.hints.columns():
        return False
    if not all("\t" in line and line[0] != "\t" for line in source.head):
        return False
    families = _families(source)
    parents = {family[0] for family in families}
    children = [child for family in families for child in family[1:]]
    return (
        len(parents) == len(families) > 1
        and max(map(len, families)) > 2
        and mostly(len(set(children)), len(children))
        and mostly(len(parents.intersection(children)), len(parents) - 1)
        and not any(family[0] in family[1:] for family in families)
    )


def _read_families(source: Source) -> Draft:
    draft = Draft("a parent and its children on each line", layout="parents")
    for parent, *children in _families(source):
        for child in children:
            draft.add(child, parent)
    return draft


def _coded_rows(lines: Iterable[tuple[int, str]]) -> list[Row]:
    """A code and a name for each line. A long name may go on in an indented line below."""
    rows: list[Row] = []
    for number, line in lines:
        match = _CODE_AND_NAME.fullmatch(line)
        indent = len(line) - len(line.lstrip())
        if rows and rows[-1][0] + 1 == number and rows[-1][1][0] and indent > 3 and not match:
            rows[-1] = number, [rows[-1][1][0], f"{rows[-1][1][1]} {line.strip()}"]
        elif match:
            rows.append((number, [(match[1] or match[2] or match[3]).replace(" ", ""), match[4]]))
        else:
            rows.append((number, ["", line]))
    return rows


def _holds_codes_and_names(source: Source) -> bool:
    codes = [cells[0] for _, cells in _coded_rows(islice(source.content(), len(source.head)))]
    # A few codes may be letters, but a list of names may start with a few capitals too.
    worded = sum(code.isalpha() and code.isupper() for code in codes)
    return mostly(sum(map(bool, codes)), len(codes)) and 2 * worded < len(codes)


def _read_codes_and_names(source: Source) -> Draft:
    rows = _coded_rows(source.content())
    grid = grid_of(source.origin, [(0, ["1", "2"]), *rows], source.hints, has_header=True)
    grid.columns[0].role = "id"
    draft = read_grid(grid, source.hints)
    indents = {len(line) - len(line.lstrip()) for line in source.head}
    if draft.layout == "flat" and len(indents) > 3 and not source.hints.layout:
        draft.flat = (
            "the list came out flat, though its lines are indented. If that shows the hierarchy, "
            "start the top lines at the margin and indent each level by two more spaces"
        )
    return draft


NUMBERS = Format(_holds_numbers, _read_numbers, _NO_TABLE)
TAGGED = Format(lambda source: len(_tags(source)) > 1, _read_tagged)
FAMILIES = Format(_holds_families, _read_families, _NO_TABLE)
CODED = Format(_holds_codes_and_names, _read_codes_and_names)

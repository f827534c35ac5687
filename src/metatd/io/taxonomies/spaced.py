"""Text files that are laid out with spaces: indented lists, and columns of fixed width."""

import re
from itertools import pairwise

from metatd.core.errors import InputError
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import grid_of, is_code, mostly
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.outline import rows_above
from metatd.io.taxonomies.source import Format, Source

# Spaces, the branches of a drawn tree, or a bullet.
_INDENT = re.compile(r"([ \u00a0│├└─]*)(?:[-*+•] +)?")


def _indents(lines: list[str]) -> list[tuple[int, str]]:
    return [(len(m[1]), line[m.end() :]) for line in lines if (m := _INDENT.match(line))]


def _is_indented(source: Source) -> bool:
    """Whether it starts at the margin, and steps in by two to eight places at a time."""
    if source.hints.layout or source.hints.columns():
        return False
    if any("\t" in line or " > " in line for line in source.head):
        return False
    widths = [width for width, _ in _indents(source.head)]
    steps = [after - before for before, after in pairwise(widths) if after > before]
    in_table = source.suffix in ("csv", "tsv") and any(
        all(mark in line for line in source.head) for mark in ",;|"
    )
    return bool(steps) and widths[0] == min(widths) and 1 < min(steps) <= 8 and not in_table


def _read_indented(source: Source) -> Draft:
    numbers, lines = zip(*source.content(), strict=True)
    widths, texts = zip(*_indents(list(lines)), strict=True)
    split = [text.split(None, 1) for text in texts]
    coded = all(len(cells) == 2 and is_code(cells[0]) for cells in split)
    rows = (
        [[c[0].rstrip(":"), c[1].lstrip("-–—: ")] for c in split] if coded else [[t] for t in texts]
    )
    numbered = [(0, ["code", "name"] if coded else ["name"]), *zip(numbers, rows, strict=True)]
    grid = grid_of(source.origin, numbered, source.hints, has_header=True)
    depths = dict(zip(numbers, widths, strict=True))
    grid.above = rows_above([depths[number] for number in grid.rows])
    return read_grid(grid, source.hints)


def _column_starts(lines: list[str]) -> list[int]:
    """The places where every line has a gap, and most then start a cell."""
    if len(lines) < 2 or any("\t" in line for line in lines):
        return []
    starts = [0]
    for word in re.finditer(r"(?<= )\S", max(lines[:20], key=len)[:1000]):
        at = word.start()
        if any(line[at - 1 : at].strip() for line in lines):
            continue
        before = [line[starts[-1] : at] for line in lines]
        cells = [cell.strip() for cell in before]
        # After a single space, only a code is sure to have ended: the words of names line up too.
        padded = any(cell.endswith("  ") and cell.strip() for cell in before)
        coded = all(map(is_code, cells[1:]))
        started = 2 * sum(bool(line[at : at + 1].strip()) for line in lines) > len(lines)
        if (padded or coded) and started and any(cells):
            if mostly(sum(cell[-1:] in tuple(",;|:-–") for cell in cells), len(cells)):
                return []  # A separator, with spaces to line it up.
            starts.append(at)
    return starts


def _is_fixed_width(source: Source) -> bool:
    """Two columns are a code and a name, which need no alignment, unless a header tops them."""
    head = source.head
    if not any("  " in line.strip() for line in head) or len(starts := _column_starts(head)) < 2:
        return False
    if any(
        mostly(sum(line[at:].startswith(mark) for line in head), len(head))
        for at in starts
        for mark in (": ", "- ", "– ", "|", ",", ";", ">")
    ):
        return False
    if all(re.search(r"[,;|]", line[: starts[1]]) for line in head):
        return False
    return len(starts) > 2 or not is_code(head[0][: starts[1]].strip())


def _read_fixed_width(source: Source) -> Draft:
    spans = list(pairwise([*_column_starts([line for _, line in source.content()]), None]))
    rows = [(number, [line[a:b] for a, b in spans]) for number, line in source.content()]
    if len(spans) < 2:
        raise InputError(
            f"{source.origin} starts with columns of fixed width, and later lines do not keep to "
            "them. Remove the lines that are not classes, or save it as CSV."
        )
    draft = read_grid(grid_of(source.origin, rows, source.hints), source.hints)
    draft.how += ", in columns of fixed width"
    return draft


INDENTED = Format(_is_indented, _read_indented)
FIXED_WIDTH = Format(_is_fixed_width, _read_fixed_width)

"""Flags that would give a table a hierarchy. Each is offered only where the cells bear it out."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from metatd.core.messages import quote
from metatd.io.taxonomies.grid import Column, Grid, mostly
from metatd.io.taxonomies.level_finding import divides
from metatd.io.taxonomies.prefixes import nest, nest_by_chance

_WIDEST = 40  # Pairs of columns are compared.


def _flag(name: str, column: Column) -> str:
    return f"--taxonomy-{name} {shlex.quote(column.heading)}"


def _in_runs(column: Column) -> bool:
    """A level's rows stand together. A check digit or a flag changes from row to row."""
    return sum(1 for _ in groupby(column.cells)) <= 2 * len(column.values)


def _readings(grid: Grid) -> Iterator[tuple[str, str]]:
    """Flags, and what speaks for them."""
    details = ("notes", "exclusions", "synonyms", "serial")
    columns = [c for c in grid.columns if c.values and c.role not in details and not c.holds_prose]
    columns = columns[:_WIDEST]
    keys = [
        column for column in columns if column.is_key and 2 * len(column.values) > len(grid.rows)
    ]
    for key in keys:
        for up in columns:
            others = sum(
                a != b and b in key.values for a, b in zip(key.cells, up.cells, strict=True)
            )
            if 2 * others >= len(key.values) and mostly(
                len(up.values & key.values), len(up.values)
            ):
                yield f"{_flag('id', key)} {_flag('parent', up)}", f"{up} refers to {key}"
    for key in (column for column in columns if column.holds_codes):
        codes = [cell for cell in dict.fromkeys(key.cells) if cell]
        nested = len(parents := nest(codes))
        if 5 * nested >= len(codes) and not nest_by_chance(codes, parents):
            why = f"{nested:,} of its {len(key.values):,} codes extend another"
            yield f"{_flag('id', key)} --taxonomy-layout prefix", why
    for coded in (True, False):
        chain: list[Column] = []
        alike = [c for c in columns if c.holds_codes == coded and len(c.values) > 1]
        # From the leaf up, so that a column which divides the rows some other way stays out.
        for column in sorted(alike, key=lambda c: (-len(c.values), c.role != "id")):
            full = mostly(sum(map(column.values.__contains__, column.cells)), len(grid.rows))
            if not chain or (
                full
                and 2 * len(column.values) <= len(chain[0].values)
                and divides(column, chain[0])
                and (column.role in ("group", "level") or _in_runs(column))
            ):
                chain.insert(0, column)
        if len(chain) > 1 and mostly(len(chain[-1].values), max(len(c.values) for c in columns)):
            sizes = ", ".join(f"{len(column.values):,}" for column in chain)
            yield " ".join(_flag("level", column) for column in chain), f"they have {sizes} values"


def likely_flags(grid: Grid) -> str:
    return "".join(f"\n  {flags}  # {why}" for flags, why in _readings(grid))


def ask_for_flags(grid: Grid, layout: str | None) -> str:
    problem = (
        f"Cannot read {grid.origin} as {quote(layout)}"
        if layout
        else f"The layout of {grid.origin} is not plain"
    )
    if likely := likely_flags(grid):
        return f"{problem}. Its columns are {grid.headings()}. These flags fit its cells:{likely}"
    return (
        f"{problem}. Its columns are {grid.headings()}, and no hierarchy shows in them. "
        "Name the column of ids with --taxonomy-id, and any of parents with --taxonomy-parent; "
        "or give --taxonomy-level for each level's column, top first."
    )

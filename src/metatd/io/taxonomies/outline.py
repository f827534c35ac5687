"""Rows in the order of a table of contents: with a level each, or nested in the file itself."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from metatd.core.messages import plural, quote_list
from metatd.io.cells import PATH_SEPARATOR
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import Column, depth_in, is_code, mostly
from metatd.io.taxonomies.prefixes import nest, only_count
from metatd.io.taxonomies.reader import Read, Reader

_MOST_NAMED_LEVELS = 12


def rows_above(depths: Sequence[int]) -> list[int]:
    """For each row, the last one before it that is less deep, or -1."""
    above, path = [], list[int]()
    for row, depth in enumerate(depths):
        while path and depths[path[-1]] >= depth:
            path.pop()
        above.append(path[-1] if path else -1)
        path.append(row)
    return above


def read_nested(reader: Reader) -> Read | None:
    above, ids = reader.grid.above, reader.ids()
    if above is None or (keys := ids or reader.names()) is None:
        return None
    if mostly(sum(is_code(cell) and not cell.isalpha() for cell in keys.cells), len(above)):
        ids = keys  # Whatever their heading says.
    names = reader.names(keys) if ids else keys
    # Names, and codes that start again under each parent, identify a class only with their path.
    meanings = set(zip(keys.cells, (names or keys).cells, strict=True))
    by_id = ids and all(keys.cells) and mostly(len(set(keys.cells)), len(meanings))
    draft = Draft(
        "entries nested in each other"
        + f", ids in {ids}" * bool(ids)
        + f", names in {names}" * bool(names)
    )
    ends: list[str] = []
    for row, up in enumerate(above):
        name = names.cells[row] if names else ""
        id, parent = keys.cells[row] or name, ends[up] if up >= 0 else ""
        ends.append(id if by_id or not parent else f"{parent}{PATH_SEPARATOR}{id}")
        draft.add(ends[-1], parent if parent != ends[-1] else "", name)
    return draft, ends


def _named_depths(column: Column) -> list[int | None] | None:
    """Levels such as Section and Division, ranked as they first appear, if none is ever skipped."""
    if column.role != "level" or column.is_numbered_level or column.holds_codes:
        return None
    words = dict.fromkeys(cell.casefold() for cell in column.cells if cell)
    if not 1 < len(words) <= min(_MOST_NAMED_LEVELS, len(column.cells) - 1):
        return None
    ranks = {word: rank for rank, word in enumerate(words)}
    depths = [ranks.get(cell.casefold()) for cell in column.cells]
    steps = pairwise(depth for depth in depths if depth is not None)
    return depths if all(after <= before + 1 for before, after in steps) else None


def _parents_by_code(depths: dict[str, int]) -> dict[str, str]:
    """For the levels whose codes extend those of the level above: that outranks the rows' order."""
    if only_count(depths):
        return {}
    previous = {lower: upper for upper, lower in pairwise(sorted(set(depths.values())))}
    nested = nest(list(depths), by_order=False)
    fitting = {id: up for id, up in nested.items() if depths[up] == previous.get(depths[id])}
    fits, sizes = Counter(depths[id] for id in fitting), Counter(depths.values())
    return {id: up for id, up in fitting.items() if mostly(fits[depths[id]], sizes[depths[id]])}


def read_outline(reader: Reader) -> Read | None:
    columns = reader.grid.columns
    found = [(c, [depth_in(cell) for cell in c.cells]) for c in columns if c.holds_depths]
    if not found and sum(c.holds_codes and c.role != "serial" for c in columns) == 1:
        found = [(c, named) for c in columns if (named := _named_depths(c))]
    if len(found) != 1:
        return None
    column, depths = found[0]
    if (ids := reader.ids(column) or reader.names(column)) is None:
        return None
    draft, kept = reader.listed(f"an outline with levels in {column} and ids in", ids, column)
    rows = [(id, depth) for id, depth in zip(kept, depths, strict=True) if id]
    given = [(id, depth) for id, depth in rows if depth is not None]
    if lost := [id for id, depth in rows if depth is None]:
        draft.warnings.append(
            f"{plural(len(lost), 'row')} with no level number became top classes: "
            f"{quote_list(lost)}"
        )
    order = [depth for _, depth in given]
    if order == sorted(order) and len(set(order[:2])) < 2:
        return None  # Sorted by level, so the order says nothing of who is whose parent.
    by_code = _parents_by_code(dict(given)) if ids.holds_codes else {}
    top, stray = min(order), []
    for (id, depth), up in zip(given, rows_above(order), strict=True):
        parent = by_code.get(id) or (given[up][0] if up >= 0 else "")
        stray += [id] * (not parent and depth > top)
        draft.add(id, parent if parent != id else "")
    if stray:
        draft.warnings.append(
            f"{plural(len(stray), 'row')} with no row of a higher level before it became top "
            f"classes: {quote_list(stray)}. Put the rows back in their published order"
        )
    return draft, kept

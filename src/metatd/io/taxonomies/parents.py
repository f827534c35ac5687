"""Tables in which each row names its parents, or its children."""

import re

from metatd.core.messages import quote
from metatd.io.cells import is_filler
from metatd.io.taxonomies.grid import Column, mostly, words_of
from metatd.io.taxonomies.levels import with_own_ids
from metatd.io.taxonomies.reader import Read, Reader

_NO_PARENT = {"0", "-1", "#", "root", "top"}


def _parent_columns(reader: Reader) -> tuple[Column, Column] | None:
    """The column of parents, and the column that it refers to."""
    grid, given = reader.grid, reader.grid.named(reader.hints.parent, "--taxonomy-parent")
    parents = [given] if given else grid.with_role("parent")
    if not parents and len(grid.columns) == 2:
        first, second = grid.columns
        edges = words_of(f"{first.heading} {second.heading}") in (
            ["source", "target"],
            ["from", "to"],
        )
        if edges:
            return first, second
        shared = len(first.values & second.values)
        if (
            first.holds_codes == second.holds_codes
            and first.heading == "1"
            and (shared or first.holds_codes)
        ):
            return (second, first) if len(second.values) < len(first.values) else (first, second)
    pairs = [
        (up, key) for up in parents for key in grid.columns if key not in parents and key.values
    ]

    def merit(pair: tuple[Column, Column]) -> tuple[object, ...]:
        up, key = pair
        named = {part.strip() for value in up.values for part in value.split("|")} | up.values
        named |= {value.removesuffix(".0") for value in named}
        share = len(named & key.values) / max(len(up.values), 1)
        share *= key.role != "serial" and key.role != "level"
        return (
            round(min(share, 1), 1),
            key is reader.given_id,
            key.role == "id",
            key.holds_codes,
            up.holds_codes,
        )

    return max(pairs, key=merit, default=None)


def read_children(reader: Reader) -> Read | None:
    for column in reader.grid.columns:
        if not {"child", "children", "narrower"}.intersection(words_of(column.heading)):
            continue
        lists = [[id for id in map(str.strip, re.split(r"[|;,]", c)) if id] for c in column.cells]
        named = {id for ids in lists for id in ids}
        keys = [c for c in reader.grid.columns if c is not column and c.is_key]
        keys = [c for c in keys if mostly(len(named & c.values), len(named))]
        # A count of children repeats, and a class is seldom the child of two.
        if keys and 2 * len(named) > sum(map(len, lists)):
            draft, ids = reader.listed(f"children in {column} of the ids in", keys[0], column)
            for id, children in zip(ids, lists, strict=True):
                for child in children:
                    draft.add(child, id)
            return draft, ids
    return None


def read_parents(reader: Reader) -> Read | None:
    if (found := _parent_columns(reader)) is None:
        return None
    ups, keys = found
    draft, ids = reader.listed(f"parents in {ups} of the ids in", keys, ups)
    for id, cell in zip(ids, ups.cells, strict=True):
        for parent in [cell] if cell in draft.entries else [p.strip() for p in cell.split("|")]:
            if parent not in draft.entries and parent.removesuffix(".0") in draft.entries:
                parent = parent.removesuffix(".0")  # A column with blanks was saved as floats.
            at_top = is_filler(parent) or parent.lower() in _NO_PARENT
            if id and parent != id and (parent in draft.entries or not at_top):
                draft.add(id, parent)
    tops = [id for id, entry in draft.entries.items() if not entry.parents]
    if len(tops) == 1 and is_filler(tops[0]) and ups.cells[ids.index(tops[0])] == tops[0]:
        draft.warnings.append(
            f"every class came out under {quote(tops[0])}, which is an id. Where it stands for no "
            "parent, empty the cell"
        )
    if len(reader.grid.columns) > 2:
        draft.note_unlisted_parents()
    if reader.given_id and reader.given_id is not keys:
        return with_own_ids(reader.grid, draft, ids, reader.given_id)
    return draft, ids

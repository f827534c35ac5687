"""The layout of a table of contents: each row is under the last one before it that is less deep.

A row's depth is a number or a word in a column, the marks that start its name, or its code's shape.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from metatd.io.cells import PATH_SEPARATOR
from metatd.io.taxonomies.codes import mostly
from metatd.io.taxonomies.columns import Column, Depths, in_order_of_appearance, is_outline
from metatd.io.taxonomies.headings import DETAIL_ROLES
from metatd.io.taxonomies.numbering import are_serial_numbers
from metatd.io.taxonomies.proposals import ColumnRoles, Reading


def parent_rows_of(depths: Sequence[int | None]) -> list[int]:
    """For each row, the index of the last one before it that is less deep, or -1."""
    parent_rows = []
    path: list[tuple[int, int]] = []  # Depths and rows.
    for row, depth in enumerate(depths):
        if depth is None:
            parent_rows.append(-1)
            continue
        while path and path[-1][0] >= depth:
            path.pop()
        parent_rows.append(path[-1][1] if path else -1)
        path.append((depth, row))
    return parent_rows


def propose_outlines(roles: ColumnRoles) -> Iterator[Reading]:
    names = roles.name_column()
    if roles.table.parent_rows is not None:
        return
    if names and _is_alphabetical(names) and not roles.options.layout:
        return  # The order says nothing about parents.
    for column in roles.named_levels or roles.table.columns:
        if column.role in (*DETAIL_ROLES, "status") and not roles.named_levels:
            continue
        depths, guess = _depths_in(column, roles)
        if depths is None:
            continue
        known = [depth for depth in depths if depth is not None]
        climbs = sum(after < before for before, after in pairwise(known))
        if not climbs and (guess or len(set(known[:2])) < 2) and not roles.named_levels:
            continue  # Sorted by level, so the order says nothing about parents.
        taken = [] if column.marked_depths or column in roles.id_columns() else [column]
        for ids in roles.id_columns(*taken) or filter(None, [roles.name_column(*taken)]):
            if column is not ids and column in roles.id_columns():
                continue
            reading = _read(roles, ids, column, depths, taken)
            reading.is_complete = column is not ids
            if guess:
                entries = reading.builder.entries
                by_prefix = ids.prefix_parents if ids.nests else {}
                reading.guessed = [
                    id for id in entries if entries[id].parents not in ([], [by_prefix.get(id)])
                ]
                reading.guess = guess
                is_lopsided = len({entries[id].parents[0] for id in reading.guessed}) == 1
                reading.is_far_fetched = column is ids and (is_lopsided or _differ_in_length(ids))
                # Any column with two values goes in and out like an outline.
                reading.is_far_fetched |= not (
                    column is ids or column.numbered_depths or column.says_depths
                )
                if not (reading.guessed or roles.options.layout):
                    continue  # The prefixes say it all.
            yield reading


def _is_alphabetical(names: Column) -> bool:
    keys = [name.casefold() for name in names.filled[:1000]]
    return (
        len(set(keys)) > 50
        and mostly(sum(map(str.__le__, keys, keys[1:])), len(keys) - 1)
        and keys[0][0] != keys[-1][0]
    )


def _depths_in(column: Column, roles: ColumnRoles) -> tuple[Depths | None, str]:
    """The depths that a column could give, and why they are a guess, if they are."""
    guess = "" if column.says_depths else f"no heading says that {column} gives the level"
    if column.marked_depths:
        return column.marked_depths, ""
    is_meant = column.says_depths or column in roles.named_levels
    if column in roles.id_columns():
        depths = _depths_by_shape(column) if is_meant or _has_unplaced_codes(column) else None
        return depths, f"only the look of the codes in {column} suggests the levels"
    if column.holds_facts or (column.is_headed_as_level and not is_meant):
        return None, ""
    if depths := column.numbered_depths:
        if is_outline(depths):
            return depths, guess
        return depths if is_meant else None, f"the rows are not in the order of the levels {column}"
    if (
        len(column.values) > (20 if is_meant else min(20, len(column.cells) / 2))
        or not column.is_full
    ):
        return None, ""
    return in_order_of_appearance([cell.casefold() or None for cell in column.cells]), guess


def _has_unplaced_codes(ids: Column) -> bool:
    """If not, prefixes explain the whole list, and the codes' shapes would add nothing."""
    if not ids.holds_codes:
        return False
    parents = ids.prefix_parents
    tops = {code for code in ids.codes if code not in parents}
    if len(ids.filled) < len(ids.cells) or ids.skipping_codes:
        return True
    are_all_parents = tops.issubset(parents.values())
    return not are_all_parents and len(set(map(ids.nesting.level_shape, tops))) > 1


def _differ_in_length(ids: Column) -> bool:
    """Any flat list has longer and shorter codes, whereas words among numbers call for a reason."""
    starts = {cell[:1].isdigit() if cell else None for cell in ids.cells}
    return len(starts) == 1 and not ids.skipping_codes


def _depths_by_shape(ids: Column) -> Depths | None:
    """A row without a code has a shape too, since it may be a heading."""
    nesting = ids.nesting
    shape_of = {code: nesting.level_shape(code) for code in ids.codes}
    shapes = [shape_of.get(cell, "") for cell in ids.cells]
    # One odd code after the first rows makes no level.
    odd = {shape for shape, count in Counter(shapes).items() if count == 1} - set(shapes[:10])
    return in_order_of_appearance([None if shape in odd else shape for shape in shapes])


def _read(
    roles: ColumnRoles, ids: Column, levels: Column, depths: Depths, taken: list[Column]
) -> Reading:
    flags = roles.flags("outline", ids, [levels])
    how = f"an outline with levels in {levels} and ids in"
    names = roles.name_column(ids, *taken) if ids.holds_codes else ids
    filled_ids = _with_spare_codes(ids, depths, roles.table.columns, levels)
    reading = roles.class_per_row(flags, how, filled_ids, ids, *taken)
    builder = reading.builder
    row_ids = reading.row_ids
    parent_rows = parent_rows_of(depths)
    has_children = set(parent_rows)
    by_code = _parents_one_level_up(ids, depths)
    # Marks often start only below the upper levels, which the codes then tell apart.
    by_prefix = ids.prefix_parents if levels.marked_depths and ids.nests else {}
    # Names identify a class only with their path, if they recur.
    needs_paths = not ids.holds_codes and len(builder.entries) < len(ids.filled)
    if needs_paths:
        builder.entries.clear()

    nearest_ids: list[str] = []  # A row without a code hands its children on to its parent.
    for row, parent_row in enumerate(parent_rows):
        id = row_ids[row]
        parent = nearest_ids[parent_row] if parent_row >= 0 else ""
        name = ""
        is_top_heading = not id and not parent and row in has_children
        if is_top_heading or (id and needs_paths):
            name = (names.bare_cells[row] if names else "") or ids.cells[row]
            id = row_ids[row] = f"{parent}{PATH_SEPARATOR}{name}" if parent else name
        parent = by_code.get(id) or parent or by_prefix.get(id, "")
        if id:
            builder.add(id, parent if parent != id else "", name)
        nearest_ids.append(id or parent)
    return reading


def _with_spare_codes(ids: Column, depths: Depths, columns: list[Column], levels: Column) -> Column:
    """Chapters and blocks may have their codes in columns of their own."""
    if all(ids.cells) or not ids.holds_codes:
        return ids
    cells = list(ids.cells)
    spare = [c for c in columns if c.holds_codes and c not in (ids, levels) and not c.counts_rows]
    for column in sorted(spare, key=lambda column: (column.holds_uris, not column.is_key)):
        taken = set(cells)
        rows_by_depth: dict[int | None, list[int]] = {}
        for row, cell in enumerate(cells):
            if not cell and column.cells[row] in column.values:
                rows_by_depth.setdefault(depths[row], []).append(row)
        for rows in rows_by_depth.values():
            codes = {column.cells[row] for row in rows}
            is_meant = column.role in ("id", None) or column.is_headed_as_level
            if is_meant and len(codes) == len(rows) and taken.isdisjoint(codes):
                taken |= codes
                for row in rows:
                    cells[row] = column.cells[row]
    filled = Column(ids.heading, cells, ids.number)
    filled.role = "id"
    return filled


def _parents_one_level_up(ids: Column, depths: Depths) -> dict[str, str]:
    """Parents for the levels whose codes extend those above. That outranks the rows' order."""
    rows = zip(ids.cells, depths, strict=True)
    depth_of = {id: depth for id, depth in rows if id and depth is not None}
    if not ids.holds_codes or are_serial_numbers(depth_of):
        return {}
    depth_above = {lower: upper for upper, lower in pairwise(sorted(set(depth_of.values())))}
    parents = {
        id: parent
        for id, parent in ids.prefix_parents.items()
        if id in depth_of and depth_of.get(parent, -1) == depth_above.get(depth_of[id])
    }
    placed = Counter(depth_of[id] for id in parents)
    level_sizes = Counter(depth_of.values())
    nesting_depths = {depth for depth in placed if mostly(placed[depth], level_sizes[depth])}
    return {id: parent for id, parent in parents.items() if depth_of[id] in nesting_depths}

"""The layouts in which codes nest by their spelling, and the flat list in which nothing nests."""

from collections.abc import Iterator

from metatd.data import patent_symbols
from metatd.io.taxonomies.codes import mostly, sample_of
from metatd.io.taxonomies.columns import Column, Depths
from metatd.io.taxonomies.headings import subject_of
from metatd.io.taxonomies.level_search import levels_above, mark_guessed_levels
from metatd.io.taxonomies.levels import read_levels, with_nested_leaves
from metatd.io.taxonomies.nesting import letters_above
from metatd.io.taxonomies.numbering import has_patent_groups
from metatd.io.taxonomies.outlines import parent_rows_of
from metatd.io.taxonomies.proposals import ColumnRoles, Reading


def propose_prefixes(roles: ColumnRoles) -> Iterator[Reading]:
    """Each code extends its parent's. Columns may hold further levels above the top codes."""
    is_requested = roles.options.layout == "prefix"
    likeliest = roles.id_columns()
    others = [] if any(column.nests for column in likeliest) else roles.code_columns()
    for ids in dict.fromkeys([*likeliest, *others]):
        if has_patent_groups(ids.codes) and not roles.named_levels:
            continue
        by_order = letters_above(ids.codes, ids.prefix_parents) if ids.holds_codes else {}
        is_meant = is_requested and ids in likeliest
        if not (is_meant or ids.nests or by_order):
            continue
        if not is_requested and (_owner_of_numbers(roles, ids) or not _covers_rows(ids, roles)):
            continue
        if not is_requested and _are_first_members(ids, roles):
            continue
        if levels := roles.named_levels or ([] if is_requested else levels_above(ids, roles)):
            reading = read_levels(roles, [*levels, ids])
            with_nested_leaves(reading, ids.prefix_parents)
            mark_guessed_levels(reading, [*levels, ids], roles)
            reading.flags = roles.flags("prefix", ids, levels)
            reading.builder.how += f", and codes that nest by prefix in {ids}"
            yield reading
        if not roles.named_levels:
            yield _read_prefixes(roles, ids, ids.prefix_parents | by_order)


def _are_first_members(ids: Column, roles: ColumnRoles) -> bool:
    """Whether the round codes only start their groups, which a column names otherwise."""
    parents = ids.prefix_parents
    names = roles.name_column(ids)
    if not (names and parents) or any(
        code.startswith(parent) or parent in parents for code, parent in parents.items()
    ):
        return False
    heads = set(parents.values())
    rows = [row for row, cell in enumerate(ids.cells) if cell in heads]
    tops = Column("", [parents.get(cell, cell) for cell in ids.cells])
    for groups in roles.table.columns:
        if groups.role == "name" or not groups.holds_words:
            continue
        is_twin = groups.determines(tops) and tops.determines(groups)
        unlike = sum(groups.cells[row].casefold() != names.cells[row].casefold() for row in rows)
        if is_twin and groups.is_full and mostly(unlike, len(rows)):
            return True
    return False


def _covers_rows(ids: Column, roles: ColumnRoles) -> bool:
    return 2 * len(ids.filled) > len(ids.cells) or ids in roles.id_columns()


def _read_prefixes(roles: ColumnRoles, ids: Column, parents: dict[str, str]) -> Reading:
    reading = roles.class_per_row(roles.flags("prefix", ids), "codes that nest by prefix in", ids)
    entries = reading.builder.entries
    for code, parent in parents.items():
        entries[code].parents.append(parent)
    with_family = len(parents.keys() | parents.values())
    if 5 * len(ids.skipping_codes) > len(entries):
        reading.guessed = ids.skipping_codes
        reading.guess = f"many codes in {ids} skip a level, as serial numbers would"
    elif 2 * len(parents) < len(entries) and not mostly(with_family, len(entries)):
        reading.guessed = parents
        reading.guess = f"most codes in {ids} extend no other"
    elif len(entries) - len(parents) == 1 and all(map(_is_by_padding, parents.items())):
        reading.guessed = parents
        reading.guess = f"the codes in {ids} may only count on from a round number"
    return reading


def _is_by_padding(link: tuple[str, str]) -> bool:
    code, parent = link
    return len(code) == len(parent) < 4


def propose_tree_numbers(roles: ColumnRoles) -> Iterator[Reading]:
    """Besides its id, a class has a code that nests for each of its places in the tree."""
    for numbers in roles.named_levels or roles.table.columns:
        if not (numbers.holds_codes and numbers.is_key):
            continue
        is_meant = roles.named_levels and roles.named_id is not numbers
        ids = (roles.named_id if is_meant else None) or _owner_of_numbers(roles, numbers)
        if ids is None or not numbers.nests:
            continue
        how = f"codes that nest by prefix in {numbers}, for the ids in"
        reading = roles.class_per_row(roles.flags("paths", ids, [numbers]), how, ids, numbers)
        reading.is_complete = True
        id_of_number = dict(zip(numbers.cells, reading.row_ids, strict=True))
        for number, parent_number in numbers.prefix_parents.items():
            id = id_of_number[number]
            if id and id != id_of_number[parent_number]:
                reading.builder.add(id, id_of_number[parent_number])
        yield reading


def _owner_of_numbers(roles: ColumnRoles, numbers: Column) -> Column | None:
    """The ids, if a class with one id and one name may have several of the numbers."""
    names = roles.name_column()
    subject = subject_of(numbers.heading)
    if subject and any(subject_of(c.heading) == subject for c in roles.table.with_role("name")):
        return None  # With names of their own, the numbers are classes.
    for ids in [roles.named_id] if roles.named_id else roles.table.with_role("id"):
        if ids is numbers or ids.is_headed_as_level or not ids.is_full:
            continue
        if numbers.role == "path" or roles.named_id:
            return ids
        has_several = len(ids.values) < len(numbers.values) and not ids.is_key
        if has_several and names and ids.determines(names) and names.determines(ids):
            return ids
    return None


def propose_patents(roles: ColumnRoles) -> Iterator[Reading]:
    """IPC and CPC nest by their own rules. Subgroups nest in each other by their dot levels."""
    if roles.named_levels:
        return
    for ids in roles.code_columns():
        if not any(map(patent_symbols.parse, sample_of(ids.filled))):
            continue
        if not (has_patent_groups(ids.codes) and ids in roles.id_columns()):
            continue
        symbols = list(map(patent_symbols.parse, ids.cells))
        column, dots = _dot_levels(roles, ids, symbols)
        how = "patent symbols" + (f" with dot levels in {column}," if column else "") + " in"
        taken = [column] if column and column.numbered_depths else []
        reading = roles.class_per_row(roles.flags("prefix", ids), how, ids, *taken)
        entries = reading.builder.entries
        by_symbol = ids.prefix_parents
        parents = dict(by_symbol)
        for id, parent_row in zip(ids.cells, parent_rows_of(dots), strict=False):
            above = ids.cells[parent_row] if parent_row >= 0 else id
            if above != id and by_symbol.get(above) == by_symbol.get(id):
                parents[id] = above
        for id, entry in entries.items():
            entry.parents += filter(None, [parents.get(id)])
            if entry.synonyms:  # A title list puts a guidance heading before a group's own title.
                entry.notes.append(entry.name)
                entry.name = entry.synonyms.pop()
        # Columns of upper levels may add to a list of groups alone.
        reading.is_declared = 2 * len(parents) >= len(entries)
        yield reading


def _dot_levels(
    roles: ColumnRoles, ids: Column, symbols: list[patent_symbols.Symbol | None]
) -> tuple[Column | None, Depths]:
    """Each subgroup's level, from numbers or from the dots before the titles. Others have 0."""
    are_subgroups = [bool(symbol and symbol.is_subgroup) for symbol in symbols]
    subgroup_rows = sample_of([row for row, is_one in enumerate(are_subgroups) if is_one])
    first_rows = [row for row in subgroup_rows if row and not are_subgroups[row - 1]]
    for column in roles.table.columns:
        depths = column.numbered_depths or column.mark_counts
        if column is ids or not depths:
            continue
        # The first subgroup of each main group has one dot, and a deeper one follows somewhere.
        first_depths = {depths[row] for row in first_rows}
        if mostly(sum(bool(depths[row]) for row in subgroup_rows), len(subgroup_rows)) and (
            column.says_depths or len(first_depths) <= 2
        ):
            rows = zip(depths, are_subgroups, strict=True)
            return column, [depth if is_subgroup else 0 for depth, is_subgroup in rows]
    return None, []


def propose_flat(roles: ColumnRoles) -> Iterator[Reading]:
    """No class has a parent. In a plain list of names, the names are the ids."""
    for ids in roles.id_columns() or filter(None, [roles.name_column()]):
        yield roles.class_per_row(roles.flags("flat", ids), "a flat list of the ids in", ids)

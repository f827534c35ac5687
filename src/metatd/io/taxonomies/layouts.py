"""A reader for each way in which a table can show a hierarchy, except for that in levels.py.

Each reader returns None if the table does not have its layout. recognition.py tries them in turn.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.core.messages import plural, quote, quote_list
from metatd.io.cells import PATH_SEPARATOR, is_filler, split_path
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import (
    are_serial_numbers,
    has_digit,
    is_code,
    mostly,
    nest_by_chance,
    parents_by_prefix,
)
from metatd.io.taxonomies.table import (
    DETAIL_ROLES,
    Column,
    ColumnRoles,
    TaxonomyTable,
    depth_in,
    words_of,
)

_DASH_AFTER_ID = re.compile(r"\s+[-–—:]\s+")
_NUMBERED_PATH = re.compile(r"(\w*\d\w*)\s+[-–—]\s(.+)")
_NO_PARENT = {"0", "-1", "#", "root", "top"}
_MAX_NAMED_LEVELS = 12


class TableClasses(NamedTuple):
    builder: TaxonomyBuilder
    row_ids: list[str]  # The id of each row's class, or "" for a row with none.


def _class_per_row(roles: ColumnRoles, how: str, ids: Column, *taken: Column) -> TableClasses:
    """A class for each row, with its name and no parent yet. No name is in a `taken` column."""
    names = roles.name_column(ids, *taken)
    if names is None:
        builder = TaxonomyBuilder(f"{how} {ids}")
        for id in filter(None, ids.cells):
            builder.add(id, name="" if ids.holds_codes else id)
        return TableClasses(builder, list(ids.cells))

    builder = TaxonomyBuilder(f"{how} {ids}, names in {names}")
    rows = list(zip(ids.cells, names.cells, strict=True))
    if ids.holds_codes:  # A footnote stands alone in its row, in the first column.
        rows = [(id if name or id.count(" ") <= 2 else "", name) for id, name in rows]
    # Some lists repeat the id in each name, as in `01 - Crops`.
    dashes = [
        _DASH_AFTER_ID.match(name, len(id)) if name.startswith(id) else None for id, name in rows
    ]
    names_repeat_ids = mostly(sum(map(bool, dashes)), len(dashes))
    for (id, name), dash in zip(rows, dashes, strict=True):
        if id:
            builder.add(id, name=name[dash.end() :] if dash and names_repeat_ids else name)
    return TableClasses(builder, [id for id, _ in rows])


def with_ids_from(ids: Column, table: TaxonomyTable, classes: TableClasses) -> TableClasses:
    """Renames each row's class, so far known by its path, to the id in that row."""
    builder, paths = classes
    id_of_path: dict[str, str] = {}
    for row_number, path, id in zip(table.row_numbers, paths, ids.cells, strict=True):
        if path and id and id_of_path.setdefault(path, id) != id:
            raise InputError(
                f"{table.origin}, row {row_number}: the ids {id_of_path[path]!r} and {id!r} have "
                "the same path. Name every level, the last one too, with --taxonomy-level."
            )
    builder.rename(id_of_path)
    builder.how += f", ids in {ids}"
    return TableClasses(builder, [id_of_path.get(path, path) for path in paths])


def read_parents(roles: ColumnRoles) -> TableClasses | None:
    """Each row names its parents."""
    columns = _parent_and_id_columns(roles)
    if columns is None:
        return None
    parents, ids = columns
    classes = _class_per_row(roles, f"parents in {parents} of the ids in", ids, parents)
    builder, row_ids = classes
    listed = builder.entries
    for id, cell in zip(row_ids, parents.cells, strict=True):
        row_parents = [cell] if cell in listed else [part.strip() for part in cell.split("|")]
        for parent in row_parents:
            if parent not in listed and parent.removesuffix(".0") in listed:
                parent = parent.removesuffix(".0")  # A column with blanks was saved as floats.
            means_none = is_filler(parent) or parent.lower() in _NO_PARENT
            if id and parent != id and (parent in listed or not means_none):
                builder.add(id, parent)

    tops = [id for id, entry in listed.items() if not entry.parents]
    if len(tops) == 1 and is_filler(tops[0]) and parents.cells[row_ids.index(tops[0])] == tops[0]:
        builder.warnings.append(
            f"every class came out under {quote(tops[0])}, which is an id. Where it stands for no "
            "parent, empty the cell"
        )
    if len(roles.table.columns) > 2:  # In a bare list of edges, the top classes have no rows.
        builder.note_unlisted_parents()
    if roles.named_id and roles.named_id is not ids:
        return with_ids_from(roles.named_id, roles.table, classes)
    return classes


def _parent_and_id_columns(roles: ColumnRoles) -> tuple[Column, Column] | None:
    """The column of parents, and the column that it refers to."""
    table = roles.table
    named_parent = table.named(roles.options.parent, "--taxonomy-parent")
    parent_columns = [named_parent] if named_parent else table.with_role("parent")
    if not parent_columns and len(table.columns) == 2:
        return _edge_columns(*table.columns)

    def merit(pair: tuple[Column, Column]) -> tuple[object, ...]:
        parents, ids = pair
        referred = {part.strip() for value in parents.values for part in value.split("|")}
        referred |= parents.values
        referred |= {value.removesuffix(".0") for value in referred}
        share_listed = len(referred & ids.values) / max(len(parents.values), 1)
        if ids.role in ("serial", "level"):
            share_listed = 0
        return (
            round(min(share_listed, 1), 1),
            ids is roles.named_id,
            ids.role == "id",
            ids.holds_codes,
            parents.holds_codes,
        )

    pairs = [
        (parents, ids)
        for parents in parent_columns
        for ids in table.columns
        if ids not in parent_columns and ids.values
    ]
    return max(pairs, key=merit, default=None)


def _edge_columns(first: Column, second: Column) -> tuple[Column, Column] | None:
    """The parents and the children, if a table of these two columns is a list of edges."""
    if words_of(f"{first.heading} {second.heading}") in (["source", "target"], ["from", "to"]):
        return first, second
    has_no_header = first.heading == "1"
    are_alike = first.holds_codes == second.holds_codes
    if has_no_header and are_alike and (first.holds_codes or first.values & second.values):
        return (second, first) if len(second.values) < len(first.values) else (first, second)
    return None


def read_children(roles: ColumnRoles) -> TableClasses | None:
    """Each row lists its children."""
    for column in roles.table.columns:
        if not {"child", "children", "narrower"}.intersection(words_of(column.heading)):
            continue
        child_lists = [
            list(filter(None, map(str.strip, re.split(r"[|;,]", cell)))) for cell in column.cells
        ]
        distinct = {child for children in child_lists for child in children}
        id_columns = [
            other
            for other in roles.table.columns
            if other is not column
            and other.is_key
            and mostly(len(distinct & other.values), len(distinct))
        ]
        # A count of children repeats, whereas a class is seldom the child of two.
        if id_columns and 2 * len(distinct) > sum(map(len, child_lists)):
            how = f"children in {column} of the ids in"
            classes = _class_per_row(roles, how, id_columns[0], column)
            for id, children in zip(classes.row_ids, child_lists, strict=True):
                for child in children:
                    classes.builder.add(child, id)
            return classes
    return None


def read_paths(roles: ColumnRoles) -> TableClasses | None:
    """A column holds each class's path of names, such as `Food > Fruit`."""
    is_requested = roles.options.layout == "paths"
    candidates = [
        (_share_of_paths(column, separator), separator, column)
        for column in roles.table.columns
        for separator in _path_separators(roles, column, is_requested)
    ]
    if not candidates:
        return None
    share, separator, column = max(candidates, key=lambda candidate: candidate[0])
    if share < 0.5 and not is_requested:
        return None

    ids = roles.id_column(column)
    paths = column.cells
    numbered = list(filter(None, map(_NUMBERED_PATH.fullmatch, paths)))
    if ids is None and len(numbered) == len(paths):  # As in `12 - Food > Fruit`.
        ids = Column(column.heading, [match[1] for match in numbered])
        paths = [match[2] for match in numbered]
    builder = TaxonomyBuilder(f"paths in {column}")
    row_ids = [builder.add_path(split_path(path, separator), separator) for path in paths]
    classes = TableClasses(builder, row_ids)
    return classes if ids is None else with_ids_from(ids, roles.table, classes)


def _path_separators(roles: ColumnRoles, column: Column, is_requested: bool) -> list[str]:
    if not column.values or column.role in ("notes", "synonyms") or "://" in column.cells[0]:
        return []
    if roles.options.path_separator:
        return [roles.options.path_separator]
    separators = [PATH_SEPARATOR, "::", "→"]
    # Names and codes may hold a slash or a bar, so those count only where paths are expected.
    is_sole_text = len(roles.table.columns) == 1 and not column.holds_codes
    if is_requested or is_sole_text or column.role == "path":
        separators += ["/", "\\", "|"]
    return separators


def _share_of_paths(column: Column, separator: str) -> float:
    paths = {tuple(split_path(value, separator)) for value in column.values}
    long_paths = [path for path in paths if len(path) > 1]
    share = len(long_paths) / len(paths)
    # However few they are, they are paths if each one's parent has a row.
    parents_listed = all(path[:-1] in paths for path in long_paths)
    if long_paths and parents_listed and separator == PATH_SEPARATOR:
        return max(share, 0.5)
    return share


def parent_rows_of(depths: Sequence[int]) -> list[int]:
    """For each row, the index of the last one before it that is less deep, or -1."""
    parent_rows = []
    path: list[int] = []
    for row, depth in enumerate(depths):
        while path and depths[path[-1]] >= depth:
            path.pop()
        parent_rows.append(path[-1] if path else -1)
        path.append(row)
    return parent_rows


def read_nested(roles: ColumnRoles) -> TableClasses | None:
    """The file itself nests the rows, by indentation or as records inside records."""
    parent_rows = roles.table.parent_rows
    ids = roles.id_column()
    if parent_rows is None:
        return None
    keys = ids or roles.name_column()
    if keys is None:
        return None
    if mostly(sum(is_code(cell) and not cell.isalpha() for cell in keys.cells), len(parent_rows)):
        ids = keys  # They are codes, whatever their heading says.
    names = roles.name_column(keys) if ids else keys
    # Names, and codes that start again under each parent, identify a class only with their path.
    distinct_classes = set(zip(keys.cells, (names or keys).cells, strict=True))
    ids_suffice = ids and all(keys.cells) and mostly(len(set(keys.cells)), len(distinct_classes))

    builder = TaxonomyBuilder("entries nested in each other")
    if ids:
        builder.how += f", ids in {ids}"
    if names:
        builder.how += f", names in {names}"
    row_ids: list[str] = []
    for row, parent_row in enumerate(parent_rows):
        name = names.cells[row] if names else ""
        parent = row_ids[parent_row] if parent_row >= 0 else ""
        id = keys.cells[row] or name
        if parent and not ids_suffice:
            id = f"{parent}{PATH_SEPARATOR}{id}"
        builder.add(id, parent if parent != id else "", name)
        row_ids.append(id)
    return TableClasses(builder, row_ids)


def read_outline(roles: ColumnRoles) -> TableClasses | None:
    """The rows are in the order of a table of contents, and a column gives each one's level."""
    candidates = _depth_columns(roles.table.columns)
    if len(candidates) != 1:
        return None
    [(column, row_depths)] = candidates
    ids = roles.id_column(column) or roles.name_column(column)
    if ids is None:
        return None
    classes = _class_per_row(roles, f"an outline with levels in {column} and ids in", ids, column)
    builder = classes.builder

    rows = [(id, depth) for id, depth in zip(classes.row_ids, row_depths, strict=True) if id]
    if without_depth := [id for id, depth in rows if depth is None]:
        builder.warnings.append(
            f"{plural(len(without_depth), 'row')} with no level number became top classes: "
            f"{quote_list(without_depth)}"
        )
    outline = [(id, depth) for id, depth in rows if depth is not None]
    depths = [depth for _, depth in outline]
    if depths == sorted(depths) and len(set(depths[:2])) < 2:
        return None  # Sorted by level, so the order says nothing about parents.

    parents_by_code = _parents_one_level_up(dict(outline)) if ids.holds_codes else {}
    top_depth = min(depths)
    orphans = []
    for (id, depth), parent_row in zip(outline, parent_rows_of(depths), strict=True):
        parent_by_order = outline[parent_row][0] if parent_row >= 0 else ""
        parent = parents_by_code.get(id) or parent_by_order
        if not parent and depth > top_depth:
            orphans.append(id)
        builder.add(id, parent if parent != id else "")
    if orphans:
        builder.warnings.append(
            f"{plural(len(orphans), 'row')} with no row of a higher level before it became top "
            f"classes: {quote_list(orphans)}. Put the rows back in their published order"
        )
    return classes


def _depth_columns(columns: list[Column]) -> list[tuple[Column, list[int | None]]]:
    """The columns that could give each row's level, each with the depths that it gives."""
    if numbered := [column for column in columns if column.holds_depths]:
        return [(column, list(map(depth_in, column.cells))) for column in numbered]
    if sum(column.holds_codes and column.role != "serial" for column in columns) != 1:
        return []
    return [(column, depths) for column in columns if (depths := _named_depths(column))]


def _named_depths(column: Column) -> list[int | None] | None:
    """Levels such as Section and Division, ranked as they first appear, if none is ever skipped."""
    if column.role != "level" or column.is_numbered_level or column.holds_codes:
        return None
    level_names = dict.fromkeys(cell.casefold() for cell in column.cells if cell)
    if not 1 < len(level_names) <= min(_MAX_NAMED_LEVELS, len(column.cells) - 1):
        return None
    depth_of = {name: depth for depth, name in enumerate(level_names)}
    depths = [depth_of.get(cell.casefold()) for cell in column.cells]
    steps = pairwise(depth for depth in depths if depth is not None)
    return depths if all(after <= before + 1 for before, after in steps) else None


def _parents_one_level_up(depths: dict[str, int]) -> dict[str, str]:
    """Parents for the levels whose codes extend those above. That outranks the rows' order."""
    if are_serial_numbers(depths):
        return {}
    depth_above = {lower: upper for upper, lower in pairwise(sorted(set(depths.values())))}
    parents = {
        id: parent
        for id, parent in parents_by_prefix(list(depths), by_order=False).items()
        if depths[parent] == depth_above.get(depths[id])
    }
    placed = Counter(depths[id] for id in parents)
    level_sizes = Counter(depths.values())
    return {
        id: parent
        for id, parent in parents.items()
        if mostly(placed[depths[id]], level_sizes[depths[id]])
    }


def read_prefixes(roles: ColumnRoles) -> TableClasses | None:
    """Each code extends its parent's."""
    ids = roles.id_column()
    if ids is None:
        return None
    classes = _class_per_row(roles, "codes that nest by prefix in", ids)
    builder = classes.builder
    codes = list(builder.entries)
    parents = parents_by_prefix(codes)
    clearly_nest = 2 * len(parents) >= len(codes) and not nest_by_chance(codes, parents)
    if not clearly_nest and roles.options.layout != "prefix":
        return None
    for code, parent in parents.items():
        builder.add(code, parent)
    builder.warnings += _isolated_code_warnings(codes, parents)
    return classes


def _isolated_code_warnings(codes: list[str], parents: dict[str, str]) -> list[str]:
    """About the codes that came out with neither a parent nor a child."""
    warnings = []
    with_children = set(parents.values())
    tops = [code for code in codes if code not in parents]
    isolated = [code for code in tops if code not in with_children]

    letters = [code for code in isolated if not has_digit(code)]
    if len(letters) > 2 and any(code[0].isdigit() for code in tops):
        warnings.append(
            f"nothing came out under {quote_list(letters)}. If they head the numbered codes, put "
            "each before its own, or add a column of parents and name it with --taxonomy-parent"
        )

    shapes = {code: re.sub(r"\w", "0", code) for code in codes}
    shape_counts = Counter(shapes.values())
    odd = [code for code in isolated if shape_counts[shapes[code]] == 1]
    if odd and len(codes) > 100:
        warnings.append(
            f"{plural(len(odd), 'code')} unlike all others came out alone at the top: "
            f"{quote_list(odd)}. Mend a slip there, or remove a row that is no class"
        )
    return warnings


def flat_id_column(roles: ColumnRoles) -> Column | None:
    """In a plain list of names, the names are the ids."""
    if ids := roles.id_column():
        return ids
    columns = roles.table.columns
    details = roles.table.with_role(*DETAIL_ROLES, "description")
    main_columns = [column for column in columns if column.values and column not in details]
    if len(main_columns) == 1 and not any(column.holds_codes for column in columns):
        return roles.name_column()
    return None


def read_flat(roles: ColumnRoles) -> TableClasses | None:
    """No class has a parent."""
    ids = flat_id_column(roles)
    return None if ids is None else _class_per_row(roles, "a flat list of the ids in", ids)

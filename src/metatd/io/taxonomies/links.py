"""The layouts in which rows point at each other: by parents, by children, by paths or by nesting.

Where a heading or the file's syntax says so, such structure is declared.
"""

import re
from collections.abc import Iterator

from metatd.core.errors import InputError
from metatd.io.cells import PATH_SEPARATOR, is_filler, split_path
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import has_digit, is_code, mostly, sample_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES, words_of
from metatd.io.taxonomies.proposals import ColumnRoles, Reading

_NUMBERED_PATH = re.compile(r"(\w*\d\w*)\s+[-–—]\s(.+)")
_NO_PARENT = {"0", "-1", "#", "root", "top"}
_NOT_CONCEPTS = re.compile(r".*[:#](ConceptScheme|(Ordered)?Collection)>?")
_PLAIN_SEPARATORS = [PATH_SEPARATOR, "::", "→"]
_OTHER_SEPARATORS = [" / ", "/", "\\", "|", " -- ", ":"]  # Names and codes may hold these too.


def propose_headed_parents(roles: ColumnRoles) -> Iterator[Reading]:
    """A column is headed as that of the parents, or the user says that it is."""
    table = roles.table
    named = table.named(roles.options.parent, "--taxonomy-parent")
    headed = [named] if named else [c for c in table.with_role("parent") if not c.holds_facts]
    pairs = [
        (parents, ids)
        for parents in headed
        for ids in table.columns
        if ids not in headed and ids.values
    ]
    if not headed and len(table.columns) == 2:
        source, target = table.columns
        if words_of(f"{source.heading} {target.heading}") in (("source", "target"), ("from", "to")):
            pairs = [(source, target)]

    def merit(pair: tuple[Column, Column]) -> tuple[object, ...]:
        parents, ids = pair
        referred = {part.strip() for value in parents.values for part in value.split("|")}
        referred |= parents.values
        referred |= {value.removesuffix(".0") for value in referred}
        share_listed = len(referred & ids.values) / max(len(parents.values), 1)
        if ids.role in ("serial", "level") or 3 * len(ids.values) < len(parents.values):
            share_listed = 0
        return (
            3 * len(ids.values) > most_values or ids is roles.named_id,
            round(min(share_listed, 1), 1),
            ids is roles.named_id,
            ids.role == "id",
            ids.holds_codes,
            parents.holds_codes,
            "code" in words_of(ids.heading),
        )

    if pairs:
        most_values = max(len(ids.values) for _, ids in pairs)
        reading = _read_parents(roles, *max(pairs, key=merit))
        reading.is_declared = True
        yield reading


def propose_unheaded_parents(roles: ColumnRoles) -> Iterator[Reading]:
    """A column's cells are those of the column of ids, though no heading says why."""
    columns = [column for column in roles.table.columns if column.role not in DETAIL_ROLES]
    if roles.options.parent or roles.table.with_role("parent"):
        return
    if len(columns) == 2 and columns[0].heading == "1":  # A bare list of edges.
        parents, ids = sorted(columns, key=lambda column: len(column.values))
        if parents.holds_codes == ids.holds_codes and (
            ids.holds_codes or ids.values & parents.values
        ):
            yield _read_parents(roles, parents, ids)
        return
    for ids in columns:
        if not ids.is_key or 2 * len(ids.values) <= len(ids.cells) or ids.role == "serial":
            continue
        for parents in columns:
            if parents is ids or parents.says_depths or not _refers_to(parents, ids):
                continue
            reading = _read_parents(roles, parents, ids)
            # A column that only names each row's top class leaves the levels between open.
            reading.is_complete = (
                any(
                    cell in parents.values and parent in ids.values and parent != cell
                    for cell, parent in zip(ids.cells, parents.cells, strict=True)
                )
                and not parents.is_headed_as_level
            )
            if all(len(value) < 3 and value.isdigit() for value in parents.values):
                reading.guessed = reading.builder.entries
                reading.guess = f"the small numbers in {parents} may be ids by chance"
            yield reading


def _refers_to(parents: Column, ids: Column) -> bool:
    listed = len(parents.values & ids.values)
    if not mostly(listed + 1, len(parents.values)):  # One value may stand for the root.
        return False
    rows = zip(ids.cells, parents.cells, strict=True)
    return 2 * sum(parent != id and parent in ids.values for id, parent in rows) >= len(ids.values)


def _read_parents(roles: ColumnRoles, parents: Column, ids: Column) -> Reading:
    table = roles.table
    flags = roles.flags("parents", ids, parents=parents)
    reading = roles.class_per_row(flags, f"parents in {parents} of the ids in", ids, parents)
    builder = reading.builder
    listed = builder.entries
    _drop_rows_that_are_no_concepts(roles, reading)
    for id, cell in zip(reading.row_ids, parents.cells, strict=True):
        row_parents = [cell] if cell in listed else [part.strip() for part in cell.split("|")]
        for parent in row_parents:
            if parent not in listed and parent.removesuffix(".0") in listed:
                parent = parent.removesuffix(".0")  # A column with blanks was saved as floats.
            is_class = parent in listed or not (is_filler(parent) or parent.lower() in _NO_PARENT)
            if id and parent != id and is_class:
                builder.add(id, parent)

    tops = [id for id, entry in listed.items() if not entry.parents]
    if (
        len(tops) == 1
        and is_filler(tops[0])
        and tops[0] in parents.cells
        and not roles.options.parent
    ):
        reading.guessed = listed
        reading.guess = f"every class is under {tops[0]!r}, which may stand for no parent"
    if len(table.columns) > 2:  # In a bare list of edges, the top classes have no rows.
        builder.note_unlisted_parents()

    # As in SKOS itself, the notations are the ids.
    notations = (c for c in table.columns if "notation" in words_of(c.heading) and c.is_key)
    other_ids = roles.named_id or next((c for c in notations if len(c.values) >= len(listed)), ids)
    return reading if other_ids is ids else reading.with_ids_from(other_ids, table)


def _drop_rows_that_are_no_concepts(roles: ColumnRoles, reading: Reading) -> None:
    """SKOS as a table has rows for the scheme itself, and for collections."""
    for column in roles.table.columns:
        if "type" in words_of(column.heading):
            types = set(filter(_NOT_CONCEPTS.fullmatch, column.values))
            for row, cell in enumerate(column.cells):
                if cell in types:
                    reading.builder.entries.pop(reading.row_ids[row], None)
                    reading.row_ids[row] = ""


def propose_children(roles: ColumnRoles) -> Iterator[Reading]:
    """Each row lists its children."""
    if roles.options.parent:
        return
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
            reading = roles.class_per_row(roles.flags("parents"), how, id_columns[0], column)
            for id, children in zip(reading.row_ids, child_lists, strict=True):
                for child in children:
                    reading.builder.add(child, id)
            reading.is_declared = True
            yield reading


def propose_paths(roles: ColumnRoles) -> Iterator[Reading]:
    """A column holds each class's path, such as `Food > Fruit`."""
    table = roles.table
    given = roles.options.path_separator
    is_requested = roles.options.layout == "paths"
    candidates = [
        (_share_of_paths(column, separator), separator, column)
        for column in roles.named_levels or table.columns
        if column.role not in DETAIL_ROLES and column.values and not column.holds_uris
        for separator in ([given] if given else _PLAIN_SEPARATORS + _OTHER_SEPARATORS)
        if separator in (given, *_PLAIN_SEPARATORS) or column.role == "path" or column.holds_words
    ]
    if not candidates:
        return
    share, separator, column = max(candidates, key=lambda candidate: candidate[0])
    if share < 0.5 and not (is_requested and not column.holds_codes):
        return
    is_expected = is_requested or column.role == "path" or len(table.columns) == 1
    is_declared = is_expected or separator in (given, *_PLAIN_SEPARATORS)
    first_steps = {value.partition(separator)[0] for value in column.values}
    if not is_declared and 3 * len(first_steps) > len(column.values):
        return

    ids = next(iter(roles.id_columns(column)), None)
    paths = column.cells
    numbered = list(filter(None, map(_NUMBERED_PATH.fullmatch, paths)))
    if ids is None and len(numbered) == len(paths):  # As in `12 - Food > Fruit`.
        ids = Column(column.heading, [match[1] for match in numbered])
        paths = [match[2] for match in numbered]
    builder = TaxonomyBuilder(f"paths in {column}")
    row_ids = [builder.add_path(split_path(path, separator), separator) for path in paths]
    reading = Reading(builder, row_ids, roles.flags("paths", None, [column]), [column], is_declared)
    _name_by_other_column(roles, reading, column)
    if ids is None:
        yield reading
        return
    flags = reading.flags
    try:
        reading = reading.with_ids_from(ids, table)
    except InputError:
        if is_declared:
            raise
        return
    if ids not in table.columns:
        reading.flags = flags
    yield reading


def _name_by_other_column(roles: ColumnRoles, reading: Reading, paths: Column) -> None:
    """Where the steps of the paths are ids, the names are elsewhere."""
    entries = reading.builder.entries
    steps = [entries[id].name for id in sample_of(reading.row_ids) if id]
    names = roles.name_column(paths)
    if names and mostly(sum(is_code(step) and has_digit(step) for step in steps), len(steps)):
        reading.columns.append(names)
        for id, name in zip(reading.row_ids, names.cells, strict=True):
            if id and name:
                entries[id].name = name


def _share_of_paths(column: Column, separator: str) -> float:
    mark = separator.strip() if separator in _PLAIN_SEPARATORS else separator
    may_be_few = separator == PATH_SEPARATOR and mark in "".join(column.filled)
    values = column.values if may_be_few else set(sample_of(column.filled))
    long_paths = [value for value in values if mark in value and mark in value.strip(mark)]
    share = len(long_paths) / len(values)
    if long_paths and share < 0.5 and separator == PATH_SEPARATOR:
        # However few they are, they are paths if each one's parent has a row.
        paths = {tuple(split_path(value, separator)) for value in column.values}
        if all(path[:-1] in paths for path in paths if len(path) > 1):
            return 0.5
    return share


def propose_nested(roles: ColumnRoles) -> Iterator[Reading]:
    """The file itself nests the rows, by indentation or as records inside records."""
    table = roles.table
    if table.parent_rows is None:
        return
    ids = next(iter(roles.id_columns()), None)
    names = roles.name_column(*filter(None, [ids]))
    if names and not ids and mostly(sum(map(_is_number_code, names.cells)), len(names.cells)):
        ids, names = names, roles.name_column(names)  # They are codes, whatever their heading.
    if not (ids or names):
        return
    codes = _filled_in(ids, roles, "id")
    row_names = _filled_in(names, roles, "name", "description")
    # Names, and codes that start again under each parent, identify a class only with their path.
    coded = {(code, name) for code, name in zip(codes, row_names, strict=True) if code}
    codes_suffice = mostly(len({code for code, _ in coded}), len(coded))

    builder = TaxonomyBuilder("entries nested in each other")
    if ids:
        builder.how += f", ids in {ids}"
    if names:
        builder.how += f", names in {names}"
    row_ids: list[str] = []
    for parent_row, code, name in zip(table.parent_rows, codes, row_names, strict=True):
        parent = row_ids[parent_row] if parent_row >= 0 else ""
        id = code or name
        if parent and not (code and codes_suffice):
            id = f"{parent}{PATH_SEPARATOR}{id}"
        builder.add(id, parent if parent != id else "", name)
        row_ids.append(id)
    yield Reading(builder, row_ids, roles.flags("outline"), table.columns, is_declared=True)


def _is_number_code(text: str) -> bool:
    return is_code(text) and not text.isalpha()


def _filled_in(column: Column | None, roles: ColumnRoles, *like: str) -> list[str]:
    """The records of each level may have their own keys, such as `group_code` and `unit_code`."""
    if column is None:
        return [""] * len(roles.table.row_numbers)
    cells = column.cells
    for other in roles.table.with_role(*like):
        if not (other.holds_uris or other.holds_prose or all(cells)):
            cells = [cell or spare for cell, spare in zip(cells, other.cells, strict=True)]
    return cells

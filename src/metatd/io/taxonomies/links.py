"""The layouts in which rows point at each other: by parents, by children or by nesting.

Where a heading or the file's syntax says so, such structure is declared.
"""

import re
from collections.abc import Iterator

from metatd.io.cells import PATH_SEPARATOR, is_filler
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import is_code, mostly
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES, words_of
from metatd.io.taxonomies.proposals import ColumnRoles, Reading

_NO_PARENT = {"0", "-1", "#", "root", "top"}
_NOT_CONCEPTS = re.compile(r".*[:#](ConceptScheme|(Ordered)?Collection)>?")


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
            if ids.counts_rows or all(len(v) < 3 and v.isdigit() for v in parents.values):
                reading.guessed = reading.builder.entries
                reading.guess = f"the numbers in {parents} may be ids by chance"
            yield reading


def _refers_to(parents: Column, ids: Column) -> bool:
    if len(parents.values) < len(ids.values) / 1000 or parents.role == "status":
        return False  # Any year is among a long list's serial numbers.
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
    for id, cell in zip(reading.row_ids, _parent_cells(roles, parents, ids), strict=True):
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


def _parent_cells(roles: ColumnRoles, parents: Column, ids: Column) -> list[str]:
    """Some levels may name their parents in columns of their own, such as `section`."""
    cells = parents.cells
    for column in roles.table.columns:
        is_meant = column.role == "parent" or column.is_headed_as_level
        if not is_meant or column in (parents, ids) or not column.values <= ids.values:
            continue
        pairs = list(zip(cells, column.cells, strict=True))
        if not any(cell and other for cell, other in pairs):
            cells = [cell or other for cell, other in pairs]
    return cells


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

"""Reading the layout with one column for each level. level_search.py finds those columns.

Every row may hold its whole path, perhaps padded with a filler. Or cells on the left may be empty
and repeat the row above, as merged cells do. With only one cell in each row, that is a *staircase*.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from metatd.core.caching import cached_property
from metatd.io.cells import PATH_SEPARATOR, is_filler
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import mostly, sample_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES, subject_of
from metatd.io.taxonomies.proposals import ColumnRoles, Reading


def rows_of(columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


def is_staircase(columns: Sequence[Column]) -> bool:
    rows = sample_of(range(len(columns[0].cells)))
    counts = [sum(column.cells[row] in column.values for column in columns) for row in rows]
    return len(columns) > 1 and mostly(counts.count(1), sum(map(bool, counts)))


@dataclass(frozen=True)
class Steps:
    """Every distinct path through the levels. A step is a path's last cell, below another step."""

    # For each step, parents first:
    parents: list[int]  # -1 at the top.
    levels: list[int]
    first_rows: list[int]
    cells: list[str]
    row_steps: list[int]  # For each row, the end of its path, or -1 if it has no class.

    @classmethod
    def through(cls, columns: Sequence[Column]) -> "Steps":
        steps = cls([], [], [], [], [])
        classes = _classes_by_level(columns)
        step_of: dict[tuple[int, str], int] = {}
        repeats_down = _has_merged_cells(columns)
        last = -1
        bottom = len(columns) - 1
        above: tuple[str, ...] = ()
        for row, cells in enumerate(rows_of(columns)):
            is_empty = True
            start = 0
            # Most rows of a long list differ from the one above only in their last cell.
            is_sibling = above and cells[:-1] == above and above[0] in classes[0]
            if is_sibling and steps.levels[last] == bottom:
                last = steps.parents[last]
                is_empty = False
                start = bottom
            above = cells[:-1]
            for level, cell in enumerate(cells[start:], start):
                if cell not in classes[level]:
                    continue
                while is_empty and last >= 0 and not (repeats_down and steps.levels[last] < level):
                    last = steps.parents[last]  # Empty cells on the left repeat the row above.
                is_empty = False
                step = step_of.setdefault((last, cell), len(step_of))
                if step == len(steps.cells):
                    steps.parents.append(last)
                    steps.levels.append(level)
                    steps.first_rows.append(row)
                    steps.cells.append(cell)
                last = step
            steps.row_steps.append(-1 if is_empty else last)
        return steps

    @cached_property
    def ends(self) -> int:
        """How many distinct paths the rows have."""
        return len(set(self.row_steps) - {-1})


def _has_merged_cells(columns: Sequence[Column]) -> bool:
    """If the top level is written out on row after row, an empty cell there is really empty."""
    top = columns[0]
    return len(top.filled) <= max(2 * len(top.values), len(top.cells) / 2)


def _classes_by_level(columns: Sequence[Column]) -> list[set[str]]:
    """The cells that are classes. `NA` pads some tables, and is a code in others."""
    classes = [column.values for column in columns]
    # In `01, 00, 00` on the first row, zeros pad the levels.
    for level in range(len(columns) - 1, 0, -1):
        first, *others = columns[level].cells[:2]
        if set(first) != {"0"} or not (others and others[0].isdigit()):
            break
        if len(columns[level].values) == len(columns[level].cells) > 10:
            break  # Padding recurs. These are ids that count from 0.
        classes[level] = classes[level] - {first}

    for level, column in enumerate(columns):
        words = {cell for cell in set(column.cells) - column.values if cell.isalpha()}
        has_two_letter_codes = bool(words) and any(
            len(value) == 2 and value.isalpha() and value.isupper() for value in column.values
        )
        for word in words:
            word_rows = [row for row in rows_of(columns) if row[level] == word]
            stands_alone = len(word_rows) == 1 and sum(map(bool, word_rows[0])) == 1
            paths_above = {row[:level] for row in word_rows}
            has_one_parent = len(paths_above) == 1 and not is_staircase(columns)
            has_children = any(
                not is_filler(cell) for row in word_rows for cell in row[level + 1 :]
            )
            is_like_the_rest = has_two_letter_codes and word == "NA"
            if stands_alone or (has_one_parent and (has_children or is_like_the_rest)):
                classes[level] = classes[level] | {word}
    return classes


def read_levels(
    roles: ColumnRoles,
    columns: list[Column],
    ids: Column | None = None,
    steps: Steps | None = None,
) -> Reading:
    """`ids` is about the class at the end of each row's path, and so is a spare column of names."""
    steps = steps or Steps.through(columns)
    beside = [names_beside(column, roles, columns) for column in columns]
    level_names = [
        names if column.holds_codes else column
        for column, names in zip(columns, beside, strict=True)
    ]
    row_names = roles.named_name
    # If the upper levels have rows and no names, one column may name the rows of all levels.
    lack_names = (names is None for names in level_names[:-1])
    if columns[-1].holds_codes and not columns[-1].is_full and all(lack_names):
        row_names = row_names or _spare_names(roles, [*columns], steps)
        if row_names and row_names.is_full:
            level_names[-1] = beside[-1] = None
    if level_names[-1] is None or not (ids is None or columns[-1].holds_codes):
        row_names = row_names or _spare_names(roles, [*columns, *beside], steps)

    builder = TaxonomyBuilder(f"one column per level ({', '.join(map(str, columns))})")
    codes_suffice = _codes_suffice(columns, level_names, steps)
    step_ids: list[str] = []
    for parent_step, level, row, cell in zip(
        steps.parents, steps.levels, steps.first_rows, steps.cells, strict=True
    ):
        parent = step_ids[parent_step] if parent_step >= 0 else ""
        is_own_id = not parent or (codes_suffice and columns[level].holds_codes)
        id = cell if is_own_id else f"{parent}{PATH_SEPARATOR}{cell}"
        names = level_names[level]
        if id != parent:
            builder.add(id, parent, names.cells[row] if names else "")
        step_ids.append(id)
    row_ids = [step_ids[step] if step >= 0 else "" for step in steps.row_steps]

    # A class that has a row of its own takes the name there.
    own_names = row_names or (level_names[-1] if columns[-1].holds_codes else None)
    for id, name in zip(row_ids, own_names.bare_cells if own_names else (), strict=False):
        if id and name != builder.entries[id].name and not is_filler(name):
            builder.add(id, name=name)
    used = [*columns, *filter(None, [*beside, row_names])]
    reading = Reading(builder, row_ids, roles.flags("levels", None, columns), used)
    if codes_suffice:
        _add_notations(roles, reading, columns)
    return reading.with_ids_from(ids, roles.table) if ids and ids is not columns[-1] else reading


def _codes_suffice(columns: list[Column], names: Sequence[Column | None], steps: Steps) -> bool:
    """Not if they start again under each parent or on each level. Then only a path is an id."""
    first_steps: dict[str, int] = {}
    with_two_parents = set()
    with_two_meanings = set()

    def name_at(step: int) -> str:
        column = names[steps.levels[step]]
        return column.cells[steps.first_rows[step]] if column else ""

    def parent_cell(step: int) -> str:
        return steps.cells[steps.parents[step]] if steps.parents[step] >= 0 else ""

    for step, cell in enumerate(steps.cells):
        if not columns[steps.levels[step]].holds_codes:
            continue
        first = first_steps.setdefault(cell, step)
        if first == step:
            continue
        if parent_cell(step) not in (cell, parent_cell(first)):
            with_two_parents.add(cell)
            if name_at(step) != name_at(first) or steps.levels[step] != steps.levels[first]:
                with_two_meanings.add(cell)
    size = len(first_steps)
    return mostly(size - len(with_two_parents), size) and 100 * len(with_two_meanings) <= size


def names_beside(codes: Column, roles: ColumnRoles, levels: Sequence[Column] = ()) -> Column | None:
    """The column that names one level's codes: headed like it, or else going with it row by row."""
    if not codes.holds_codes:
        return None
    texts = [
        column
        for column in roles.table.columns
        if column.values
        and not (column.holds_codes or column.holds_facts or column.holds_uris)
        and column.role not in (*DETAIL_ROLES, "status")
        and column not in (*levels, roles.named_name)
    ]
    if subject := subject_of(codes.heading):
        headed_alike = [column for column in texts if subject_of(column.heading) == subject]
        if headed_alike:
            return min(headed_alike, key=lambda column: column.role == "description")

    def merit(column: Column) -> tuple[object, ...]:
        has_as_many = 1.25 * len(column.values) >= len(codes.values)
        distance = abs(column.number - codes.number - 0.25)
        return has_as_many, not column.holds_prose, column.role == "name", -distance

    fitting = (
        column
        for column in sorted(texts, key=merit, reverse=True)
        if len(codes.values) < 2 * len(column.values)
        and (codes.is_headed_as_level or not column.is_headed_as_level)
        and could_name(column, codes)
        and _goes_with(codes, column, roles.table.columns)
    )
    return next(fitting, None)


def could_name(names: Column, codes: Column) -> bool:
    """Unless a heading says so, names are longer than their codes, or at least several words."""
    sample = sample_of(names.filled)
    is_longer = max(map(len, sample)) > max(map(len, sample_of(codes.filled)))
    return names.role is not None or is_longer or any(" " in name for name in sample)


def _goes_with(codes: Column, names: Column, columns: Sequence[Column]) -> bool:
    """A row with no code on any level may hold a definition in a column of names."""
    others = [
        column
        for column in columns
        if column.holds_codes and not (column.counts_rows or column.says_depths)
    ]
    rows = sample_of(range(len(codes.cells)))
    coded = [row for row in rows if codes.cells[row] in codes.values]
    strays = sum(
        codes.cells[row] not in codes.values
        and names.cells[row] in names.values
        and any(column.cells[row] in column.values for column in others)
        for row in rows
    )
    if codes.cells[0] in codes.values and names.cells[0] not in names.values and not names.role:
        return False  # It is the last of several levels of names.
    if len(others) == 1 and not names.is_filled_like(codes):
        return False
    named = sum(names.cells[row] in names.values for row in coded)
    return mostly(named, len(coded) + strays) and codes.determines(names)


def _spare_names(roles: ColumnRoles, taken: list[Column | None], steps: Steps) -> Column | None:
    """A column that names the class at the end of each row's path."""
    names = roles.name_column(*filter(None, taken))
    if names is None or 2 * len(names.values) <= steps.ends:
        return None
    pairs = {pair for pair in zip(steps.row_steps, names.cells, strict=True) if pair[0] >= 0}
    return names if 2 * steps.ends > len(pairs) else None


def _add_notations(roles: ColumnRoles, reading: Reading, levels: list[Column]) -> None:
    """Another column may have each row's deepest code again, padded with zeros."""
    rows = [row for row in sample_of(range(len(reading.row_ids))) if reading.row_ids[row]]
    for column in roles.table.columns:
        if column in levels or not column.holds_codes:
            continue
        same = sum(
            reading.row_ids[row].rstrip("0") == column.cells[row].rstrip("0") for row in rows
        )
        if mostly(same, len(rows)):
            reading.columns.append(column)
            for id, cell in zip(reading.row_ids, column.cells, strict=True):
                if id and cell != id:
                    reading.builder.entries[id].notation = cell
            return


def with_nested_leaves(reading: Reading, parents: Mapping[str, str]) -> None:
    """Moves classes under the given parents, and drops the classes that this leaves empty.

    None leaves the group that its row states: `I05` of chapter `IX` is not under chapter `I`.
    """
    entries = reading.builder.entries
    groups = {id: entry.parents for id, entry in entries.items()}
    for id, parent in parents.items():
        if id in entries and parent in entries and groups[id] in ([], groups[parent]):
            entries[id].parents = [parent]
    needed = set(reading.row_ids) - {""}
    queue = list(needed)
    for id in queue:
        for parent in entries[id].parents:
            if parent not in needed:
                needed.add(parent)
                queue.append(parent)
    reading.builder.entries = {id: entry for id, entry in entries.items() if id in needed}

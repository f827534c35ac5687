"""The layout with one column for each level: finding those columns, and reading them.

Every row may hold its whole path, perhaps padded with a filler. Or cells on the left may be empty
and repeat the row above, as merged cells do. With only one cell in each row, that is a *staircase*.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

from metatd.core.caching import cached_property
from metatd.io.cells import PATH_SEPARATOR, is_filler
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import has_digit, is_code, mostly
from metatd.io.taxonomies.layouts import TableClasses, read_prefixes, with_ids_from
from metatd.io.taxonomies.table import DETAIL_ROLES, Column, ColumnRoles, TaxonomyTable, words_of

# The words of a heading that do not say which level it is about.
_GENERAL_WORDS = {"id", "code", "name", "title", "label", "description", "desc", "text"}

_CellPath = list[tuple[int, int]]  # The level and the row of each cell on a path, from the top.


def _rows_of(columns: Sequence[Column]) -> Iterator[tuple[str, ...]]:
    return zip(*(column.cells for column in columns), strict=True)


@dataclass(frozen=True)
class LevelColumns:
    columns: list[Column]  # From the top.
    # These are about the class at the end of each row's path.
    ids: Column | None = None
    names: Column | None = None
    notations: Column | None = None  # A second code for it.

    @cached_property
    def _classes(self) -> list[set[str]]:
        """By level, the cells that are classes. `NA` pads some tables, and is a code in others."""
        classes = [column.values for column in self.columns]
        filler_words = [
            {cell for cell in set(column.cells) - column.values if cell.isalpha()}
            for column in self.columns
        ]
        if not any(filler_words):
            return classes
        rows = list(_rows_of(self.columns))
        rows_with_one_value = sum(sum(not is_filler(cell) for cell in row) == 1 for row in rows)
        is_staircase = mostly(rows_with_one_value, len(rows))
        for level, column in enumerate(self.columns):
            has_two_letter_codes = any(
                len(value) == 2 and value.isalpha() and value.isupper() for value in column.values
            )
            for word in filler_words[level]:
                word_rows = [row for row in rows if row[level] == word]
                stands_alone = len(word_rows) == 1 and sum(map(bool, word_rows[0])) == 1
                has_one_parent = len({row[:level] for row in word_rows}) == 1 and not is_staircase
                has_children = any(
                    not is_filler(cell) for row in word_rows for cell in row[level + 1 :]
                )
                is_like_the_rest = has_two_letter_codes and word == "NA"
                if stands_alone or (has_one_parent and (has_children or is_like_the_rest)):
                    classes[level] = classes[level] | {word}
        return classes

    def paths(self) -> list[_CellPath]:
        """One for each row. It is empty if the row has no class."""
        classes = self._classes
        paths: list[_CellPath] = []
        path: _CellPath = []
        for row, cells in enumerate(_rows_of(self.columns)):
            filled = [(level, row) for level, cell in enumerate(cells) if cell in classes[level]]
            if filled:  # Empty cells on the left repeat the row above.
                first_level = filled[0][0]
                path = [step for step in path if step[0] < first_level] + filled
            paths.append(path if filled else [])
        return paths

    def cells_on(self, path: _CellPath) -> tuple[str, ...]:
        return tuple(self.columns[level].cells[row] for level, row in path)

    def parents_by_code(self) -> dict[str, set[str]]:
        """A code at the top has the parent ""."""
        parents = defaultdict(set)
        for path in self.paths():
            for parent, code in pairwise(["", *self.cells_on(path)]):
                if code != parent:
                    parents[code].add(parent)
        return parents


def read_levels(roles: ColumnRoles) -> TableClasses | None:
    table = roles.table
    layout = roles.options.layout
    named = (table.named(heading, "--taxonomy-level") for heading in roles.options.level)
    if columns := list(filter(None, named)):
        return _read(table, LevelColumns(columns, roles.named_id, roles.named_name))
    if roles.named_id and layout is None:
        return None
    levels = _find_levels(table, roles.named_id, roles.named_name, is_requested=layout == "levels")
    if levels is None:
        return None
    # If every row would be a leaf while the ids nest, the columns only describe the classes.
    all_leaves = all(column.is_full for column in levels.columns)
    if all_leaves and layout is None and read_prefixes(roles):
        ids = roles.id_column()
        if ids is levels.ids or ids is levels.columns[-1]:
            return None
    return _read(table, levels)


def _read(table: TaxonomyTable, levels: LevelColumns) -> TableClasses:
    columns = levels.columns
    are_codes = all(column.holds_codes for column in columns)
    # For each level, the column of its names.
    level_names: Sequence[Column | None] = columns
    row_names = levels.names
    if are_codes:
        level_names = [_names_beside(column, table, levels) for column in columns]
        if row_names is None and level_names[-1] is None:
            row_names = _spare_name_column(table, taken=[*columns, *level_names])
    # Names, and codes that start again under each parent, identify a class only with their path.
    parent_sets = levels.parents_by_code().values()
    with_one_parent = sum(len(parents) == 1 for parents in parent_sets)
    codes_suffice = are_codes and mostly(with_one_parent, len(parent_sets))

    builder = TaxonomyBuilder(f"one column per level ({', '.join(map(str, columns))})")
    row_ids = []
    for row, path in enumerate(levels.paths()):
        id = ""
        for level, cell_row in path:
            parent = id
            id = columns[level].cells[cell_row]
            if parent and not codes_suffice:
                id = f"{parent}{PATH_SEPARATOR}{id}"
            if id != parent:
                names = level_names[level]
                builder.add(id, parent, names.cells[cell_row] if names else "")
        if id and row_names:
            builder.add(id, name=row_names.cells[row])
        if id and levels.notations and levels.notations.cells[row] != id:
            builder.add(id).notation = levels.notations.cells[row]
        row_ids.append(id)
    classes = TableClasses(builder, row_ids)
    return classes if levels.ids is None else with_ids_from(levels.ids, table, classes)


def _names_beside(codes: Column, table: TaxonomyTable, levels: LevelColumns) -> Column | None:
    """The column that names one level's codes: headed like it, or else just to its right."""
    texts = [
        column
        for column in table.columns
        if not column.holds_codes and column not in levels.columns and column is not levels.names
    ]
    if subject := _subject_of(codes):
        for column in texts:
            if _subject_of(column) == subject:
                return column

    position = table.columns.index(codes) + 1
    if position == len(table.columns) or table.columns[position] not in texts:
        return None
    neighbour = table.columns[position]
    coded_rows = map(any, _rows_of(levels.columns))  # A row with no code may hold a definition.
    pairs = set(compress(zip(codes.cells, neighbour.cells, strict=True), coded_rows))
    same_rows = all(is_filler(code) == is_filler(name) or code == "NA" for code, name in pairs)
    one_name_each = mostly(len(codes.values), sum(code in codes.values for code, _ in pairs))
    return neighbour if same_rows and one_name_each else None


def _subject_of(column: Column) -> list[str]:
    """What `Group 2 code` and `Group 2 title` have in common."""
    words = [word for word in words_of(column.heading) if word not in _GENERAL_WORDS]
    return words + list(filter(str.isdigit, column.heading))


def _spare_name_column(table: TaxonomyTable, taken: list[Column | None]) -> Column | None:
    spare = [
        column
        for column in table.columns
        if column.values
        and not column.holds_codes
        and column not in taken
        and column.role not in DETAIL_ROLES
    ]
    return min(spare, key=lambda column: column.role not in ("name", "description"), default=None)


def _find_levels(
    table: TaxonomyTable, ids: Column | None, names: Column | None, is_requested: bool
) -> LevelColumns | None:
    """The level columns, if they are plain to see or the user has said that there are some."""
    usable = [
        column
        for column in table.columns
        if column.values
        and column not in (ids, names)
        and column.role != "serial"
        and not column.holds_depths
    ]
    _mark_short_steps_as_codes(usable)
    codes = [column for column in usable if column.holds_codes]
    if len(codes) > 1 and codes[0].counts_rows and codes[0].role is None:
        usable.remove(codes.pop(0))
    codes = _numbered_levels(codes) or codes
    notations = None
    if len(codes) > 2 and _repeats_deepest_code(codes[-1], levels=codes[:-1]):
        notations = codes.pop()
    if not is_requested:
        codes = _without_remarks(codes)
    if len(codes) > 1:
        levels = LevelColumns(_top_first(codes), ids, names, notations)
        return levels if is_requested or _codes_nest(levels) else None

    # The levels are names. A sole column of codes holds the ids, unless it is a level too.
    has_names = bool(table.with_role("name", "description"))
    if codes and (codes[0].role == "id" or has_names or not codes[0].repeats):
        usable.remove(codes[0])
        ids = ids or codes[0]
    texts = [
        column
        for column in usable
        if (column in codes or not column.holds_codes)
        and column.role not in (*DETAIL_ROLES, "description")
    ]
    return _levels_of_names(texts, ids, names, is_requested)


def _levels_of_names(
    texts: list[Column], ids: Column | None, names: Column | None, is_requested: bool
) -> LevelColumns | None:
    if not is_requested:
        texts = _without_remarks([column for column in texts if not column.holds_prose])
    if len(texts) < 2:
        return None
    if row_names := _row_names_among(texts):
        texts.remove(row_names)
        names = row_names
    texts = _top_first(texts)
    levels = LevelColumns(texts, ids, names)
    if is_requested:
        return levels
    top = texts[0]
    if ids and top.role not in ("level", "group"):
        # Names repeat too, where a class has only one child. A top level has far fewer values.
        is_headed_as_names = _is_bare_name(top) and texts[1].role not in ("name", "group", "level")
        has_many_values = 2 * len(top.values) > len(ids.values) > 10
        if is_headed_as_names or has_many_values:
            return None
    return levels if top.repeats else None


def _mark_short_steps_as_codes(columns: list[Column]) -> None:
    """In a staircase of codes, a column with few values may have a word among them."""
    coded = [column for column in columns if column.holds_codes]
    for column in columns:
        size = len(column.values)
        if size < 10 and 2 * sum(map(is_code, column.values)) >= size:
            column.holds_codes |= any(_is_staircase([column, other]) for other in coded)


def _numbered_levels(codes: list[Column]) -> list[Column]:
    """The columns headed like `Level 1`, if there are several, and any of ids below them all."""
    numbered = [column for column in codes if column.is_numbered_level]
    if len(numbered) < 2:
        return []
    level_codes = set().union(*(column.values for column in numbered))
    below = [
        column
        for column in codes[codes.index(numbered[-1]) + 1 :]
        if column.role == "id"
        and not column.values <= level_codes
        and column.is_key
        and all(column.cells)
    ]
    return numbered + below


def _repeats_deepest_code(column: Column, levels: list[Column]) -> bool:
    """Whether a column is each row's deepest code again, perhaps padded, and not a level."""
    deepest = [
        next((cell for cell in reversed(cells) if not is_filler(cell)), "")
        for cells in _rows_of(levels)
    ]
    pairs = list(zip(deepest, column.cells, strict=True))
    same_but_for_padding = sum(code.rstrip("0") == cell.rstrip("0") for code, cell in pairs)
    return (
        any(code == cell for code, cell in pairs)
        and mostly(same_but_for_padding, len(pairs))
        and _determine(levels, column)
    )


def _without_remarks(columns: list[Column]) -> list[Column]:
    """Drops last columns like `Status` or `Year`, which repeat a few values and divide no class."""
    while len(columns) > 1:
        *others, last = columns
        is_headed_as_level = last.role or has_digit(last.heading)
        if is_headed_as_level or not last.repeats or not _determine(others, last):
            break
        is_above_another = len(others) > 1 and others[-1].repeats and _determine(others[-1:], last)
        if is_above_another and len(last.values) > 1:  # As in City, State, Country.
            break
        columns = others
    return columns


def _top_first(columns: list[Column]) -> list[Column]:
    """Puts the levels in order. Some publishers start with the leaf."""
    if _is_staircase(columns):  # Each level first appears after the one above it.
        return sorted(columns, key=_first_filled_row)
    by_size = sorted(columns, key=lambda column: len(column.values))
    is_mixed = by_size not in (columns, columns[::-1])
    if is_mixed and all(is_level_above(upper, lower) for upper, lower in pairwise(by_size)):
        return by_size  # As in Name, Category, Subcategory.

    # If the leaf comes first, each value of the first column determines the last.
    first = columns[0]
    last = columns[-1]
    pairs = set(zip(first.cells, last.cells, strict=True))
    is_leaf_first = (
        last.value_count == len(last.cells)
        and mostly(len(first.values), len(pairs))
        and len(pairs) > len(last.values)
    )
    return columns[::-1] if is_leaf_first else columns


def _first_filled_row(column: Column) -> int:
    return next(row for row, cell in enumerate(column.cells) if cell)


def _is_staircase(columns: list[Column]) -> bool:
    rows_with_one_cell = sum(sum(map(bool, cells)) == 1 for cells in _rows_of(columns))
    return mostly(rows_with_one_cell, len(columns[0].cells))


def is_level_above(upper: Column, lower: Column) -> bool:
    """Whether `lower` has more values, and each of them stands beside just one of `upper`."""
    rows = zip(upper.cells, lower.cells, strict=True)
    edges = {(parent, child) for parent, child in rows if child in lower.values}
    return (
        len(upper.values) < len(lower.values)
        and mostly(sum(parent in upper.values for parent, _ in edges), len(edges))
        and mostly(len(lower.values), len(edges))
    )


def _determine(columns: list[Column], other: Column) -> bool:
    """Whether a row's path through `columns` determines its cell in the `other` column."""
    levels = LevelColumns(columns)
    paths = list(map(levels.cells_on, levels.paths()))
    pairs = set(zip(paths, other.cells, strict=True))
    return len(pairs) == len(set(paths)) and all(path or is_filler(cell) for path, cell in pairs)


def _codes_nest(levels: LevelColumns) -> bool:
    if all("level" in words_of(column.heading) for column in levels.columns):
        return True
    if _is_staircase(levels.columns):
        return True
    parent_sets = [parents for parents in levels.parents_by_code().values() if parents != {""}]
    have_one_parent = mostly(sum(len(parents) == 1 for parents in parent_sets), len(parent_sets))
    share_parents = len(set().union(*parent_sets)) < len(parent_sets)
    return have_one_parent and share_parents


def _is_bare_name(column: Column) -> bool:
    """Whether it is headed like `Name` or `Title`, and not like `Group name` or `Name 1`."""
    return column.role == "name" and not _subject_of(column)


def _row_names_among(texts: list[Column]) -> Column | None:
    """A column such as `Name` that stands beside the levels and is not one of them."""
    names = next(filter(_is_bare_name, texts), None)
    if len(texts) < 3 or names is None:
        return None
    others = [column for column in texts if column is not names]
    deepest = [next(filter(None, reversed(cells)), "") for cells in _rows_of(others)]
    return names if deepest == names.cells or _is_staircase(others) else None

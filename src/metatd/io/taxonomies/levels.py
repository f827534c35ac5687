"""One column per level: full, as a staircase, with merged cells, or padded with a filler."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.io.cells import PATH_SEPARATOR, is_filler
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import Column, Grid, is_code, mostly, words_of

_GENERAL_WORDS = {"id", "code", "name", "title", "label", "description", "desc", "text"}
_DETAILS = ("notes", "exclusions", "synonyms")


@dataclass(frozen=True)
class Levels:
    columns: list[Column]  # From the top.
    own_id: Column | None  # The id and the name of the class that each row is about.
    own_name: Column | None
    other_code: Column | None = None  # A second code for that class.

    @cached_property
    def _classes(self) -> list[set[str]]:
        """By level, the cells that are classes. `NA` pads some tables, and is a code in others."""
        classes = [column.values for column in self.columns]
        words = [{c for c in set(x.cells) - x.values if c.isalpha()} for x in self.columns]
        if not any(words):
            return classes
        rows = list(zip(*(column.cells for column in self.columns), strict=True))
        stairs = mostly(sum(sum(not is_filler(c) for c in row) == 1 for row in rows), len(rows))
        for level, column in enumerate(self.columns):
            lettered = any(len(x) == 2 and x.isalpha() and x.isupper() for x in column.values)
            for word in words[level]:
                own = [row for row in rows if row[level] == word]
                alone = len(own) == 1 and sum(map(bool, own[0])) == 1
                has_children = any(not is_filler(c) for row in own for c in row[level + 1 :])
                one_place = len({row[:level] for row in own}) == 1 and not stairs
                if alone or (one_place and (has_children or (lettered and word == "NA"))):
                    classes[level] = classes[level] | {word}
        return classes

    def paths(self) -> list[list[tuple[int, int]]]:
        """For each row, the level and the row of every cell on its path."""
        paths: list[list[tuple[int, int]]] = []
        path: list[tuple[int, int]] = []
        classes = self._classes
        for row, cells in enumerate(zip(*(column.cells for column in self.columns), strict=True)):
            own = [(level, row) for level, cell in enumerate(cells) if cell in classes[level]]
            if own:  # Empty cells on the left repeat the row above.
                path = [step for step in path if step[0] < own[0][0]] + own
            paths.append(path if own else [])
        return paths

    def parents_by_code(self) -> dict[str, set[str]]:
        parents = defaultdict(set)
        for path in self.paths():
            for parent, code in pairwise(["", *(self.columns[n].cells[row] for n, row in path)]):
                if code != parent:
                    parents[code].add(parent)
        return parents


def _is_staircase(columns: list[Column]) -> bool:
    rows = zip(*(column.cells for column in columns), strict=True)
    return mostly(sum(sum(map(bool, cells)) == 1 for cells in rows), len(columns[0].cells))


def divides(upper: Column, lower: Column) -> bool:
    """Whether `lower` has more values, and each of them stands beside just one of `upper`."""
    pairs = {pair for pair in zip(upper.cells, lower.cells, strict=True) if pair[1] in lower.values}
    placed = mostly(sum(above in upper.values for above, _ in pairs), len(pairs))
    return (
        placed and len(upper.values) < len(lower.values) and mostly(len(lower.values), len(pairs))
    )


def _restates_path(levels: list[Column], column: Column) -> bool:
    """Whether it is the code of each row's own class again, perhaps padded, and no level."""
    rows = zip(*(level.cells for level in levels), strict=True)
    deepest = [next((c for c in reversed(cells) if not is_filler(c)), "") for cells in rows]
    pairs = list(zip(deepest, column.cells, strict=True))
    same = sum(cell.rstrip("0") == code.rstrip("0") for code, cell in pairs)
    return (
        any(c == code for code, c in pairs) and mostly(same, len(pairs)) and _fixes(levels, column)
    )


def _top_first(columns: list[Column]) -> list[Column]:
    """Some publishers start with the leaf. Each value of the first column then fixes the last."""
    if _is_staircase(columns):  # Each step is first taken after the one above it.
        return sorted(columns, key=lambda c: next(n for n, x in enumerate(c.cells) if x))
    by_size = sorted(columns, key=lambda column: len(column.values))
    if by_size not in (columns, columns[::-1]) and all(
        divides(*pair) for pair in pairwise(by_size)
    ):
        return by_size  # As in Name, Category, Subcategory.
    first, last = columns[0], columns[-1]
    pairs = set(zip(first.cells, last.cells, strict=True))
    full = all(cell in last.values for cell in last.cells)
    leaf_first = full and mostly(len(first.values), len(pairs)) and len(pairs) > len(last.values)
    return columns[::-1] if leaf_first else columns


def _fixes(levels: list[Column], column: Column) -> bool:
    """Whether a row's path through `levels` settles its value in `column`."""
    paths = [
        tuple(levels[level].cells[row] for level, row in path)
        for path in Levels(levels, None, None).paths()
    ]
    pairs = set(zip(paths, column.cells, strict=True))
    return len(pairs) == len(set(paths)) and all(path or is_filler(cell) for path, cell in pairs)


def _without_remarks(columns: list[Column]) -> list[Column]:
    """Drops last columns like `Status` or `Year`, which repeat a few values and divide no class."""
    while len(columns) > 1:
        *others, last = columns
        headed_as_level = last.role or any(character.isdigit() for character in last.heading)
        if headed_as_level or not last.repeats or not _fixes(others, last):
            break
        above_another = len(others) > 1 and others[-1].repeats and _fixes(others[-1:], last)
        if above_another and len(last.values) > 1:  # As in City, State, Country.
            break
        columns = others
    return columns


def find_levels(
    grid: Grid, own_id: Column | None, own_name: Column | None, sure: bool
) -> Levels | None:
    """The level columns, if they are plain to see or the user is `sure` that there are some."""
    usable = [c for c in grid.columns if c.values and c not in (own_id, own_name)]
    usable = [c for c in usable if c.role != "serial" and not c.holds_depths]
    coded = [column for column in usable if column.holds_codes]
    for column in usable:  # A short step of a staircase of codes may have a word among them.
        if 2 * sum(map(is_code, column.values)) >= len(column.values) < 10:
            column.holds_codes |= any(_is_staircase([column, other]) for other in coded)
    codes = [column for column in usable if column.holds_codes]
    if len(codes) > 1 and codes[0].counts_rows and codes[0].role is None:
        usable.remove(codes.pop(0))
    if len(numbered := [column for column in codes if column.is_numbered_level]) > 1:
        # A code that no level has is of a class below them all.
        known = set().union(*(column.values for column in numbered))
        after = codes[codes.index(numbered[-1]) + 1 :]
        codes = numbered + [
            c
            for c in after
            if c.role == "id" and not c.values <= known and c.is_key and all(c.cells)
        ]
    other_code = codes.pop() if len(codes) > 2 and _restates_path(codes[:-1], codes[-1]) else None
    if not sure:
        codes = _without_remarks(codes)
    if len(codes) > 1:
        levels = Levels(_top_first(codes), own_id, own_name, other_code)
        return levels if sure or _codes_nest(levels) else None
    named = grid.with_role("name", "description")
    if codes and (codes[0].role == "id" or named or not codes[0].repeats):
        usable.remove(codes[0])
        own_id = own_id or codes[0]
    texts = [c for c in usable if c in codes or not c.holds_codes]
    texts = [column for column in texts if column.role not in (*_DETAILS, "description")]
    if not sure:
        texts = _without_remarks([column for column in texts if not column.holds_prose])
    if len(texts) < 2:
        return None
    if own := _own_name_among(texts):
        texts.remove(own_name := own)
    texts = _top_first(texts)
    top = texts[0]
    if own_id and not sure and top.role not in ("level", "group"):
        # Names repeat too, where a class has only one child. A top level has far fewer.
        rows = len(own_id.values)
        if _is_bare_name(top) or 2 * len(top.values) > rows > 10:
            return None
    return Levels(texts, own_id, own_name) if sure or top.repeats else None


def _codes_nest(levels: Levels) -> bool:
    below = [above for above in levels.parents_by_code().values() if above != {""}]
    branches = len(set().union(*below)) < len(below)
    nested = mostly(sum(len(above) == 1 for above in below), len(below))
    numbered = all("level" in words_of(column.heading) for column in levels.columns)
    return numbered or _is_staircase(levels.columns) or (nested and branches)


def _is_bare_name(column: Column) -> bool:
    """Whether it is headed like `Name` or `Title`, and not like `Group name` or `Name 1`."""
    general = set(words_of(column.heading)) <= _GENERAL_WORDS
    return column.role == "name" and general and not any(map(str.isdigit, column.heading))


def _own_name_among(texts: list[Column]) -> Column | None:
    """A column such as `Name` that stands beside the levels and is not one of them."""
    bare = list(filter(_is_bare_name, texts))
    if len(texts) < 3 or not bare:
        return None
    others = [column for column in texts if column is not bare[0]]
    rows = zip(*(column.cells for column in others), strict=True)
    deepest = [next(filter(None, cells[::-1]), "") for cells in rows]
    return bare[0] if deepest == bare[0].cells or _is_staircase(others) else None


def _name_column(grid: Grid, level: Column, levels: Levels) -> Column | None:
    """The text column that goes with a column of codes."""

    def subject(column: Column) -> list[str]:
        digits = [character for character in column.heading if character.isdigit()]
        return [word for word in words_of(column.heading) if word not in _GENERAL_WORDS] + digits

    def goes_with(column: Column) -> bool:
        pairs = set(zip(level.cells, column.cells, strict=True))
        same_rows = all(is_filler(code) == is_filler(name) or code == "NA" for code, name in pairs)
        return same_rows and mostly(
            len(level.values), len({p for p in pairs if p[0] in level.values})
        )

    free = [
        c
        for c in grid.columns
        if not c.holds_codes and c not in levels.columns and c is not levels.own_name
    ]
    place = grid.columns.index(level)
    beside = [c for c in grid.columns[place + 1 : place + 2] if c in free and goes_with(c)]
    return next(iter([c for c in free if subject(c) == subject(level) != []] + beside), None)


def read_levels(grid: Grid, levels: Levels) -> tuple[Draft, list[str]]:
    """The classes, and the id of each row's own."""
    columns = levels.columns
    coded = all(column.holds_codes for column in columns)
    names = [_name_column(grid, column, levels) if coded else None for column in columns]
    spare = [
        c for c in grid.columns if c.values and not c.holds_codes and c not in [*columns, *names]
    ]
    spare = [c for c in spare if c.role not in _DETAILS]
    spare.sort(key=lambda column: column.role not in ("name", "description"))
    own_name = levels.own_name or (spare[0] if coded and spare and not names[-1] else None)
    parents = levels.parents_by_code()
    # Names, and codes that start again under each parent, identify a class only with their path.
    by_code = coded and mostly(sum(len(above) == 1 for above in parents.values()), len(parents))
    draft = Draft(f"one column per level ({', '.join(map(str, columns))})")
    ends = []
    for row, path in enumerate(levels.paths()):
        id = ""
        for level, source in path:
            cell, name = columns[level].cells[source], names[level]
            parent, id = id, cell if by_code or not id else f"{id}{PATH_SEPARATOR}{cell}"
            if id != parent:
                draft.add(id, parent, name.cells[source] if name else "" if coded else cell)
        if id and own_name:
            draft.add(id, name=own_name.cells[row])
        if id and levels.other_code and levels.other_code.cells[row] != id:
            draft.add(id).notation = levels.other_code.cells[row]
        ends.append(id)
    return (
        (draft, ends) if levels.own_id is None else with_own_ids(grid, draft, ends, levels.own_id)
    )


def with_own_ids(grid: Grid, draft: Draft, ends: list[str], own: Column) -> tuple[Draft, list[str]]:
    """Gives the class at the end of each row's path the id that the row has for it."""
    ids: dict[str, str] = {}
    for row, end, id in zip(grid.rows, ends, own.cells, strict=True):
        if end and id and ids.setdefault(end, id) != id:
            raise InputError(
                f"{grid.origin}, row {row}: the ids {ids[end]!r} and {id!r} have the same path. "
                "Name every level, the last one too, with --taxonomy-level."
            )
    draft.rename(ids)
    draft.how += f", ids in {own}"
    return draft, [ids.get(end, end) for end in ends]

"""One column per level: full, as a staircase, with merged cells, or padded with a filler."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import compress, pairwise

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.io.cells import PATH_SEPARATOR, is_filler
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import Column, Grid, mostly, words_of

GENERAL_WORDS = {"id", "code", "name", "title", "label", "description", "desc", "text"}
DETAILS = ("notes", "exclusions", "synonyms")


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


def _name_column(grid: Grid, level: Column, levels: Levels) -> Column | None:
    """The text column that goes with a column of codes."""

    def subject(column: Column) -> list[str]:
        digits = [character for character in column.heading if character.isdigit()]
        return [word for word in words_of(column.heading) if word not in GENERAL_WORDS] + digits

    coded_rows = list(map(any, zip(*(column.cells for column in levels.columns), strict=True)))

    def goes_with(column: Column) -> bool:
        # A row with no code at all may hold a definition.
        pairs = set(compress(zip(level.cells, column.cells, strict=True), coded_rows))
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
    spare = [c for c in spare if c.role not in DETAILS]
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

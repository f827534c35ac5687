"""Which of a table's columns are levels, and in which order."""

from itertools import pairwise

from metatd.io.cells import is_filler
from metatd.io.taxonomies.grid import Column, Grid, is_code, mostly, words_of
from metatd.io.taxonomies.levels import DETAILS, GENERAL_WORDS, Levels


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
    texts = [column for column in texts if column.role not in (*DETAILS, "description")]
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
        titled = _is_bare_name(top) and texts[1].role not in ("name", "group", "level")
        if titled or 2 * len(top.values) > rows > 10:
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
    general = set(words_of(column.heading)) <= GENERAL_WORDS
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

"""Proposing which columns of a table are its levels. levels.py reads them.

Each way of looking gives a set of columns, and the judge chooses among the trees that result.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise, takewhile

from metatd.core.errors import InputError
from metatd.io.cells import PATH_SEPARATOR
from metatd.io.taxonomies.codes import mostly, sample_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES, subject_of
from metatd.io.taxonomies.levels import (
    Steps,
    could_name,
    is_staircase,
    names_beside,
    read_levels,
    rows_of,
)
from metatd.io.taxonomies.proposals import ColumnRoles, Reading

_MAX_COMPARED_COLUMNS = 40  # The search compares every pair of columns.
_MAX_UNHEADED_LEVELS = 8


def propose_levels(roles: ColumnRoles) -> Iterator[Reading]:
    if roles.named_levels:
        yield read_levels(roles, roles.named_levels, roles.named_id)
        return
    columns = _candidate_levels(roles)
    keys = _key_column(roles, columns)
    others = [column for column in columns if column is not keys]
    if any(column.marked_depths for column in roles.table.columns):
        # The rows are in the order of the tree, so the values of a level would stand together.
        others = [c for c in others if c.stands_in_runs or _is_headed_as_level(c, columns)]
    if roles.named_id:
        others = [column for column in others if len(column.values) <= len(roles.named_id.values)]
    if keys:
        others = [
            column
            for column in others
            if not _points_at_other_rows(column, keys)
            if _is_headed_as_level(column, columns) or not _are_twins(column, keys)
        ]
    searches = [
        _staircase(others),
        _top_first([column for column in others if _is_headed_as_level(column, columns)]),
        _top_first([column for column in others if _has_named_pair(column, roles)]),
        _chain(others),
        _top_first(others) if len(others) <= _MAX_UNHEADED_LEVELS else [],
    ]
    searches = [_without_remarks(found, columns) for found in searches]
    searches += [_with_ragged_end(found, others) for found in searches if found]
    if keys and all(keys.number < column.number for column in others):
        searches.append(_going_up(others))
    proposed = []
    sure: set[Column] = set()
    for found in sorted(dict.fromkeys(map(tuple, filter(None, searches))), key=len, reverse=True):
        left_out = sure.difference(found)
        lacks_a_level = any(column.is_headed_as_level for column in left_out)
        is_headed = sum(column.is_headed_as_level for column in found) > 1
        if sure.issuperset(found) and (lacks_a_level or not is_headed):
            continue
        levels, ids, steps = _with_keys(list(found), keys, roles)
        starts_at_top = 0 in steps.levels[:1] or levels[0].is_full or levels[0].is_headed_as_level
        if len(levels) > 1 and starts_at_top and levels not in proposed:
            proposed.append(levels)
            with suppress(InputError):  # Two ids have the same path, so these are not all levels.
                reading = read_levels(roles, levels, ids, steps)
                has_paths_for_ids = any(PATH_SEPARATOR in id for id in sample_of(reading.row_ids))
                if has_paths_for_ids and keys and keys.holds_codes and not ids:
                    reading = reading.with_ids_from(keys, roles.table)
                mark_guessed_levels(reading, levels, roles)
                reading.is_complete = levels[-1] is not keys or _is_headed_like(keys, levels[-2])
                sure.update(() if reading.guessed else levels)
                yield reading


def levels_above(ids: Column, roles: ColumnRoles) -> list[Column]:
    """The columns that group the top codes of a list, and that no code and its parent differ in."""
    parents = ids.prefix_parents
    row_of = {cell: row for row, cell in enumerate(ids.cells)}
    links = [(row_of[code], row_of[parents[code]]) for code in sample_of(list(parents))]
    top_rows = [row_of[code] for code in ids.codes if code not in parents]

    def groups_tops(column: Column) -> bool:
        cells = column.cells
        if not mostly(sum(cells[row] == cells[above] for row, above in links), len(links) or 1):
            return False
        groups = {cells[row] for row in top_rows}
        is_filled = mostly(sum(cells[row] in column.values for row in top_rows), len(top_rows))
        return is_filled and 1 < len(groups) < 0.9 * len(top_rows)

    candidates = [column for column in _candidate_levels(roles) if column is not ids]
    return _chain(list(filter(groups_tops, candidates)))


def mark_guessed_levels(reading: Reading, levels: list[Column], roles: ColumnRoles) -> None:
    """Any column with few values could be a level. Something else must speak for each."""
    if is_staircase(levels):
        return
    for upper, lower in pairwise(levels):
        if _is_headed_as_level(upper, levels) and _is_headed_as_level(lower, levels):
            continue
        rows = set(zip(upper.repeated_down, lower.cells, strict=True))
        pairs = [pair for pair in rows if pair[1] in lower.values]
        extending = sum(cell.startswith(above.rstrip("0") or "0") for above, cell in pairs)
        are_numbers = all(value.replace(".", "", 1).isdigit() for value in upper.values)
        is_bare_name = upper.role in ("name", "description") and not subject_of(upper.heading)
        starts_in_time = _first_filled_row(upper) <= _first_filled_row(lower)
        is_level = (
            _is_headed_as_level(upper, levels)
            or mostly(extending, len(pairs))
            or (_has_named_pair(upper, roles) and bool(subject_of(lower.heading)))
            or (
                upper.holds_words
                and not lower.is_key
                and lower.determines(upper)
                and len(pairs) > 9
            )
            or (upper.stands_in_runs and starts_in_time and not are_numbers and not is_bare_name)
        )
        under_one = 2 * len(lower.values) > len(pairs)
        children_needed = 1.1 if upper.is_headed_as_level else 1.4
        divides = (
            len(pairs) > children_needed * len(upper.values) or len(pairs) < 3 or not lower.is_full
        )
        divides = divides and (upper.forms_groups or upper.is_headed_as_level)
        if not (is_level and under_one and divides):
            entries = reading.builder.entries
            reading.guessed = _classes_below(upper, reading) or entries
            is_rank = are_numbers and not (is_level or upper.stands_in_runs)
            reading.is_far_fetched = is_rank or not (upper.forms_groups or upper.is_headed_as_level)
            reading.guess = f"{upper} may only describe the classes, and not be a level"
            return


def _classes_below(upper: Column, reading: Reading) -> list[str]:
    entries = reading.builder.entries
    return [
        id
        for id, entry in entries.items()
        if any(p in upper.values or entries[p].name in upper.values for p in entry.parents)
    ]


def _candidate_levels(roles: ColumnRoles) -> list[Column]:
    """One column for each level that there could be: its codes, if it has them, or its names."""
    usable = [
        column
        for column in roles.table.columns
        if column.values
        and column.role not in (*DETAIL_ROLES, "serial", "parent", "status")
        and (column.role != "description" or _is_headed_as_level(column, roles.table.columns))
        and column is not roles.named_name
        and not (column.holds_facts or column.says_depths or column.marked_depths)
        and (
            column.is_headed_as_level
            or column.role == "id"
            or not (column.counts_rows or column.holds_uris or column.holds_prose)
        )
        and (len(column.values) > 1 or column.is_headed_as_level or _is_root(column, roles))
    ][:_MAX_COMPARED_COLUMNS]

    def preference(column: Column) -> tuple[object, ...]:
        return not column.holds_codes, column.holds_uris, column is not roles.named_id

    levels: list[Column] = []
    companions = set()
    for column in sorted(usable, key=preference):
        if column not in companions and not any(_are_twins(column, other) for other in levels):
            levels.append(column)
            companions.add(names_beside(column, roles))
    return [column for column in usable if column in levels]


def _is_root(column: Column, roles: ColumnRoles) -> bool:
    """A column with only one value is a level if it comes first, or has a row to itself."""
    beside = [other for other in roles.table.columns if other.number == column.number + 1]
    is_first_pair = column.number <= 2 and _has_named_pair(column, roles)
    if is_first_pair or (column.holds_codes and not column.is_full):
        return True
    return any(other.holds_codes and other.cells[0] not in other.values for other in beside)


def _are_twins(column: Column, other: Column) -> bool:
    """Whether they say the same thing, as a level's code and its URI do, or two translations."""
    sizes = sorted([len(column.values), len(other.values)])
    if sizes[0] < 0.97 * sizes[1] or not column.is_filled_like(other):
        return False
    if other.holds_codes and not (column.holds_codes or could_name(column, other)):
        return False
    are_two_levels = column.is_headed_as_level and other.is_headed_as_level
    if are_two_levels and subject_of(column.heading) != subject_of(other.heading):
        return False
    return column.determines(other) and other.determines(column)


def _key_column(roles: ColumnRoles, columns: list[Column]) -> Column | None:
    """The column that tells the rows' own classes apart, if one does."""
    if roles.named_id:
        return roles.named_id
    keys = (
        column
        for column in (*roles.id_columns(), *columns)
        if column.is_full and column.is_key and not _is_headed_as_level(column, columns)
        if column.role == "id" or not column.counts_rows
    )
    return next(keys, None)


def _points_at_other_rows(column: Column, keys: Column) -> bool:
    """As a column of parents does. On a level, a class's own row has its own code."""
    are_listed = mostly(len(column.values & keys.values), len(column.values))
    own_rows = sum(map(str.__eq__, column.cells, keys.cells))
    return are_listed and 2 * own_rows < len(column.values)


def _with_keys(
    levels: list[Column], keys: Column | None, roles: ColumnRoles
) -> tuple[list[Column], Column | None, Steps]:
    """The key is the last level, unless the levels tell the rows apart without it."""
    if keys is None:
        return levels, None, Steps.through(levels)
    fills_its_rows = max(len(column.filled) for column in levels) == len(keys.cells)
    is_coarse = fills_its_rows and len(set(rows_of(levels))) < len(keys.values) / 2
    steps = None if is_coarse else Steps.through(levels)
    # In a staircase, a row with no level has lost it. Elsewhere it repeats the row above.
    unplaced = steps.row_steps.count(-1) if steps and is_staircase(levels) else 0
    placed = max(len(keys.values) - unplaced, 0.8 * len(keys.values))
    if steps is None or steps.ends < 0.97 * placed:
        ids = keys if keys.holds_codes or keys is roles.named_id else None
        return [*levels, keys], ids, Steps.through([*levels, keys])
    has_codes = all(column.holds_codes for column in levels)
    needs_ids = keys is roles.named_id or (keys.holds_codes and not has_codes)
    return levels, keys if needs_ids else None, steps


def _is_headed_as_level(column: Column, among: list[Column]) -> bool:
    """It also is if it is `Cat 2` beside `Cat 1`, or either of `Topic` and `Subtopic`."""

    def stem(heading: str) -> str:
        return re.sub(r"\d+|sub[-_ ]?", "", heading.casefold())

    is_numbered = not column.heading.isdigit() and any(
        other is not column and stem(other.heading) == stem(column.heading) for other in among
    )
    return column.is_headed_as_level or is_numbered


def _is_headed_like(column: Column, other: Column) -> bool:
    """As `Item code` is like `Family code`, and a bare `Code` is not."""
    return column.role == other.role == "id" and bool(subject_of(column.heading))


def _has_named_pair(column: Column, roles: ColumnRoles) -> bool:
    """As `Family code` has in `Family name`."""
    subject = subject_of(column.heading)
    names = (other for other in roles.table.columns if not other.holds_codes)
    is_paired = any(subject_of(other.heading) == subject for other in names)
    return column.holds_codes and bool(subject) and is_paired


def _staircase(columns: list[Column]) -> list[Column]:
    """The columns that never share a row, each of which first appears after the one above."""
    steps: list[Column] = []
    gapped = [column for column in columns if len(column.filled) < len(column.cells)]
    for column in sorted(gapped, key=lambda column: not _is_headed_as_level(column, columns)):
        if not steps or is_staircase([*steps, column]):
            steps.append(column)
    return sorted(steps, key=_first_filled_row) if len(steps) > 1 else []


def _first_filled_row(column: Column) -> int:
    return column.cells.index(column.filled[0])


def _chain(columns: list[Column]) -> list[Column]:
    """The longest series in which each column's values divide those of the one before."""
    chains: list[list[Column]] = []
    for column in sorted(columns, key=lambda column: len(column.values)):
        above = [chain for chain in chains if _is_level_above(chain[-1], column)]
        if above or column.is_full or (column.cells[0] and column.is_key):
            chains.append([*max(above, key=len, default=[]), column])

    def merit(chain: list[Column]) -> tuple[int, ...]:
        headed = sum(column.is_headed_as_level for column in chain)
        return len(chain), headed, sum(column.stands_in_runs for column in chain)

    return max(chains, key=merit, default=[])


def _with_ragged_end(levels: list[Column], columns: list[Column]) -> list[Column]:
    """The levels and the next column, if it has gaps and then each row has a path of its own."""
    full = list(takewhile(lambda column: column.is_full and not column.is_key, levels))
    later = (column for column in columns if full and column.number > full[-1].number)
    last = next(later, None)
    if last is None or last.is_full or last in levels:
        return []
    paths = set(rows_of([*full, last]))
    return [*full, last] if len(paths) >= 0.97 * len(last.cells) else []


def _going_up(columns: list[Column]) -> list[Column]:
    """As in Town, State, Country, where each column determines the next."""
    are_levels = all(column.is_full and len(column.values) > 1 for column in columns)
    goes_up = are_levels and all(lower.determines(upper) for lower, upper in pairwise(columns))
    return columns[::-1] if goes_up else []


def _is_level_above(upper: Column, lower: Column) -> bool:
    """Whether `lower` has more values, and most of them stand beside just one of `upper`."""
    if len(lower.values) == len(lower.cells):  # Each row has its own, so no pair need be counted.
        return len(upper.values) < len(lower.values) and (upper.is_full or bool(upper.cells[0]))
    rows = set(zip(upper.repeated_down, lower.cells, strict=True))
    edges = [(parent, child) for parent, child in rows if child in lower.values]
    # A name such as `Other` recurs under many parents.
    share_needed = 0.9 if lower.holds_codes else 0.75
    return (
        len(upper.values) < len(edges)
        and mostly(sum(parent in upper.values for parent, _ in edges), len(edges))
        and len(lower.values) >= share_needed * len(edges)
    )


def _top_first(columns: list[Column]) -> list[Column]:
    """Puts the levels in order. Some publishers start with the leaf."""
    if len(columns) < 2:
        return columns
    if is_staircase(columns):
        return sorted(columns, key=_first_filled_row)
    by_size = sorted(columns, key=lambda column: len(column.values))
    is_mixed = by_size not in (columns, columns[::-1])
    numbers = [re.findall(r"\d+", column.heading) for column in columns]
    if all(len(found) == 1 for found in numbers) and not columns[0].heading.isdigit():
        columns = sorted(columns, key=lambda column: int(re.sub(r"\D", "", column.heading)))
    elif is_mixed and all(_is_level_above(upper, lower) for upper, lower in pairwise(by_size)):
        return by_size  # As in Name, Category, Subcategory.
    first, *_, last = columns
    is_leaf_first = len(last.filled) == len(last.cells) and (
        (len(first.filled) < len(first.cells) and first.cells[0] not in first.values)
        or (len(first.values) > len(last.values) and first.determines(last))
    )
    return columns[::-1] if is_leaf_first else columns


def _without_remarks(levels: list[Column], among: list[Column]) -> list[Column]:
    """Drops the last columns if they divide no class, and are not headed as levels."""
    while len(levels) > 1:
        *others, last = levels
        if _is_headed_as_level(last, among):
            break
        if len(others[-1].values) < len(last.values) / 2 and others[-1].is_full:
            break
        if is_staircase(levels) or Steps.through(others).ends < 0.97 * Steps.through(levels).ends:
            break
        levels = others
    return levels

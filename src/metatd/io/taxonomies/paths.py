"""The layout in which a column holds each class's path, such as `Food > Fruit`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from metatd.core.errors import InputError
from metatd.io.cells import PATH_SEPARATOR, split_path
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.codes import has_digit, is_code, mostly, sample_of
from metatd.io.taxonomies.columns import Column
from metatd.io.taxonomies.headings import DETAIL_ROLES
from metatd.io.taxonomies.proposals import ColumnRoles, Reading

_NUMBERED_PATH = re.compile(r"(\w*\d\w*)\s+[-–—]\s(.+)")
_PLAIN_SEPARATORS = [PATH_SEPARATOR, "::", "→"]
# Names may hold these too. The rarer ones count only where each path's parent has a row.
_USUAL_SEPARATORS = [" / ", "/", "\\", "|"]
_RARER_SEPARATORS = [" -- ", " - ", ":", ",", ";"]


class _Paths(NamedTuple):
    are_closed: bool  # Whether nearly every path's parent is a path too.
    share: float  # Of the cells that have several steps.
    separator: str
    column: Column


def propose_paths(roles: ColumnRoles) -> Iterator[Reading]:
    given = roles.options.path_separator
    is_requested = roles.options.layout == "paths"
    separators = [given] if given else _PLAIN_SEPARATORS + _USUAL_SEPARATORS + _RARER_SEPARATORS
    candidates = [
        _measure(column, separator)
        for column in roles.named_levels or roles.table.columns
        if column.role not in DETAIL_ROLES and column.values and not column.holds_uris
        for separator in separators
        if separator in (given, *_PLAIN_SEPARATORS)
        or column.holds_words
        or (column.role == "path" and separator in _USUAL_SEPARATORS)
    ]
    likely = [
        paths
        for paths in candidates
        if paths.are_closed or paths.separator not in _RARER_SEPARATORS or given
        if paths.are_closed or paths.share >= 0.5 or (is_requested and not paths.column.holds_codes)
    ]
    if not likely:
        return
    are_closed, _, separator, column = max(likely, key=lambda paths: paths[:2])
    is_expected = is_requested or column.role == "path" or len(roles.table.columns) == 1
    is_declared = is_expected or are_closed or separator in _PLAIN_SEPARATORS
    is_declared = bool(given) or (is_declared and separator not in _RARER_SEPARATORS)
    first_steps = {tuple(_steps(value, separator)[:1]) for value in column.values}
    if not (is_declared or are_closed) and 3 * len(first_steps) > len(column.values):
        return
    try:
        reading = _read(roles, column, separator)
    except InputError:  # Two ids have the same path.
        if is_declared:
            raise
        return
    reading.is_declared = is_declared
    reading.is_complete = are_closed
    yield reading


def _steps(path: str, separator: str) -> list[str]:
    """A path may be written as a list: `[Food, Fruit]`."""
    if separator == "," and path[:1] + path[-1:] == "[]":
        return [step.strip("'\"") for step in split_path(path[1:-1], separator)]
    if separator in (" - ", " -- "):  # Without the spaces, these would split `by-products`.
        return [step.strip() for step in path.split(separator) if step.strip()]
    return split_path(path, separator)


def _measure(column: Column, separator: str) -> _Paths:
    mark = separator.strip() if separator in _PLAIN_SEPARATORS else separator
    sample = set(sample_of(column.filled))
    share = sum(mark in value and mark in value.strip(mark) for value in sample) / len(sample)
    # However few they are, those with the plainest separator may be paths.
    may_be_few = separator == PATH_SEPARATOR and mark in "".join(column.filled)
    if share < 0.5 and not may_be_few:
        return _Paths(False, share, separator, column)
    paths = {tuple(_steps(value, separator)) for value in column.values}
    long_paths = [path for path in paths if len(path) > 1]
    listed = sum(path[:-1] in paths for path in long_paths)
    return _Paths(mostly(listed, len(long_paths)), share, separator, column)


def _read(roles: ColumnRoles, column: Column, separator: str) -> Reading:
    paths = column.cells
    ids = next(iter(roles.id_columns(column)), None)
    numbered = list(filter(None, map(_NUMBERED_PATH.fullmatch, paths)))
    has_inner_ids = ids is None and len(numbered) == len(paths)  # As in `12 - Food > Fruit`.
    if has_inner_ids:
        ids = Column(column.heading, [match[1] for match in numbered])
        paths = [match[2] for match in numbered]
    builder = TaxonomyBuilder(f"paths in {column}")
    row_ids = [builder.add_path(_steps(path, separator), separator) for path in paths]
    flags = roles.flags("paths", None, [column])
    reading = Reading(builder, row_ids, flags, [column])
    _name_by_other_column(roles, reading, column)
    if ids is not None:
        reading = reading.with_ids_from(ids, roles.table)
    if has_inner_ids:
        reading.flags = flags
    return reading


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

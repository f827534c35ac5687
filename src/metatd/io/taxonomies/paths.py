"""Tables in which a column holds each class's path of names."""

import re

from metatd.io.cells import PATH_SEPARATOR, split_path
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import Column
from metatd.io.taxonomies.levels import with_own_ids
from metatd.io.taxonomies.reader import Read, Reader

_NUMBERED_PATH = re.compile(r"(\w*\d\w*)\s+[-–—]\s(.+)")


def _separators(reader: Reader, column: Column, sure: bool) -> list[str]:
    if not column.values or column.role in ("notes", "synonyms") or "://" in column.cells[0]:
        return []
    if reader.hints.path_separator:
        return [reader.hints.path_separator]
    # Names and codes have slashes of their own.
    alone = len(reader.grid.columns) == 1 and not column.holds_codes
    return [PATH_SEPARATOR, "::", "→", *"/\\|" * (sure or alone or column.role == "path")]


def read_paths(reader: Reader) -> Read | None:
    sure = reader.hints.layout == "paths"
    options = [
        (_share_of_paths(column, separator), separator, column)
        for column in reader.grid.columns
        for separator in _separators(reader, column, sure)
    ]
    share, separator, column = max(options, key=lambda option: option[0], default=(0, "", None))
    if column is None or (share < 0.5 and not sure):
        return None
    own, cells = reader.ids(column), column.cells
    numbered = [_NUMBERED_PATH.fullmatch(cell) for cell in cells]
    if own is None and all(numbered):
        own = Column(column.heading, [match[1] for match in numbered if match])
        cells = [match[2] for match in numbered if match]
    draft = Draft(f"paths in {column}")
    ends = [draft.add_path(split_path(cell, separator), separator) for cell in cells]
    return (draft, ends) if own is None else with_own_ids(reader.grid, draft, ends, own)


def _share_of_paths(column: Column, separator: str) -> float:
    paths = {tuple(split_path(value, separator)) for value in column.values}
    long = [path for path in paths if len(path) > 1]
    # Few as they may be, they are paths if each one's parent has a row.
    if long and all(path[:-1] in paths for path in long) and separator == PATH_SEPARATOR:
        return max(len(long) / len(paths), 0.5)
    return len(long) / len(paths)

"""The rows of a table that was saved as one JSON object."""

from collections.abc import Collection
from typing import Any

from metatd.io.cells import column_key


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and all(isinstance(item, kind) for item in value)


def _could_be_texts(cells: list[Any]) -> bool:
    """Those of one class seldom repeat, and a column of labels does."""
    return _is_list_of(cells, str) and 4 * len(set(cells)) >= 3 * len(cells)


def rows_of_object(value: dict[str, Any], wanted_keys: Collection[str]) -> list[Any]:
    """If it has none of the shapes that are known, it is the only row."""
    members = list(value.values())
    if not members:
        return [value]
    has_wanted_key = any(column_key(key) in wanted_keys for key in value)

    # {"columns": [...], "data": [[...], ...]}, as pandas writes with orient="split".
    if _is_list_of(value.get("columns"), str) and _is_list_of(value.get("data"), list):
        return [dict(zip(value["columns"], cells, strict=False)) for cells in value["data"]]

    if all(isinstance(member, dict) and member for member in members):
        # pandas' default has an object for each column, from row number to cell.
        by_column = has_wanted_key or all(map(str.isdigit, members[0]))
        if by_column and all(member.keys() == members[0].keys() for member in members):
            return [{name: cells[row] for name, cells in value.items()} for row in members[0]]
        if not has_wanted_key:  # {id: record}
            return [{"id": id} | record for id, record in value.items()]

    if all(isinstance(member, list) for member in members):
        is_table = len(set(map(len, members))) == 1 and not _is_list_of(members[0], dict)
        if is_table and (has_wanted_key or not all(map(_could_be_texts, members))):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*members, strict=True)]
        if not has_wanted_key and all(_is_list_of(member, str) for member in members):
            return [{"text": text, "label": code} for code in value for text in value[code]]

    # An envelope, such as {"count": 2, "results": [...]}.
    lists = [member for member in members if member and _is_list_of(member, dict)]
    return lists[0] if len(lists) == 1 and not has_wanted_key else [value]

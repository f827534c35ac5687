"""A small table held in memory, such as an index or rules, from a file or from Python data."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id, column_key, is_list
from metatd.io.python_data import column_names, listed
from metatd.io.tables.opening import open_table
from metatd.io.tables.table import Chunk, HeaderTest, Table


@dataclass(frozen=True)
class WholeTable:
    table: Table  # For its header. Its chunks are used up.
    rows: list[int]  # Their numbers, as the user sees them.
    columns: list[list[Any]]

    @classmethod
    def read(cls, table: Table) -> "WholeTable":
        whole = cls(table, rows=[], columns=[[] for _ in table.header])
        for chunk in table.chunks:
            whole.rows.extend(chunk.rows)
            for column, cells in zip(whole.columns, chunk.columns, strict=True):
                column.extend(cells)
        return whole

    def cells(self, name: str) -> list[str]:
        """A column as text. Its cells are empty if there is no such column."""
        position = self.table.find(name)
        if position is None:
            return [""] * len(self.rows)
        return list(map(as_id, self.columns[position]))


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read_whole(
    source: Any,
    role: str,
    names: Sequence[str],
    is_header: HeaderTest,
    encoding: str | None = None,
    sheet: str | None = None,
) -> WholeTable:
    """Reads a file or Python data.

    Args:
        role: What the table is, as its flags spell it: "index" for `--index-sheet`.
        names: The usual columns, in the order in which a list of tuples has them.
    """
    if not is_path(source):
        return WholeTable.read(python_table(source, f"the {role}", names))
    table = open_table(
        source,
        is_header,
        encoding=encoding,
        sheet=sheet,
        flag_prefix=f"--{role}-",
        wanted_keys=set(map(column_key, names)),
    )
    return WholeTable.read(table)


def python_table(source: Any, origin: str, names: Sequence[str]) -> Table:
    """From a data frame, a dict of columns, a dict of pairs, or a list of dicts or tuples."""
    if isinstance(source, Mapping) and not set(names[:2]) <= set(map(column_key, source)):
        source = list(source.items())
    header = column_names(source)
    if header is not None:
        columns = [listed(source[name], f"cells of {origin}") for name in header]
    else:
        items = listed(source, origin.removeprefix("the "))
        records = [_as_record(item, origin, names) for item in items]
        header = list(dict.fromkeys(chain(*records))) or list(names)
        columns = [[record.get(name) for record in records] for name in header]
    if len(set(map(len, columns))) != 1:
        raise InputError(f"The columns of {origin} must all have the same length.")
    chunk = Chunk(range(1, len(columns[0]) + 1), columns)
    return Table(origin, "Python data", list(map(str, header)), iter([chunk]))


def _as_record(item: Any, origin: str, names: Sequence[str]) -> Mapping[Any, Any]:
    if isinstance(item, Mapping):
        return item
    if not is_list(item):
        raise InputError(f"A row of {origin} must be a dict or a tuple, not {quote(item)}.")
    return dict(zip(names, item, strict=False))

"""A table of modest size, whole: an index, rules or a concordance, from a file or from Python."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id, column_key, is_list
from metatd.io.files import name_of, read_lines, suffix_of
from metatd.io.python_data import column_names, listed
from metatd.io.tables.delimited import read_delimited
from metatd.io.tables.json_lines import read_json_lines
from metatd.io.tables.table import Chunk, HeaderTest, Table


@dataclass(frozen=True)
class WholeTable:
    table: Table
    rows: list[int]
    columns: list[list[Any]]

    def cells(self, name: str) -> list[str]:
        """Empty ones, if there is no such column."""
        place = self.table.find(name)
        return [""] * len(self.rows) if place is None else list(map(as_id, self.columns[place]))


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read_whole(
    source: Any,
    what: str,
    names: Sequence[str],
    is_header: HeaderTest,
    encoding: str | None = None,
    sheet: str | None = None,
) -> WholeTable:
    """`names` are the usual columns, in the order in which a list of tuples has them."""
    if not is_path(source):
        table = python_table(source, f"the {what}", names)
    elif (suffix := suffix_of(source)) in ("parquet", "pq"):
        from metatd.io.tables.parquet import read_parquet

        table = read_parquet(source)
    elif suffix in ("xlsx", "xlsm", "xls", "ods"):
        from metatd.io.tables.workbook import read_workbook

        table = read_workbook(source, sheet, is_header, flag=f"--{what}-sheet")
    else:
        origin, lines = name_of(source), read_lines(source, encoding, f"--{what}-encoding")
        if suffix in ("jsonl", "ndjson", "json"):
            table = read_json_lines(origin, lines, set(map(column_key, names)), False)
        else:
            table = read_delimited(origin, lines, is_header)
    chunks = list(table.chunks)
    columns = [
        list(chain(*(c.columns[place] for c in chunks))) for place in range(len(table.header))
    ]
    return WholeTable(table, [row for chunk in chunks for row in chunk.rows], columns)


def python_table(source: Any, origin: str, names: Sequence[str]) -> Table:
    if isinstance(source, Mapping) and not set(names[:2]) <= set(map(column_key, source)):
        source = list(source.items())
    if (header := column_names(source)) is not None:
        columns = [listed(source[name], f"cells of {origin}") for name in header]
    else:
        items = listed(source, origin.removeprefix("the "))
        if odd := [item for item in items if not (isinstance(item, Mapping) or is_list(item))]:
            raise InputError(f"A row of {origin} must be a dict or a tuple, not {quote(odd[0])}.")
        rows = [x if isinstance(x, Mapping) else dict(zip(names, x, strict=False)) for x in items]
        header = list(dict.fromkeys(chain(*rows))) or list(names)
        columns = [[row.get(name) for row in rows] for name in header]
    if len(set(map(len, columns))) != 1:
        raise InputError(f"The columns of {origin} must all have the same length.")
    chunk = Chunk(range(1, len(columns[0]) + 1), columns)
    return Table(origin, "Python data", list(map(str, header)), iter([chunk]))

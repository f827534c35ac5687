"""Taxonomy files that are tables: delimited text, workbooks and Parquet."""

from itertools import chain

from metatd.core.messages import plural, quote
from metatd.io.tables.delimited import choose_separator, split_rows
from metatd.io.tables.table import HEADER_SEARCH_ROWS, is_blank
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.grid import (
    grid_of,
    grid_of_columns,
    looks_like_header,
    names_hinted_columns,
)
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.source import NOT_CONTENT, Format, Source


def _read_parquet(source: Source) -> Draft:
    from metatd.io.tables.parquet import read_parquet

    table = read_parquet(source.path)
    columns = [chain(*parts) for parts in zip(*(c.columns for c in table.chunks), strict=True)]
    return read_grid(grid_of_columns(source.origin, table.header, columns), source.hints)


def _read_workbook(source: Source) -> Draft:
    from metatd.io.tables.workbook import read_sheets

    sheets = read_sheets(source.path, source.hints.sheet, "--taxonomy-sheet")
    sizes = {name: sum(not is_blank(cells) for _, cells in rows) for name, rows in sheets.items()}
    sheet = max(sizes, key=sizes.__getitem__)
    draft = read_grid(grid_of(source.origin, sheets[sheet], source.hints), source.hints)
    draft.how += f", on sheet {sheet!r}" * (len(sheets) > 1)
    others = [
        f"{quote(name)} ({plural(size, 'row')})"
        for name, size in sizes.items()
        if name != sheet and 4 * size > sizes[sheet] and size > 2
    ]
    if others:
        draft.warnings.append(
            f"only the sheet {quote(sheet)} was read, and not {', '.join(others)}. "
            "--taxonomy-sheet chooses another"
        )
    return draft


def _separator(source: Source) -> str:
    hints, head = source.hints, source.lines[: 4 * HEADER_SEARCH_ROWS]

    def is_header(keys: list[str]) -> bool:
        return names_hinted_columns(hints, keys) or (len(keys) > 1 and looks_like_header(keys))

    return choose_separator(head, is_header, within=len(head) if hints.columns() else 5)


def _read_delimited(source: Source) -> Draft:
    rows = split_rows(source.origin, source.lines, _separator(source))
    kept = (row for row in rows if not NOT_CONTENT.match(" ".join(row[1]).rstrip()))
    return read_grid(grid_of(source.origin, kept, source.hints), source.hints)


PARQUET = Format(lambda source: source.suffix == "parquet", _read_parquet, ("sheet", "encoding"))
WORKBOOK = Format(
    lambda source: source.suffix in ("xlsx", "xlsm", "xls", "ods"), _read_workbook, ("encoding",)
)
DELIMITED = Format(lambda _: True, _read_delimited)

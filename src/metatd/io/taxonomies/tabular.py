"""Taxonomy files that are tables: Parquet, workbooks and delimited text.

Workbooks and text are read as bare rows, since a taxonomy may have no header, or one of two rows.
"""

from metatd.core.messages import plural, quote
from metatd.io.tables.delimited import choose_separator, split_rows
from metatd.io.tables.opening import is_parquet, is_workbook, open_table
from metatd.io.tables.table import HEADER_SEARCH_ROWS, is_blank
from metatd.io.tables.whole import WholeTable
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.formats import NOT_CONTENT, TaxonomyFile, TaxonomyFormat
from metatd.io.taxonomies.recognition import read_table
from metatd.io.taxonomies.table import (
    has_named_columns,
    looks_like_header,
    table_from_columns,
    table_from_rows,
)


def _read_parquet(file: TaxonomyFile) -> TaxonomyBuilder:
    whole = WholeTable.read(open_table(file.path, format="parquet"))
    table = table_from_columns(file.origin, whole.table.header, whole.columns)
    return read_table(table, file.options)


def _read_workbook(file: TaxonomyFile) -> TaxonomyBuilder:
    """Unless a sheet is named, reads the one with the most rows."""
    from metatd.io.tables.workbook import read_sheets

    sheets = read_sheets(file.path, file.options.sheet, "--taxonomy-sheet")
    sizes = {name: sum(not is_blank(cells) for _, cells in rows) for name, rows in sheets.items()}
    largest = max(sizes, key=sizes.__getitem__)
    builder = read_table(table_from_rows(file.origin, sheets[largest], file.options), file.options)
    if len(sheets) > 1:
        builder.how += f", on sheet {largest!r}"
    large_others = [
        f"{quote(name)} ({plural(size, 'row')})"
        for name, size in sizes.items()
        if name != largest and 4 * size > sizes[largest] and size > 2
    ]
    if large_others:
        builder.warnings.append(
            f"only the sheet {quote(largest)} was read, and not {', '.join(large_others)}. "
            "--taxonomy-sheet chooses another"
        )
    return builder


def _read_delimited(file: TaxonomyFile) -> TaxonomyBuilder:
    options = file.options

    def is_header(keys: list[str]) -> bool:
        return has_named_columns(options, keys) or (len(keys) > 1 and looks_like_header(keys))

    head = file.lines[: 4 * HEADER_SEARCH_ROWS]
    separator = choose_separator(head, is_header, within=len(head) if options.columns() else 5)
    rows = (
        (row_number, cells)
        for row_number, cells in split_rows(file.origin, file.lines, separator)
        if not NOT_CONTENT.match(" ".join(cells).rstrip())
    )
    return read_table(table_from_rows(file.origin, rows, options), options)


PARQUET = TaxonomyFormat(
    recognises=lambda file: is_parquet(file.path),
    read=_read_parquet,
    unused_options=("sheet", "encoding"),
)
WORKBOOK = TaxonomyFormat(
    recognises=lambda file: is_workbook(file.path),
    read=_read_workbook,
    unused_options=("encoding",),
)
DELIMITED = TaxonomyFormat(recognises=lambda file: True, read=_read_delimited)

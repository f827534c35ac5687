"""Taxonomy files that are tables: Parquet, workbooks and delimited text.

Workbooks and text are read as bare rows, since a taxonomy may have no header, or one of two rows.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import mode

from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.io.cells import as_id, column_key
from metatd.io.tables.delimited import choose_separator, split_rows
from metatd.io.tables.opening import is_parquet, is_workbook, open_table
from metatd.io.tables.table import HEADER_SEARCH_ROWS, Row, is_blank
from metatd.io.tables.whole import WholeTable
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.choices import Choice, UnclearTaxonomyError
from metatd.io.taxonomies.codes import is_code, mostly, sample_of
from metatd.io.taxonomies.formats import NOT_CONTENT, TaxonomyFile, TaxonomyFormat, format_of
from metatd.io.taxonomies.recognition import read_table
from metatd.io.taxonomies.table import (
    TaxonomyTable,
    has_named_columns,
    looks_like_header,
    table_from_columns,
    table_from_rows,
)


def _parquet_table(file: TaxonomyFile) -> TaxonomyTable:
    whole = WholeTable.read(open_table(file.path, format="parquet"))
    return table_from_columns(file.origin, whole.table.header, whole.columns)


def _read_workbook(file: TaxonomyFile) -> TaxonomyBuilder:
    """Unless a sheet is named, reads the longest, if no other long one holds other classes."""
    from metatd.io.tables.workbook import read_sheets

    sheets = read_sheets(file.path, file.options.sheet, "--taxonomy-sheet")
    sizes = {name: _size(rows) for name, rows in sheets.items()}
    largest = max(sizes, key=sizes.__getitem__)

    def read_sheet(name: str) -> TaxonomyBuilder:
        return read_table(table_from_rows(file.origin, sheets[name], file.options), file.options)

    builder = read_sheet(largest)
    if len(sheets) > 1:
        builder.how += f", on sheet {largest!r}"
    others = [
        name
        for name, size in sizes.items()
        if name != largest and 4 * size > sizes[largest] and size > 2
        if not _repeats_classes(sheets[name], builder)
    ]
    choices = []
    for name in others:
        with suppress(InputError):  # Then it holds something else, such as notes.
            other = read_sheet(name)
            if mostly(sum(map(is_code, other.entries)), len(other.entries)) or other.parent_ids():
                choices.append(Choice.of_builder(other, TaxonomyOptions(sheet=name)))
    if choices:
        doubt = f"other classes are on {quote_list(choice.options['sheet'] for choice in choices)}"
        first = Choice.of_builder(builder, TaxonomyOptions(sheet=largest), [doubt])
        raise UnclearTaxonomyError(file.origin, [first, *choices])
    return builder


def _size(rows: Sequence[Row]) -> int:
    return sum(not is_blank(cells) for _, cells in rows)


def _repeats_classes(rows: Sequence[Row], builder: TaxonomyBuilder) -> bool:
    """Whether a sheet is about the same classes, as a summary or a translation is."""
    known = {*builder.entries, *(entry.name for entry in builder.entries.values())} - {""}
    filled = [cells for _, cells in sample_of(rows) if not is_blank(cells)]
    repeating = sum(not known.isdisjoint(map(as_id, cells)) for cells in filled)
    return mostly(repeating + 1, len(filled))  # One is the header.


def _delimited_table(file: TaxonomyFile) -> TaxonomyTable:
    options = file.options

    def is_header(keys: list[str]) -> bool:
        return has_named_columns(options, keys) or (len(keys) > 1 and looks_like_header(keys))

    head = file.lines[: 4 * HEADER_SEARCH_ROWS]
    within = len(head) if options.columns() else 5
    # Below a first line that is plainly the header, no line of prose may pass for one.
    for mark in ",;\t|":
        first, second = ([*map(column_key, line.split(mark))] for line in [*head, "", ""][:2])
        if is_header(first) and len(second) >= len(first) > 2:
            within = 0
    separator = choose_separator(head, is_header, within)
    rows: Iterator[Row] = (
        (row_number, cells)
        for row_number, cells in split_rows(file.origin, file.lines, separator)
        if cells and (cells[0][:1].isalnum() or not NOT_CONTENT.match(" ".join(cells).rstrip()))
    )
    if separator == ",":
        rows = _with_commas_put_back(rows)
    return table_from_rows(file.origin, rows, options)


def _with_commas_put_back(rows: Iterator[Row]) -> Iterator[Row]:
    """A name may lack its quotes. Its row is then too wide, by the cells that follow a space."""
    head = list(islice(rows, 4 * HEADER_SEARCH_ROWS))
    widths = [len(cells) for _, cells in head]
    width = mode(widths) if widths else 0
    is_regular = width > 1 and widths[0] == width
    for row_number, cells in chain(head, rows):
        excess = len(cells) - width
        if is_regular and excess > 0 and excess == sum(cell[:1] == " " for cell in cells[1:]):
            joined = cells[:1]
            for cell in cells[1:]:
                joined.append(f"{joined.pop()},{cell}" if cell[:1] == " " else cell)
            yield row_number, joined
        else:
            yield row_number, cells


PARQUET = TaxonomyFormat(
    recognises=lambda file: is_parquet(file.path),
    read=lambda file: read_table(_parquet_table(file), file.options),
    unused_options=("sheet", "encoding"),
)
WORKBOOK = TaxonomyFormat(
    recognises=lambda file: is_workbook(file.path),
    read=_read_workbook,
    unused_options=("encoding",),
)
DELIMITED = TaxonomyFormat(
    recognises=lambda file: True,
    read=lambda file: read_table(_delimited_table(file), file.options),
)


def table_in(file: TaxonomyFile) -> TaxonomyTable | None:
    """For showing which columns can be named. None if the file is not a table."""
    format = format_of(file)
    if format is WORKBOOK:
        from metatd.io.tables.workbook import read_sheets

        sheets = read_sheets(file.path, file.options.sheet, "--taxonomy-sheet")
        return table_from_rows(file.origin, max(sheets.values(), key=_size), file.options)
    if format is PARQUET:
        return _parquet_table(file)
    return _delimited_table(file) if format is DELIMITED else None

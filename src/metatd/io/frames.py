"""Rows from a file or a data frame, and a data frame of them with more columns."""

from itertools import chain
from typing import Any

from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import DocumentFile, Reading
from metatd.io.documents.side_columns import with_side_columns
from metatd.io.documents.tabular import from_table
from metatd.io.python_data import column_names, listed
from metatd.io.tables.whole import is_path, python_table
from metatd.io.writers import Sheet


def open_rows(source: Any, reading: Reading) -> DocumentFile:
    if is_path(source):
        return open_documents(source, reading)
    columns = {name: source[name] for name in column_names(source) or ()}
    table = python_table(columns or {"text": listed(source, "texts")}, "the data", ())
    return with_side_columns(from_table(table, reading), reading)


def as_frame(sheet: Sheet, source: Any = None, extends: bool = True) -> Any:
    """A pandas frame if `source` is one, and otherwise a Polars one.

    If the sheet `extends` a frame, that frame's own columns and index stay exactly as they were.
    """
    import polars as pl

    from metatd.io.tables.parquet_writer import as_series

    chunks, kept = list(sheet.chunks), len(column_names(source) or ()) * extends
    columns = [list(chain(*(chunk[place] for chunk in chunks))) for place in range(len(sheet.header))]
    if hasattr(source, "assign"):
        added = dict(zip(sheet.header[kept:], columns[kept:], strict=True))
        if extends:
            return source.set_axis(sheet.header[:kept], axis=1).assign(**added)
        return type(source)(added)
    own = []
    if kept and (isinstance(source, pl.DataFrame | dict)):
        given = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source, strict=False)
        own = [column.alias(name) for column, name in zip(given, sheet.header, strict=False)]
    new = list(zip(sheet.header, sheet.types, columns, strict=True))[len(own) :]
    return pl.DataFrame([*own, *(as_series(*column) for column in new)])

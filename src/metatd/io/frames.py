"""Rows from a file or a data frame, and a data frame of them with more columns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import get_logger
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import as_labels, column_key
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.documents.side_columns import with_side_columns
from metatd.io.documents.tabular import from_table
from metatd.io.python_data import column_names, listed
from metatd.io.tables.table import Chunk, Table
from metatd.io.tables.whole import is_path, python_table
from metatd.io.writers import OutputTable

log = get_logger(__name__)

Names = str | Iterable[str]


def open_rows(source: Any, reading: ReadOptions) -> DocumentFile:
    if is_path(source):
        return open_documents(source, reading)
    columns = {name: source[name] for name in column_names(source) or ()}
    table = python_table(columns or {"text": listed(source, "texts")}, "the data", ())
    return with_side_columns(from_table(table, reading), reading)


def reading_of(remembered: Columns, **given: Any) -> ReadOptions:
    """From a public function's keywords."""
    lists = {name: list(as_labels(given.pop(name, ()), "")) for name in ("text", "label", "field")}
    return ReadOptions(
        remembered.overridden(**lists, **given),
        text_remembered=not lists["text"],
        labels_remembered=not lists["label"],
        id_remembered=not given.get("id"),
        remembered=tuple(role for role in ReadOptions.remembered if not (given | lists).get(role)),
    )


def with_labels(data: Any, labels: Any) -> Any:
    if labels is None:
        return data
    if is_path(data):
        raise InputError("A file holds its own labels. Name their column with label=.")
    if hasattr(data, "assign"):
        return data.assign(label=listed(labels, "labels"))
    names = column_names(data)
    columns = (
        {name: listed(data[name], "texts") for name in names}
        if names
        else {"text": listed(data, "texts")}
    )
    return columns | {"label": listed(labels, "labels")}


def batches_of(source: Any, reading: ReadOptions) -> Iterator[Documents]:
    return (batch for batch, _ in open_rows(source, reading).batches)


@dataclass(frozen=True)
class LabelledTable:
    """A whole table of labelled rows, which is to be written out again with more columns."""

    table: Table
    chunks: list[Chunk]
    documents: Documents

    @classmethod
    def read(cls, source: Any, reading: ReadOptions) -> "LabelledTable":
        """`source` may be several paths, in a tuple."""
        reading = replace(reading, labelled=True, writes_rows=True)
        sources = source if isinstance(source, tuple) and all(map(is_path, source)) else [source]
        first, batches = None, list[tuple[Documents, Chunk]]()
        for one in sources:
            opened = open_rows(one, reading)
            log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
            first = first or opened.table
            if list(map(column_key, first.header)) != list(map(column_key, opened.table.header)):
                raise InputError(
                    f"{opened.table.origin} has other columns than {first.origin}, so they make no "
                    "one table."
                )
            if first.types != opened.table.types:
                first = replace(first, types={})
            batches += opened.batches
        assert first is not None
        return cls(
            first, [chunk for _, chunk in batches], Documents.join(b for b, _ in batches if len(b))
        )

    def with_columns(self, added: dict[str, Any], rows: Iterable[Sequence[Any]]) -> OutputTable:
        rows = iter(rows)
        return OutputTable.extending(
            self.table, added, ((c, list(islice(rows, len(c.rows)))) for c in self.chunks)
        )


def as_frame(sheet: OutputTable, source: Any = None, extends: bool = True) -> Any:
    """A pandas frame if `source` is one, and otherwise a Polars one.

    If the sheet `extends` a frame, that frame's own columns and index stay exactly as they were.
    """
    import polars as pl

    from metatd.io.tables.parquet_writer import as_series

    chunks, kept = list(sheet.chunks), len(column_names(source) or ()) * extends
    columns = [
        list(chain(*(chunk[place] for chunk in chunks))) for place in range(len(sheet.header))
    ]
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

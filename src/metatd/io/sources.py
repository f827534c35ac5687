"""Rows from wherever the caller has them: in files, or in Python."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from itertools import islice
from typing import Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import get_logger
from metatd.data.documents import Documents
from metatd.io.cells import column_key
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.documents.formats import open_documents
from metatd.io.documents.machine_labels import refusing_only_doubtful_rows
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.documents.tabular import from_table
from metatd.io.python_data import as_documents, column_names, listed
from metatd.io.tables.table import Chunk, Table
from metatd.io.tables.whole import is_path
from metatd.io.writers import OutputTable

log = get_logger(__name__)


class FileName(str):
    """A file's name as it was typed. In a list, a plain string would be a text."""


def files_among(source: Any) -> list[FilePath]:
    """The files that `source` names. There are none if it is Python data."""
    if is_path(source):
        return [source]
    if isinstance(source, list | tuple) and all(
        isinstance(x, FileName | DatabaseUrl | os.PathLike) for x in source
    ):
        return list(source)
    return []


@dataclass(frozen=True)
class PythonRows:
    """Texts, a table or a matrix, with any values that were given beside it for each row."""

    data: Any
    labels: Any = None
    weights: Any = None
    groups: Any = None

    def documents(self, reading: ReadOptions) -> Documents:
        keys = [column_key(str(name)) for name in column_names(self.data) or ()]
        columns = reading.columns_among(keys)
        required = list(dict(reading.extra_columns))
        if "field" not in reading.remembered:
            required += columns.field
        weights = self.weights
        if weights is None and "weight" not in reading.remembered:
            weights = columns.weight
        groups = self.groups
        if groups is None and "group" not in reading.remembered:
            groups = columns.group
        if not reading.weighs:
            columns = columns.replace(weight=None)
        documents = as_documents(self.data, self.labels, columns, required, weights, groups)

        needs_labels = reading.labelled and self.labels is None
        if not (needs_labels or (reading.columns.id and column_names(self.data))):
            return documents
        if not column_names(self.data):
            raise InputError("Give the texts' labels too, or a table with a label column.")
        # Labels and ids in named columns are read exactly as a file's are.
        table = self._table(documents)
        any_column = columns.replace(text=(table.header[0],))
        reading = replace(reading, columns=any_column, labelled=needs_labels)
        [(named, _)] = from_table(table, reading).batches
        if needs_labels:
            documents = replace(documents, labels=named.labels, by_machine=named.by_machine)
        return replace(documents, ids=named.ids)

    def _table(self, documents: Documents) -> Table:
        """The caller's own columns, to be read by name or written out again."""
        if names := column_names(self.data):
            columns = {str(name): listed(self.data[name], "cells") for name in names}
        else:
            columns = {"text": list(documents.joined_texts())}
        if self.labels is not None:
            columns["label"] = [x[0] if len(x) == 1 else list(x) or None for x in documents.labels]
        chunk = Chunk(documents.rows, list(columns.values()))
        types = {name: kind for name, cells in columns.items() if (kind := _sole_type(cells))}
        return Table(documents.origin, "Python data", list(columns), iter([chunk]), types)

    def open(self, reading: ReadOptions) -> DocumentFile:
        documents = self.documents(reading)
        table = self._table(documents)
        [whole] = table.chunks

        def batches() -> Iterator[tuple[Documents, Chunk]]:
            for batch in documents.batches():
                rows = slice(batch.rows[0] - 1, batch.rows[-1])
                yield batch, Chunk(batch.rows, [column[rows] for column in whole.columns])

        return DocumentFile(table, batches())


def _sole_type(cells: Sequence[Any]) -> type | None:
    """If all the cells have one that every output can hold. Any other column is written as text."""
    kinds = set(map(type, cells)) - {type(None)}
    return kinds.pop() if len(kinds) == 1 and kinds <= {bool, int, float, date} else None


RowSource = FilePath | PythonRows


def open_rows(source: Any, reading: ReadOptions) -> DocumentFile:
    if is_path(source):
        return open_documents(source, reading)
    return (source if isinstance(source, PythonRows) else PythonRows(source)).open(reading)


def open_each(sources: Iterable[RowSource], reading: ReadOptions) -> Iterator[DocumentFile]:
    """It says how each file is read."""
    for source in sources:
        opened = open_rows(source, reading)
        if is_path(source):
            log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
        yield opened


@dataclass(frozen=True)
class LabelledTable:
    """A whole table of labelled rows, which is to be written out again with more columns."""

    table: Table
    chunks: list[Chunk]
    documents: Documents

    @classmethod
    def read(
        cls, sources: Sequence[RowSource], reading: ReadOptions, is_sample: bool = False
    ) -> "LabelledTable":
        """`is_sample` says that the rows must have been drawn at random."""
        table = None
        batches: list[tuple[Documents, Chunk]] = []
        for opened in open_each(sources, replace(reading, labelled=True, writes_rows=True)):
            if is_sample:
                opened = refusing_only_doubtful_rows(opened, reading.columns.label)
            table = table or opened.table
            if list(map(column_key, table.header)) != list(map(column_key, opened.table.header)):
                raise InputError(
                    f"{opened.table.origin} has other columns than {table.origin}, so they make no "
                    "one table."
                )
            if table.types != opened.table.types:
                table = replace(table, types={})
            batches += opened.batches
        assert table is not None
        documents = Documents.join(documents for documents, _ in batches if len(documents))
        return cls(table, [chunk for _, chunk in batches], documents)

    def with_columns(self, added: dict[str, Any], rows: Iterable[Sequence[Any]]) -> OutputTable:
        rows = iter(rows)
        chunks = ((chunk, list(islice(rows, len(chunk.rows)))) for chunk in self.chunks)
        return OutputTable.extending(self.table, added, chunks)

"""Documents in the named columns of a table: CSV, Parquet or a spreadsheet.

The other formats of text make a table too, and pass it to `from_table`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_id, as_text, column_key
from metatd.io.documents.levels import LevelPaths
from metatd.io.documents.machine_labels import machine_labelled
from metatd.io.documents.reading import (
    URI_COLUMN,
    DocumentFile,
    DocumentFormat,
    DocumentSource,
    ReadOptions,
)
from metatd.io.label_cells import LabelColumns, are_marks
from metatd.io.tables.delimited import choose_separator, is_one_column
from metatd.io.tables.opening import is_parquet, is_workbook, open_table
from metatd.io.tables.table import Chunk, Table

_URI = re.compile(r"[^\s<>|]+")


def from_table(table: Table, options: ReadOptions) -> DocumentFile:
    columns = options.columns_among([column_key(name) for name in table.header])
    if options.labelled and not options.is_header(list(map(column_key, table.header))):
        table.refuse_if_headerless("--text and --label")
    text_positions = [table.require(name, "--text") for name in columns.text]
    level_positions: list[int] = []
    label_positions: list[int] = []
    if options.labelled and columns.level:
        level_positions = [table.require(name, "--level") for name in columns.level]
    elif options.labelled:
        if columns.label == Columns.label and table.find("label") is None:
            _refuse_columns_of_marks(table)
        label_positions = [table.require(name, "--label") for name in columns.label]
        if both := set(label_positions) & set(text_positions):
            name = quote(table.header[min(both)])
            raise InputError(f"The column {name} cannot be both a --text and a --label.")
    if columns.id is None:
        id_position = None
    elif options.id_remembered:
        id_position = table.find(columns.id)
    else:
        id_position = table.require(columns.id, "--id")
    level_paths = LevelPaths(table.origin, columns.level, options.is_class)
    label_names = [table.header[position] for position in label_positions]
    label_columns = LabelColumns(table.origin, label_names, columns)

    def labels_in(chunk: Chunk) -> list[tuple[str, ...]]:
        if level_positions:
            level_cells = [chunk.columns[position] for position in level_positions]
            return level_paths.labels(chunk.rows, level_cells)
        if not label_positions:
            return [()] * len(chunk.rows)
        label_cells = [_label_cells(table, chunk, position) for position in label_positions]
        labels = label_columns.labels(chunk.rows, label_cells)
        if tuple(label_names) in labels:  # Files that were joined end to end repeat their header.
            text_heading = table.header[text_positions[0]]
            for index, text in enumerate(chunk.columns[text_positions[0]]):
                if labels[index] == tuple(label_names) and as_id(text) == text_heading:
                    labels[index] = ()
        return labels

    def cells_named(chunk: Chunk, name: str) -> Sequence[Any] | None:
        position = table.find(name)
        return None if position is None else chunk.columns[position]

    def documents_in(chunk: Chunk) -> Documents:
        text_cells = (chunk.columns[position] for position in text_positions)
        texts = Texts(tuple(tuple(map(_cell_text, cells)) for cells in text_cells))
        texts.check_lengths(table.origin, chunk.rows)
        labels = labels_in(chunk)
        ids = None if id_position is None else list(map(as_id, chunk.columns[id_position]))
        by_machine = None
        if label_positions:
            cells_of = partial(cells_named, chunk)
            by_machine = machine_labelled(columns.label, table.header, cells_of, len(chunk.rows))
        return Documents(texts, labels, table.origin, chunk.rows, ids=ids, by_machine=by_machine)

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        for chunk in table.chunks:
            yield documents_in(chunk), chunk
        level_paths.report()

    if label_positions and columns.label not in (options.columns.label, Columns.label):
        table = replace(table, form=f"{table.form}, labels in {quote_list(columns.label)}")
    return DocumentFile(table, batches())


def _cell_text(cell: Any) -> str:
    """A JSON object, such as Annif's `metadata`, gives its values."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, dict | list):
        return " ".join(map(_cell_text, cell.values() if isinstance(cell, dict) else cell))
    return as_text(cell)


def _label_cells(table: Table, chunk: Chunk, position: int) -> Sequence[Any]:
    cells = chunk.columns[position]
    if column_key(table.header[position]) == URI_COLUMN:
        return [_URI.findall(cell) if isinstance(cell, str) else cell for cell in cells]
    return cells


def _refuse_columns_of_marks(table: Table) -> None:
    """For a table with no label column, in which each class may have a column of its own."""
    chunk = next(table.chunks, None)
    pairs = zip(table.header, chunk.columns, strict=True) if chunk else ()
    names = [name for name, cells in pairs if are_marks([cells])]
    if len(names) > 1 and not table.first_row_is_data:
        flags = " ".join(f"--label {quote(name)}" for name in names)
        raise InputError(
            f"{table.origin} has no column 'label'. If each column of 0 and 1 is a class, name "
            f"them all: {flags}"
        )


def _read_delimited(source: DocumentSource) -> DocumentFile:
    options = source.reading
    table = open_table(
        source.path,
        options.is_header,
        format="delimited",
        lines=source.lines(),
        keep_empty=options.keeps_empty_rows,
        trust_quotes=options.format == "csv",
    )
    return from_table(table, options)


def _is_delimited(source: DocumentSource) -> bool:
    """Otherwise it is plain lines, which only unlabelled texts can be."""
    options = source.reading
    if options.labelled or source.suffix in ("csv", "tsv"):
        return True
    if not options.text_remembered and all(map(str.isdigit, options.columns.text)):
        return True
    if options.is_header([column_key(source.first_line)]):
        return True
    separator = choose_separator(source.head, options.is_header)
    if is_one_column(separator):
        return False
    # One plain line that happens to end in ", text" is not a header.
    has_separator = [separator in line for line in source.head if line.strip()]
    return has_separator[0] or sum(has_separator) > 1


def _read_parquet(source: DocumentSource) -> DocumentFile:
    return from_table(open_table(source.path, format="parquet"), source.reading)


def _read_workbook(source: DocumentSource) -> DocumentFile:
    options = source.reading
    table = open_table(
        source.path,
        options.is_header,
        format="workbook",
        sheet=options.sheet,
        keep_empty=options.keeps_empty_rows,
    )
    # An id or a label is text, whatever the spreadsheet has made of it.
    text_names = [*options.columns.needed(labelled=True), options.columns.id]
    text_keys = {column_key(name) for name in text_names if name}
    types = {
        name: column_type
        for name, column_type in table.types.items()
        if column_key(name) not in text_keys
    }
    return from_table(replace(table, types=types), options)


DELIMITED = DocumentFormat(_read_delimited, _is_delimited)
PARQUET = DocumentFormat(_read_parquet, lambda source: is_parquet(source.path))
WORKBOOK = DocumentFormat(_read_workbook, lambda source: is_workbook(source.path))

"""Documents in the named columns of a table: CSV, JSON records, Parquet or a spreadsheet."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io.cells import as_id, as_labels, as_text, column_key
from metatd.io.documents.levels import Levels
from metatd.io.documents.machine_labels import machine_labelled
from metatd.io.documents.reading import URI_COLUMN, DocumentFile, Format, ReadOptions, Source
from metatd.io.tables.delimited import choose_separator, is_one_column, read_delimited
from metatd.io.tables.json_lines import read_json_lines
from metatd.io.tables.table import Chunk, Table

_LABEL_KEYS = ("uri", "id", "notation", "label")
_URI = re.compile(r"[^\s<>|]+")


def _text(cell: Any) -> str:
    """A JSON object, such as Annif's `metadata`, gives its values."""
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, dict | list):
        return " ".join(map(_text, cell.values() if isinstance(cell, dict) else cell))
    return as_text(cell)


def _labels(where: str, cell: Any, separator: str) -> tuple[str, ...]:
    """Of a cell that is not plain text. An object names its class as Annif's subjects do."""
    if isinstance(cell, list):
        return tuple(dict.fromkeys(label for item in cell for label in _labels(where, item, "")))
    if isinstance(cell, dict) and cell:
        if not (keys := [key for key in _LABEL_KEYS if cell.get(key) not in (None, "")]):
            raise InputError(
                f"{where}: a label is an object with none of {quote_list(_LABEL_KEYS)}."
            )
        return _labels(where, cell[keys[0]], "")
    return () if cell == {} else as_labels(cell, separator)


def from_table(table: Table, reading: ReadOptions) -> DocumentFile:
    columns = reading.columns_among([column_key(name) for name in table.header])
    texts = [table.require(name, "--text") for name in columns.text]
    levels = [table.require(name, "--level") for name in columns.level if reading.labelled]
    labels = [
        table.require(name, "--label") for name in columns.label if reading.labelled and not levels
    ]
    ids = None
    if columns.id is not None:
        remembered = reading.id_remembered
        ids = table.find(columns.id) if remembered else table.require(columns.id, "--id")
    origin, separator = table.origin, columns.label_separator
    paths = Levels(origin, columns.level, reading.is_class)

    def labels_in(chunk: Chunk, place: int) -> list[tuple[str, ...]]:
        cells = chunk.columns[place]
        if column_key(table.header[place]) == URI_COLUMN:
            cells = [_URI.findall(cell) if isinstance(cell, str) else cell for cell in cells]
        return [
            as_labels(cell, separator)
            if isinstance(cell, str)
            else _labels(f"{origin}, row {row}", cell, separator)
            for row, cell in zip(chunk.rows, cells, strict=True)
        ]

    def cells_named(chunk: Chunk, name: str) -> Sequence[Any] | None:
        place = table.find(name)
        return None if place is None else chunk.columns[place]

    def batches() -> Iterator[tuple[Documents, Chunk]]:
        for chunk in table.chunks:
            content = Texts(tuple(tuple(map(_text, chunk.columns[place])) for place in texts))
            content.check_lengths(origin, chunk.rows)
            given: list[tuple[str, ...]] = [()] * len(chunk.rows)
            if levels:
                given = paths.labels(chunk.rows, [chunk.columns[place] for place in levels])
            for place in labels:
                given = [old + new for old, new in zip(given, labels_in(chunk, place), strict=True)]
            own = None if ids is None else [as_id(cell) for cell in chunk.columns[ids]]
            by_machine = None
            if labels:
                cells_of = partial(cells_named, chunk)
                by_machine = machine_labelled(columns.label, cells_of, len(chunk.rows))
            yield Documents(content, given, origin, chunk.rows, own, by_machine=by_machine), chunk
        paths.report()

    if labels and columns.label not in (reading.columns.label, Columns.label):
        table = replace(table, form=f"{table.form}, labels in {quote_list(columns.label)}")
    return DocumentFile(table, batches())


def _delimited(source: Source) -> DocumentFile:
    reading, lines = source.reading, source.lines()
    trusted = reading.format == "csv"
    table = read_delimited(
        source.origin, lines, reading.is_header, reading.keeps_empty_rows, trusted
    )
    return from_table(table, reading)


def _is_delimited(source: Source) -> bool:
    reading = source.reading
    if reading.labelled or source.suffix in ("csv", "tsv"):
        return True
    if reading.is_header([column_key(source.first_line)]):
        return True
    separator = choose_separator(source.head, reading.is_header)
    # One plain line that ends in ", text" makes no table.
    parted = [separator in line for line in source.head if line.strip()]
    return not is_one_column(separator) and (parted[0] or sum(parted) > 1)


def _json_lines(source: Source) -> DocumentFile:
    reading = replace(source.reading, label_stand_ins=(URI_COLUMN, "subjects"))  # Annif's.
    columns = reading.columns
    wanted = [
        *columns.needed(True),
        columns.id or "text",
        "text",
        "label",
        *reading.label_stand_ins,
        *reading.side_names,
    ]
    keys = set(map(column_key, wanted))
    table = read_json_lines(source.origin, source.lines(), keys, reading.keeps_empty_rows)
    return from_table(table, reading)


def _parquet(source: Source) -> DocumentFile:
    from metatd.io.tables.parquet import read_parquet

    return from_table(read_parquet(source.path), source.reading)


def _workbook(source: Source) -> DocumentFile:
    from metatd.io.tables.workbook import read_workbook

    reading = source.reading
    table = read_workbook(source.path, reading.sheet, reading.is_header, reading.keeps_empty_rows)
    # An id or a label is text, whatever the spreadsheet has made of it.
    columns = reading.columns
    texts = {column_key(name) for name in (*columns.needed(True), columns.id) if name}
    types = {name: kind for name, kind in table.types.items() if column_key(name) not in texts}
    return from_table(replace(table, types=types), reading)


DELIMITED = Format(_delimited, _is_delimited)
PARQUET = Format(
    _parquet,
    lambda source: (
        source.is_folder or source.suffix in ("parquet", "pq") or source.start[:5] == b"PAR1\x15"
    ),
)
WORKBOOK = Format(_workbook, lambda source: source.suffix in ("xlsx", "xlsm", "xls", "ods"))
JSON_LINES = Format(
    _json_lines,
    lambda source: (
        source.suffix in ("jsonl", "ndjson", "json") or source.first_line.startswith(('{"', '[{"'))
    ),
)

"""Documents in the named columns of a table: CSV, JSON records, Parquet or a spreadsheet."""

from collections.abc import Sequence
from typing import Any

from metatd.core.errors import InputError
from metatd.data.documents import Documents, Texts
from metatd.io.cells import PATH_SEPARATOR, as_id, as_labels, as_text, column_key, is_filler
from metatd.io.documents.reading import DocumentFile, Format, Reading, Source
from metatd.io.tables.delimited import choose_separator, is_one_column, read_delimited
from metatd.io.tables.json_lines import read_json_lines
from metatd.io.tables.table import Chunk, Table


def _path_of(origin: str, row: int, cells: Sequence[Any]) -> tuple[str, ...]:
    parts = [as_id(cell) for cell in cells]
    while parts and is_filler(parts[-1]):
        parts.pop()
    if "" in parts:
        raise InputError(
            f"{origin}, row {row}: level {parts.index('') + 1} is empty, and a deeper one is not."
        )
    return (PATH_SEPARATOR.join(parts),) if parts else ()


def from_table(table: Table, reading: Reading) -> DocumentFile:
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

    def documents_of(chunk: Chunk) -> tuple[Documents, Chunk]:
        content = Texts(tuple(tuple(map(as_text, chunk.columns[place])) for place in texts))
        content.check_lengths(table.origin, chunk.rows)
        given: list[tuple[str, ...]] = [()] * len(chunk.rows)
        if levels:
            rows = zip(chunk.rows, *(chunk.columns[place] for place in levels), strict=True)
            given = [_path_of(table.origin, row, cells) for row, *cells in rows]
        for place in labels:
            more = (as_labels(cell, columns.label_separator) for cell in chunk.columns[place])
            given = [old + new for old, new in zip(given, more, strict=True)]
        own = None if ids is None else [as_id(cell) for cell in chunk.columns[ids]]
        return Documents(content, given, table.origin, chunk.rows, own), chunk

    return DocumentFile(table, map(documents_of, table.chunks))


def _delimited(source: Source) -> DocumentFile:
    table = read_delimited(source.origin, source.lines(), source.reading.is_header)
    return from_table(table, source.reading)


def _is_delimited(source: Source) -> bool:
    reading = source.reading
    return (
        reading.labelled
        or source.suffix in ("csv", "tsv")
        or reading.is_header([column_key(source.first_line)])
        or not is_one_column(choose_separator(source.head, reading.is_header))
    )


def _parquet(source: Source) -> DocumentFile:
    from metatd.io.tables.parquet import read_parquet

    return from_table(read_parquet(source.path), source.reading)


def _workbook(source: Source) -> DocumentFile:
    from metatd.io.tables.workbook import read_workbook

    reading = source.reading
    return from_table(read_workbook(source.path, reading.sheet, reading.is_header), reading)


DELIMITED = Format(_delimited, _is_delimited)
PARQUET = Format(_parquet, lambda source: source.suffix in ("parquet", "pq"))
WORKBOOK = Format(_workbook, lambda source: source.suffix in ("xlsx", "xlsm", "xls", "ods"))
JSON_LINES = Format(
    lambda source: from_table(read_json_lines(source.origin, source.lines()), source.reading),
    lambda source: (
        source.suffix in ("jsonl", "ndjson", "json") or source.first_line.startswith(('{"', '[{"'))
    ),
)

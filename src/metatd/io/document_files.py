"""Documents from a file of any format."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

from metatd.documents import Documents, Texts
from metatd.errors import InputError, check_choice
from metatd.io.cells import PATH_SEPARATOR, as_id, as_labels, as_text, column_key, is_filler
from metatd.io.columns import Columns
from metatd.io.delimited import choose_separator, is_one_column, read_delimited
from metatd.io.files import FilePath, name_of, read_lines, suffix_of
from metatd.io.json_lines import read_json_lines
from metatd.io.labels import merged
from metatd.io.sparse_lines import read_sparse, recognise_sparse
from metatd.io.table import HEADER_SEARCH_ROWS, Chunk, Table
from metatd.io.tagged_lines import read_plain, read_tagged, recognise_tagged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    """How to read document files."""

    columns: Columns
    labelled: bool = True
    format: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    # Whether the columns are only a model's memory, which `text` and `label` may stand in for.
    text_remembered: bool = False
    labels_remembered: bool = False
    id_remembered: bool = True  # Then a file may lack the column.

    def columns_among(self, keys: Sequence[str]) -> Columns:
        def lacks(names: Sequence[str]) -> bool:
            return not all(column_key(name) in keys for name in names)

        columns = self.columns
        if self.text_remembered and lacks(columns.text) and "text" in keys:
            columns = columns.overridden(text=["text"])
        if self.labels_remembered and lacks(columns.level or columns.label) and "label" in keys:
            columns = columns.overridden(label=["label"])
        return columns

    def is_header(self, keys: list[str]) -> bool:
        needed = self.columns_among(keys).needed(self.labelled)
        return all(column_key(name) in keys for name in needed)


@dataclass(frozen=True)
class DocumentFile:
    table: Table  # The file's own columns, which `batches` consumes.
    batches: Iterator[tuple[Documents, Chunk]]


def _path_of(origin: str, row: int, cells: Sequence[Any]) -> tuple[str, ...]:
    parts = [as_id(cell) for cell in cells]
    while parts and is_filler(parts[-1]):
        parts.pop()
    if "" in parts:
        raise InputError(
            f"{origin}, row {row}: level {parts.index('') + 1} is empty, and a deeper one is not."
        )
    return (PATH_SEPARATOR.join(parts),) if parts else ()


def _from_table(table: Table, reading: Reading) -> DocumentFile:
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


def _delimited(origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    return _from_table(read_delimited(origin, lines, reading.is_header), reading)


def _json_lines(origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    return _from_table(read_json_lines(origin, lines), reading)


def _plain(origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    if reading.labelled:
        raise InputError(f"{origin} is read as plain lines, which have no labels.")
    return _from_table(read_plain(origin, lines), replace(reading, columns=Columns()))


def _tagged(format: str, origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    return _from_table(read_tagged(origin, lines, format), replace(reading, columns=Columns()))


def _sparse(format: str, origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    table = Table(origin, f"{format} lines", ["line"], iter(()), {"line": int})
    batches = read_sparse(origin, lines, format)
    return DocumentFile(table, ((batch, Chunk(batch.rows, [batch.rows])) for batch in batches))


def _parquet(path: FilePath, reading: Reading) -> DocumentFile:
    from metatd.io.parquet import read_parquet

    return _from_table(read_parquet(path), reading)


def _workbook(path: FilePath, reading: Reading) -> DocumentFile:
    from metatd.io.workbook import read_workbook

    return _from_table(read_workbook(path, reading.sheet, reading.is_header), reading)


_TEXT_FORMATS: dict[str, Callable[[str, Iterator[str], Reading], DocumentFile]] = {
    "csv": _delimited,
    "tsv": _delimited,
    "jsonl": _json_lines,
    "lines": _plain,
    **{format: partial(_tagged, format) for format in ("fasttext", "annif")},
    **{format: partial(_sparse, format) for format in ("lshtc", "svmlight", "xc")},
}
_BINARY_FORMATS: dict[str, Callable[[FilePath, Reading], DocumentFile]] = {
    "parquet": _parquet,
    "xlsx": _workbook,
}
_SUFFIXES = {"xlsm": "xlsx", "xls": "xlsx", "ods": "xlsx", "pq": "parquet"}
FORMATS = (*_TEXT_FORMATS, *_BINARY_FORMATS)


def _recognise(head: list[str], suffix: str, reading: Reading) -> str:
    first = next((line.strip() for line in head if line.strip()), "")
    if suffix in ("jsonl", "ndjson", "json") or first.startswith(('{"', '[{"')):
        return "jsonl"
    if found := recognise_tagged(head) or (suffix != "csv" and recognise_sparse(head)):
        return found
    if reading.labelled or suffix in ("csv", "tsv") or reading.is_header([column_key(first)]):
        return "csv"
    return "lines" if is_one_column(choose_separator(head, reading.is_header)) else "csv"


def open_documents(path: FilePath, reading: Reading) -> DocumentFile:
    check_choice("--format", reading.format or FORMATS[0], FORMATS)
    suffix = suffix_of(path)
    if (format := reading.format or _SUFFIXES.get(suffix, suffix)) in _BINARY_FORMATS:
        return _BINARY_FORMATS[format](path, reading)
    lines = read_lines(path, reading.encoding)
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    format = reading.format or _recognise(head, suffix, reading)
    return _TEXT_FORMATS[format](name_of(path), chain(head, lines), reading)


def rows_in(paths: Sequence[FilePath], reading: Reading) -> Iterator[Documents]:
    for path in paths:
        source = open_documents(path, reading)
        log.info(f"Reading {source.table.origin}: {source.table.form}.")
        yield from (documents for documents, _ in source.batches)


def documents_in(paths: Sequence[FilePath], reading: Reading) -> Iterator[Documents]:
    return merged(rows_in(paths, reading), reading.columns)

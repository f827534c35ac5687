"""Documents from a file of any format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

from metatd.documents import Documents, Texts
from metatd.errors import InputError, quote
from metatd.io.cells import as_labels, as_text, column_key
from metatd.io.columns import Columns
from metatd.io.delimited import read_delimited
from metatd.io.files import FilePath, name_of, read_lines, suffix_of
from metatd.io.json_lines import read_json_lines
from metatd.io.sparse_lines import read_sparse, recognise_sparse
from metatd.io.table import HEADER_SEARCH_ROWS, Chunk, Table


@dataclass(frozen=True)
class Reading:
    """How to read document files."""

    columns: Columns
    labelled: bool = True
    format: str | None = None
    encoding: str | None = None

    def is_header(self, keys: list[str]) -> bool:
        return all(column_key(name) in keys for name in self.columns.needed(self.labelled))


@dataclass(frozen=True)
class DocumentFile:
    table: Table  # The file's own columns, which `batches` consumes.
    batches: Iterator[tuple[Documents, Chunk]]


def _from_table(table: Table, reading: Reading) -> DocumentFile:
    columns = reading.columns
    texts = [table.require(name, "--text") for name in columns.text]
    labels = [table.require(name, "--label") for name in columns.label if reading.labelled]

    def documents_of(chunk: Chunk) -> tuple[Documents, Chunk]:
        content = Texts(tuple(tuple(map(as_text, chunk.columns[place])) for place in texts))
        given: list[tuple[str, ...]] = [()] * len(chunk.rows)
        for place in labels:
            more = (as_labels(cell, columns.label_separator) for cell in chunk.columns[place])
            given = [old + new for old, new in zip(given, more, strict=True)]
        return Documents(content, given, table.origin, chunk.rows), chunk

    return DocumentFile(table, map(documents_of, table.chunks))


def _delimited(origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    return _from_table(read_delimited(origin, lines, reading.is_header), reading)


def _json_lines(origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    return _from_table(read_json_lines(origin, lines), reading)


def _sparse(format: str, origin: str, lines: Iterator[str], reading: Reading) -> DocumentFile:
    table = Table(origin, format, ["line"], iter(()), {"line": int})
    batches = read_sparse(origin, lines, format)
    return DocumentFile(table, ((batch, Chunk(batch.rows, [batch.rows])) for batch in batches))


def _parquet(path: FilePath, reading: Reading) -> DocumentFile:
    from metatd.io.parquet import read_parquet

    return _from_table(read_parquet(path), reading)


_TEXT_FORMATS: dict[str, Callable[[str, Iterator[str], Reading], DocumentFile]] = {
    "csv": _delimited,
    "tsv": _delimited,
    "jsonl": _json_lines,
    **{format: partial(_sparse, format) for format in ("lshtc", "svmlight", "xc")},
}
_BINARY_FORMATS: dict[str, Callable[[FilePath, Reading], DocumentFile]] = {"parquet": _parquet}
FORMATS = [*_TEXT_FORMATS, *_BINARY_FORMATS]


def _recognise(head: list[str], suffix: str) -> str:
    first = next((line.strip() for line in head if line.strip()), "")
    if suffix in ("jsonl", "ndjson", "json") or first.startswith('{"'):
        return "jsonl"
    return recognise_sparse(head) or "csv"


def open_documents(path: FilePath, reading: Reading) -> DocumentFile:
    if reading.format not in (None, *FORMATS):
        choices = ", ".join(FORMATS)
        raise InputError(f"There is no format {quote(reading.format)}. Choose from: {choices}.")
    if (format := reading.format or suffix_of(path)) in _BINARY_FORMATS:
        return _BINARY_FORMATS[format](path, reading)
    lines = read_lines(path, reading.encoding)
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    format = reading.format or _recognise(head, suffix_of(path))
    return _TEXT_FORMATS[format](name_of(path), chain(head, lines), reading)


def documents_in(paths: Sequence[FilePath], reading: Reading) -> Iterator[Documents]:
    for path in paths:
        for documents, _ in open_documents(path, reading).batches:
            yield documents

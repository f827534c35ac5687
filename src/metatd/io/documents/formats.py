"""Every format of document file, and opening a file in the one that it has."""

from collections.abc import Iterator, Sequence

from metatd.core.errors import check_choice
from metatd.core.files import FilePath
from metatd.core.messages import get_logger
from metatd.core.registry import Registry
from metatd.data.documents import Documents
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource, ReadOptions
from metatd.io.documents.side_columns import with_side_columns
from metatd.io.documents.tabular import from_table

log = get_logger(__name__)

# A file has the first format that recognises it. Those that go by its name or its first
# bytes come first, since the others read it as text.
FORMATS = Registry(
    {
        "folder": "io.documents.folders:FOLDER",
        "parquet": "io.documents.tabular:PARQUET",
        "xlsx": "io.documents.tabular:WORKBOOK",
        "marc": "io.documents.marc:MARC",
        "marcxml": "io.documents.marc:MARCXML",
        "jsonl": "io.documents.json_records:JSON_LINES",
        "fasttext": "io.documents.tagged_lines:FASTTEXT",
        "prefixed": "io.documents.tagged_lines:PREFIXED",
        "annif": "io.documents.tagged_lines:ANNIF",
        "xc": "io.documents.sparse_lines:XC",
        "lshtc": "io.documents.sparse_lines:LSHTC",
        "svmlight": "io.documents.sparse_lines:SVMLIGHT",
        "csv": "io.documents.tabular:DELIMITED",
        "tsv": "io.documents.tabular:DELIMITED",
        "lines": "io.documents.tagged_lines:PLAIN",
    }
)


def format_name_of(source: DocumentSource) -> str:
    return next(name for name in FORMATS if FORMATS.load(name).recognises(source))


def open_documents(path: FilePath, options: ReadOptions) -> DocumentFile:
    if isinstance(path, DatabaseUrl):
        from metatd.io.databases.access import read_query

        return with_side_columns(from_table(read_query(path), options), options)
    if options.format:
        check_choice("--format", options.format, tuple(FORMATS))
    source = DocumentSource(path, options)
    format: DocumentFormat = FORMATS.load(options.format or format_name_of(source))
    return with_side_columns(format.read(source), options)


def rows_in(paths: Sequence[FilePath], options: ReadOptions) -> Iterator[Documents]:
    """Batches of every row in the files, with or without a label."""
    for path in paths:
        opened = open_documents(path, options)
        log.info(f"Reading {opened.table.origin}: {opened.table.form}.")
        yield from (documents for documents, _ in opened.batches)

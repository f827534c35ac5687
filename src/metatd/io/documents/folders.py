"""A folder in Annif's way: `x.txt` or `x.pdf` with subjects in `x.tsv` or `x.key`, or `x.json`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.io.documents.json_records import annif_text
from metatd.io.documents.pdf import pdf_text
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource
from metatd.io.documents.tabular import from_table
from metatd.io.files import files_in, read_lines
from metatd.io.tables.json_lines import read_json, require_record
from metatd.io.tables.opening import parquet_files_in
from metatd.io.tables.table import Table, chunks_of

_TEXT_SUFFIXES = (".txt", ".json")


def _subjects_of(text_path: Path, encoding: str | None) -> list[str]:
    """Each line of a subject file has a URI, a name, or both with a tab between them."""
    for path in map(text_path.with_suffix, (".tsv", ".key")):
        if path.is_file():
            lines = filter(None, map(str.strip, read_lines(path, encoding)))
            return [_without_brackets(line.partition("\t")[0].strip()) for line in lines]
    return []


def _without_brackets(uri: str) -> str:
    return uri[1:-1] if uri.startswith("<") and uri.endswith(">") else uri


def _is_pdf(path: Path) -> bool:
    return path.suffix.lower() == ".pdf"


def _read_document(path: Path, encoding: str | None, labelled: bool) -> list[Any]:
    """Its id and its text, and if `labelled` its subjects."""
    if path.suffix != ".json":
        id = path.stem
        text = pdf_text(path) if _is_pdf(path) else "".join(read_lines(path, encoding))
        subjects = _subjects_of(path, encoding) if labelled else []
    else:
        record = require_record(str(path), read_json(str(path), list(read_lines(path, encoding))))
        if "text" not in record and "metadata" not in record:
            raise InputError(f"{path} is not a document: it has no 'text' and no 'metadata'.")
        id = record.get("document_id", path.stem)
        text = annif_text(record)
        subjects = record.get("subjects", [])
    return [id, text, subjects] if labelled else [id, text]


def _read(source: DocumentSource) -> DocumentFile:
    options = source.reading
    files = files_in(source.path, "*")
    with_text = {path.stem for path in files if path.suffix in _TEXT_SUFFIXES}
    # A PDF whose text lies beside it is the same document.
    paths = [
        path
        for path in files
        if path.suffix in _TEXT_SUFFIXES or (_is_pdf(path) and path.stem not in with_text)
    ]
    if not paths:
        raise InputError(f"{source.origin} is not a folder of .txt, .pdf, .json or .parquet files.")
    rows = (_read_document(path, options.encoding, options.labelled) for path in paths)
    table = Table(
        origin=source.origin,
        form="a document in each file, counted in the order of their names",
        header=["document_id", "text", "label"] if options.labelled else ["document_id", "text"],
        chunks=chunks_of(enumerate(rows, 1)),
    )
    opened = from_table(table, replace(options, columns=Columns(id=options.columns.id)))
    return replace(opened, id_column=0)


def _recognises(source: DocumentSource) -> bool:
    return source.is_folder and not parquet_files_in(source.path)


FOLDER = DocumentFormat(_read, _recognises)

"""Annif's folders: a document is `x.txt` with subjects in `x.tsv` or `x.key`, or `x.json`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.io.documents.reading import DocumentFile, Format, Source
from metatd.io.documents.tabular import from_table
from metatd.io.files import files_in, read_lines
from metatd.io.tables.json_lines import read_json, record_in
from metatd.io.tables.table import Table, chunks_of


def _subjects(text: Path, encoding: str | None) -> list[str]:
    """A line has a URI, a name, or both with a tab between them."""
    beside = [path for path in map(text.with_suffix, (".tsv", ".key")) if path.is_file()]
    lines = (line.strip() for line in (read_lines(beside[0], encoding) if beside else ()))
    firsts = (line.partition("\t")[0].strip() for line in lines if line)
    return [first[1:-1] if first[0] + first[-1] == "<>" else first for first in firsts]


def _rows(source: Source, paths: list[Path]) -> Iterator[tuple[int, list[Any]]]:
    encoding, labelled = source.reading.encoding, source.reading.labelled
    for number, path in enumerate(paths, 1):
        lines = list(read_lines(path, encoding))
        if path.suffix == ".txt":
            id, text = path.stem, "".join(lines)
            subjects = _subjects(path, encoding) if labelled else []
        else:
            record = record_in(str(path), read_json(str(path), lines))
            if "text" not in record and "metadata" not in record:
                raise InputError(f"{path} is not a document: it has no 'text' and no 'metadata'.")
            id = record.get("document_id", path.stem)
            text, subjects = (
                record.get("text") or record.get("metadata", ""),
                record.get("subjects", []),
            )
        yield number, [id, text, *[subjects] * labelled]


def _read(source: Source) -> DocumentFile:
    paths = [path for path in files_in(source.path, "*") if path.suffix in (".txt", ".json")]
    if not paths:
        raise InputError(f"{source.origin} is not a folder of .txt, .json or .parquet files.")
    header = ["document_id", "text", *["label"] * source.reading.labelled]
    form = "a document in each file, counted in the order of their names"
    table = Table(source.origin, form, header, chunks_of(_rows(source, paths)))
    columns = Columns(id=source.reading.columns.id)
    return replace(from_table(table, replace(source.reading, columns=columns)), id_column=0)


def _recognises(source: Source) -> bool:
    if not source.is_folder:
        return False
    return not any(
        path.suffix.lower() in (".parquet", ".pq") for path in files_in(source.path, "**/*")
    )


FOLDER = Format(_read, _recognises)

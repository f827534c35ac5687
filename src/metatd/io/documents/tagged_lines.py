"""Text with its labels on the same line: fastText's and Annif's files, and plain lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.io.cells import column_key
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource
from metatd.io.documents.tabular import from_table
from metatd.io.files import numbered_lines
from metatd.io.tables.table import Table, chunks_of

_TextAndLabels = tuple[str, list[str]]

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_URI = re.compile(r"<[^<>\s]+>|(?:https?://|urn:)[^<>\s]+")
_ANNIF_LINE = re.compile(rf"(.*?)\t\s*+((?:(?>{_URI.pattern})\s*+)*+)", re.DOTALL)
_XML_OR_MARC = re.compile(r"<\?xml|=LDR  |\d{5}.{15}4500\d")


def _split_fasttext(line: str) -> _TextAndLabels | None:
    return _FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line)


def _split_annif(line: str) -> _TextAndLabels | None:
    if "\t" not in line:
        return line, []
    match = _ANNIF_LINE.fullmatch(line)
    if match is None:
        return None
    return match[1], [uri.strip("<>") for uri in _URI.findall(match[2])]


def _tagged_format(name: str, split: Callable[[str], _TextAndLabels | None]) -> DocumentFormat:
    """The format whose lines `split` splits. It gives None for a malformed line."""

    def rows(source: DocumentSource) -> Iterator[tuple[int, _TextAndLabels]]:
        for line_number, line in numbered_lines(source.lines(), source.reading.keeps_empty_rows):
            row = split(line.rstrip("\r\n"))
            if row is None:
                raise InputError(
                    f"{source.origin}, line {line_number}: expected text, a tab, and <URI> labels."
                )
            yield line_number, row

    def read(source: DocumentSource) -> DocumentFile:
        table = Table(source.origin, f"{name} lines", ["text", "label"], chunks_of(rows(source)))
        return from_table(table, replace(source.reading, columns=Columns()))

    def recognises(source: DocumentSource) -> bool:
        rows = [split(line) for line in source.head if line.strip()]
        has_labels = [bool(row and row[1]) for row in rows]
        if has_labels and has_labels[0]:
            return True
        # The first document may lack a label, so long as it is not a header.
        keys = [column_key(cell) for cell in re.split(r"[\t,;|]", source.first_line)]
        most_have_labels = 2 * sum(has_labels) > len(rows)
        return None not in rows and most_have_labels and not source.reading.is_header(keys)

    return DocumentFormat(read, recognises)


def _read_plain(source: DocumentSource) -> DocumentFile:
    """An empty line is a document too, so that answers stay beside their lines."""
    if source.reading.labelled:
        raise InputError(f"{source.origin} is read as plain lines, which have no labels.")
    if not source.reading.format and _XML_OR_MARC.match(source.first_line):
        raise InputError(
            f"{source.origin} holds records, not a text on each line. MARC is read with "
            "--format marc or --format marcxml; convert anything else to one of them or to CSV."
        )
    rows = enumerate(([line.rstrip("\r\n")] for line in source.lines()), 1)
    table = Table(source.origin, "one text on each line", ["text"], chunks_of(rows))
    return from_table(table, replace(source.reading, columns=Columns()))


FASTTEXT = _tagged_format("fasttext", _split_fasttext)
ANNIF = _tagged_format("annif", _split_annif)
PLAIN = DocumentFormat(_read_plain, lambda source: True)

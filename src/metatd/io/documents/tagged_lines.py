"""Text with its labels on the same line: fastText's and Annif's files, and plain lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.io.cells import column_key
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource
from metatd.io.documents.tabular import from_table
from metatd.io.file_kinds import refuse_markup
from metatd.io.files import numbered_lines
from metatd.io.tables.table import Table, chunks_of

_TextAndLabels = tuple[str, list[str]]

# A comma may follow a label, as in `__label__1 , text` and `__label__a,__label__b text`.
_FASTTEXT_LABEL = re.compile(r"(?<![^\s,])__label__(\S+?)(?:,(?=__label__)|(?!\S)\s*(?:,\s+)?)")
_PREFIXED_LABEL = re.compile(r"\s*(__[^\W_]\w*?__)(\S+)\s+")
_MIN_GLUED_LINES = 10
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
        if not source.reading.format:
            _refuse_glued_words(source.origin, [row[1] for row in map(split, source.head) if row])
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


def _refuse_glued_words(origin: str, labels_by_line: list[list[str]]) -> None:
    """As in `__label__a,some text`, where the label would be `a,some`."""
    lasts = [labels[-1].strip(",") for labels in labels_by_line if labels]
    is_glued = all("," in label and "://" not in label for label in lasts)
    if is_glued and len(lasts) >= _MIN_GLUED_LINES and 2 * len(set(lasts)) > len(lasts):
        raise InputError(
            f"In {origin}, a comma joins each label to the first word of its text, as in "
            f"{quote(lasts[0])}, so nearly every row has a class of its own. Put a space after "
            "each label. If the commas belong to the labels, add --format fasttext."
        )


def _split_prefixed(line: str) -> tuple[str, dict[str, list[str]]]:
    """The text, and by prefix the labels that stand before it."""
    labels: dict[str, list[str]] = {}
    position = 0
    while match := _PREFIXED_LABEL.match(line, position):
        labels.setdefault(match[1], []).append(match[2])
        position = match.end()
    return line[position:].strip(), labels


def _is_prefixed(source: DocumentSource) -> bool:
    lines = [line for line in source.head if line.strip()]
    return len(lines) > 1 and all(map(_PREFIXED_LABEL.match, lines))


def _read_prefixed(source: DocumentSource) -> DocumentFile:
    """fastText's lines with other prefixes than `__label__`. Each prefix is a column."""
    options = source.reading
    prefixes = list(dict.fromkeys(x for line in source.head for x in _split_prefixed(line)[1]))
    columns = options.columns.replace(text=Columns.text)
    if len(prefixes) == 1:
        columns = columns.overridden(label=prefixes)
    elif options.labelled and not set(columns.level or columns.label) <= set(prefixes):
        levels = " ".join(f"--level {quote(prefix)}" for prefix in prefixes)
        raise InputError(
            f"The labels of {source.origin} have the prefixes {quote_list(prefixes, 30)}, where "
            f"fastText's have '__label__'. Choose one, as in --label {quote(prefixes[-1])}, or "
            f"take them as levels: {levels}"
        )

    def rows() -> Iterator[tuple[int, list[Any]]]:
        for line_number, line in numbered_lines(source.lines(), options.keeps_empty_rows):
            text, labels = _split_prefixed(line)
            yield line_number, [text, *(labels.get(prefix, []) for prefix in prefixes)]

    table = Table(source.origin, "fasttext lines", ["text", *prefixes], chunks_of(rows()))
    return from_table(table, replace(options, columns=columns))


def _read_plain(source: DocumentSource) -> DocumentFile:
    """An empty line is a document too, so that answers stay beside their lines."""
    if source.reading.labelled:
        raise InputError(f"{source.origin} is read as plain lines, which have no labels.")
    if not source.reading.format and _XML_OR_MARC.match(source.first_line):
        raise InputError(
            f"{source.origin} holds records, not a text on each line. MARC is read with "
            "--format marc or --format marcxml; convert anything else to one of them or to CSV."
        )
    if not source.reading.format:
        refuse_markup(source.origin, "".join(source.head[:5]))
    rows = enumerate(([line.rstrip("\r\n")] for line in source.lines()), 1)
    table = Table(source.origin, "one text on each line", ["text"], chunks_of(rows))
    return from_table(table, replace(source.reading, columns=Columns()))


FASTTEXT = _tagged_format("fasttext", _split_fasttext)
PREFIXED = DocumentFormat(_read_prefixed, _is_prefixed)
ANNIF = _tagged_format("annif", _split_annif)
PLAIN = DocumentFormat(_read_plain, lambda source: True)

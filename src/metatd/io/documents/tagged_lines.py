"""Text with its labels on the same line: fastText's and Annif's files, and plain lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE
from metatd.io.documents.reading import DocumentFile, Format, Source
from metatd.io.documents.tabular import from_table
from metatd.io.tables.table import Chunk, Table

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_ANNIF_LINE = re.compile(r"(.*?)\t\s*((?:<[^<>\s]+>\s*)*)", re.DOTALL)


def _fasttext(line: str) -> tuple[str, list[str]] | None:
    return _FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line)


def _annif(line: str) -> tuple[str, list[str]] | None:
    if "\t" not in line:
        return line, []
    match = _ANNIF_LINE.fullmatch(line)
    return None if match is None else (match[1], re.findall(r"<([^<>]+)>", match[2]))


def _tagged(name: str, split: Callable[[str], tuple[str, list[str]] | None]) -> Format:
    """The format whose lines `split` parts into a text and its labels."""

    def chunks(source: Source) -> Iterator[Chunk]:
        lines = ((number, line) for number, line in enumerate(source.lines(), 1) if line.strip())
        while batch := list(islice(lines, BATCH_SIZE)):
            rows = [split(line.rstrip("\r\n")) for _, line in batch]
            if None in rows:
                raise InputError(
                    f"{source.origin}, line {batch[rows.index(None)][0]}: "
                    "expected text, a tab, and <URI> labels."
                )
            yield Chunk([number for number, _ in batch], list(zip(*rows, strict=True)))

    def read(source: Source) -> DocumentFile:
        table = Table(source.origin, f"{name} lines", ["text", "label"], chunks(source))
        return from_table(table, replace(source.reading, columns=Columns()))

    def recognises(source: Source) -> bool:
        first = split(next((line for line in source.head if line.strip()), ""))
        return bool(first and first[1])

    return Format(read, recognises)


def _plain(source: Source) -> DocumentFile:
    """An empty line is a document too, so that answers stay beside their lines."""
    if source.reading.labelled:
        raise InputError(f"{source.origin} is read as plain lines, which have no labels.")

    def chunks() -> Iterator[Chunk]:
        done, lines = 0, source.lines()
        while batch := [line.rstrip("\r\n") for line in islice(lines, BATCH_SIZE)]:
            yield Chunk(range(done + 1, (done := done + len(batch)) + 1), [batch])

    table = Table(source.origin, "one text on each line", ["text"], chunks())
    return from_table(table, replace(source.reading, columns=Columns()))


FASTTEXT, ANNIF = _tagged("fasttext", _fasttext), _tagged("annif", _annif)
PLAIN = Format(_plain, lambda source: True)

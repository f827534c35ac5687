"""Text with its labels on the same line: fastText's and Annif's files, and plain lines."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from metatd.documents import BATCH_SIZE
from metatd.errors import InputError
from metatd.io.table import Chunk, Table

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
_ANNIF_LINE = re.compile(r"(.*?)\t\s*((?:<[^<>\s]+>\s*)*)", re.DOTALL)


def recognise_tagged(head: list[str]) -> str | None:
    lines = [line for line in head if line.strip()]
    if lines and _FASTTEXT_LABEL.search(lines[0]):
        return "fasttext"
    first = _ANNIF_LINE.fullmatch(lines[0]) if lines else None
    return "annif" if first and first[2] else None


def _fasttext(line: str) -> tuple[str, list[str]] | None:
    return _FASTTEXT_LABEL.sub("", line).strip(), _FASTTEXT_LABEL.findall(line)


def _annif(line: str) -> tuple[str, list[str]] | None:
    if "\t" not in line:
        return line, []
    match = _ANNIF_LINE.fullmatch(line)
    return None if match is None else (match[1], re.findall(r"<([^<>]+)>", match[2]))


_PARSERS: dict[str, Callable[[str], tuple[str, list[str]] | None]] = {
    "fasttext": _fasttext,
    "annif": _annif,
}


def read_tagged(origin: str, lines: Iterator[str], format: str) -> Table:
    def parse(number: int, line: str) -> tuple[int, str, list[str]]:
        if (parsed := _PARSERS[format](line.rstrip("\r\n"))) is None:
            raise InputError(f"{origin}, line {number}: expected text, a tab, and <URI> labels.")
        return number, *parsed

    def chunks() -> Iterator[Chunk]:
        parsed = (parse(number, line) for number, line in enumerate(lines, 1) if line.strip())
        while batch := list(islice(parsed, BATCH_SIZE)):
            numbers, *columns = zip(*batch, strict=True)
            yield Chunk(numbers, columns)

    return Table(origin, f"{format} lines", ["text", "label"], chunks())


def read_plain(origin: str, lines: Iterator[str]) -> Table:
    """An empty line is a document too, so that answers stay beside their lines."""

    def chunks() -> Iterator[Chunk]:
        done = 0
        while batch := [line.rstrip("\r\n") for line in islice(lines, BATCH_SIZE)]:
            yield Chunk(range(done + 1, (done := done + len(batch)) + 1), [batch])

    return Table(origin, "one text on each line", ["text"], chunks())

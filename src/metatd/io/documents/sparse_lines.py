"""Documents as `labels feature:value ...`: LSHTC, svmlight and Extreme Classification files."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from metatd.core.arrays import Rows, offsets_of
from metatd.core.errors import InputError, quote
from metatd.core.kernels import native
from metatd.data.documents import BATCH_SIZE, Documents
from metatd.io.documents.reading import DocumentFile, Format, Source
from metatd.io.tables.table import Chunk, Table

_PAIR = r"\d{1,10}:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LINE = re.compile(
    rf"\s*+(?P<labels>[^\s:,]++(?!:)(?:,\s*+[^\s:,]++(?!:))*+)?(?:\s++qid:\d++)?"
    rf"(?P<pairs>(?:(?:^|\s*+)(?<!\S){_PAIR})*+)\s*+",
    re.ASCII,
)
_COUNTS_HEADER = re.compile(r"\s*(\d+)\s+\d+\s+\d+\s*")
_KAGGLE_HEADER = "data"


class _Line(NamedTuple):
    number: int
    labels: tuple[str, ...]
    pairs: str


def _content(line: str) -> str:
    return line.partition("#")[0].rstrip()


def _recognise(head: list[str]) -> str | None:
    """The format of a file with these first lines, if it is one of this kind."""
    lines = [content for line in head if (content := _content(line))]
    if len(lines) > 1 and _COUNTS_HEADER.fullmatch(lines[0]) and ":" in "".join(lines):
        return "xc"
    titled = bool(lines) and lines[0].lower() == _KAGGLE_HEADER
    matches = [m for line in lines[titled:] if (m := _LINE.fullmatch(line)) and m["pairs"]]
    # Half will do, so that a malformed line is reported as one.
    if not matches or 2 * len(matches) < len(lines) - titled or (lines[0].isalpha() and not titled):
        return None
    # In 2009 each line starts with a number of its own as feature 0.
    rows = [match["pairs"].split() for match in matches]
    firsts = {row[0] for row in rows}
    numbered = all(re.fullmatch(r"0:\d+", pair) for pair in firsts) and 2 * len(firsts) > len(rows)
    numbered &= not all(row[-1].startswith(f"{len(row) - 1}:") for row in rows)  # Dense, from 0.
    spaced = any(", " in (match["labels"] or "") for match in matches)
    return "lshtc" if titled or numbered or spaced else "svmlight"


def _parse(origin: str, lines: Iterator[str], format: str) -> Iterator[_Line]:
    promised, count = None, 0
    for number, line in enumerate(lines, 1):
        content = _content(line)
        if format == "xc" and promised is None and content:
            if not (header := _COUNTS_HEADER.fullmatch(content)):
                raise InputError(
                    f"{origin}, line {number}: expected counts of documents, features and labels."
                )
            promised = int(header[1])
        elif content and not (count == 0 and content.lower() == _KAGGLE_HEADER):
            if not (match := _LINE.fullmatch(content)):
                raise InputError(
                    f"{origin}, line {number}: expected `labels feature:value ...`, "
                    f"and found {quote(_culprit(content))}."
                )
            labels = [
                label.strip().removeprefix("+") for label in (match["labels"] or "").split(",")
            ]
            unlabelled = ("", "0") if format == "lshtc" else ("",)
            count += 1
            yield _Line(number, tuple(x for x in labels if x not in unlabelled), match["pairs"])
        elif promised is not None and count < promised and line.startswith(" "):
            count += 1
            yield _Line(number, (), "")  # Neither labels nor features.
    if promised not in (None, count):
        raise InputError(
            f"{origin} promises {promised:,} documents in its first line, and has {count:,}."
        )


def _culprit(content: str) -> str:
    match = _LINE.match(content)
    return content[content.rfind(" ", 0, match.end() if match else 0) + 1 :]


def _matrix(origin: str, batch: list[_Line], format: str) -> Rows:
    numbers = np.array(" ".join(line.pairs for line in batch).replace(":", " ").split(), float)
    features, values = numbers[::2], numbers[1::2]
    offsets = offsets_of([line.pairs.count(":") for line in batch])
    if (wrong := (features >= 2**31 - 1) | ~(np.abs(values) < 1e30)).any():
        line = batch[np.searchsorted(offsets, wrong.argmax(), "right") - 1]
        raise InputError(f"{origin}, line {line.number}: a feature's number or value is too large.")
    table = native.TermTable()
    terms = table.add(features.astype(np.uint64))
    used = table.hashes().astype(np.int32)
    # In LSHTC, feature 0 is the row's number.
    targets = np.where((used == 0) & (format == "lshtc"), -1, np.arange(len(used))).astype(np.int32)
    given = Rows(offsets, terms, len(used), values.astype(np.float32))
    offsets, terms, sums = native.merge_columns(given.matrix, targets)
    return Rows(offsets, used[terms], 2**31 - 1, sums).where(sums != 0)


def _format(name: str) -> Format:
    def batches(source: Source) -> Iterator[tuple[Documents, Chunk]]:
        parsed = _parse(source.origin, source.lines(), name)
        while batch := list(islice(parsed, BATCH_SIZE)):
            numbers, labels, _ = zip(*batch, strict=True)
            matrix = _matrix(source.origin, batch, name)
            yield Documents(matrix, labels, source.origin, numbers), Chunk(numbers, [numbers])

    def read(source: Source) -> DocumentFile:
        table = Table(source.origin, f"{name} lines", ["line"], iter(()), {"line": int})
        return DocumentFile(table, batches(source))

    return Format(read, lambda source: source.suffix != "csv" and _recognise(source.head) == name)


LSHTC, SVMLIGHT, XC = map(_format, ("lshtc", "svmlight", "xc"))

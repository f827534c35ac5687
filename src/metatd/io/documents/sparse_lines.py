"""Documents as `labels feature:value ...`: LSHTC, svmlight and Extreme Classification files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metatd.core.errors import InputError
from metatd.core.kernels import native
from metatd.core.messages import quote
from metatd.core.ndarrays import offsets_of
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Documents, in_batches
from metatd.io.documents.reading import DocumentFile, Format, Source
from metatd.io.files import numbered_lines
from metatd.io.tables.table import Chunk, Table

_PAIR = r"\d{1,10}:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LINE = re.compile(
    rf"\s*+(?P<labels>[^\s:,]++(?!:)(?:,\s*+[^\s:,]++(?!:))*+)?(?:\s++qid:\d++)?"
    rf"(?P<pairs>(?:(?:^|\s*+)(?<!\S){_PAIR})*+)\s*+",
    re.ASCII,
)
_COUNTS_HEADER = re.compile(r"\s*(\d+)\s+\d+\s+\d+\s*")
_KAGGLE_HEADERS = ("data", "id,data")  # The second is its test file's.
_SVMLIGHT_SUFFIXES = ("svm", "svmlight", "libsvm")


class _Line(NamedTuple):
    number: int
    labels: tuple[str, ...]
    pairs: str
    id: str = ""


def _content(line: str) -> str:
    return line.partition("#")[0].rstrip()


def _title(line: str) -> str:
    return line.strip().lower().replace(" ", "")


def _recognise(head: list[str], suffix: str) -> str | None:
    """The format of a file with these first lines, if it is one of this kind."""
    lines = [content for line in head if (content := _content(line))]
    titled = bool(lines) and _title(lines[0]) in _KAGGLE_HEADERS
    if suffix == "csv" and not titled:
        return None
    if len(lines) > 1 and _COUNTS_HEADER.fullmatch(lines[0]) and ":" in "".join(lines):
        return "xc"
    matches = [m for line in lines[titled:] if (m := _LINE.fullmatch(line)) and m["pairs"]]
    # Half will do, so that a malformed line is reported as one.
    if not matches or 2 * len(matches) < len(lines) - titled or (lines[0].isalpha() and not titled):
        return None
    # In 2009 each line starts with a number of its own as feature 0.
    rows = [match["pairs"].split() for match in matches]
    firsts = {row[0] for row in rows}
    numbered = all(re.fullmatch(r"0:\d+", pair) for pair in firsts) and 2 * len(firsts) > len(rows)
    numbered &= not all(row[-1].startswith(f"{len(row) - 1}:") for row in rows)  # Dense, from 0.
    # In LSHTC, label 0 stands for none: it is on every line of a test file, or on no line.
    labels = [(match["labels"] or "").replace(",", " ").split() for match in matches]
    numbered &= suffix not in _SVMLIGHT_SUFFIXES and len({own == ["0"] for own in labels}) == 1
    if not titled and any("0" in own and len(own) > 1 for own in labels):
        return "svmlight"
    spaced = any(", " in (match["labels"] or "") for match in matches)
    return "lshtc" if titled or numbered or spaced else "svmlight"


def _parse(source: Source, format: str, has_ids: bool) -> Iterator[_Line]:
    origin, promised, count = source.origin, None, 0
    # Where the count is promised, only a line with a space on it is an empty document.
    lines = (
        enumerate(source.lines(), 1)
        if format == "xc"
        else numbered_lines(source.lines(), source.reading.keeps_empty_rows)
    )
    for number, line in lines:
        content = _content(line)
        if format == "xc" and promised is None and content:
            if not (header := _COUNTS_HEADER.fullmatch(content)):
                raise InputError(
                    f"{origin}, line {number}: expected counts of documents, features and labels."
                )
            promised = int(header[1])
        elif content and not (count == 0 and _title(content) in _KAGGLE_HEADERS):
            id, _, content = content.partition(",") if has_ids else ("", "", content)
            if not (match := _LINE.fullmatch(content)):
                raise InputError(
                    f"{origin}, line {number}: expected `labels feature:value ...`, "
                    f"and found {quote(_culprit(content))}."
                )
            labels = [
                label.strip().removeprefix("+") for label in (match["labels"] or "").split(",")
            ]
            count += 1
            yield _Line(number, tuple(filter(None, labels)), match["pairs"], id.strip())
        elif not line or (promised is not None and count < promised and line.startswith(" ")):
            count += 1
            yield _Line(number, (), "")  # Neither labels nor features.
    if promised not in (None, count):
        raise InputError(
            f"{origin} promises {promised:,} documents in its first line, and has {count:,}."
        )


def _without_zero(source: Source, lines: Iterator[_Line]) -> Iterator[_Line]:
    """LSHTC's label 0 is no label. Where feature 0 alone suggested LSHTC, it may be a class."""
    doubted, firsts = not source.reading.format, dict[bool, int]()
    for line in lines:
        doubted = doubted and line.pairs.lstrip().startswith("0:")
        if doubted and source.reading.labelled and line.labels:
            firsts.setdefault("0" in line.labels, line.number)
            if len(firsts) > 1:
                raise InputError(
                    f"{source.origin}, line {firsts[True]}: label 0 is a class with --format "
                    "svmlight, and no label with --format lshtc. Name the format."
                )
        yield line._replace(labels=tuple(label for label in line.labels if label != "0"))


def _culprit(content: str) -> str:
    match = _LINE.match(content)
    return content[content.rfind(" ", 0, match.end() if match else 0) + 1 :]


def _matrix(origin: str, batch: list[_Line], format: str) -> CsrMatrix:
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
    given = CsrMatrix(offsets, terms, len(used), values.astype(np.float32))
    offsets, terms, sums = native.merge_columns(given.matrix, targets)
    return CsrMatrix(offsets, used[terms], 2**31 - 1, sums).where(sums != 0)


def _format(name: str) -> Format:
    def batches(source: Source, has_ids: bool) -> Iterator[tuple[Documents, Chunk]]:
        lines = _parse(source, name, has_ids)
        lines = _without_zero(source, lines) if name == "lshtc" else lines
        for batch in in_batches(lines, lambda line: len(line.pairs)):
            numbers, labels, _, ids = zip(*batch, strict=True)
            documents = Documents(
                _matrix(source.origin, batch, name), labels, source.origin, numbers
            )
            yield documents, Chunk(numbers, [ids if has_ids else numbers])

    def read(source: Source) -> DocumentFile:
        has_ids, form = _title(source.first_line) == "id,data", f"{name} lines"
        if name == "lshtc" and " 0:" in source.first_line and not source.reading.format:
            form += ", whose feature 0 is a row's number (--format svmlight keeps it)"
        table = Table(source.origin, form, ["Id" if has_ids else "line"], iter(()), {"line": int})
        return DocumentFile(table, batches(source, has_ids), 0 if has_ids else None)

    return Format(read, lambda source: _recognise(source.head, source.suffix) == name)


LSHTC, SVMLIGHT, XC = map(_format, ("lshtc", "svmlight", "xc"))

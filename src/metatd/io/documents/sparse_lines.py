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
from metatd.io.documents.reading import DocumentFile, DocumentFormat, DocumentSource
from metatd.io.files import numbered_lines
from metatd.io.tables.table import Chunk, Table

_PAIR = r"\d{1,10}:[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_LINE = re.compile(
    rf"\s*+(?P<labels>[^\s:,]++(?!:)(?:,\s*+[^\s:,]++(?!:))*+)?(?:\s++qid:\d++)?"
    rf"(?P<pairs>(?:(?:^|\s*+)(?<!\S){_PAIR})*+)\s*+",
    re.ASCII,
)
_COUNTS_HEADER = re.compile(r"\s*(\d+)\s+\d+\s+\d+\s*")
_KAGGLE_TEST_HEADER = "id,data"
_KAGGLE_HEADERS = ("data", _KAGGLE_TEST_HEADER)
_SVMLIGHT_SUFFIXES = ("svm", "svmlight", "libsvm")
_FEATURE_LIMIT = 2**31 - 1
_VALUE_LIMIT = 1e30


class _Line(NamedTuple):
    number: int
    labels: tuple[str, ...]
    pairs: str  # `feature:value ...`, not yet parsed.
    id: str = ""


def _without_comment(line: str) -> str:
    return line.partition("#")[0].rstrip()


def _as_header(line: str) -> str:
    return line.strip().lower().replace(" ", "")


def _format_of(head: list[str], suffix: str) -> str | None:
    """The format of a file with these first lines, if it is one of the three."""
    lines = list(filter(None, map(_without_comment, head)))
    has_header = bool(lines) and _as_header(lines[0]) in _KAGGLE_HEADERS
    if suffix == "csv" and not has_header:
        return None
    if len(lines) > 1 and _COUNTS_HEADER.fullmatch(lines[0]) and ":" in "".join(lines):
        return "xc"
    body = lines[1:] if has_header else lines
    matches = [match for match in map(_LINE.fullmatch, body) if match and match["pairs"]]
    # Half will do, so that a malformed line is reported as one.
    if not matches or 2 * len(matches) < len(body):
        return None
    if has_header:
        return "lshtc"
    if lines[0].isalpha():  # The header of some other table.
        return None
    return "lshtc" if _looks_like_lshtc(matches, suffix) else "svmlight"


def _looks_like_lshtc(lines: list[re.Match[str]], suffix: str) -> bool:
    """In LSHTC, label 0 stands for none: it is on every line of a test file, or on no line."""
    label_cells = [line["labels"] or "" for line in lines]
    label_lists = [cell.replace(",", " ").split() for cell in label_cells]
    if any("0" in labels and len(labels) > 1 for labels in label_lists):
        return False
    if any(", " in cell for cell in label_cells):
        return True
    zero_on_all_or_none = len({labels == ["0"] for labels in label_lists}) == 1
    if suffix in _SVMLIGHT_SUFFIXES or not zero_on_all_or_none:
        return False

    # In the files of 2009, each line starts with a number of its own as feature 0.
    rows = [line["pairs"].split() for line in lines]
    first_pairs = {row[0] for row in rows}
    start_with_zero = all(re.fullmatch(r"0:\d+", pair) for pair in first_pairs)
    are_dense = all(row[-1].startswith(f"{len(row) - 1}:") for row in rows)
    return start_with_zero and 2 * len(first_pairs) > len(rows) and not are_dense


def _parse_lines(source: DocumentSource, format: str, has_ids: bool) -> Iterator[_Line]:
    origin = source.origin
    promised = None  # The count of documents in an Extreme Classification file's first line.
    count = 0
    lines: Iterator[tuple[int, str]]
    if format == "xc":
        lines = enumerate(source.lines(), 1)
    else:
        lines = numbered_lines(source.lines(), source.reading.keeps_empty_rows)
    for line_number, line in lines:
        content = _without_comment(line)
        if format == "xc" and promised is None and content:
            header = _COUNTS_HEADER.fullmatch(content)
            if header is None:
                raise InputError(
                    f"{origin}, line {line_number}: expected counts of documents, features and "
                    "labels."
                )
            promised = int(header[1])
        elif content and not (count == 0 and _as_header(content) in _KAGGLE_HEADERS):
            count += 1
            yield _parse_line(origin, line_number, content, has_ids)
        elif not line or (promised is not None and count < promised and line.startswith(" ")):
            # An empty document. Where the count is promised, its line must have a space on it.
            count += 1
            yield _Line(line_number, labels=(), pairs="")
    if promised not in (None, count):
        raise InputError(
            f"{origin} promises {promised:,} documents in its first line, and has {count:,}."
        )


def _parse_line(origin: str, line_number: int, content: str, has_id: bool) -> _Line:
    id = ""
    if has_id:
        id, _, content = content.partition(",")
    match = _LINE.fullmatch(content)
    if match is None:
        valid_start = _LINE.match(content)
        last_space = content.rfind(" ", 0, valid_start.end() if valid_start else 0)
        raise InputError(
            f"{origin}, line {line_number}: expected `labels feature:value ...`, "
            f"and found {quote(content[last_space + 1 :])}."
        )
    labels = [label.strip().removeprefix("+") for label in (match["labels"] or "").split(",")]
    return _Line(line_number, tuple(filter(None, labels)), match["pairs"], id.strip())


def _without_label_zero(source: DocumentSource, lines: Iterator[_Line]) -> Iterator[_Line]:
    """LSHTC's label 0 is no label. Where only feature 0 suggested LSHTC, it may be a class."""
    may_be_svmlight = not source.reading.format
    first_lines: dict[bool, int] = {}  # The first with label 0, and the first without.
    for line in lines:
        may_be_svmlight = may_be_svmlight and line.pairs.lstrip().startswith("0:")
        if may_be_svmlight and source.reading.labelled and line.labels:
            first_lines.setdefault("0" in line.labels, line.number)
            if len(first_lines) > 1:
                raise InputError(
                    f"{source.origin}, line {first_lines[True]}: label 0 is a class with --format "
                    "svmlight, and no label with --format lshtc. Name the format."
                )
        yield line._replace(labels=tuple(label for label in line.labels if label != "0"))


def _matrix(origin: str, batch: list[_Line], format: str) -> CsrMatrix:
    numbers = np.array(" ".join(line.pairs for line in batch).replace(":", " ").split(), float)
    features = numbers[::2]
    values = numbers[1::2]
    offsets = offsets_of([line.pairs.count(":") for line in batch])
    too_large = (features >= _FEATURE_LIMIT) | ~(np.abs(values) < _VALUE_LIMIT)
    if too_large.any():
        line = batch[np.searchsorted(offsets, too_large.argmax(), "right") - 1]
        raise InputError(f"{origin}, line {line.number}: a feature's number or value is too large.")

    # Sums the values of a repeated feature. Only the features in use get columns meanwhile.
    table = native.TermTable()
    columns = table.add(features.astype(np.uint64))
    feature_of_column = table.hashes().astype(np.int32)
    targets = np.arange(len(feature_of_column), dtype=np.int32)
    if format == "lshtc":
        targets[feature_of_column == 0] = -1  # Drops feature 0, which is the row's number.
    compact = CsrMatrix(offsets, columns, len(feature_of_column), values.astype(np.float32))
    offsets, columns, sums = native.merge_columns(compact.matrix, targets)
    return CsrMatrix(offsets, feature_of_column[columns], _FEATURE_LIMIT, sums).where(sums != 0)


def _batches(
    source: DocumentSource, format: str, has_ids: bool
) -> Iterator[tuple[Documents, Chunk]]:
    lines = _parse_lines(source, format, has_ids)
    if format == "lshtc":
        lines = _without_label_zero(source, lines)
    for batch in in_batches(lines, lambda line: len(line.pairs)):
        line_numbers, labels, _, ids = zip(*batch, strict=True)
        matrix = _matrix(source.origin, batch, format)
        documents = Documents(matrix, labels, source.origin, line_numbers)
        yield documents, Chunk(line_numbers, [ids if has_ids else line_numbers])


def _sparse_format(name: str) -> DocumentFormat:
    def read(source: DocumentSource) -> DocumentFile:
        has_ids = _as_header(source.first_line) == _KAGGLE_TEST_HEADER
        form = f"{name} lines"
        if name == "lshtc" and " 0:" in source.first_line and not source.reading.format:
            form += ", whose feature 0 is a row's number (--format svmlight keeps it)"
        header = ["Id" if has_ids else "line"]
        table = Table(source.origin, form, header, chunks=iter(()), types={"line": int})
        return DocumentFile(table, _batches(source, name, has_ids), 0 if has_ids else None)

    return DocumentFormat(read, lambda source: _format_of(source.head, source.suffix) == name)


LSHTC = _sparse_format("lshtc")
SVMLIGHT = _sparse_format("svmlight")
XC = _sparse_format("xc")

"""A table's first rows, with guesses of its id, text and label columns."""

import random
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

from metatd.core.errors import InputError
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_id, as_labels, as_text, column_key, is_filler
from metatd.io.tables.workbook import sheets_in
from metatd.labels.depth import matcher_for
from metatd.project.previews.headers import open_as_batch

_ROWS_SHOWN = 10
_LONGEST_CELL_SHOWN = 500
_MOST_ROWS_READ = 300_000
_SAMPLE = 1000  # Filled cells of each column.
_LEAST_FIT = 0.5
_ID_HEADING = re.compile(r"(?i:\b|_)(?i:id|key|number|no|nr|ref|reference)\b|[a-z]I[Dd]\b")


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    is_unique: bool
    filled: float
    words: float  # In a filled cell, on average.
    fits: dict[str, float]  # By code: the share of its filled cells that are classes.


@dataclass(frozen=True)
class Guess:
    id: str | None
    text: list[str]
    labels: dict[str, str]  # By code.


@dataclass(frozen=True)
class TablePreview:
    form: str
    sheets: list[str]
    sheet: str | None
    columns: list[ColumnSummary]
    rows: list[list[str]]
    guess: Guess


@dataclass(frozen=True)
class _Column:
    summary: ColumnSummary
    sample: list[Any]
    texts: list[str]  # The same cells.
    cells: list[str]  # All of them, by row.
    is_serial: bool  # Whether it counts the rows.


def preview_table(
    path: Path,
    sheet: str | None,
    encoding: str | None,
    taxonomies: Mapping[str, Taxonomy],
    known_texts: Collection[Sequence[str]] = (),
) -> TablePreview:
    """`known_texts` are the text columns of the project's codes, which help to find the header."""
    table, sheet = open_as_batch(path, sheet, encoding, known_texts)
    cells: list[list[Any]] = [[] for _ in table.header]
    for chunk in table.chunks:
        for column, more in zip(cells, chunk.columns, strict=True):
            column += more
        if len(cells[0]) >= _MOST_ROWS_READ:
            break
    if not (cells and cells[0]):
        raise InputError(f"{table.origin} has a header and no rows.")

    columns = [_summarise(*pair, taxonomies) for pair in zip(table.header, cells, strict=True)]
    first_rows = zip(*(column[:_ROWS_SHOWN] for column in cells), strict=True)
    # A column with no heading, or the same one as another, cannot be named.
    counts = Counter(table.header)
    usable = [one for one in columns if one.summary.name and counts[one.summary.name] == 1]
    return TablePreview(
        form=table.form,
        sheets=sheets_in(path) if sheet else [],
        sheet=sheet,
        columns=[column.summary for column in columns],
        rows=[[as_text(cell)[:_LONGEST_CELL_SHOWN] for cell in row] for row in first_rows],
        guess=_guess(usable, taxonomies, known_texts),
    )


def _summarise(name: str, cells: list[Any], taxonomies: Mapping[str, Taxonomy]) -> _Column:
    texts = list(map(as_id, cells))
    filled = [position for position, text in enumerate(texts) if text]
    drawn = random.Random(0).sample(filled, min(len(filled), _SAMPLE))
    sample = [cells[position] for position in drawn]
    summary = ColumnSummary(
        name=name,
        is_unique=len(filled) == len(set(texts)) == len(texts),
        filled=len(filled) / len(texts),
        words=fmean(len(texts[position].split()) for position in drawn) if drawn else 0,
        fits={code: _fit(sample, taxonomy) for code, taxonomy in taxonomies.items()},
    )
    drawn_texts = [texts[position] for position in drawn]
    return _Column(summary, sample, drawn_texts, texts, _is_serial(texts))


def _is_serial(texts: list[str]) -> bool:
    head = texts[:_SAMPLE]
    if len(head) < 3 or not all(text.isdecimal() and len(text) < 20 for text in head):
        return False
    return all(second == first + 1 for first, second in pairwise(map(int, head)))


def _fit(sample: list[Any], taxonomy: Taxonomy) -> float:
    matcher = matcher_for(taxonomy)
    fitting = [
        all(matcher.match(label) for label in labels)
        for cell in sample
        if (labels := [x for x in as_labels(cell, "|") if not matcher.is_blank(x)])
    ]
    return fmean(fitting) if fitting else 0


def _guess(
    columns: list[_Column],
    taxonomies: Mapping[str, Taxonomy],
    known_texts: Collection[Sequence[str]],
) -> Guess:
    labels = {}
    for code, taxonomy in taxonomies.items():
        if label := _guess_label(columns, code, taxonomy):
            labels[code] = label
    others = [column for column in columns if column.summary.name not in labels.values()]
    id = _guess_id(others)
    by_name = {column.summary.name: column for column in columns}
    names = [_class_names(by_name[label], taxonomies[code]) for code, label in labels.items()]
    others = [column for column in others if column.summary.name != id]
    return Guess(id, _guess_text(others, known_texts, names[0] if names else {}), labels)


def _class_names(labels: _Column, taxonomy: Taxonomy) -> dict[int, str]:
    """By row, for some of those that have one class."""
    matcher = matcher_for(taxonomy)
    rows = [row for row, cell in enumerate(labels.cells) if cell]
    ids = {row: matcher.match(labels.cells[row]) for row in rows[:: 1 + len(rows) // _SAMPLE]}
    return {row: taxonomy.name(id) for row, id in ids.items() if id}


def _share_like_class(column: _Column, class_names: Mapping[int, str]) -> float:
    """How often a row's cell has a word that starts as one in its class's name."""

    def stems(text: str) -> set[str]:
        return set(re.findall(r"\b\w{4}", text[:_LONGEST_CELL_SHOWN].casefold()))

    alike = [bool(stems(column.cells[row]) & stems(name)) for row, name in class_names.items()]
    return fmean(alike) if alike else 0


def _guess_label(columns: list[_Column], code: str, taxonomy: Taxonomy) -> str | None:
    """Of the columns that hold classes: one named so, or ids before names, or the deepest."""
    matcher = matcher_for(taxonomy)

    def merit(column: _Column) -> tuple[bool, bool, float]:
        ids = [id for text in column.texts if (id := matcher.match(text))]
        depth = fmean(taxonomy.levels[taxonomy.number(id)] for id in ids) if ids else 1
        has_ids = 2 * sum(text in taxonomy for text in column.texts) > len(column.texts)
        is_named_so = column_key(column.summary.name) in ("label", column_key(code))
        return is_named_so, has_ids, depth * column.summary.fits[code]

    def is_constant(column: _Column) -> bool:
        return len(column.texts) > _ROWS_SHOWN and len(set(column.texts)) == 1

    fitting = [
        column
        for column in columns
        if column.summary.fits[code] >= _LEAST_FIT and not (column.is_serial or is_constant(column))
    ]
    return max(fitting, key=merit).summary.name if fitting else None


def _guess_id(columns: list[_Column]) -> str | None:
    """In a short table any column may be unique, so it must also be named or written as an id."""

    def is_named_so(column: _Column) -> bool:
        return bool(_ID_HEADING.search(column.summary.name))

    def is_written_so(column: _Column) -> bool:
        is_code = all(re.fullmatch(r"(?=.*\d)[\w/-]+", text) for text in column.texts)
        return column.is_serial or (is_code and column is columns[0])

    unique = [column for column in columns if column.summary.is_unique and column.summary.words < 2]
    likely = [*filter(is_named_so, unique), *filter(is_written_so, unique)]
    return likely[0].summary.name if likely else None


def _guess_text(
    columns: list[_Column], known_texts: Collection[Sequence[str]], class_names: Mapping[int, str]
) -> list[str]:
    by_key = {column_key(column.summary.name): column.summary.name for column in columns}
    for names in [*known_texts, ["text"]]:
        if all(column_key(name) in by_key for name in names):
            return [by_key[column_key(name)] for name in names]

    def merit(column: _Column) -> float:
        """Free text has many letters that are not repeated. A class's name gives the code away."""
        distinct = {text for text in column.texts if not is_filler(text) and "://" not in text}
        letters = sum(sum(map(str.isalpha, text[:_LONGEST_CELL_SHOWN])) for text in distinct)
        unlike_classes = 1.01 - _fit_to_any(column)
        relevance = 0.05 + _share_like_class(column, class_names)
        per_row = letters / max(len(column.texts), 1) * column.summary.filled
        return per_row * unlike_classes * relevance

    best = max(columns, key=merit, default=None)
    if best is None or not merit(best):
        return []

    def is_title_of_best(column: _Column) -> bool:
        """A title says most for its length, unless it is that of the row's class."""
        return (
            column_key(column.summary.name) == "title"
            and _fit_to_any(column) < _LEAST_FIT / 2
            and 2 * column.summary.words < best.summary.words
        )

    return [column.summary.name for column in columns if column is best or is_title_of_best(column)]


def _fit_to_any(column: _Column) -> float:
    return max(column.summary.fits.values(), default=0)

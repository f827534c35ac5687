"""A file to review or to merge: its rows, the machine's answers, and what tells the rows apart."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Offsets
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io import predictions_table
from metatd.io.cells import as_id, as_labels, as_text, column_key, without_padding
from metatd.io.documents.reading import ReadOptions
from metatd.io.predictions_table import GIVEN_LABEL
from metatd.io.sources import open_rows
from metatd.io.tables.table import Chunk
from metatd.io.tables.whole import is_path
from metatd.io.writers import unescape_formula
from metatd.review.ledger import BatchKind
from metatd.review.predicted_rows import ANSWER_COLUMNS, read_predictions
from metatd.storage.ledger_schema import row_key

NO_KEY = 0  # That of a row with no id and no text.


class QueueFile:
    """It is read whole, so that no later change to the file can put an answer on the wrong row."""

    def __init__(self, source: Any, reading: ReadOptions, batch_name: str | None = None) -> None:
        opened = open_rows(source, replace(reading, labelled=False))
        self.source = source
        self.reading = reading
        self.table = opened.table
        self.is_named_by_user = batch_name is not None
        self.name = batch_name or (Path(source).name.partition(".")[0] if is_path(source) else "")
        self.chunks: list[Chunk] = []
        parts = []
        for documents, chunk in opened.batches:
            documents.require_texts("A review")
            self.chunks.append(chunk)
            parts.append(documents)

        header = [column_key(name) for name in self.table.header]
        columns = reading.columns_among(header)
        no_rows = Documents(Texts(((),) * len(columns.text)), [], self.table.origin, [])
        self.documents = Documents.join(parts or [no_rows])
        self.texts = self.documents.require_texts("A review")
        self.text_columns = columns.text
        self.id_column = next((name for name in (columns.id, "id") if self.has(name)), None)
        self.label_separator = columns.label_separator or "|"

        self.kind = BatchKind[predictions_table.kind_for_review(header).name]
        self.has_answers = self.kind == BatchKind.AUDIT or self.has(predictions_table.LABEL)
        separator = columns.label_separator or ("" if columns.path_separator == "|" else "|")
        self.predictions = read_predictions(self.kind, self.column, separator)
        self._keys: dict[tuple[Any, ...], Offsets] = {}

    def __len__(self) -> int:
        return len(self.documents)

    def has(self, name: str | None) -> bool:
        return name is not None and self.table.find(name) is not None

    def column(self, name: str | None, read: Callable[[str], Any] = as_id) -> list[Any]:
        """A column that the file lacks is empty."""
        place = None if name is None else self.table.find(name)
        if place is None:
            return [read("")] * len(self)
        texts = [
            cell if isinstance(cell, str) else self.label_separator.join(as_labels(cell, ""))
            for chunk in self.chunks
            for cell in chunk.columns[place]
        ]
        values = {text: read(unescape_formula(text)) for text in set(texts)}
        return [values[text] for text in texts]

    def keys(self, columns: Columns) -> Offsets:
        """Each row's key under some batch's columns, which this file may have renamed since."""
        text_columns = columns.text if all(map(self.has, columns.text)) else self.text_columns
        id_column = columns.id if columns.id is None or self.has(columns.id) else self.id_column
        layout = text_columns, id_column, columns.field
        if layout not in self._keys:
            texts: Sequence[Sequence[str]] = self.texts.columns
            if text_columns != self.text_columns:
                texts = [self.column(name, as_text) for name in text_columns]
            fields = [self.column(name) for name in columns.field]
            rows = zip(self.column(id_column), zip(*texts, strict=True), *fields, strict=True)
            keys = (
                row_key(id, cells, others) if id or "".join(cells).strip() else NO_KEY
                for id, cells, *others in rows
            )
            self._keys[layout] = np.fromiter(keys, np.int64, len(self))
        return self._keys[layout]

    def rows_answered_differently(self, keys: Offsets) -> list[list[int]]:
        """Each set of rows that share a key, although the machine answered them differently."""
        _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        same_key = defaultdict(list)
        for row in np.flatnonzero((sizes[groups] > 1) & (keys != NO_KEY)).tolist():
            same_key[groups[row]].append(row)
        return [
            rows
            for rows in same_key.values()
            if len({self.predictions[row].answer for row in rows}) > 1
        ]

    def key_columns(self, named: Sequence[str]) -> Columns:
        """The id, the texts, the `named` columns, and every other that the answers depend on."""
        names = list(named)
        for listed in sorted(set(self.column(predictions_table.BY_COLUMNS, as_text))):
            names += listed.split("|") if listed else []
        if self.kind != BatchKind.PREDICTIONS:  # One text may have been given two codes.
            names.append(GIVEN_LABEL)
        in_key = {column_key(name) for name in (*self.text_columns, self.id_column) if name}
        fields = []
        for name in names:
            if column_key(name) not in in_key:
                in_key.add(column_key(name))
                fields.append(name)
        columns = Columns(
            text=self.text_columns,
            label=(),
            id=self.id_column,
            field=tuple(fields),
            label_separator=self.reading.columns.label_separator,
            path_separator=self.reading.columns.path_separator,
        )
        if same_key := self.rows_answered_differently(self.keys(columns)):
            more = [name for name in self._columns_between(same_key) if name not in fields]
            columns = columns.replace(field=(*fields, *more))
        return columns

    def _columns_between(self, same_key: list[list[int]]) -> Sequence[str]:
        """For a file that does not say what its rules read: a column that explains the answers.

        The one with the fewest values is the likeliest. If none does, the answers themselves do.
        """
        header = self.table.header
        values_by_column = {}
        for name in header:
            if header.count(name) > 1 or predictions_table.is_added_column(column_key(name)):
                continue
            cells = self.column(name, lambda cell: without_padding(column_key(cell)))
            answers = defaultdict(set)
            for group, rows in enumerate(same_key):
                for row in rows:
                    answers[group, cells[row]].add(self.predictions[row].answer)
            if all(len(found) == 1 for found in answers.values()):
                values_by_column[name] = len(set(cells))
        if values_by_column:
            return [min(values_by_column, key=values_by_column.__getitem__)]
        return list(filter(self.has, ANSWER_COLUMNS))

    def hash_of_answers(self) -> str:
        """Equal for a file that has been sorted or saved again."""
        answers = {(row.named_labels, row.name) for row in self.predictions}
        bare = sorted({(*map(without_padding, labels), name) for labels, name in answers})
        return hashlib.sha256(ascii(bare).encode()).hexdigest()


def open_queue_file(
    source: Any, reading: ReadOptions, earlier: Sequence[Columns], batch_name: str | None = None
) -> QueueFile:
    """If the file lacks the model's text columns, those of an `earlier` batch will do."""
    for text in text_columns_in(source, reading, [reading.columns, *earlier]):
        return QueueFile(source, with_text_columns(reading, text), batch_name)
    return QueueFile(source, reading, batch_name)


def with_text_columns(reading: ReadOptions, text: tuple[str, ...]) -> ReadOptions:
    return replace(reading, columns=reading.columns.replace(text=text), text_remembered=False)


def text_columns_in(
    source: Any, reading: ReadOptions, layouts: Sequence[Columns]
) -> Iterator[tuple[str, ...]]:
    """Those of `layouts` that the file has. There are none to try if --text names them."""
    can_be_read_twice = not is_path(source) or Path(source).is_file()
    if not (reading.text_remembered and can_be_read_twice):
        return
    for text in dict.fromkeys(columns.text for columns in layouts):
        try:
            table = open_rows(
                source, replace(with_text_columns(reading, text), labelled=False)
            ).table
        except InputError:
            continue
        if all(table.find(name) is not None for name in text):
            yield text

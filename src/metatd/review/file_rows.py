"""The rows of a file to review, each distinct one once, with its answer and its place in line."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from metatd.core.errors import InputError, check_choice
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote_list
from metatd.core.ndarrays import Bools, Doubles, Indices, Offsets
from metatd.core.sparse import FIRST
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.io.writers import unescape_formula
from metatd.labels.corrections import DecidedRow
from metatd.model.predictor import Predictor
from metatd.review.ledger import BatchKind
from metatd.review.ordering import ORDERS, teaching_order
from metatd.review.predicted_rows import LabelCheck, PredictedRow
from metatd.review.queue_file import NO_KEY, QueueFile
from metatd.storage.code_list import CodeList

log = get_logger(__name__)

Value = TypeVar("Value", bound=Hashable)


@dataclass(frozen=True)
class QueueSettings:
    order: str = ORDERS[0]
    double_share: float = 0.0
    check_share: float | None = None
    precision: float | None = None  # What spot checks test. By default, what the statuses show.
    batch: str | None = None  # Its name, in place of the file's.

    def __post_init__(self) -> None:
        check_choice("--order", self.order, ORDERS)
        shares = {"--double-share": self.double_share, "--check-share": self.check_share}
        for flag, share in shares.items():
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"{flag} must be a share up to 1, such as 0.1, not {share}.")


def numbered(values: Iterable[Value]) -> tuple[Indices, list[Value]]:
    """Each value's number, and the distinct values by number."""
    numbers: dict[Value, int] = {}
    found = [numbers.setdefault(value, len(numbers)) for value in values]
    return np.array(found, np.int32), list(numbers)


def _checked_predictions(file: QueueFile, rows: Offsets, code_list: CodeList) -> list[PredictedRow]:
    check = LabelCheck(file.predictions, code_list, file.label_separator)
    predictions = [file.predictions[row] for row in rows.tolist()]
    answered = [row for row in predictions if row.labels]
    if misfits := [row for row in answered if check.checked(row) is None]:
        problem = (
            f"The model's code list lacks the labels of {plural(len(misfits), 'row')} of "
            f"{file.table.origin}, or has other names for them: "
            f"{quote_list(dict.fromkeys(row.labels[0] for row in misfits))}."
        )
        if 2 * len(misfits) > len(answered):
            raise InputError(f"{problem} Serve the model that this file was coded with.")
        log.warning(f"{problem} Those rows are for review.")
    return list(map(check.sent_to_review, predictions))


class FileRows:
    """A row's place is its number among the distinct rows. Nothing here changes once it is read."""

    def __init__(
        self,
        file: QueueFile,
        columns: Columns,
        code_list: CodeList,
        predictor: Predictor,
        settings: QueueSettings,
    ) -> None:
        """`columns` are those that make up a row's key."""
        self.file = file
        self.columns = columns
        self.is_audit = file.kind == BatchKind.AUDIT

        keys, firsts, counts = np.unique(file.keys(columns), return_index=True, return_counts=True)
        in_file_order = np.argsort(firsts)
        in_file_order = in_file_order[keys[in_file_order] != NO_KEY]
        self.keys: Offsets = keys[in_file_order]
        self.file_rows: Offsets = firsts[in_file_order]  # Where each first stands in the file.
        self.repeats: Offsets = counts[in_file_order]  # How many rows of the file it stands for.
        self.places = {key: place for place, key in enumerate(self.keys.tolist())}

        extra_columns = dict(file.texts.extra_columns) | {
            name: tuple(file.column(name)) for name in columns.field
        }
        self.texts = Texts(file.texts.columns, extra_columns).take(self.file_rows)
        ids = file.column(columns.id)
        self.ids: list[str] = [ids[row] for row in self.file_rows.tolist()]

        predictions = _checked_predictions(file, self.file_rows, code_list)
        labels = [row.labels for row in predictions]
        self.scores: Doubles = np.array([row.score for row in predictions], float)
        if not file.has_answers and predictions:
            labels, self.scores = self._predict(predictor)
        self.answers, self.label_sets = numbered(labels)
        self.sources, self.source_names = numbered(row.source for row in predictions)
        self.given = [(self.is_audit and row.named_labels) or row.given for row in predictions]
        self.choices = [row.choices for row in predictions]
        self.is_auto: Bools = np.array([row.status == "auto" for row in predictions], bool)
        self.is_doubtful: Bools = np.array([row.status == "review" for row in predictions], bool)

        self._draw(settings)

    def __len__(self) -> int:
        return len(self.keys)

    def _predict(self, predictor: Predictor) -> tuple[list[tuple[str, ...]], Doubles]:
        ids = predictor.pipeline.taxonomy.ids
        documents = Documents(self.texts, [()] * len(self), "", range(len(self)))
        batches = ((batch.content, None) for batch in documents.batches())
        labels = []
        scores = []
        with progress("Predicting") as advance:
            for _, answers in predictor.answer_each(batches, Executor()):
                ranked = answers.ranked
                given = ranked.where(ranked.ranks() < ranked.per_entry(answers.label_counts))
                labels += [tuple(ids[number] for number in row) for row in given.tolists()]
                scores.append(ranked.reduce(ranked.values, FIRST))
                advance(len(ranked))
        return labels, np.concatenate(scores).astype(float)

    def _draw(self, settings: QueueSettings) -> None:
        """A row's random numbers are parts of its key, and so the same on every server."""
        for_double, for_order = ((self.keys >> shift) % 2**21 / 2**21 for shift in (0, 42))
        # It counts only for a row that is for review.
        self.is_double: Bools = for_double < settings.double_share

        def in_order(rows: Offsets) -> Offsets:
            if settings.order == "random":
                return rows[np.argsort(for_order[rows])]
            if settings.order == "teaching" and self.is_audit:
                return rows[np.argsort(self.scores[rows], kind="stable")]
            if settings.order == "teaching":
                return rows[teaching_order(self.scores[rows], self.answers[rows])]
            return rows

        # A settled row comes up too, if spot checks return it or its decision is reopened.
        parts = np.flatnonzero(self.is_doubtful), np.flatnonzero(~self.is_doubtful)
        self.order: Offsets = np.concatenate([in_order(rows) for rows in parts])

    def content(self, place: int) -> DecidedRow:
        return DecidedRow(
            id=self.ids[place],
            texts=tuple(unescape_formula(column[place]) for column in self.texts.columns),
            labels=(),
            origin=self.file.table.origin,
            row=self.file.documents.rows[self.file_rows[place]],
            fields={name: self.texts.extra_columns[name][place] for name in self.columns.field},
        )

    def suggested(self, place: int) -> tuple[str, ...]:
        labels: tuple[str, ...] = self.label_sets[self.answers[place]]
        return labels

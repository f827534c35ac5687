"""The rows of a file to review, each distinct one once, with its copies and its place in line."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from metatd.core.errors import InputError, check_choice
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.kernels import native
from metatd.core.messages import get_logger, plural, quote_list
from metatd.core.ndarrays import Bools, Doubles, Indices, Offsets, offsets_of
from metatd.core.sparse import FIRST, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts, identity
from metatd.features.copies import near_copies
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

_CHECK_SHARE = 0.02
_MOST_CHECKS = 400  # So many measure a precision of 0.9 to within 0.03.


@dataclass(frozen=True)
class QueueSettings:
    order: str = ORDERS[0]
    double_share: float = 0.0
    check_share: float | None = None
    batch: str | None = None  # Its name, in place of the file's.

    def __post_init__(self) -> None:
        check_choice("--order", self.order, ORDERS)
        shares = {"--double-share": self.double_share, "--check-share": self.check_share}
        for flag, share in shares.items():
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"{flag} must be a share up to 1, such as 0.1, not {share}.")


def _numbered(values: Iterable[Value]) -> tuple[Indices, list[Value]]:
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


class Queue:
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
        self.answers, self.label_sets = _numbered(labels)
        self.sources, self.source_names = _numbered(row.source for row in predictions)
        self.given = [(self.is_audit and row.named_labels) or row.given for row in predictions]
        self.choices = [row.choices for row in predictions]
        self.is_auto: Bools = np.array([row.status == "auto" for row in predictions], bool)
        self.is_doubtful: Bools = np.array([row.status == "review" for row in predictions], bool)
        by_model = np.array([row.source == "model" for row in predictions], bool)
        self.is_auto_by_model: Bools = self.is_auto & by_model

        self._draw(settings)
        self._find_copies()
        searched = zip(self.ids, self.texts.joined(), strict=True)
        lines = [identity(f"{id} {text}").encode(errors="replace") for id, text in searched]
        self._line_offsets = offsets_of([len(line) for line in lines])
        self._lines = np.frombuffer(b"".join(lines), np.uint8)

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
        for_double, for_check, for_order = (
            (self.keys >> shift) % 2**21 / 2**21 for shift in (0, 21, 42)
        )
        self.is_double: Bools = self.is_doubtful & (for_double < settings.double_share)
        check_share = settings.check_share
        if check_share is None:
            automatic = max(int(self.is_auto_by_model.sum()), 1)
            check_share = min(_CHECK_SHARE, _MOST_CHECKS / automatic)
        self.is_check: Bools = self.is_auto_by_model & (for_check < check_share)

        doubtful = np.flatnonzero(self.is_doubtful)
        if settings.order == "random":
            doubtful = doubtful[np.argsort(for_order[doubtful])]
        elif settings.order == "teaching" and self.is_audit:
            doubtful = doubtful[np.argsort(self.scores[doubtful], kind="stable")]
        elif settings.order == "teaching":
            doubtful = doubtful[teaching_order(self.scores[doubtful], self.answers[doubtful])]
        checks = np.flatnonzero(self.is_check)
        turns = np.concatenate([np.arange(len(doubtful)), for_order[checks] * len(doubtful)])
        in_line = np.concatenate([doubtful, checks])[np.argsort(turns, kind="stable")]
        # A settled row comes up too, if a decision on it has been reopened.
        settled = np.flatnonzero(~self.is_doubtful & ~self.is_check)
        self.order: Offsets = np.concatenate([in_line, settled])

    def _find_copies(self) -> None:
        """Among the doubtful rows with the same answer and fields. A check stands by itself."""
        rows = np.flatnonzero(self.is_doubtful)
        texts = self.texts.take(rows)
        answers = self.answers[rows].tolist()
        contexts, _ = _numbered(
            zip(answers, *map(texts.extra_column, self.columns.field), strict=True)
        )
        wordings, _ = _numbered(zip(map(identity, texts.joined()), contexts.tolist(), strict=True))
        firsts = np.unique(wordings, return_index=True)[1]
        labels = [self.label_sets[answers[first]] for first in firsts.tolist()]
        near = near_copies(Documents(texts.take(firsts), labels, "", range(len(firsts))))
        clusters = np.unique(near[wordings] * np.int64(len(self)) + contexts, return_inverse=True)[
            1
        ]

        self.wordings = np.full(len(self), -1)
        self.wordings[rows] = wordings
        self._clusters = np.full(len(self), -1)
        self._clusters[rows] = clusters
        self._members = CsrPattern.from_keys(
            clusters * np.int64(len(self)) + rows, int(clusters.max(initial=-1)) + 1, len(self)
        )

    def copies(self, place: int) -> Indices:
        """The rows that are like this one, itself too."""
        cluster = self._clusters[place]
        return self._members[cluster] if cluster >= 0 else np.array([place], np.int32)

    def with_words(self, words: str, among: Bools) -> Bools:
        """The rows whose id and text have each of the words, or a longer one with it inside."""
        for word in sorted(identity(words).split(), key=len, reverse=True):
            wanted = np.frombuffer(word.encode(errors="replace"), np.uint8)
            found = native.rows_with(self._line_offsets, self._lines, wanted, among.view(np.uint8))
            among = found.view(bool)
        return among

    def row(self, place: int, labels: tuple[str, ...] = ()) -> DecidedRow:
        return DecidedRow(
            id=self.ids[place],
            texts=tuple(unescape_formula(column[place]) for column in self.texts.columns),
            labels=labels,
            origin=self.file.table.origin,
            row=self.file.documents.rows[self.file_rows[place]],
            fields={name: self.texts.extra_columns[name][place] for name in self.columns.field},
        )

    def suggested(self, place: int) -> tuple[str, ...]:
        labels: tuple[str, ...] = self.label_sets[self.answers[place]]
        return labels

"""The rows of a file to review, each distinct one once, with its copies and its place in line."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from metatd.core.arrays import FIRST, Bools, Doubles, Indices, Lists, Offsets, offsets_of
from metatd.core.errors import InputError, Tally, check_choice, counted, some
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.kernels import native
from metatd.data.documents import Documents, Texts, identity
from metatd.features.copies import near_copies
from metatd.io.writers import undefused
from metatd.labelling.corrections import CodedRow
from metatd.model.answering import Answerer
from metatd.office.coded_file import EMPTY, CodedFile, Machine
from metatd.office.ordering import ORDERS, teaching_order

log = logging.getLogger(__name__)

_CHECK_SHARE, _MOST_CHECKS = 0.02, 400  # By default. So many measure a precision of 0.9 to ±0.03.


@dataclass(frozen=True)
class Plan:
    order: str = ORDERS[0]
    double_share: float = 0.0
    check_share: float | None = None

    def __post_init__(self) -> None:
        check_choice("--order", self.order, ORDERS)
        for flag, share in (
            ("--double-share", self.double_share),
            ("--check-share", self.check_share),
        ):
            if share is not None and not 0 <= share <= 1:
                raise InputError(f"{flag} must be a share up to 1, such as 0.1, not {share}.")


def _numbered(values: list[Any]) -> tuple[Indices, list[Any]]:
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(x, len(numbers)) for x in values], np.int32), list(numbers)


class Queue:
    """A row's place is its number among the distinct rows. Nothing here changes once it is read."""

    def __init__(
        self, coded: CodedFile, answerer: Answerer, plan: Plan, executor: Executor
    ) -> None:
        self.coded, self.places = coded, dict[int, int]()
        parts, said, mixed = [], list[Machine](), Tally()
        with progress("Reading the queue") as advance:
            for batch, _, rows in coded.batches():
                new = []
                for number, row in enumerate(rows):
                    if row.key == EMPTY:
                        continue
                    if (place := self.places.setdefault(row.key, len(said))) == len(said):
                        new.append(number)
                        said.append(row)
                        continue
                    if row.labels != said[place].labels and not coded.is_audit:
                        mixed.add(f"row {batch.rows[number]}")
                    if row.status == "review":
                        said[place] = row
                parts.append(
                    batch if len(new) == len(batch) else batch.take(np.array(new, np.int64))
                )
                advance(len(batch))
        if mixed.count:
            log.warning(
                "One decision will hold for rows that have one text but different answers: "
                f"{mixed}. "
                "Name their ids with --id, or the column that tells them apart with --key."
            )
        nothing = Documents(Texts(((),) * len(coded.columns.text)), [], coded.table.origin, [])
        self.documents = Documents.join(parts or [nothing])
        assert isinstance(self.documents.content, Texts)
        self.texts, self.keys = self.documents.content, np.array(list(self.places), np.int64)
        labels, statuses, sources = (
            [getattr(row, x) for row in said] for x in ("labels", "status", "source")
        )
        self.given, self.choices = [row.given for row in said], [row.choices for row in said]
        self.scores: Doubles = np.array([row.score for row in said], float)
        if not coded.has_answers and said:
            labels, self.scores = self._predicted(answerer, executor)
        self.answers, self.label_sets = _numbered(labels)
        self.sources, self.source_names = _numbered(sources)
        self.is_auto, self.is_uncodable = (
            np.array([s == x for s in statuses], bool) for x in ("auto", "uncodable")
        )
        self.is_doubtful: Bools = ~self.is_auto & ~self.is_uncodable
        self.is_models: Bools = self.is_auto & np.array([s == "model" for s in sources], bool)
        taxonomy = answerer.pipeline.taxonomy
        if unknown := {id for own in self.label_sets for id in own if id not in taxonomy}:
            log.warning(
                f"The model's taxonomy lacks {counted(len(unknown), 'label')} of the queue: "
                f"{some(sorted(unknown))}."
            )
        self._draw(plan)
        self._find_copies()
        searched = zip(self.documents.ids or [""] * len(said), self.texts.joined(), strict=True)
        lines = [identity(f"{id} {text}").encode(errors="replace") for id, text in searched]
        self._searched = (
            offsets_of([len(line) for line in lines]),
            np.frombuffer(b"".join(lines), np.uint8),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def _predicted(
        self, answerer: Answerer, executor: Executor
    ) -> tuple[list[tuple[str, ...]], Doubles]:
        labels, scores, ids = [], [], answerer.pipeline.taxonomy.ids
        batches = ((batch.content, None) for batch in self.documents.batches())
        with progress("Predicting") as advance:
            for _, answers in answerer.answer_each(batches, executor):
                ranked = answers.ranked
                given = ranked.where(ranked.places() < ranked.spread(answers.label_counts))
                labels += [tuple(ids[number] for number in own) for own in given.tolists()]
                scores.append(ranked.reduce(ranked.values, FIRST))
                advance(len(ranked))
        return labels, np.concatenate(scores).astype(float)

    def _draw(self, plan: Plan) -> None:
        """A row's lots are parts of its key, and so the same on every server and in any order."""
        for_double, for_check, for_order = (
            (self.keys >> shift) % 2**21 / 2**21 for shift in (0, 21, 42)
        )
        self.is_double: Bools = self.is_doubtful & (for_double < plan.double_share)
        share = plan.check_share
        if share is None:
            share = min(_CHECK_SHARE, _MOST_CHECKS / max(int(self.is_models.sum()), 1))
        self.is_check: Bools = self.is_models & (for_check < share)
        doubtful, checks = np.flatnonzero(self.is_doubtful), np.flatnonzero(self.is_check)
        if plan.order == "random":
            doubtful = doubtful[np.argsort(for_order[doubtful])]
        elif plan.order == "teaching" and self.coded.is_audit:
            doubtful = doubtful[np.argsort(self.scores[doubtful], kind="stable")]
        elif plan.order == "teaching":
            doubtful = doubtful[teaching_order(self.scores[doubtful], self.answers[doubtful])]
        turns = np.concatenate([np.arange(len(doubtful)), for_order[checks] * len(doubtful)])
        self.order: Offsets = np.concatenate([doubtful, checks])[np.argsort(turns, kind="stable")]

    def _find_copies(self) -> None:
        """Among the doubtful rows. A check must be judged by itself."""
        rows = np.flatnonzero(self.is_doubtful)
        self.wordings, self._clusters = np.full(len(self), -1), np.full(len(self), -1)
        own = self.texts.take(rows)
        beside = [
            *map(own.beside, self.coded.key_fields),
            ["|".join(self.given[n]) for n in rows.tolist()],
        ]
        contexts, _ = _numbered(list(zip(*beside, strict=True)))
        wordings, _ = _numbered(
            list(zip(map(identity, own.joined()), contexts.tolist(), strict=True))
        )
        firsts = np.unique(wordings, return_index=True)[1]
        labels = [self.label_sets[answer] for answer in self.answers[rows[firsts]].tolist()]
        near = near_copies(Documents(own.take(firsts), labels, "", range(len(firsts))))
        clusters = np.unique(near[wordings] * np.int64(len(self)) + contexts, return_inverse=True)[
            1
        ]
        self.wordings[rows], self._clusters[rows] = wordings, clusters
        self._members = Lists.from_keys(
            clusters * np.int64(len(self)) + rows, int(clusters.max(initial=-1)) + 1, len(self)
        )

    def copies(self, place: int) -> Indices:
        """The rows that are like this one, itself too."""
        cluster = self._clusters[place]
        return self._members[cluster] if cluster >= 0 else np.array([place], np.int32)

    def holding(self, words: str, among: Bools) -> Bools:
        """The rows whose id and text have each of the words, or a longer one with it inside."""
        for word in sorted(identity(words).split(), key=len, reverse=True):
            wanted = np.frombuffer(word.encode(errors="replace"), np.uint8)
            among = native.rows_with(*self._searched, wanted, among.view(np.uint8)).view(bool)
        return among

    def row(self, place: int, labels: tuple[str, ...] = ()) -> CodedRow:
        documents, texts = self.documents, self.texts
        return CodedRow(
            undefused(documents.ids[place]) if documents.ids else "",
            tuple(undefused(column[place]) for column in texts.columns),
            *(labels, documents.origin, documents.rows[place]),
            {
                name: undefused(texts.side[name][place]) if name in texts.side else ""
                for name in self.coded.key_fields
            },
        )

    def suggested(self, place: int) -> tuple[str, ...]:
        labels: tuple[str, ...] = self.label_sets[self.answers[place]]
        return labels

"""How a model did on documents that it had not seen, and the answers that are safe by that."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import FIRST, SUM, Bools, Floats, Lists, Offsets, Rows
from metatd.core.parts import Part, ensure
from metatd.data.taxonomy import Taxonomy
from metatd.metrics.bounds import Z_95, lower_bound
from metatd.scoring.ancestors import NEGLIGIBLE, Pooling, fallbacks, with_ancestors
from metatd.scoring.cut import Cut


class SafeScore(NamedTuple):
    threshold: float  # Infinite if no score is safe.
    answers: int  # Of the held-out ones, how many reach it.
    best_precision: float  # The most that any threshold could promise.


class Outcomes(Part):
    """What happens as a threshold falls past each score: the change in answers, and in hits."""

    scores: Floats
    answers: NDArray[np.int8]
    hits: NDArray[np.int8]

    def __post_init__(self) -> None:
        ensure(len(self.scores) == len(self.answers) == len(self.hits), "a score has no outcome")

    def lowest_safe(
        self, precision: float, z: float, counted: Bools | slice = slice(None)
    ) -> SafeScore:
        order = np.argsort(-self.scores[counted])
        scores = self.scores[counted][order]
        ends = np.diff(scores, append=-1) < 0  # No threshold can part equal scores.
        answers, hits = (x[counted][order].cumsum()[ends] for x in (self.answers, self.hits))
        bounds = lower_bound(hits, np.maximum(answers, 0), z)
        best = float(bounds.max(initial=0))
        if not len(safe := np.flatnonzero(bounds >= precision)):
            return SafeScore(math.inf, 0, best)
        return SafeScore(float(scores[ends][safe[-1]]), int(answers[safe[-1]]), best)


@dataclass(frozen=True)
class Verdicts:
    accepted: Offsets  # By document, how many of its labels are safe.
    ancestors: Rows | None  # If it has none, the safe ancestor that it backs off to, if any.


@dataclass(frozen=True)
class Promise:
    labels: SafeScore
    ancestors: SafeScore | None
    share: float  # Of the labels, how many to expect to be accepted.
    backed_off_share: float  # Of the documents.
    negligible: float

    def judge(self, ranked: Rows, counts: Offsets, known: Taxonomy, pooling: Pooling) -> Verdicts:
        safe = ranked.reduce(ranked.values >= self.labels.threshold, SUM).astype(np.int64)
        accepted = np.minimum(safe, counts)
        if self.ancestors is None:
            return Verdicts(accepted, None)
        doubtful = ranked.where(np.repeat(accepted == 0, ranked.sizes))
        chains = fallbacks(doubtful, known, pooling, self.negligible)
        chains = chains.where(chains.values >= self.ancestors.threshold)
        return Verdicts(accepted, chains.where(chains.places() == 0))


class TrackRecord(Part):
    documents: int
    known_terms: float  # The share of a new document's terms that the model can expect to know.
    labels: Outcomes
    ancestors: Outcomes
    best_scores: Floats  # For each of `ancestors`, that of its document's best class.
    z: float = Z_95  # Of the confidence bound that must reach the precision.
    negligible: float = NEGLIGIBLE

    def __post_init__(self) -> None:
        ensure(len(self.best_scores) == len(self.ancestors.scores), "an ancestor has no document")
        ensure(self.documents > 0, "the track record is empty")
        ensure(self.z > 0, "the promise has no confidence")

    def promise(self, precision: float, back_off: bool) -> Promise:
        labels = self.labels.lowest_safe(precision, self.z)
        share = labels.answers / max(len(self.labels.scores), 1)
        if not back_off:
            return Promise(labels, None, share, 0.0, self.negligible)
        # The ancestors must reach the precision by themselves, with no help from the safe labels.
        doubtful = self.best_scores < labels.threshold
        ancestors = self.ancestors.lowest_safe(precision, self.z, doubtful)
        return Promise(
            labels, ancestors, share, ancestors.answers / self.documents, self.negligible
        )


def track_record(
    ranked: Rows, truth: Lists, cut: Cut, taxonomy: Taxonomy, pooling: Pooling, known_terms: float
) -> TrackRecord:
    """`ranked` holds out-of-fold probabilities."""
    labels = ranked.where(ranked.places() < np.repeat(cut.counts(ranked), ranked.sizes))
    each = np.ones(len(labels.indices), np.int8)
    chains = fallbacks(ranked, taxonomy, pooling)
    right = chains.within(with_ancestors(truth, taxonomy)[1]).astype(np.int8)
    # A document gains its answer at its highest ancestor, and then trades it for deeper ones.
    highest = chains.places() == chains.spread(chains.sizes) - 1
    traded = np.where(highest, 0, np.roll(right, -1)).astype(np.int8)
    return TrackRecord(
        len(ranked),
        known_terms,
        Outcomes(labels.values, each, labels.within(truth).astype(np.int8)),
        Outcomes(chains.values, highest.astype(np.int8), right - traded),
        chains.spread(ranked.reduce(ranked.values, FIRST)),
    )

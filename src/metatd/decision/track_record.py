"""How a model did on documents that it had not seen, and the answers that are safe by that."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.arrays import FIRST, SUM, Bools, Floats, Lists, Offsets, Rows
from metatd.decision.ancestors import Pooling, fallbacks, with_ancestors
from metatd.decision.cut import Cut
from metatd.metrics.bounds import lower_bound
from metatd.parts import Part, ensure
from metatd.taxonomy import Taxonomy


class SafeScore(NamedTuple):
    threshold: float  # Infinite if no score is safe.
    answers: int  # Of the held-out ones, how many reach it.
    best_precision: float  # The most that any threshold could promise.


class Outcomes(Part, kind="outcomes"):
    """What happens as a threshold falls past each score: the change in answers, and in hits."""

    scores: Floats
    answers: NDArray[np.int8]
    hits: NDArray[np.int8]

    def __post_init__(self) -> None:
        ensure(len(self.scores) == len(self.answers) == len(self.hits), "a score has no outcome")

    def lowest_safe(self, precision: float, counted: Bools | slice = slice(None)) -> SafeScore:
        order = np.argsort(-self.scores[counted])
        scores = self.scores[counted][order]
        ends = np.diff(scores, append=-1) < 0  # No threshold can part equal scores.
        answers, hits = (x[counted][order].cumsum()[ends] for x in (self.answers, self.hits))
        bounds = lower_bound(hits, np.maximum(answers, 0))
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

    def judge(self, ranked: Rows, counts: Offsets, known: Taxonomy, pooling: Pooling) -> Verdicts:
        safe = ranked.fold(ranked.values >= self.labels.threshold, SUM).astype(np.int64)
        accepted = np.minimum(safe, counts)
        if self.ancestors is None:
            return Verdicts(accepted, None)
        chains = fallbacks(ranked.where(np.repeat(accepted == 0, ranked.sizes)), known, pooling)
        chains = chains.where(chains.values >= self.ancestors.threshold)
        return Verdicts(accepted, chains.where(chains.places() == 0))


class TrackRecord(Part, kind="track record"):
    documents: int
    known_terms: float  # The share of a new document's terms that the model can expect to know.
    labels: Outcomes
    ancestors: Outcomes
    best_scores: Floats  # For each of `ancestors`, that of its document's best class.

    def __post_init__(self) -> None:
        ensure(len(self.best_scores) == len(self.ancestors.scores), "an ancestor has no document")
        ensure(self.documents > 0, "the track record is empty")

    def promise(self, precision: float, back_off: bool) -> Promise:
        labels = self.labels.lowest_safe(precision)
        share = labels.answers / max(len(self.labels.scores), 1)
        if not back_off:
            return Promise(labels, None, share, 0.0)
        # The ancestors must reach the precision by themselves, with no help from the safe labels.
        ancestors = self.ancestors.lowest_safe(precision, self.best_scores < labels.threshold)
        return Promise(labels, ancestors, share, ancestors.answers / self.documents)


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
        chains.spread(ranked.fold(ranked.values, FIRST)),
    )

"""How a model did on documents that it had not seen, and the answers that are safe by that."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.back_off import NEGLIGIBLE, Pooling, fallbacks, with_ancestors
from metatd.confidence.bounds import Z_95, lower_bound
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools, Doubles, Floats, Integers, Offsets, Reals
from metatd.core.sparse import FIRST, SUM, CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy
from metatd.ranking.label_selection import LabelSelector

DRIFT_FEATURES = ("known wording", "length", "best score")
LEAST_INDEPENDENT = 50
LEAST_GROUPS = 10
_LEAST_REPEATS = 30
# Among few rows, the luckiest of all thresholds passes a plain 95% bound too often.
_FEW, _Z_FOR_FEW = 10_000, 2.0
_LEAST_SAFE = 0.1  # A precision that is met on average would otherwise let plain guesses in.


class Threshold(NamedTuple):
    threshold: float  # Infinite if no score is safe.
    answers: float  # Of the held-out ones, how many reach it.
    best_precision: float  # The most that any threshold could promise.


class Outcomes(Component):
    """What happens as a threshold falls past each score: the change in answers, and in hits."""

    scores: Floats
    answers: NDArray[np.int8]
    hits: NDArray[np.int8]
    weights: Floats | None = None

    def __post_init__(self) -> None:
        ensure(len(self.scores) == len(self.answers) == len(self.hits), "a score has no outcome")
        ensure(
            self.weights is None or len(self.weights) == len(self.scores), "a score has no weight"
        )

    @property
    def counts(self) -> Doubles:
        return np.ones(len(self.scores)) if self.weights is None else self.weights.astype(float)

    def lowest_safe(
        self,
        precision: float,
        z: float,
        inflation: float = 1.0,
        counted: Bools | slice = slice(None),
        least: float = 0.0,
    ) -> Threshold:
        order = np.argsort(-self.scores[counted])
        scores, weights = self.scores[counted][order], self.counts[counted][order]
        ends = np.diff(scores, append=-1) < 0  # No threshold can part equal scores.
        ends &= scores >= least
        answers, hits, squares = (
            (x[counted][order] * by).cumsum()[ends]
            for x, by in ((self.answers, weights), (self.hits, weights), (self.answers, weights**2))
        )
        # Kish's rule: unequal weights say as much as this share of their sum in plain rows would.
        worth = np.maximum(answers, 0) / np.maximum(squares, 1e-30) / inflation
        bounds = lower_bound(hits * worth, answers * worth, z)
        best = float(bounds.max(initial=0))
        if not len(safe := np.flatnonzero(bounds >= precision)):
            return Threshold(math.inf, 0, best)
        return Threshold(float(scores[ends][safe[-1]]), float(answers[safe[-1]]), best)


class Repeats(NamedTuple):
    """What to expect of texts that are near copies of a training row."""

    share: float
    precision: float | None


class DriftBaseline(Component):
    """What the held-out documents looked like, by each of `DRIFT_FEATURES`."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]

    def __post_init__(self) -> None:
        ensure(
            len(self.means) == len(self.deviations) == len(DRIFT_FEATURES),
            "the profile is cut short",
        )


def looks_of(matrix: CsrMatrix, ranked: CsrMatrix) -> Doubles:
    """For each of `DRIFT_FEATURES`, a value per document."""
    best = ranked.reduce(ranked.values, FIRST)
    return np.array([matrix.reduce(matrix.values**2, SUM), np.log1p(matrix.sizes), best], float)


@dataclass(frozen=True)
class Acceptance:
    accepted: Offsets  # By document, how many of its labels are safe.
    ancestors: CsrMatrix | None  # If it has none, the safe ancestor that it backs off to, if any.


@dataclass(frozen=True)
class Promise:
    labels: Threshold
    ancestors: Threshold | None
    share: float  # Of the labels, how many to expect to be accepted.
    backed_off_share: float  # Of the documents.
    negligible: float
    repeats: Repeats | None

    def judge(
        self, ranked: CsrMatrix, counts: Offsets, known: Taxonomy, pooling: Pooling
    ) -> Acceptance:
        safe = ranked.reduce(ranked.values >= self.labels.threshold, SUM).astype(np.int64)
        accepted = np.minimum(safe, counts)
        if self.ancestors is None:
            return Acceptance(accepted, None)
        doubtful = ranked.where(np.repeat(accepted == 0, ranked.sizes))
        chains = fallbacks(doubtful, known, pooling, self.negligible)
        chains = chains.where(chains.values >= self.ancestors.threshold)
        return Acceptance(accepted, chains.where(chains.ranks() == 0))


class HeldOutResults(Component):
    documents: int
    known_terms: float  # The share of a new document's terms that the model can expect to know.
    labels: Outcomes
    ancestors: Outcomes
    best_scores: Floats  # For each of `ancestors`, that of its document's best class.
    z: float = Z_95  # Of the confidence bound that must reach the precision.
    negligible: float = NEGLIGIBLE
    least_safe: float = _LEAST_SAFE
    groups: int | None = None  # How many the documents came in, if they did.
    inflation: float = 1.0  # Of the variance, since the rows of a group tend to fail together.
    repeats: Outcomes | None = None
    drift_baseline: DriftBaseline | None = None
    # Format 1 took near copies of training rows for new texts, and so promised too much.
    counts_copies: bool = False
    field_columns: tuple[str, ...] = ()  # Those that the documents came with.

    def __post_init__(self) -> None:
        ensure(len(self.best_scores) == len(self.ancestors.scores), "an ancestor has no document")
        ensure(self.documents > 0, "the track record is empty")
        ensure(self.z > 0 and self.inflation >= 1, "the promise has no confidence")

    @property
    def has_too_few_groups(self) -> bool:
        return self.groups is not None and self.groups < LEAST_GROUPS

    def supported_from(self, threshold: float) -> float:
        """The precision that can be promised for the scores from `threshold` up."""
        taken = self.labels.scores >= threshold
        merged = self.labels.replace(scores=taken.astype(np.float32))
        return merged.lowest_safe(1.0, self.z, self.inflation, taken).best_precision

    def promise(self, precision: float, back_off: bool) -> Promise:
        if self.has_too_few_groups or self.counts_copies:
            precision = math.inf
        bound = precision, self.z, self.inflation
        labels = self.labels.lowest_safe(*bound, least=self.least_safe)
        share = labels.answers / max(float(self.labels.counts.sum()), 1e-30)
        repeats = None
        if self.repeats is not None:
            taken = self.repeats.counts * (self.repeats.scores >= labels.threshold)
            right = float(taken @ self.repeats.hits / taken.sum()) if taken.any() else None
            repeats = Repeats(float(taken.sum() / self.repeats.counts.sum()), right)
        if not back_off:
            return Promise(labels, None, share, 0.0, self.negligible, repeats)
        # The ancestors must reach the precision by themselves, with no help from the safe labels.
        ancestors = self.ancestors.lowest_safe(
            *bound, self.best_scores < labels.threshold, self.least_safe
        )
        backed_off = ancestors.answers / self.documents
        return Promise(labels, ancestors, share, backed_off, self.negligible, repeats)


@dataclass(frozen=True)
class HeldOutPredictions:
    """Documents that a model had not seen, with its probabilities."""

    ranked: CsrMatrix
    truth: CsrPattern
    weights: Reals | None = None
    groups: Integers | None = None

    def relative_weights(self, entries: CsrPattern) -> Floats | None:
        if self.weights is None:
            return None
        return entries.per_entry((self.weights / self.weights.mean()).astype(np.float32))

    def labels(self, cut: LabelSelector) -> tuple[CsrMatrix, Outcomes]:
        ranked = self.ranked
        labels = ranked.where(ranked.ranks() < ranked.per_entry(cut.counts(ranked)))
        each, hits = (
            np.ones(len(labels.indices), np.int8),
            labels.within(self.truth).astype(np.int8),
        )
        return labels, Outcomes(labels.values, each, hits, self.relative_weights(labels))


def track_record(
    new: HeldOutPredictions,
    repeats: HeldOutPredictions | None,
    cut: LabelSelector,
    taxonomy: Taxonomy,
    pooling: Pooling,
    known: CsrMatrix,
    known_terms: float,
) -> HeldOutResults:
    """No two of `new` are near copies. `known` holds their vectors, less the unknown terms."""
    ranked, (labels, outcomes) = new.ranked, new.labels(cut)
    chains = fallbacks(ranked, taxonomy, pooling)
    right = chains.within(with_ancestors(new.truth, taxonomy)[1]).astype(np.int8)
    # A document gains its answer at its highest ancestor, and then trades it for deeper ones.
    highest = chains.ranks() == chains.per_entry(chains.sizes) - 1
    traded = np.where(highest, 0, np.roll(right, -1)).astype(np.int8)
    drift_features = looks_of(known, ranked)
    record = HeldOutResults(
        len(ranked),
        known_terms,
        outcomes,
        Outcomes(
            chains.values, highest.astype(np.int8), right - traded, new.relative_weights(chains)
        ),
        chains.per_entry(ranked.reduce(ranked.values, FIRST)),
        _Z_FOR_FEW if len(ranked) < _FEW else Z_95,
        drift_baseline=DriftBaseline(
            tuple(drift_features.mean(axis=1).tolist()), tuple(drift_features.std(axis=1).tolist())
        ),
    )
    if repeats and np.count_nonzero(repeats.ranked.sizes) >= _LEAST_REPEATS:
        record = record.replace(repeats=repeats.labels(cut)[1])
    if new.groups is None:
        return record
    from scipy.special import ndtr, stdtrit

    distinct, groups = np.unique(new.groups, return_inverse=True)
    # The design effect, on the surer half of the answers, where a threshold will lie.
    surer = outcomes.counts * (outcomes.scores >= np.median(np.append(outcomes.scores, 0)))
    misses = surer * (outcomes.hits - surer @ outcomes.hits / max(surer.sum(), 1e-30))
    together = np.sum(np.bincount(labels.per_entry(groups), misses) ** 2) / max(
        misses @ misses, 1e-30
    )
    widened = float(stdtrit(max(len(distinct) - 1, 1), ndtr(record.z)))
    return record.replace(groups=len(distinct), inflation=max(1.0, float(together)), z=widened)

"""The promise: from which score up a model's answers reach a wanted precision.

1. `HeldOutPredictions` are a model's answers to documents that it had not seen.
2. `summarise_held_out` reduces them to `HeldOutResults`, which the model stores. These keep the
   score of each answer and whether it was right, so any precision can be asked for later.
3. `HeldOutResults.promise` finds the lowest threshold at which a lower confidence bound on the
   precision reaches the wanted one. The `Promise` holds it, with what to expect of it.
4. `Promise.accept` applies the threshold to a batch of new answers, and gives an `Acceptance`.

Backing off to an ancestor goes through the same steps, with a threshold of its own.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.back_off import NEGLIGIBLE, Pooling, ancestor_chains, with_ancestors
from metatd.confidence.bounds import Z_95, lower_bound
from metatd.confidence.drift_baseline import DriftBaseline, drift_features_of
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools, Doubles, Floats, Integers, Offsets, Reals
from metatd.core.sparse import FIRST, SUM, CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy
from metatd.ranking.label_selection import LabelSelector

# A promise takes this many documents that are not near copies, and this many groups, if any.
LEAST_INDEPENDENT = 50
LEAST_GROUPS = 10
_LEAST_REPEATS = 30  # It takes this many repeated texts to say what to expect of such texts.
# Among few documents, the luckiest of all thresholds passes a plain 95% bound too often.
_FEW_DOCUMENTS = 10_000
_Z_FOR_FEW = 2.0
# No lower score is accepted. A precision that is met on average would otherwise let guesses in.
_LEAST_SAFE = 0.1
_TINY = 1e-30  # Keeps a divisor above zero.


class Threshold(NamedTuple):
    threshold: float  # The lowest score to accept. Infinite if no score is safe.
    answers: float  # How many of the held-out answers reach it, by weight.
    best_precision: float  # The most that any threshold could promise.


class RepeatEstimate(NamedTuple):
    """What to expect of texts that are near copies of a training row."""

    share: float  # Of their labels, how many are accepted.
    precision: float | None  # None if none is.


@dataclass(frozen=True)
class Acceptance:
    """What a promise accepts of one batch."""

    accepted: Offsets  # By document, how many of its labels, from the best down.
    # By document, the ancestor that it backs off to, if any. None without --back-off.
    ancestors: CsrMatrix | None


@dataclass(frozen=True)
class Promise:
    """The thresholds for one precision, and what the held-out documents say they will bring."""

    labels: Threshold
    ancestors: Threshold | None  # None without --back-off.
    share: float  # The share of the labels that should be accepted.
    backed_off_share: float  # The share of the documents that should back off.
    negligible: float  # As in `HeldOutResults`.
    repeats: RepeatEstimate | None

    def accept(
        self, ranked: CsrMatrix, label_counts: Offsets, taxonomy: Taxonomy, pooling: Pooling
    ) -> Acceptance:
        safe_counts = ranked.reduce(ranked.values >= self.labels.threshold, SUM).astype(np.int64)
        accepted = np.minimum(safe_counts, label_counts)
        if self.ancestors is None:
            return Acceptance(accepted, ancestors=None)
        # A document with no accepted label backs off to its deepest ancestor that is safe.
        doubtful = ranked.where(ranked.per_entry(accepted == 0))
        chains = ancestor_chains(doubtful, taxonomy, pooling, self.negligible)
        safe = chains.where(chains.values >= self.ancestors.threshold)
        return Acceptance(accepted, ancestors=safe.where(safe.ranks() == 0))


class Outcomes(Component):
    """Held-out scores, each with what changes when a falling threshold passes it.

    A label adds one answer, and one hit if it is right. An ancestor may instead replace an answer:
    see `HeldOutPredictions.ancestor_outcomes`.
    """

    scores: Floats
    answers: NDArray[np.int8]  # The change in the number of accepted answers: 0 or 1.
    hits: NDArray[np.int8]  # The change in the number of right ones: -1, 0 or 1.
    weights: Floats | None = None  # Each score's document's. None if all count the same.

    def __post_init__(self) -> None:
        size = len(self.scores)
        ensure(len(self.answers) == len(self.hits) == size, "a score has no outcome")
        ensure(self.weights is None or len(self.weights) == size, "a score has no weight")

    @property
    def weights_or_ones(self) -> Doubles:
        return np.ones(len(self.scores)) if self.weights is None else self.weights.astype(float)

    def where(self, kept: Bools) -> "Outcomes":
        weights = None if self.weights is None else self.weights[kept]
        return Outcomes(self.scores[kept], self.answers[kept], self.hits[kept], weights)

    def lowest_safe_threshold(
        self, precision: float, z: float, inflation: float = 1.0, least_score: float = 0.0
    ) -> Threshold:
        """The lowest score from which the precision's lower confidence bound reaches `precision`.

        `z` and `inflation` are as in `HeldOutResults`.
        """
        order = np.argsort(-self.scores)
        scores = self.scores[order]
        weights = self.weights_or_ones[order]
        # Each distinct score is a possible threshold. It accepts all the scores that equal it.
        is_threshold = (np.diff(scores, append=-1) < 0) & (scores >= least_score)
        thresholds = scores[is_threshold]

        def accepted_sums(values: Doubles) -> Doubles:
            """By threshold, the sum over all the scores that it accepts."""
            return values.cumsum()[is_threshold]

        answers = accepted_sums(self.answers[order] * weights)
        hits = accepted_sums(self.hits[order] * weights)
        squared_weights = accepted_sums(self.answers[order] * weights**2)
        # Kish's effective sample size: how many independent, equal rows a unit of weight is worth.
        rows_per_weight = np.maximum(answers, 0) / np.maximum(squared_weights, _TINY) / inflation
        bounds = lower_bound(hits * rows_per_weight, answers * rows_per_weight, z)

        best_precision = float(bounds.max(initial=0))
        safe = np.flatnonzero(bounds >= precision)
        if not len(safe):
            return Threshold(math.inf, 0, best_precision)
        lowest = safe[-1]
        return Threshold(float(thresholds[lowest]), float(answers[lowest]), best_precision)


class HeldOutResults(Component):
    """How a model did on documents that it had not seen."""

    documents: int
    known_terms: float  # The share of a new document's terms that the model can expect to know.
    labels: Outcomes
    ancestors: Outcomes
    best_scores: Floats  # For each of `ancestors`, the score of its document's best class.
    z: float = Z_95  # The standard errors between a precision and its lower bound.
    negligible: float = NEGLIGIBLE  # A class that scores less adds nothing to its ancestors.
    least_safe: float = _LEAST_SAFE  # No threshold is lower.
    groups: int | None = None  # How many the documents came in, if they did.
    inflation: float = 1.0  # Of the variance, since the rows of a group tend to fail together.
    repeats: Outcomes | None = None  # The labels of texts that are near copies of a training row.
    drift_baseline: DriftBaseline | None = None
    # Format 1 took near copies of training rows for new texts, and so promised too much.
    counts_copies: bool = False
    field_columns: tuple[str, ...] = ()  # The fields that the documents came with.

    def __post_init__(self) -> None:
        ensure(len(self.best_scores) == len(self.ancestors.scores), "an ancestor has no document")
        ensure(self.documents > 0, "the track record is empty")
        ensure(self.z > 0 and self.inflation >= 1, "the promise has no confidence")

    @property
    def has_too_few_groups(self) -> bool:
        return self.groups is not None and self.groups < LEAST_GROUPS

    def promise(self, precision: float, back_off: bool) -> Promise:
        if self.has_too_few_groups or self.counts_copies:
            precision = math.inf  # These results cannot be relied on, so nothing is accepted.
        labels = self._threshold(self.labels, precision)

        ancestors = None
        if back_off:
            # Only documents with no accepted label back off. Their ancestors must reach the
            # precision by themselves, with no help from the accepted labels.
            doubtful = self.ancestors.where(self.best_scores < labels.threshold)
            ancestors = self._threshold(doubtful, precision)
        return Promise(
            labels=labels,
            ancestors=ancestors,
            share=labels.answers / max(float(self.labels.weights_or_ones.sum()), _TINY),
            backed_off_share=0.0 if ancestors is None else ancestors.answers / self.documents,
            negligible=self.negligible,
            repeats=self._repeats_from(labels.threshold),
        )

    def _threshold(self, outcomes: Outcomes, precision: float) -> Threshold:
        return outcomes.lowest_safe_threshold(precision, self.z, self.inflation, self.least_safe)

    def _repeats_from(self, threshold: float) -> RepeatEstimate | None:
        if self.repeats is None:
            return None
        weights = self.repeats.weights_or_ones
        accepted = weights * (self.repeats.scores >= threshold)
        precision = float(accepted @ self.repeats.hits / accepted.sum()) if accepted.any() else None
        return RepeatEstimate(share=float(accepted.sum() / weights.sum()), precision=precision)

    def supported_from(self, threshold: float) -> float:
        """The precision that can be promised for the scores from `threshold` up."""
        accepted = self.labels.where(self.labels.scores >= threshold)
        # With equal scores, the only possible threshold is the one that accepts them all.
        tied = accepted.replace(scores=np.ones_like(accepted.scores))
        return tied.lowest_safe_threshold(1.0, self.z, self.inflation).best_precision


@dataclass(frozen=True)
class HeldOutPredictions:
    """Documents that a model had not seen, with its probabilities."""

    ranked: CsrMatrix
    truth: CsrPattern
    weights: Reals | None = None
    groups: Integers | None = None

    def labels(self, selector: LabelSelector) -> CsrMatrix:
        """The classes that become each document's labels."""
        ranked = self.ranked
        return ranked.where(ranked.ranks() < ranked.per_entry(selector.counts(ranked)))

    def label_outcomes(self, labels: CsrMatrix) -> Outcomes:
        return Outcomes(
            scores=labels.values,
            answers=np.ones(len(labels.indices), np.int8),
            hits=labels.within(self.truth).astype(np.int8),
            weights=self._weights_of(labels),
        )

    def ancestor_outcomes(self, chains: CsrMatrix, taxonomy: Taxonomy) -> Outcomes:
        """`chains` are from `ancestor_chains`: deepest first, so with rising scores.

        As the threshold falls, a document gains an answer at its highest ancestor. Each deeper one
        then replaces the one above it, which adds no answer but may win or lose a hit.
        """
        _, true_ancestors = with_ancestors(self.truth, taxonomy)
        is_right = chains.within(true_ancestors).astype(np.int8)
        is_highest = chains.ranks() == chains.per_entry(chains.sizes) - 1
        replaced_hit = np.where(is_highest, 0, np.roll(is_right, -1)).astype(np.int8)
        return Outcomes(
            scores=chains.values,
            answers=is_highest.astype(np.int8),
            hits=is_right - replaced_hit,
            weights=self._weights_of(chains),
        )

    def _weights_of(self, entries: CsrPattern) -> Floats | None:
        """By entry, its document's weight. The documents' weights average 1."""
        if self.weights is None:
            return None
        return entries.per_entry((self.weights / self.weights.mean()).astype(np.float32))


def summarise_held_out(
    new: HeldOutPredictions,
    repeats: HeldOutPredictions | None,
    selector: LabelSelector,
    taxonomy: Taxonomy,
    pooling: Pooling,
    vectors: CsrMatrix,
    known_terms: float,
) -> HeldOutResults:
    """The results for a model to store.

    The promise rests on `new`, of which no two are near copies. `vectors` are theirs, less the
    terms that the model would not know. `repeats` are near copies of training rows.
    """
    ranked = new.ranked
    labels = new.labels(selector)
    outcomes = new.label_outcomes(labels)
    chains = ancestor_chains(ranked, taxonomy, pooling)

    repeat_outcomes = None
    if repeats and np.count_nonzero(repeats.ranked.sizes) >= _LEAST_REPEATS:
        repeat_outcomes = repeats.label_outcomes(repeats.labels(selector))

    z = _Z_FOR_FEW if len(ranked) < _FEW_DOCUMENTS else Z_95
    group_count = None
    inflation = 1.0
    if new.groups is not None:
        distinct, groups = np.unique(new.groups, return_inverse=True)
        group_count = len(distinct)
        inflation = _design_effect(outcomes, labels.per_entry(groups))
        z = _students_t(z, degrees_of_freedom=max(group_count - 1, 1))

    return HeldOutResults(
        documents=len(ranked),
        known_terms=known_terms,
        labels=outcomes,
        ancestors=new.ancestor_outcomes(chains, taxonomy),
        best_scores=chains.per_entry(ranked.reduce(ranked.values, FIRST)),
        z=z,
        groups=group_count,
        inflation=inflation,
        repeats=repeat_outcomes,
        drift_baseline=DriftBaseline.of(drift_features_of(vectors, ranked)),
    )


def _design_effect(outcomes: Outcomes, groups: Integers) -> float:
    """How many times larger a precision's variance is than if the answers were independent.

    It is measured on the surer half of the answers, where a threshold will lie.
    """
    is_surer = outcomes.scores >= np.median(np.append(outcomes.scores, 0))
    weights = outcomes.weights_or_ones * is_surer
    precision = weights @ outcomes.hits / max(weights.sum(), _TINY)
    residuals = weights * (outcomes.hits - precision)
    by_group = np.bincount(groups, residuals)
    return max(1.0, float(np.sum(by_group**2) / max(residuals @ residuals, _TINY)))


def _students_t(z: float, degrees_of_freedom: int) -> float:
    """The quantile of Student's t with the same confidence as the normal quantile `z`."""
    from scipy.special import ndtr, stdtrit

    return float(stdtrit(degrees_of_freedom, ndtr(z)))

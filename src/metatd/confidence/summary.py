"""From a model's answers to documents that it had not seen, to the results that it stores."""

from dataclasses import dataclass

import numpy as np

from metatd.confidence.back_off import Pooling, ancestor_chains, with_ancestors
from metatd.confidence.bounds import Z_95
from metatd.confidence.branches import Branches
from metatd.confidence.class_shares import ClassShares
from metatd.confidence.drift import DriftBaseline
from metatd.confidence.held_out import HeldOutResults
from metatd.confidence.outcomes import Outcomes
from metatd.confidence.profiles import Profiles, add_answers
from metatd.confidence.shift_fitting import fit_shift_reference, scores_if_unknown
from metatd.core.ndarrays import Floats, Integers, Reals
from metatd.core.sparse import FIRST, CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy
from metatd.ranking.label_selection import LabelSelector

_LEAST_REPEATS = 30  # It takes this many repeated texts to say what to expect of such texts.
# Among few documents, the luckiest of all thresholds passes a plain 95% bound too often.
_FEW_DOCUMENTS = 10_000
_Z_FOR_FEW = 2.0
_TINY = 1e-30  # Keeps a divisor above zero.


@dataclass(frozen=True)
class HeldOutPredictions:
    """Documents that a model had not seen, with its probabilities."""

    ranked: CsrMatrix
    truth: CsrPattern
    profiles: Profiles  # Of their vectors, less the terms that the model would not know.
    weights: Reals | None = None
    groups: Integers | None = None

    def __post_init__(self) -> None:
        add_answers(self.profiles, self.ranked)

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
    altered: HeldOutPredictions,
    repeats: HeldOutPredictions | None,
    selector: LabelSelector,
    taxonomy: Taxonomy,
    pooling: Pooling,
) -> HeldOutResults:
    """The promise rests on `new`, of which no two are near copies.

    `altered` are some of those again, changed. `repeats` are near copies of training rows.
    """
    ranked = new.ranked
    labels = new.labels(selector)
    outcomes = new.label_outcomes(labels)
    chains = ancestor_chains(ranked, taxonomy, pooling)

    near_repeats = None
    exact_repeats = None
    if repeats and np.count_nonzero(repeats.ranked.sizes) >= _LEAST_REPEATS:
        repeat_labels = repeats.labels(selector)
        near_repeats = repeats.label_outcomes(repeat_labels)
        is_exact = repeats.profiles["is_seen"]
        if np.count_nonzero(is_exact) >= _LEAST_REPEATS:
            exact_repeats = near_repeats.where(repeat_labels.per_entry(is_exact))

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
        labels=outcomes,
        ancestors=new.ancestor_outcomes(chains, taxonomy),
        best_scores=chains.per_entry(ranked.reduce(ranked.values, FIRST)),
        z=z,
        groups=group_count,
        inflation=inflation,
        repeats=near_repeats,
        exact_repeats=exact_repeats,
        drift_baseline=DriftBaseline.of(new.profiles),
        shift_reference=fit_shift_reference(
            usual=new.profiles,
            unknown_scores=scores_if_unknown(ranked, new.truth, pooling == "exclusive"),
            altered=altered.profiles,
            altered_labels=altered.labels(selector),
            altered_truth=altered.truth,
        ),
        branches=Branches.of(new.profiles, ranked, new.truth, taxonomy),
        class_shares=ClassShares.of(new.profiles),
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

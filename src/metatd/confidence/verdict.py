"""Holding a promise to the batch in hand. A verdict only ever takes acceptances back.

The promise's threshold was measured on texts like the training rows, each of them once. So:

- In a shifted batch, a label is accepted by its discounted score, from a cutoff at which the
  accepted ones average what the accepted scores usually do.
- Where there is too little of a batch to judge by, an odd text must be safe alone.
- A text that came without a field that the held-out rows had is never accepted.
- A text that many rows have is one bet made many times, and must be safe alone too.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from metatd.confidence.class_shares import ClassExcess
from metatd.confidence.drift import LEAST_DOCUMENTS
from metatd.confidence.held_out import HeldOutResults
from metatd.confidence.profiles import Profiles, distinct
from metatd.confidence.promise import Acceptance, Promise, ReviewReason
from metatd.core.ndarrays import Bools, Doubles, Hashes, positions_in
from metatd.core.sparse import SUM, CsrMatrix

_ENOUGH_TO_JUDGE = 200  # Distinct texts. Among fewer, each is also judged by its own oddness.
# A shifted batch must clear its mean by so many standard errors, since discounts are estimates.
_STANDARD_ERRORS = 0.5
_LEAST_DISCOUNTED = 0.25  # No lower score is accepted, even if the average could carry it.
LEAST_REPEATS = 10
_LEAST_REPEATED_SHARE = 0.005  # Of the accepted rows.
# A text with up to this share of the accepted rows may be as doubtful as the precision allows. With
# more, the doubt must fall in proportion, down to a tenth.
_TOLERATED_SHARE = 0.02
_LEAST_DOUBT = 0.1


@dataclass(frozen=True)
class Verdict:
    held_out: HeldOutResults
    promise: Promise
    checks_oddness: bool = False

    # These are set if the shift is large enough to endanger the precision.
    is_shifted: bool = False
    is_unexplained: bool = False  # Then nothing is accepted.
    cell_discounts: Doubles | None = None
    branch_discounts: Doubles | None = None
    class_excess: ClassExcess | None = None
    new_share: float = 1.0  # Of the distinct texts, those that no training row has.
    cutoff: float = 0.0  # The lowest discounted score to accept.
    seen_cutoff: float = 0.0  # The same, for the texts of training rows.

    repeated: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))  # Ascending.
    repeated_cutoffs: Doubles = field(default_factory=lambda: np.zeros(0))

    def discounts(self, profiles: Profiles) -> Doubles:
        """By document, the share of its scores that can be believed."""
        discounts = np.ones(len(profiles))
        reference = self.held_out.shift_reference
        branches = self.held_out.branches
        if reference and self.cell_discounts is not None:
            discounts *= self.cell_discounts[reference.grid.cells(profiles)]
        if branches and self.branch_discounts is not None:
            discounts *= self.branch_discounts[branches.of_class[profiles["best_class"]]]
        if reference and self.class_excess:
            excess = self.class_excess.by_document(profiles)
            unknown = excess * reference.chances_of_unknown(profiles)
            discounts *= 1 - np.where(excess > 0, unknown, self.class_excess.stray_share)
        # Among many strange texts, one that equals a training row may do so by chance. Among many
        # others that equal training rows, it is what it seems.
        is_seen = profiles["is_seen"]
        discounts[is_seen] = 1 - (1 - discounts[is_seen]) * self.new_share
        return np.maximum(discounts, 1e-9)

    def shift_thresholds(self, profiles: Profiles) -> Doubles:
        """By document, the lowest score that the shift and its own oddness allow."""
        if self.is_unexplained:
            return np.full(len(profiles), math.inf)
        thresholds = np.where(profiles["lacks_fields"], math.inf, 0)
        if self.is_shifted:
            cutoffs = np.where(profiles["is_seen"], self.seen_cutoff, self.cutoff)
            thresholds += cutoffs / self.discounts(profiles)
        reference = self.held_out.shift_reference
        if reference and self._has_odd_text(profiles):
            is_odd_stratum, discounts = reference.odd_strata
            cells = reference.grid.cells(profiles)
            is_odd = is_odd_stratum[cells[0]] & ~profiles["is_seen"]
            safe_alone = self.promise.precision / np.maximum(discounts[cells], 1e-9)
            thresholds = np.maximum(thresholds, np.where(is_odd, safe_alone, 0))
        return thresholds

    def _has_odd_text(self, profiles: Profiles) -> bool:
        reference = self.held_out.shift_reference
        if not (self.checks_oddness and reference):
            return False
        is_odd_stratum, _ = reference.odd_strata
        return bool(np.count_nonzero(is_odd_stratum[reference.grid.strata(profiles)]))

    def repeat_thresholds(self, profiles: Profiles) -> Doubles:
        """By document, the lowest score that its text's share of the batch allows."""
        thresholds = np.zeros(len(profiles))
        if len(self.repeated):
            positions = positions_in(self.repeated, profiles["fingerprint"])
            rows = np.flatnonzero(positions >= 0)
            cutoffs = self.repeated_cutoffs[positions[rows]]
            thresholds[rows] = cutoffs / self.discounts(profiles[rows])
        return thresholds

    def apply(self, acceptance: Acceptance, ranked: CsrMatrix, profiles: Profiles) -> Acceptance:
        """For any part of the batch that was judged."""
        has_doubt = self.is_shifted or len(self.repeated) or self._has_odd_text(profiles)
        if not (has_doubt or np.count_nonzero(profiles["lacks_fields"])):
            return acceptance
        by_model = profiles["score"] > 0
        for_shift = np.where(by_model, self.shift_thresholds(profiles), 0)
        for_repeats = np.where(by_model, self.repeat_thresholds(profiles), 0)

        accepted = acceptance.accepted
        reasons = acceptance.reasons
        causes = {ReviewReason.SHIFT: for_shift, ReviewReason.REPEATED: for_repeats}
        for reason, thresholds in causes.items():
            safe_counts = ranked.reduce(ranked.values >= ranked.per_entry(thresholds), SUM)
            reasons = np.where(safe_counts < accepted, np.int8(reason), reasons)
            accepted = np.minimum(accepted, safe_counts.astype(np.int64))

        ancestors = acceptance.ancestors
        if ancestors is not None:
            # How ancestors fare under a shift was never measured, so each must be safe alone.
            safe_alone = np.maximum(for_shift, self.promise.precision / self.discounts(profiles))
            lowest = np.maximum(np.where(for_shift > 0, safe_alone, 0), for_repeats)
            ancestors = ancestors.where(ancestors.values >= ancestors.per_entry(lowest))
        return Acceptance(accepted, reasons, ancestors)


def judge(held_out: HeldOutResults, promise: Promise, profiles: Profiles) -> Verdict:
    """The verdict on a whole batch. The order of its documents does not matter."""
    if len(profiles) < LEAST_REPEATS:  # The same verdict, but quickly.
        return Verdict(held_out, promise, checks_oddness=True)
    texts = distinct(profiles)
    verdict = judge_shift(held_out, promise, texts)
    verdict = replace(verdict, checks_oddness=len(texts) < _ENOUGH_TO_JUDGE)
    return with_repeats(verdict, profiles)


def judge_shift(held_out: HeldOutResults, promise: Promise, texts: Profiles) -> Verdict:
    """`texts` are distinct."""
    unshifted = Verdict(held_out, promise)
    unexplained = replace(unshifted, is_shifted=True, is_unexplained=True)
    texts = texts[~texts["lacks_fields"]]
    new = texts[~texts["is_seen"]]
    if len(new) < LEAST_DOCUMENTS:
        return unshifted
    reference = held_out.shift_reference
    if reference is None or held_out.branches is None or held_out.class_shares is None:
        return unexplained if held_out.drift_signs(new) else unshifted
    mix = reference.mix_of(new)
    if mix is None:
        return unexplained
    shifted = replace(
        unshifted,
        is_shifted=True,
        cell_discounts=mix.discounts,
        branch_discounts=held_out.branches.discounts(new),
        class_excess=held_out.class_shares.excess_in(new),
        new_share=len(new) / len(texts),
    )

    scores = texts["score"].astype(float)
    discounted = scores * shifted.discounts(texts)
    is_accepted = scores >= promise.thresholds(texts)

    def is_endangered(rows: Bools, usual_precision: float) -> bool:
        return bool(
            usual_precision * discounted[rows].sum() < promise.precision * scores[rows].sum()
        )

    cutoff = 0.0
    accepted_new = is_accepted & ~texts["is_seen"]
    if is_endangered(accepted_new, promise.labels.precision):
        threshold = promise.labels.threshold
        to_spare = promise.labels.bound - promise.precision
        wanted_mean = reference.mean_score_from(threshold) - to_spare
        best = discounted[accepted_new]
        cutoff = _lowest_with_mean(best, wanted_mean, promise.precision)
        # With several labels, the best scores' usual mean is far above that of all the accepted
        # labels, and may be out of reach. A label that reaches the lower mean alone is still safe.
        safe_alone = held_out.labels.mean_score_from(threshold) - to_spare
        lowest_safe = _lowest_with_mean(best[best >= safe_alone], safe_alone, promise.precision)
        cutoff = min(cutoff, lowest_safe)
        # A high average must not carry answers that the discount has made guesses.
        cutoff = max(cutoff, min(threshold, promise.precision))
    elif (
        shifted.branch_discounts is not None
        and (discounted[accepted_new] < _LEAST_DISCOUNTED).any()
    ):
        cutoff = _LEAST_DISCOUNTED
    seen_cutoff = 0.0
    if is_endangered(is_accepted & texts["is_seen"], promise.seen.precision):
        seen_cutoff = promise.precision
    # A batch with no accepted label may still back off, which only usual texts may do.
    if not accepted_new.any() and mix.altered + mix.unknown > 1 - promise.precision:
        cutoff = math.inf
    if not (cutoff or seen_cutoff):
        return unshifted
    return replace(shifted, cutoff=cutoff, seen_cutoff=seen_cutoff)


def _lowest_with_mean(values: Doubles, wanted_mean: float, precision: float) -> float:
    """The lowest value from which the mean is still `wanted_mean`. Infinite if there is none."""
    descending = np.sort(values)[::-1]
    counts = np.arange(1, len(values) + 1)
    margins = _STANDARD_ERRORS * np.sqrt(precision * (1 - precision) / counts)
    enough = np.flatnonzero(descending.cumsum() / counts - margins >= wanted_mean)
    return float(descending[enough[-1]]) if len(enough) else math.inf


def with_repeats(verdict: Verdict, profiles: Profiles) -> Verdict:
    """Finds the texts that fill so much of the batch that one mistake would move its precision."""
    scores = profiles["score"]
    fingerprints, counts = np.unique(profiles["fingerprint"][scores > 0], return_counts=True)
    if counts.max(initial=0) < LEAST_REPEATS:
        return verdict
    promise = verdict.promise
    thresholds = np.maximum(promise.thresholds(profiles), verdict.shift_thresholds(profiles))
    shares = counts / max(int(np.count_nonzero(scores >= thresholds)), 1)
    is_repeated = (counts >= LEAST_REPEATS) & (shares >= _LEAST_REPEATED_SHARE)
    doubts = np.clip(_TOLERATED_SHARE / shares[is_repeated], _LEAST_DOUBT, 1)
    return replace(
        verdict,
        repeated=fingerprints[is_repeated],
        repeated_cutoffs=1 - (1 - promise.precision) * doubts,
    )

"""The promise: from which score up a model's answers reach a wanted precision.

1. summary.py reduces a model's answers to documents that it had not seen to `HeldOutResults`, which
   the model stores. These keep each answer's score and outcome, so any precision can be asked for.
2. `HeldOutResults.promise` finds the lowest threshold at which a lower confidence bound on the
   precision reaches the wanted one.
3. `Promise.accept` applies the threshold to new answers.
4. verdict.py takes acceptances back where the batch in hand is unlike the held-out documents.

Backing off to an ancestor goes through the same steps, with a threshold of its own.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.back_off import NEGLIGIBLE
from metatd.confidence.bounds import Z_95
from metatd.confidence.branches import Branches
from metatd.confidence.class_shares import ClassShares
from metatd.confidence.curve import CalibrationCurve
from metatd.confidence.drift import DriftBaseline
from metatd.confidence.outcomes import Outcomes, Threshold
from metatd.confidence.profiles import Profiles
from metatd.confidence.promise import Promise, RepeatEstimate
from metatd.confidence.shift import ShiftReference
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Floats

# A promise takes this many documents that are not near copies, and this many groups, if any.
LEAST_INDEPENDENT = 50
LEAST_GROUPS = 10
# No lower score is accepted. A precision that is met on average would otherwise let guesses in.
LEAST_SAFE = 0.1
_TINY = 1e-30  # Keeps a divisor above zero.


class MeasuredOn(Component):
    """What a model was trained on when it was measured. training/reuse.py compares it."""

    setup: str  # A hash of all but the rows.
    rows: NDArray[np.uint32]  # A hash of each one's text, fields and labels, ascending.


class HeldOutResults(Component):
    """How a model did on documents that it had not seen."""

    documents: int
    labels: Outcomes
    ancestors: Outcomes
    best_scores: Floats  # For each of `ancestors`, the score of its document's best class.
    z: float = Z_95  # The standard errors between a precision and its lower bound.
    negligible: float = NEGLIGIBLE  # A class that scores less adds nothing to its ancestors.
    least_safe: float = LEAST_SAFE  # No threshold is lower.
    groups: int | None = None  # How many the documents came in, if they did.
    inflation: float = 1.0  # Of the variance, since the rows of a group tend to fail together.
    repeats: Outcomes | None = None  # The labels of texts that are near copies of a training row.
    exact_repeats: Outcomes | None = None  # Those of them whose very terms a training row has.
    curve: CalibrationCurve | None = None  # Only from `calibrate`, whose samples are small.
    drift_baseline: DriftBaseline | None = None  # None in format 1.
    shift_reference: ShiftReference | None = None  # None before format 3, as are the next two.
    branches: Branches | None = None
    class_shares: ClassShares | None = None
    # Format 1 took near copies of training rows for new texts, and so promised too much.
    counts_copies: bool = False
    field_columns: tuple[str, ...] = ()  # The fields that the documents came with.
    measured_on: MeasuredOn | None = None  # Only where a later training may keep these results.

    def __post_init__(self) -> None:
        ensure(len(self.best_scores) == len(self.ancestors.scores), "an ancestor has no document")
        ensure(self.documents > 0, "the track record is empty")
        ensure(self.z > 0 and self.inflation >= 1, "the promise has no confidence")

    @property
    def has_too_few_groups(self) -> bool:
        return self.groups is not None and self.groups < LEAST_GROUPS

    def promise(self, precision: float, back_off: bool) -> Promise:
        wanted = precision
        if self.has_too_few_groups or self.counts_copies:
            wanted = math.inf  # These results cannot be relied on, so nothing is accepted.
        labels = self._threshold(self.labels, wanted, self.curve)
        seen = self._threshold_if_seen(labels, wanted)

        ancestors = None
        if back_off:
            # Only documents with no accepted label back off. Their ancestors must reach the
            # precision by themselves, with no help from the accepted labels.
            doubtful = self.ancestors.where(self.best_scores < labels.threshold)
            ancestors = self._threshold(doubtful, wanted)
        return Promise(
            precision=precision,
            labels=labels,
            seen=seen,
            ancestors=ancestors,
            share=labels.answers / max(float(self.labels.weights_or_ones.sum()), _TINY),
            backed_off_share=0.0 if ancestors is None else ancestors.answers / self.documents,
            negligible=self.negligible,
            repeats=self._repeat_estimate(labels, seen),
        )

    def _threshold(
        self, outcomes: Outcomes, precision: float, curve: CalibrationCurve | None = None
    ) -> Threshold:
        return outcomes.lowest_safe_threshold(
            precision, self.z, self.inflation, self.least_safe, curve
        )

    def _threshold_if_seen(self, for_new: Threshold, precision: float) -> Threshold:
        """Repeats of training rows are right more often than new texts, unless coders differed."""
        if self.exact_repeats is None:
            return for_new
        for_seen = self._threshold(self.exact_repeats, precision)
        # They may be too few to prove anything. Then the usual threshold stands, unless it fails.
        usual_precision = self.exact_repeats.precision_from(for_new.threshold)
        if usual_precision is not None and usual_precision < precision:
            return for_seen
        return for_seen if for_seen.threshold < for_new.threshold else for_new

    def _repeat_estimate(self, for_new: Threshold, for_seen: Threshold) -> RepeatEstimate | None:
        repeats = self.exact_repeats or self.repeats
        if repeats is None:
            return None
        threshold = (for_seen if self.exact_repeats else for_new).threshold
        weights = repeats.weights_or_ones
        share = float(weights @ (repeats.scores >= threshold) / weights.sum())
        return RepeatEstimate(share, repeats.precision_from(threshold))

    def drift_signs(self, texts: Profiles) -> list[str]:
        return self.drift_baseline.signs(texts, self.documents) if self.drift_baseline else []

"""Saying what a promised precision will bring, and when a batch gives cause to doubt it."""

import math
from dataclasses import dataclass

from metatd.confidence.bounds import upper_bound
from metatd.confidence.held_out import LEAST_GROUPS, HeldOutResults, Promise
from metatd.core.messages import get_logger, plural
from metatd.model.drift import FAR_LOWER, LEAST_DOCUMENTS, Drift
from metatd.model.prediction_batch import PredictionBatch

log = get_logger(__name__)

# Texts that repeat a training row get a warning if their precision falls this far short.
_REPEATS_TOLERANCE = 0.03


@dataclass
class PrecisionMonitor:
    held_out: HeldOutResults
    promise: Promise
    precision: float
    multi_label: bool
    labels: int = 0  # How many the model has given so far.
    accepted: int = 0

    def __post_init__(self) -> None:
        self._drift = Drift(self.held_out)

    @property
    def _unit(self) -> str:
        return "labels" if self.multi_label else "answers"

    # What is known before any document is answered.

    def shortfalls(self) -> list[str]:
        """Why the precision cannot be promised, or can be only in part."""
        if self.held_out.counts_copies:
            return [
                "This model is from version 1, whose promise was too bold. None of the "
                f"{self._unit} is automatic until you run metatd calibrate, or train it again."
            ]
        none_accepted = f"None of the {self._unit} is accepted as it stands."
        if self.held_out.has_too_few_groups:
            groups = plural(self.held_out.groups or 0, "group")
            return [
                f"No promise can be made: the held-out rows come in {groups}, and it takes "
                f"{LEAST_GROUPS}. {none_accepted}"
            ]

        promise = self.promise
        unreachable = f"A precision of {self.precision:g} cannot be reached"
        shortfalls = []
        if not promise.labels.answers:
            best = math.floor(promise.labels.best_precision * 1000) / 1000
            shortfalls.append(
                f"{unreachable} on the {self.held_out.documents:,} held-out documents, which "
                f"support {best:g} at most. {none_accepted}"
            )
        on_repeats = promise.repeats.precision if promise.repeats else None
        if on_repeats is not None and on_repeats < self.precision - _REPEATS_TOLERANCE:
            shortfalls.append(
                "For texts that repeat a training row, expect a precision of only "
                f"{on_repeats:.2f}, since such rows were not coded alike. metatd audit lists them."
            )
        if promise.ancestors and not promise.ancestors.answers:
            shortfalls.append(f"{unreachable} by backing off.")
        return shortfalls

    def log_expectations(self) -> None:
        for shortfall in self.shortfalls():
            log.warning(shortfall)
        promise = self.promise
        expected = []
        if promise.share:
            expected.append(
                f"{promise.share:.0%} of the {self._unit} to be automatic "
                f"(scores from {promise.labels.threshold:.3f})"
            )
        if promise.backed_off_share:
            expected.append(f"{promise.backed_off_share:.0%} of the documents to back off")
        if expected:
            log.info(f"At a precision of {self.precision:g}, expect {' and '.join(expected)}.")
        if promise.repeats and promise.repeats.precision is not None:
            log.info(
                "That is for new texts. For near copies of a training row, expect "
                f"{promise.repeats.share:.0%}, at a precision of {promise.repeats.precision:.2f}."
            )

    # What the answers show.

    def add(self, answers: PredictionBatch) -> None:
        assert answers.acceptance is not None
        by_model = answers.by_model()  # The promise does not cover overrides.
        self.labels += int(answers.label_counts[by_model].sum())
        self.accepted += int(answers.acceptance.accepted[by_model].sum())
        self._drift.add(answers)

    def doubts(self) -> list[str]:
        """A warning, if the documents so far differ from those that the promise was measured on."""
        if self._drift.documents < LEAST_DOCUMENTS:
            return []
        signs = self._drift.signs()
        if upper_bound(self.accepted, self.labels) < FAR_LOWER * self.promise.share:
            signs.append(
                f"{self.accepted / self.labels:.0%} of the {self._unit} are automatic, "
                f"against {self.promise.share:.0%}"
            )
        if not signs:
            return []
        return [
            "These documents look unlike the training data, so the precision may not hold: "
            f"{'; '.join(signs)}. Have a few hundred of them coded, and renew the promise with "
            "metatd calibrate."
        ]

    def log_doubts(self) -> None:
        for doubt in self.doubts():
            log.warning(doubt)

"""Saying what a promised precision will bring, and when a batch gives cause to doubt it."""

import math
from dataclasses import dataclass

from metatd.confidence.bounds import upper_bound
from metatd.confidence.held_out import LEAST_GROUPS, HeldOutResults, Promise
from metatd.core.messages import get_logger, plural
from metatd.model.drift import FAR_LOWER, LEAST_DOCUMENTS, Drift
from metatd.model.prediction_batch import PredictionBatch

log = get_logger(__name__)

_UNLIKE = "These documents look unlike the training data, so the precision may not hold"


@dataclass
class PrecisionMonitor:
    held_out: HeldOutResults
    promise: Promise
    precision: float
    multi_label: bool
    labels: int = 0
    accepted: int = 0

    def __post_init__(self) -> None:
        self._drift = Drift(self.held_out)

    def add(self, answers: PredictionBatch) -> None:
        """The promise is about the model's own answers."""
        assert answers.verdicts is not None
        own = answers.unruled()
        self.labels += int(answers.label_counts[own].sum())
        self.accepted += int(answers.verdicts.accepted[own].sum())
        self._drift.add(answers)

    @property
    def _unit(self) -> str:
        return "labels" if self.multi_label else "answers"

    def shortfalls(self) -> list[str]:
        labels, ancestors = self.promise.labels, self.promise.ancestors
        if self.held_out.counts_copies:
            return [
                "This model is from version 1, whose promise was too bold. None of the "
                f"{self._unit} is automatic until you run metatd calibrate, or train it again."
            ]
        if self.held_out.has_too_few_groups:
            groups = plural(self.held_out.groups or 0, "group")
            return [
                f"No promise can be made: the held-out rows come in {groups}, and it takes "
                f"{LEAST_GROUPS}. None of the {self._unit} is accepted as it stands."
            ]
        start = f"A precision of {self.precision:g} cannot be reached"
        best = math.floor(labels.best_precision * 1000) / 1000
        found = [
            f"{start} on the {self.held_out.documents:,} held-out documents, which support "
            f"{best:g} "
            f"at most. None of the {self._unit} is accepted as it stands."
        ] * (not labels.answers)
        repeats = self.promise.repeats
        if repeats and repeats.precision is not None and repeats.precision < self.precision - 0.03:
            found.append(
                f"For texts that repeat a training row, expect a precision of only "
                f"{repeats.precision:.2f}, since such rows were not coded alike. metatd audit "
                "lists them."
            )
        return found + [f"{start} by backing off."] * bool(ancestors and not ancestors.answers)

    def announce(self) -> None:
        for shortfall in self.shortfalls():
            log.warning(shortfall)
        promise, expected = self.promise, []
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
                f"That is for new texts. For near copies of a training row, expect "
                f"{promise.repeats.share:.0%}, at a precision of {promise.repeats.precision:.2f}."
            )

    def doubts(self) -> list[str]:
        if self._drift.documents < LEAST_DOCUMENTS:
            return []
        signs = self._drift.signs()
        if upper_bound(self.accepted, self.labels) < FAR_LOWER * self.promise.share:
            signs.append(
                f"{self.accepted / self.labels:.0%} of the {self._unit} are automatic, "
                f"against {self.promise.share:.0%}"
            )
        remedy = "Have a few hundred of them coded, and renew the promise with metatd calibrate."
        return [f"{_UNLIKE}: {'; '.join(signs)}. {remedy}"] if signs else []

    def conclude(self) -> None:
        for doubt in self.doubts():
            log.warning(doubt)

"""Saying what a promised precision will bring, and when a batch gives cause to doubt it."""

import logging
import math
from dataclasses import dataclass

from metatd.metrics.bounds import upper_bound
from metatd.model.answers import Answers
from metatd.scoring.track_record import Promise, TrackRecord

log = logging.getLogger(__name__)

_FAR_LOWER = 0.75
_LEAST_DOCUMENTS = 20
_UNLIKE = "These documents look unlike the training data, so the precision may not hold"


@dataclass
class Watch:
    record: TrackRecord
    promise: Promise
    precision: float
    multi_label: bool
    documents: int = 0
    labels: int = 0
    accepted: int = 0
    terms: int = 0
    known_terms: int = 0

    def add(self, answers: Answers) -> None:
        assert answers.verdicts is not None
        self.documents += len(answers.ranked)
        self.labels += int(answers.label_counts.sum())
        self.accepted += int(answers.verdicts.accepted.sum())
        self.terms += answers.terms
        self.known_terms += answers.known_terms

    @property
    def _unit(self) -> str:
        return "labels" if self.multi_label else "answers"

    def shortfalls(self) -> list[str]:
        labels, ancestors = self.promise.labels, self.promise.ancestors
        start = f"A precision of {self.precision:g} cannot be reached"
        best = math.floor(labels.best_precision * 1000) / 1000
        found = [
            f"{start} on the {self.record.documents:,} held-out documents, which support {best:g} "
            f"at most. None of the {self._unit} is accepted as it stands."
        ] * (not labels.answers)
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

    def doubts(self) -> list[str]:
        if self.documents < _LEAST_DOCUMENTS:
            return []
        signs, usual = [], self.record.known_terms
        if self.known_terms < _FAR_LOWER * usual * self.terms:
            unknown = 1 - self.known_terms / self.terms
            signs.append(f"{unknown:.0%} of their terms are unknown, against {1 - usual:.0%}")
        if upper_bound(self.accepted, self.labels) < _FAR_LOWER * self.promise.share:
            signs.append(
                f"{self.accepted / self.labels:.0%} of the {self._unit} are automatic, "
                f"against {self.promise.share:.0%}"
            )
        return [f"{_UNLIKE}: {'; '.join(signs)}."] if signs else []

    def conclude(self) -> None:
        for doubt in self.doubts():
            log.warning(doubt)

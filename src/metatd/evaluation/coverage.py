"""How many answers a promise accepted, and how many of those were right."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from metatd.core.ndarrays import Bools, Doubles
from metatd.evaluation.measures import Measures, ratio


@dataclass
class AcceptedLabels:
    """The labels that one threshold accepted."""

    count: int = 0
    weight: float = 0.0
    right_weight: float = 0.0

    def add(self, weights: Doubles, is_right: Bools) -> None:
        self.count += len(weights)
        self.weight += float(weights.sum())
        self.right_weight += float(weights @ is_right)

    @property
    def precision(self) -> float | None:
        return self.right_weight / self.weight if self.weight else None


@dataclass
class Coverage:
    """Of all the answers, overrides and ancestors included."""

    quality: Measures  # Of the same documents.
    accepted_count: int = 0
    # The rest are sums of weights. First of labels:
    labels: float = 0
    accepted: float = 0
    hits: float = 0
    # Then of documents:
    backed_off: float = 0
    backed_off_hits: float = 0
    answered: float = 0  # With an accepted label or ancestor.
    depths: float = 0  # Of those answers.

    def add(
        self,
        truth: Collection[int],
        labels: list[int],
        accepted: int,
        backed_off_to: list[int],
        weight: float = 1.0,
    ) -> None:
        """The first `accepted` labels are accepted. `backed_off_to` has one ancestor or none."""
        self.accepted_count += accepted
        self.labels += weight * max(len(labels), 1)  # A document with no label goes to review too.
        self.accepted += weight * accepted
        self.hits += weight * sum(label in truth for label in labels[:accepted])
        if backed_off_to:
            [ancestor] = backed_off_to
            depth = self.quality.level(ancestor)
            self.backed_off += weight
            if ancestor in self.quality.by_level(truth).get(depth, ()):
                self.backed_off_hits += weight
        elif accepted:
            depth = self.quality.level(labels[0])
        else:
            return
        self.answered += weight
        self.depths += weight * depth

    def measures(self, back_off: bool) -> dict[str, Any]:
        measures = {
            "auto_answers": self.accepted_count,
            "auto_share": self.accepted / self.labels,
            "auto_precision": self.hits / self.accepted if self.accepted else None,
        }
        if back_off:
            precision = self.backed_off_hits / self.backed_off if self.backed_off else None
            measures["backed_off_share"] = self.backed_off / self.quality.weight
            measures["backed_off_precision"] = precision
            measures["answered_share"] = self.answered / self.quality.weight
            measures["mean_depth"] = ratio(self.depths, self.answered)
        return measures

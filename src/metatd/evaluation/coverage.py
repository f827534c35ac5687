"""Whether the answers that were marked automatic kept their promise."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from metatd.evaluation.measures import Measures, ratio


@dataclass
class Coverage:
    evaluation: Measures
    answers: int = 0  # The accepted labels. All else is weighed.
    labels: float = 0
    accepted: float = 0
    hits: float = 0
    backed_off: float = 0
    backed_off_hits: float = 0
    answered: float = 0
    depths: float = 0

    def add(
        self,
        truth: Collection[int],
        labels: list[int],
        accepted: int,
        above: list[int],
        weight: float = 1.0,
    ) -> None:
        """`above` holds the ancestor that the document backed off to, if there is one."""
        self.answers += accepted
        self.labels += weight * max(len(labels), 1)  # No answer goes to review too.
        self.accepted += weight * accepted
        self.hits += weight * sum(label in truth for label in labels[:accepted])
        for node in above:
            level = self.evaluation.level(node)
            self.backed_off += weight
            self.backed_off_hits += weight * (
                node in self.evaluation.by_level(truth).get(level, ())
            )
        for node in above or labels[: min(accepted, 1)]:
            self.answered += weight
            self.depths += weight * self.evaluation.level(node)

    def measures(self, back_off: bool) -> dict[str, Any]:
        documents = self.evaluation.weight
        plain = {
            "auto_answers": self.answers,
            "auto_share": self.accepted / self.labels,
            "auto_precision": self.hits / self.accepted if self.accepted else None,
        }
        backing = {
            "backed_off_share": self.backed_off / documents,
            "backed_off_precision": (
                self.backed_off_hits / self.backed_off if self.backed_off else None
            ),
            "answered_share": self.answered / documents,
            "mean_depth": ratio(self.depths, self.answered),
        }
        return plain | backing if back_off else plain

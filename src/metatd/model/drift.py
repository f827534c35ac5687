"""How far the documents that a model answers have moved from those that it was trained on."""

import math
from dataclasses import dataclass, field

import numpy as np

from metatd.confidence.held_out import DRIFT_FEATURES, HeldOutResults
from metatd.core.ndarrays import Doubles
from metatd.model.prediction_batch import PredictionBatch

LEAST_DOCUMENTS = 20  # Fewer say nothing.
FAR_LOWER = 0.75
_FAR = 0.3  # Standard deviations of one document, beyond what chance could bring.


@dataclass
class Drift:
    """Of the model's own answers. A rule's say nothing about it."""

    held_out: HeldOutResults
    documents: float = 0
    terms: float = 0
    known_terms: float = 0
    drift_features: Doubles = field(
        default_factory=lambda: np.zeros(len(DRIFT_FEATURES))
    )  # Summed.

    def add(self, answers: PredictionBatch) -> None:
        if answers.drift_features is not None:
            self.documents += answers.drift_features.shape[1]
            self.terms += answers.terms
            self.known_terms += answers.known_terms
            self.drift_features += answers.drift_features.sum(axis=1)

    def fade(self, documents: int) -> None:
        """So that the earlier ones count as so many at the most."""
        share = documents / max(self.documents, documents)
        self.documents, self.drift_features = self.documents * share, self.drift_features * share
        self.terms, self.known_terms = self.terms * share, self.known_terms * share

    def shifts(self) -> dict[str, float]:
        """For each of `DRIFT_FEATURES`, in standard deviations of one held-out document."""
        if not (drift_baseline := self.held_out.drift_baseline) or self.documents < LEAST_DOCUMENTS:
            return {}
        moved = self.drift_features / self.documents - np.array(drift_baseline.means)
        return dict(
            zip(
                DRIFT_FEATURES,
                (moved / np.maximum(drift_baseline.deviations, 0.05)).tolist(),
                strict=True,
            )
        )

    def signs(self) -> list[str]:
        if self.documents < LEAST_DOCUMENTS:
            return []
        signs, usual = [], self.held_out.known_terms
        if self.known_terms < FAR_LOWER * usual * self.terms:
            unknown = 1 - self.known_terms / self.terms
            signs.append(f"{unknown:.0%} of their terms are unknown, against {1 - usual:.0%}")
        if not (drift_baseline := self.held_out.drift_baseline):
            return signs
        now, then = self.drift_features / self.documents, drift_baseline.means
        far = _FAR + 2.5 * math.sqrt(1 / self.documents + 1 / self.held_out.documents)
        wording, length, score = self.shifts().values()
        if wording < -far:
            signs.append(f"the model knows {now[0]:.0%} of a text's wording, against {then[0]:.0%}")
        if abs(length) > far:
            signs.append(
                f"a text has {np.expm1(now[1]):.0f} known terms, against {np.expm1(then[1]):.0f}"
            )
        if score < -far:
            signs.append(f"the best score is {now[2]:.2f} on average, against {then[2]:.2f}")
        return signs

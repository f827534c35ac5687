"""How far the documents that a model answers have moved from those that it was trained on."""

import math
from dataclasses import dataclass, field

import numpy as np

from metatd.core.arrays import Doubles
from metatd.model.answers import Answers
from metatd.scoring.track_record import LOOKS, TrackRecord

LEAST_DOCUMENTS = 20  # Fewer say nothing.
FAR_LOWER = 0.75
_FAR = 0.3  # Standard deviations of one document, beyond what chance could bring.


@dataclass
class Drift:
    """Of the model's own answers. A rule's say nothing about it."""

    record: TrackRecord
    documents: float = 0
    terms: float = 0
    known_terms: float = 0
    looks: Doubles = field(default_factory=lambda: np.zeros(len(LOOKS)))  # Summed.

    def add(self, answers: Answers) -> None:
        if answers.looks is not None:
            self.documents += answers.looks.shape[1]
            self.terms += answers.terms
            self.known_terms += answers.known_terms
            self.looks += answers.looks.sum(axis=1)

    def fade(self, documents: int) -> None:
        """So that the earlier ones count as so many at the most."""
        share = documents / max(self.documents, documents)
        self.documents, self.looks = self.documents * share, self.looks * share
        self.terms, self.known_terms = self.terms * share, self.known_terms * share

    def shifts(self) -> dict[str, float]:
        """For each of `LOOKS`, in standard deviations of one held-out document."""
        if not (profile := self.record.profile) or self.documents < LEAST_DOCUMENTS:
            return {}
        moved = self.looks / self.documents - np.array(profile.means)
        return dict(
            zip(LOOKS, (moved / np.maximum(profile.deviations, 0.05)).tolist(), strict=True)
        )

    def signs(self) -> list[str]:
        if self.documents < LEAST_DOCUMENTS:
            return []
        signs, usual = [], self.record.known_terms
        if self.known_terms < FAR_LOWER * usual * self.terms:
            unknown = 1 - self.known_terms / self.terms
            signs.append(f"{unknown:.0%} of their terms are unknown, against {1 - usual:.0%}")
        if not (profile := self.record.profile):
            return signs
        now, then = self.looks / self.documents, profile.means
        far = _FAR + 2.5 * math.sqrt(1 / self.documents + 1 / self.record.documents)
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

"""How far the documents that a model answers have moved from those that it was trained on."""

import math
from dataclasses import dataclass, field

import numpy as np

from metatd.confidence.drift_baseline import DRIFT_FEATURES
from metatd.confidence.held_out import HeldOutResults
from metatd.core.ndarrays import Doubles
from metatd.model.prediction_batch import PredictionBatch

LEAST_DOCUMENTS = 20  # Fewer are too few to judge by.
FAR_LOWER = 0.75  # A share is far lower than expected when it is below this part of it.
# A drift feature has moved if its mean differs by this many standard deviations of one document,
# beyond the standard errors that chance could bring.
_LEAST_SHIFT = 0.3
_STANDARD_ERRORS = 2.5
_LEAST_DEVIATION = 0.05  # Keeps a feature that hardly varied from showing a huge shift.


@dataclass
class Drift:
    """Running sums over the documents that the model answered. Overridden ones do not count."""

    held_out: HeldOutResults
    documents: float = 0
    terms: float = 0
    known_terms: float = 0
    feature_sums: Doubles = field(default_factory=lambda: np.zeros(len(DRIFT_FEATURES)))

    def add(self, answers: PredictionBatch) -> None:
        if answers.drift_features is not None:
            self.documents += answers.drift_features.shape[1]
            self.terms += answers.terms
            self.known_terms += answers.known_terms
            self.feature_sums += answers.drift_features.sum(axis=1)

    def fade(self, documents: int) -> None:
        """Scales the sums down, so that all that came so far counts as at most `documents`."""
        scale = documents / max(self.documents, documents)
        self.documents *= scale
        self.terms *= scale
        self.known_terms *= scale
        self.feature_sums *= scale

    def shifts(self) -> dict[str, float]:
        """How far each of `DRIFT_FEATURES` has moved, in standard deviations of one document."""
        baseline = self.held_out.drift_baseline
        if baseline is None or self.documents < LEAST_DOCUMENTS:
            return {}
        differences = self.feature_sums / self.documents - np.array(baseline.means)
        shifts = differences / np.maximum(baseline.deviations, _LEAST_DEVIATION)
        return dict(zip(DRIFT_FEATURES, shifts.tolist(), strict=True))

    def signs(self) -> list[str]:
        """A phrase for each way in which these documents differ from the held-out ones."""
        if self.documents < LEAST_DOCUMENTS:
            return []
        signs = []
        usually_known = self.held_out.known_terms
        if self.known_terms < FAR_LOWER * usually_known * self.terms:
            unknown = 1 - self.known_terms / self.terms
            signs.append(
                f"{unknown:.0%} of their terms are unknown, against {1 - usually_known:.0%}"
            )
        baseline = self.held_out.drift_baseline
        if baseline is None:
            return signs

        standard_error = math.sqrt(1 / self.documents + 1 / self.held_out.documents)
        limit = _LEAST_SHIFT + _STANDARD_ERRORS * standard_error
        wording_shift, length_shift, score_shift = self.shifts().values()
        wording, log_length, score = self.feature_sums / self.documents
        usual_wording, usual_log_length, usual_score = baseline.means
        if wording_shift < -limit:
            signs.append(
                f"the model knows {wording:.0%} of a text's wording, against {usual_wording:.0%}"
            )
        if abs(length_shift) > limit:
            signs.append(
                f"a text has {np.expm1(log_length):.0f} known terms, "
                f"against {np.expm1(usual_log_length):.0f}"
            )
        if score_shift < -limit:
            signs.append(f"the best score is {score:.2f} on average, against {usual_score:.2f}")
        return signs

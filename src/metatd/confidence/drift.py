"""How far the average document has moved from the held-out ones, for people to read.

shift.py judges a batch more closely. Only a model that lacks its tables is judged by these.
"""

import math

import numpy as np

from metatd.confidence.profiles import Profiles
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles

DRIFT_FEATURES = ("known wording", "length", "best score")  # The service's metrics show these.
LEAST_DOCUMENTS = 20  # Fewer are too few to judge by.
# A feature has moved if its mean differs by this many standard deviations of one document, beyond
# the standard errors that chance could bring.
_LEAST_SHIFT = 0.15
_STANDARD_ERRORS = 2.5
_LEAST_DEVIATION = 0.05  # Keeps a feature that hardly varied from showing a huge shift.


def _features_of(profiles: Profiles) -> Doubles:
    """A row for each of `DRIFT_FEATURES`, and a column for each document."""
    return np.array([profiles["wording"], np.log1p(profiles["length"]), profiles["score"]], float)


class DriftBaseline(Component):
    """The mean and standard deviation of each of `DRIFT_FEATURES`, among held-out documents."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]

    def __post_init__(self) -> None:
        is_whole = len(self.means) == len(self.deviations) == len(DRIFT_FEATURES)
        ensure(is_whole, "the profile is cut short")

    @classmethod
    def of(cls, profiles: Profiles) -> "DriftBaseline":
        features = _features_of(profiles)
        return cls(
            means=tuple(features.mean(axis=1).tolist()),
            deviations=tuple(features.std(axis=1).tolist()),
        )

    def shifts(self, profiles: Profiles) -> dict[str, float]:
        """How far each feature has moved, in standard deviations of one document."""
        if len(profiles) < LEAST_DOCUMENTS:
            return {}
        differences = _features_of(profiles).mean(axis=1) - np.array(self.means)
        shifts = differences / np.maximum(self.deviations, _LEAST_DEVIATION)
        return dict(zip(DRIFT_FEATURES, shifts.tolist(), strict=True))

    def signs(self, profiles: Profiles, held_out_documents: int) -> list[str]:
        """A phrase for each way in which these documents differ from the held-out ones."""
        if len(profiles) < LEAST_DOCUMENTS:
            return []
        standard_error = math.sqrt(1 / len(profiles) + 1 / held_out_documents)
        limit = _LEAST_SHIFT + _STANDARD_ERRORS * standard_error
        wording_shift, length_shift, score_shift = self.shifts(profiles).values()
        wording, log_length, score = _features_of(profiles).mean(axis=1)
        usual_wording, usual_log_length, usual_score = self.means

        signs = []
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

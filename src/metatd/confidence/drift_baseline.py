"""What held-out documents looked like, so that later ones can be compared with them."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles
from metatd.core.sparse import FIRST, SUM, CsrMatrix

DRIFT_FEATURES = ("known wording", "length", "best score")  # The service's metrics show these.


def drift_features_of(vectors: CsrMatrix, ranked: CsrMatrix) -> Doubles:
    """A row for each of `DRIFT_FEATURES`, and a column for each document."""
    known_wording = vectors.reduce(vectors.values**2, SUM)
    log_length = np.log1p(vectors.sizes)
    best_score = ranked.reduce(ranked.values, FIRST)
    return np.array([known_wording, log_length, best_score], float)


class DriftBaseline(Component):
    """The mean and standard deviation of each of `DRIFT_FEATURES`."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]

    def __post_init__(self) -> None:
        is_whole = len(self.means) == len(self.deviations) == len(DRIFT_FEATURES)
        ensure(is_whole, "the profile is cut short")

    @classmethod
    def of(cls, features: Doubles) -> "DriftBaseline":
        return cls(
            means=tuple(features.mean(axis=1).tolist()),
            deviations=tuple(features.std(axis=1).tolist()),
        )

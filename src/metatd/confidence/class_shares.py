"""A class that answers far more of a batch than it usually does.

The texts of a class that training lacked tend to get one known class, with the scores that its own
texts get. Nothing but their number gives them away, and nothing tells them from a true rise. So the
excess is not believed.
"""

from dataclasses import dataclass

import numpy as np

from metatd.confidence.profiles import Profiles
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles, Floats, Indices, positions_in

_LEAST_SHARE = 0.002  # A class with fewer of the answers is not stored.
# An excess counts from this share of the batch, beyond chance. Many small ones cannot all be wrong.
_LEAST_EXCESS = 0.03
_STANDARD_ERRORS = 3.0


@dataclass(frozen=True)
class ClassExcess:
    classes: Indices  # Ascending.
    shares: Doubles  # Of each one's answers, those beyond the usual.
    # If the rise is true, its texts' mistakes are this share of the other classes' answers.
    stray_share: float

    def by_document(self, profiles: Profiles) -> Doubles:
        """0 for a document whose class has no excess."""
        return _look_up(self.classes, self.shares, profiles["best_class"])


class ClassShares(Component):
    """Of the held-out documents, the share that each common class answered."""

    documents: int
    classes: Indices  # Ascending.
    shares: Floats

    def __post_init__(self) -> None:
        ensure(len(self.classes) == len(self.shares) and self.documents > 0, "a class has no share")

    @classmethod
    def of(cls, profiles: Profiles) -> "ClassShares":
        classes, counts = np.unique(profiles["best_class"], return_counts=True)
        shares = counts / len(profiles)
        is_common = shares >= _LEAST_SHARE
        return cls(len(profiles), classes[is_common], shares[is_common].astype(np.float32))

    def excess_in(self, texts: Profiles) -> ClassExcess | None:
        """For distinct texts. None if no class has any."""
        size = len(texts)
        classes, counts = np.unique(texts["best_class"], return_counts=True)
        usual = np.maximum(_look_up(self.classes, self.shares, classes), _LEAST_SHARE)
        expected = size * usual
        standard_errors = np.sqrt(expected * (1 + size / self.documents) + 1)
        has_excess = counts > expected + _LEAST_EXCESS * size + _STANDARD_ERRORS * standard_errors
        if not has_excess.any():
            return None
        # The other classes show how many of the texts are usual ones.
        usual_texts = counts[~has_excess].sum() / max(1 - usual[has_excess].sum(), _LEAST_SHARE)
        shares = 1 - min(usual_texts, size) * usual[has_excess] / counts[has_excess]
        error_rate = 1 - float(texts["score"].mean())
        strays = error_rate * float(shares @ counts[has_excess])
        stray_share = min(strays / max(int(counts[~has_excess].sum()), 1), 1.0)
        return ClassExcess(classes[has_excess], shares, stray_share)


def _look_up(classes: Indices, values: Floats | Doubles, wanted: Indices) -> Doubles:
    """0 for a class that has no value."""
    # A class that is not found has the position -1, which is that of the 0.
    return np.append(values.astype(float), 0)[positions_in(classes, wanted)]

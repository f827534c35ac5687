"""Wilson's one-sided 95% confidence bounds on a share."""

from typing import Any

import numpy as np

Z_95 = 1.645


def _bound(hits: Any, trials: Any, z: float) -> Any:
    spread = np.sqrt(np.maximum(hits * (1 - hits / np.maximum(trials, 1)), 0) + z * z / 4)
    return (hits + z * z / 2 + z * spread) / (trials + z * z)


def lower_bound(hits: Any, trials: Any, z: float = Z_95) -> Any:
    return _bound(hits, trials, -z)


def upper_bound(hits: Any, trials: Any, z: float = Z_95) -> Any:
    return _bound(hits, trials, z)

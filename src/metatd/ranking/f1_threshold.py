"""The threshold with the best F1."""

import numpy as np

from metatd.core.ndarrays import Bools, Floats, Integers


def best_f1_thresholds(
    scores: Floats, truth: Bools, positives: Integers | int, accepted: int = 0, right: int = 0
) -> Floats:
    """For each column, the t at which accepting `score >= t` gives the highest F1.

    `positives` counts all the true labels, even those that have no score here. `accepted` answers,
    of which `right` are right, count whatever t is. t lies midway to the next lower score.
    """
    order = np.argsort(-scores, axis=0)
    ranked = np.take_along_axis(scores, order, axis=0)
    hits = right + np.cumsum(np.take_along_axis(truth, order, axis=0), axis=0)
    f1 = 2 * hits / (accepted + np.arange(1, len(scores) + 1)[:, None] + positives)
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # No threshold can separate equal scores.
    best = f1.argmax(axis=0)
    columns = np.arange(scores.shape[1])
    last_accepted = ranked[best, columns]
    first_rejected = ranked[np.minimum(best + 1, len(scores) - 1), columns]
    middle = (last_accepted + first_rejected) / 2
    return np.asarray(np.where(middle > first_rejected, middle, last_accepted), np.float32)

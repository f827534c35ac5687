"""The threshold with the best F1."""

import numpy as np

from metatd.core.ndarrays import Bools, Floats, Integers


def best_f1_cuts(
    scores: Floats, truth: Bools, positives: Integers | int, accepted: int = 0, right: int = 0
) -> Floats:
    """For each column, the t at which accepting `score >= t` gives the highest F1.

    `positives` counts all that should be found, here or not. `accepted` answers, of which `right`
    are right, stand whatever the threshold. The cut lies midway to the next lower score.
    """
    order = np.argsort(-scores, axis=0)
    ranked = np.take_along_axis(scores, order, axis=0)
    hits = right + np.cumsum(np.take_along_axis(truth, order, axis=0), axis=0)
    f1 = 2 * hits / (accepted + np.arange(1, len(scores) + 1)[:, None] + positives)
    f1[:-1][ranked[:-1] == ranked[1:]] = -1  # No threshold can part equal scores.
    best, columns = f1.argmax(axis=0), np.arange(scores.shape[1])
    last, following = ranked[best, columns], ranked[np.minimum(best + 1, len(scores) - 1), columns]
    middle = (last + following) / 2
    return np.asarray(np.where(middle > following, middle, last), np.float32)

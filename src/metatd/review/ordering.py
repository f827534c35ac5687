"""The order in which rows come up for review."""

import numpy as np

from metatd.core.ndarrays import Integers, Offsets, Reals

ORDERS = ("teaching", "file", "random")
_TURN = 1.5  # What it adds to a score to be the last of its answer's rows.


def teaching_order(scores: Reals, answers: Integers) -> Offsets:
    """The least sure first, with the machine's answers taking turns.

    Rows that are wrongly taken for one class tend to be alike, and would teach one lesson often.
    """
    scores = np.nan_to_num(scores)
    by_answer = np.lexsort((scores, answers))
    turns = np.empty(len(scores))
    turns[by_answer] = np.arange(len(scores)) - answers[by_answer].searchsorted(answers[by_answer])
    return np.argsort(scores + _TURN * turns / np.bincount(answers)[answers], kind="stable")

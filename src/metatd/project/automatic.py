"""Which open texts become automatic, in which order people get the rest, and when to train."""

from dataclasses import dataclass

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.review.ordering import teaching_order

_FIRST_TRAINING = 50  # Rows.
_GROWTH = 0.2
_DRAWN_SHARE = 0.1


@dataclass(frozen=True)
class BatchTexts:
    """A batch's distinct texts, as a version answers them. Each array is by text."""

    precision: float
    learnt_rows: int
    answers: Integers  # Equal for texts with the same labels.
    scores: Doubles
    weights: Doubles  # Its rows, times its labels.
    is_promised: Bools  # Whether `predict --precision` would accept it, in this batch.
    is_open: Bools  # Whether it may become automatic.
    is_automatic: Bools  # Whether an earlier coding made it so, and nobody has decided it.
    earlier_scores: Doubles  # Of those answers, when they were given.
    agrees: Bools  # Whether this version gives the same answer.


@dataclass(frozen=True)
class Selection:
    is_accepted: Bools  # By text: whether it becomes automatic.
    checks_wait: bool


def select(texts: BatchTexts) -> Selection:
    is_accepted = texts.is_promised & texts.is_open
    if texts.is_automatic.any():
        # What an earlier version doubted lies just above the threshold, and must be safe alone.
        is_accepted &= texts.scores >= texts.precision
    return Selection(is_accepted, checks_wait=False)


def line_up(texts: BatchTexts, seed: int) -> tuple[Doubles, Bools]:
    """By text: its turn, and whether that was drawn at random."""
    count = len(texts.scores)
    random = np.random.default_rng(seed)
    turns = np.empty(count)
    turns[teaching_order(texts.scores, texts.answers)] = np.arange(count)
    random_turns = random.permutation(count) / _DRAWN_SHARE
    return np.minimum(turns, random_turns), random_turns < turns


def is_training_due(learnt_rows: int, new_rows: int, open_rows: int) -> bool:
    """`open_rows` are those that await review, in all batches."""
    return new_rows >= max(_FIRST_TRAINING, _GROWTH * learnt_rows)


def outlook(can_promise: bool, learnt_rows: int, new_rows: int) -> str:
    if can_promise:
        return "The model learns from the decisions as they come in."
    return "Rows can become automatic once people have coded a few hundred."

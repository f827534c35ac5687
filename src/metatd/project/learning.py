"""Which rows people get first, and when a new version learns from their decisions."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from metatd.core.messages import plural
from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.review.ordering import teaching_order

FIRST_DRAWS = 100  # Until a batch has so many, all its rows come at random.
_DRAWN_SHARE = 0.15  # After those.
_LEAST_NEW_ROWS = 100
_GROWTH = 0.25


def line_up(
    margins: Doubles,
    answers: Integers,
    rows: Integers,
    is_waiting: Bools,
    sample_size: int,
    seed: int,
) -> tuple[Doubles, Bools]:
    """By distinct text: its turn, and whether that was drawn at random.

    The closest calls come first, since they teach most. A text counts as often as it has `rows`.
    Those that do not wait for a person get a turn too, in case they come back to review.
    """
    order = teaching_order(1 - (1 - margins) * rows, answers)
    turns = np.empty(len(order))
    turns[order] = is_waiting[order].cumsum()

    waiting = np.flatnonzero(is_waiting)
    keys = np.random.default_rng(seed).exponential(size=len(waiting)) / rows[waiting]
    after_first = np.arange(len(waiting)) - max(FIRST_DRAWS - sample_size, 0)
    # The first draws have turns below zero. The halves keep the others between two teaching turns.
    random_turns = np.full(len(order), np.inf)
    random_turns[waiting[np.argsort(keys)]] = after_first * (1 / _DRAWN_SHARE - 1) + 0.5
    return np.minimum(turns, random_turns), random_turns < turns


def decisions_per_version(learnt: int) -> int:
    """How many more rows make a model that has learnt so many noticeably better."""
    return max(_LEAST_NEW_ROWS, round(_GROWTH * learnt))


def is_training_due(learnt_rows: int, new_rows: int, queues: Iterable[Mapping[str, int]]) -> bool:
    """`queues` has the counts of each of the taxonomy's queues.

    A batch with much still to review does not wait for a large model to grow. It may be unlike the
    earlier rows, and only a new coding can act on its draws.
    """
    return new_rows >= decisions_per_version(learnt_rows) or any(
        min(new_rows, counts["person"], counts["open"])
        >= decisions_per_version(counts["person"] - new_rows)
        for counts in queues
    )


def outlook(
    shares: Sequence[Mapping[str, float]], precision: float, learnt_rows: int, new_rows: int
) -> str:
    """`shares` has the automatic share that the version in use expects, at some precisions."""
    possible = [one for one in shares if one["share"]]
    if any(one["precision"] >= precision for one in possible):
        return "The model learns from the decisions as they come in."
    if not learnt_rows:
        missing = max(_LEAST_NEW_ROWS - new_rows, 0)
        start = f"after {plural(missing, 'more decision')}" if missing else "now"
        return (
            f"The model starts to learn {start}. Rows can become automatic after a few hundred, or "
            "later if the codes are hard to tell apart."
        )
    words = "The model is not yet right often enough to code rows alone. It learns as you review."
    if possible:
        best = possible[-1]
        words += (
            f" If you lowered the precision to {best['precision']:.0%} in the code's settings, "
            f"about {best['share']:.0%} of new rows would be automatic."
        )
    return words

"""The precision that `predict` was asked for, as a file's statuses show it."""

from bisect import bisect_left

import numpy as np

from metatd.data.documents import Documents
from metatd.model.pipeline import Pipeline
from metatd.review.file_rows import FileRows
from metatd.review.ledger import BatchKind

_THOUSANDTHS = range(1, 1000)
_ROUND_STEPS = (100, 50, 10, 5, 1)  # In thousandths. People ask for round numbers.
_NEAR = 25
_ROUNDING = 1e-6  # Of the scores in a file.


def implied_precision(queue: FileRows, pipeline: Pipeline) -> float | None:
    """The roundest one whose usual threshold parts the scores as the file does."""
    held_out = pipeline.held_out
    if not held_out or held_out.counts_copies or queue.file.kind != BatchKind.PREDICTIONS:
        return None
    above, below = _scores_around_threshold(queue, pipeline)
    if not above:
        return None
    lowest_above = min(above) + _ROUNDING
    # A row that lacked a field is for review at any score.
    highest_below = max((score for score in below if score < lowest_above), default=None)

    def first_with_threshold_over(score: float) -> int:
        def is_over(thousandths: int) -> bool:
            return held_out.promise(thousandths / 1000, False).labels.threshold > score

        return _THOUSANDTHS.start + bisect_left(_THOUSANDTHS, True, key=is_over)

    highest = first_with_threshold_over(lowest_above) - 1
    if highest_below is not None:
        lowest = first_with_threshold_over(highest_below - _ROUNDING)
    elif pipeline.training.multi_label and queue.is_doubtful.any():
        lowest = highest - _NEAR  # The file has no scores of the labels that fell short.
    else:
        lowest = _THOUSANDTHS.start
    rounded = [highest // step * step for step in _ROUND_STEPS]
    return next((value for value in rounded if value >= max(lowest, 1)), highest) / 1000 or None


def _scores_around_threshold(
    queue: FileRows, pipeline: Pipeline
) -> tuple[list[float], list[float]]:
    """Those that reached it, and those that did not.

    Training rows and ancestors have thresholds of their own, and are left out.
    """
    documents = Documents(queue.texts, [()] * len(queue), "", range(len(queue)))
    is_new = ~pipeline.has_seen(documents)
    above: list[float] = []
    below: list[float] = []
    for number in queue.file_rows[is_new & ~np.isnan(queue.scores)].tolist():
        row = queue.file.predictions[number]
        if row.source != "model" or row.is_backed_off or not row.named_labels:
            continue
        # With several labels, the score is the best one's, and the label column has those accepted.
        if row.status == "auto" or row.reason in ("shift", "repeated"):
            above.append(row.score)
        elif row.reason == "score":
            (below if row.labels == row.named_labels else above).append(row.score)
    return above, below

"""The search for each parent's C (section 1.2 of the hierarchical SVMs paper)."""

from collections.abc import Callable, Iterator

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Doubles, Floats, Offsets
from metatd.training.validation_scores import ValidationScores

UNSEARCHED = 1.0
GRID = (1.0, 3.0, 0.3, 10.0, 0.1, 0.03)  # Of values that tie, the first wins.
# The paper's C is SVM-multiclass's: 100 n times ours, for n documents at the parent.
_FLOOR = 5000 / 100
_FINAL_FACTOR = 1.2


def search_costs(
    develop: Callable[[Floats], ValidationScores], documents: Offsets, executor: Executor
) -> Floats:
    """By node, the C that sends most development documents to a right child.

    `develop` trains with a C per node, and `documents` counts each node's training documents.
    """
    floors = np.minimum(_FLOOR / np.maximum(documents, 1), max(GRID))
    best, most_right = np.full(len(documents), UNSEARCHED, np.float32), np.full(len(documents), -1)
    grid = [np.maximum(floors, cost).astype(np.float32) for cost in GRID]

    def tried(costs: Floats) -> list[tuple[int, int]]:
        return list(develop(costs).each_parent(_count_right, executor))

    # One wide parent is often most of a fit, and would keep just one thread busy.
    results = executor.map(tried, grid) if executor.is_local else map(tried, grid)
    for costs, counts in zip(grid, results, strict=True):
        for node, right in counts:
            if right > most_right[node]:
                best[node], most_right[node] = costs[node], right
    return best


def _count_right(node: int, panels: Iterator[tuple[slice, Floats, Bools]]) -> tuple[int, int]:
    tops, right = [], []
    for _, scores, truth in panels:
        tops.append(scores.max(axis=1))
        right.append(truth[np.arange(len(scores)), scores.argmax(axis=1)])
    return node, int(np.take_along_axis(np.array(right), np.argmax(tops, 0)[None], 0).sum())


def final_costs(searched: Floats, documents: Offsets, all_documents: Offsets) -> Floats:
    """C times 1.2 in the paper's units, for the fit on training and development documents."""
    grown = all_documents > documents
    factors: Doubles = _FINAL_FACTOR * np.maximum(documents, 1) / np.maximum(all_documents, 1)
    return np.where(grown, searched * factors, searched).astype(np.float32)

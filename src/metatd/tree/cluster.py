"""Learning the levels that a taxonomy lacks, by clustering the children of very wide parents."""

import math
from collections.abc import Callable

import numpy as np

from metatd.core.arrays import Rows
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.tree.outline import Outline

_WIDEST = 512
_LEAF_GROUP = 48
_BRANCHES = 128
_ROUNDS = 5
_SLACK = 1.5


def learn_levels(
    outline: Outline, vectors_of: Callable[[list[int]], Rows], seed: int, executor: Executor
) -> Outline:
    """`vectors_of` describes the nodes with the given keys."""
    children = {key: outline.children[key] for key in outline.top_down() if key in outline.children}
    wide = [key for key, below in children.items() if len(below) > _WIDEST]
    if not wide:
        return outline
    keys = np.array(sorted({child for key in wide for child in children[key]}))
    vectors, next_key = vectors_of(keys.tolist()), 2 * outline.class_count

    def split(key: int) -> list[list[int]]:
        rows = np.searchsorted(keys, sorted(children[key])).astype(np.int32)
        count = min(_BRANCHES, math.ceil(len(rows) / _LEAF_GROUP))
        solver = native.Solver()
        solver.select(vectors.matrix, rows, rows)
        capacity = math.ceil(_SLACK * len(rows) / count)
        choices = solver.cluster(count, capacity, _ROUNDS, (seed + key) % 2**64, stop_flag.get())
        return [keys[rows[choices == cluster]].tolist() for cluster in np.unique(choices)]

    while wide:
        parents, wide = wide, []
        for parent, clusters in zip(parents, list(executor.map(split, parents)), strict=True):
            children[parent] = list(range(next_key, next_key := next_key + len(clusters)))
            children.update(zip(children[parent], clusters, strict=True))
            wide += [key for key in children[parent] if len(children[key]) > _WIDEST]
    return Outline(children, outline.class_count)

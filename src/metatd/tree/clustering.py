"""Learning the levels that a taxonomy lacks, by clustering the children of very wide parents."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.tree.builder import TreeBuilder

_WIDEST = 512
_LEAF_GROUP = 48
_BRANCHES = 240
_ROUNDS = 4
_SLACK = 1.5


def _cluster(
    vectors: CsrMatrix, rows: Indices, count: int, capacity: int, seed: int, executor: Executor
) -> Indices:
    [clustering] = executor.call(
        lambda: native.Clustering(vectors.matrix, rows, count, capacity, seed)
    )
    spans = list(pairwise(np.linspace(0, len(rows), 4 * executor.threads + 1, dtype=int).tolist()))
    for _ in range(_ROUNDS):
        list(executor.map(lambda span: clustering.compare(*span, stop_flag.get()), spans))
        executor.call(lambda: clustering.reassign(stop_flag.get()))
    return clustering.choices()


def learn_levels(
    outline: TreeBuilder,
    vectors_of: Callable[[list[int]], CsrMatrix],
    seed: int,
    executor: Executor,
) -> TreeBuilder:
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
        capacity = math.ceil(_SLACK * len(rows) / count)
        choices = _cluster(vectors, rows, count, capacity, (seed + key) % 2**64, executor)
        return [keys[rows[choices == cluster]].tolist() for cluster in np.unique(choices)]

    while wide:
        parents, wide = wide, []
        splits = list(executor.map(split, parents)) if parents[1:] else [split(*parents)]
        for parent, clusters in zip(parents, splits, strict=True):
            children[parent] = list(range(next_key, next_key := next_key + len(clusters)))
            children.update(zip(children[parent], clusters, strict=True))
            wide += [key for key in children[parent] if len(children[key]) > _WIDEST]
    return TreeBuilder(children, outline.class_count)

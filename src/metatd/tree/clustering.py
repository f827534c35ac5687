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

_MAX_CHILDREN = 512  # A parent with more is split.
_CLUSTER_SIZE = 48  # The mean size to aim for.
_MAX_CLUSTERS = 240
_ROUNDS = 4
_MAX_IMBALANCE = 1.5  # No cluster is larger than this times the mean.


def _cluster(
    vectors: CsrMatrix, rows: Indices, count: int, capacity: int, seed: int, executor: Executor
) -> Indices:
    """Each row's cluster, by spherical k-means with at most `capacity` rows in a cluster."""
    [clustering] = executor.call(
        lambda: native.Clustering(vectors.matrix, rows, count, capacity, seed)
    )
    spans = list(pairwise(np.linspace(0, len(rows), 4 * executor.threads + 1, dtype=int).tolist()))
    for _ in range(_ROUNDS):
        list(executor.map(lambda span: clustering.compare(*span, stop_flag.get()), spans))
        executor.call(lambda: clustering.reassign(stop_flag.get()))
    return clustering.choices()


def learn_levels(
    tree: TreeBuilder,
    vectors_of: Callable[[list[int]], CsrMatrix],
    seed: int,
    executor: Executor,
) -> TreeBuilder:
    """`vectors_of` takes keys of nodes, and gives a vector for each to be clustered by."""
    children = {key: tree.children[key] for key in tree.top_down() if key in tree.children}
    wide = [key for key, below in children.items() if len(below) > _MAX_CHILDREN]
    if not wide:
        return tree
    keys = np.array(sorted({child for key in wide for child in children[key]}))
    vectors = vectors_of(keys.tolist())
    next_key = 2 * tree.class_count

    def split(key: int) -> list[list[int]]:
        rows = np.searchsorted(keys, sorted(children[key])).astype(np.int32)
        count = min(_MAX_CLUSTERS, math.ceil(len(rows) / _CLUSTER_SIZE))
        capacity = math.ceil(_MAX_IMBALANCE * len(rows) / count)
        choices = _cluster(vectors, rows, count, capacity, (seed + key) % 2**64, executor)
        return [keys[rows[choices == cluster]].tolist() for cluster in np.unique(choices)]

    while wide:
        parents = wide
        wide = []
        # A single parent is split from this thread, so that its k-means gets all the workers.
        splits = list(executor.map(split, parents)) if len(parents) > 1 else [split(parents[0])]
        for parent, clusters in zip(parents, splits, strict=True):
            children[parent] = list(range(next_key, next_key + len(clusters)))
            next_key += len(clusters)
            children.update(zip(children[parent], clusters, strict=True))
            wide += [key for key in children[parent] if len(children[key]) > _MAX_CHILDREN]
    return TreeBuilder(children, tree.class_count)

"""The mean vector of each class."""

from itertools import pairwise

import numpy as np

from metatd.core.arrays import Indices, Lists, Rows
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag


def class_centroids(
    matrix: Rows, labels: Lists, rows: Indices, terms: int, executor: Executor
) -> Rows:
    """By class, the sum of its `rows` at unit length, cut to its heaviest terms."""
    members = labels.take(rows).by_column(rows, len(matrix))

    def add_up(span: tuple[int, int]) -> Rows:
        sums = native.centroids(
            matrix.matrix, members.section(*span).pattern, terms, stop_flag.get()
        )
        return Rows.from_kernel(sums, matrix.width)

    bounds = np.linspace(0, len(members), 4 * executor.threads + 1).astype(int).tolist()
    return Rows.stack(executor.map(add_up, pairwise(bounds)))

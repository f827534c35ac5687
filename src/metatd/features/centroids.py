"""The mean vector of each class."""

from itertools import pairwise

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix, CsrPattern


def class_centroids(
    matrix: CsrMatrix, labels: CsrPattern, rows: Indices, terms: int, executor: Executor
) -> CsrMatrix:
    """By class, the sum of its `rows` at unit length, cut to its heaviest terms."""
    members = labels.take(rows).by_column(rows, len(matrix))

    def add_up(span: tuple[int, int]) -> CsrMatrix:
        sums = native.centroids(
            matrix.matrix, members.slice_rows(*span).pattern, terms, stop_flag.get()
        )
        return CsrMatrix.from_kernel(sums, matrix.width)

    bounds = np.linspace(0, len(members), 4 * executor.threads + 1).astype(int).tolist()
    return CsrMatrix.stack(executor.map(add_up, pairwise(bounds)))

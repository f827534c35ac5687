"""A vector for each class, learnt over a frozen encoder's vectors by softmax regression.

A centroid points at all that its class's texts are about. These point at what sets them apart.
Each step compares its rows only with the classes whose centroids lie near one of them, since the
others would get no gradient to speak of.
"""

import numpy as np

from metatd.core.kernels import stop_flag
from metatd.core.ndarrays import Floats
from metatd.core.sparse import CsrMatrix
from metatd.encoders.encoder import unit_rows
from metatd.features.vectors import Vectors

_RIVALS = 8  # Of each row.
_BATCH_SIZE = 128
_EPOCHS = 3
_MOST_STEPS = 4000
_LEARNING_RATE = 0.012  # AdaGrad's.
_DAMPING = 1e-3  # Or a class's first gradient would move it as far, however small.
_SOFTMAX_SCALE = 20


def learn_class_vectors(vectors: Floats, labels: CsrMatrix, centroids: Floats, seed: int) -> Floats:
    """`vectors` and `labels` are by row. A class with no row keeps its centroid of zeros."""
    rivals = Vectors.of(centroids).nearest(vectors, _RIVALS, allowed=None)
    weights = centroids.copy()
    squares = np.full(len(weights), _DAMPING, np.float32)  # By class, the sum of its gradients'.
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(len(vectors)) for _ in range(_EPOCHS)])
    for start in range(0, min(len(order), _MOST_STEPS * _BATCH_SIZE), _BATCH_SIZE):
        stop_flag.get().check()
        rows = order[start : start + _BATCH_SIZE]
        truth = labels.take(rows)
        classes = np.union1d(truth.indices, rivals.take(rows).indices)
        targets = np.zeros((len(rows), len(classes)), np.float32)
        columns = classes.searchsorted(truth.indices)
        targets[truth.row_numbers(), columns] = truth.values / truth.per_entry(truth.sizes)

        logits = _SOFTMAX_SCALE * vectors[rows] @ weights[classes].T
        chances = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances *= (targets.sum(axis=1) / chances.sum(axis=1))[:, None]
        gradients = (chances - targets).T @ vectors[rows]
        squares[classes] += (gradients**2).mean(axis=1)
        steps = _LEARNING_RATE * gradients / np.sqrt(squares[classes])[:, None]
        weights[classes] = unit_rows(weights[classes] - steps)
    return weights

import numpy as np
from sklearn.linear_model import LogisticRegression

from metatd.core.sparse import CsrPattern
from metatd.encoders.encoder import unit_rows
from metatd.evidence.class_vectors import learn_class_vectors


def test_they_come_near_logistic_regression_where_centroids_do_not():
    """A few directions are much noisier than the others, which a centroid cannot allow for."""
    random = np.random.default_rng(0)
    labels = random.integers(10, size=8000)
    noise = random.normal(size=(8000, 32)) * np.where(np.arange(32) < 4, 6, 1.2)
    vectors = unit_rows(random.normal(size=(10, 32))[labels] + noise)
    training, test = slice(6000), slice(6000, None)
    rows = CsrPattern.of([[label] for label in labels[training]], 11).as_rows()
    centroids = unit_rows(rows.to_scipy().T @ vectors[training])
    learnt = learn_class_vectors(vectors[training], rows, centroids, seed=0)

    def accuracy(classes):
        return np.mean((vectors[test] @ classes.T).argmax(axis=1) == labels[test])

    other = LogisticRegression(C=20, max_iter=500).fit(vectors[training], labels[training])
    assert accuracy(learnt) > other.score(vectors[test], labels[test]) - 0.03
    assert accuracy(learnt) > accuracy(centroids) + 0.1
    assert not learnt[10].any()

"""Fitting the paper's meta-classifier to the paths of held-out documents."""

import warnings
from typing import Any

import numpy as np

from metatd.core.jobs.executor import interruptibly
from metatd.core.messages import get_logger
from metatd.core.ndarrays import Bools, Floats
from metatd.core.sparse import CsrMatrix
from metatd.papers.metasamples import LinearScorer, Metasampler, Scaling, as_rows, path_features
from metatd.papers.platt import fit_sigmoids
from metatd.tree.candidates import Paths

log = get_logger(__name__)

# Most edges are seen in few metasamples, so the meta-classifier needs strong regularisation.
_SVM_COST = 0.1
_MAXIMUM_ENTROPY_COST = 0.5


def fit_scaling(rows: CsrMatrix, truth: Bools, scaling: str) -> Scaling:
    if scaling == "platt":
        slopes, shifts = fit_sigmoids(
            rows.indices, rows.values, truth[rows.row_numbers()], rows.width
        )
        return Scaling(slopes.astype(np.float32), shifts.astype(np.float32), squash=True)
    counts = np.maximum(rows.column_sizes(), 1)
    means = np.bincount(rows.indices, rows.values, rows.width) / counts
    if scaling == "centred":
        return Scaling(np.ones(rows.width, np.float32), -means.astype(np.float32), squash=True)
    squares = np.bincount(rows.indices, (rows.values - means[rows.indices]) ** 2, rows.width)
    deviations = np.sqrt(squares / counts)
    slopes = 1 / np.where(deviations > 1e-3, deviations, 1)
    return Scaling(slopes.astype(np.float32), (-means * slopes).astype(np.float32), squash=False)


def fit_metasampler(paths: Paths, truth: Bools, thresholds: Floats, scaling: str) -> Metasampler:
    basic, additional = ("centred", "standard") if scaling == "mixed" else (scaling, scaling)
    return Metasampler(
        thresholds,
        fit_scaling(paths.edges, truth, basic),
        fit_scaling(as_rows(path_features(paths, thresholds)), truth, additional),
    )


def _classifier(name: str, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    if name == "maximum-entropy":
        # Weights stand in for C, which scikit-learn 1.10 deprecates here.
        costs = dict.fromkeys((False, True), _MAXIMUM_ENTROPY_COST)
        return LogisticRegression(class_weight=costs, solver="newton-cg", tol=1e-6)
    if name == "dual-svm":
        return LinearSVC(C=_SVM_COST, loss="hinge", dual=True, random_state=seed)
    return LinearSVC(C=_SVM_COST, dual=False, random_state=seed)


def fit_linear_scorer(
    sampler: Metasampler, paths: Paths, truth: Bools, classifier: str, seed: int
) -> LinearScorer:
    from scipy.sparse import hstack
    from sklearn.exceptions import ConvergenceWarning

    samples = hstack([half.to_scipy() for half in sampler.halves(paths)], format="csr")
    estimator = _classifier(classifier, seed % 2**32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Its advice is not for our users.
        interruptibly(lambda: estimator.fit(samples, truth))
    if np.max(estimator.n_iter_) >= estimator.max_iter:
        log.warning(f"The {classifier} meta-classifier ran out of passes before it converged.")
    weights, edges = estimator.coef_[0].astype(np.float32), paths.edges.width
    return LinearScorer(sampler, weights[:edges], weights[edges:], float(estimator.intercept_[0]))

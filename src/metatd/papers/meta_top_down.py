"""MetaTD (section 2.2 of the paper): a linear meta-classifier ranks the paths that R-cut finds."""

import warnings
from typing import Any

import numpy as np

from metatd.core.jobs.executor import interruptibly
from metatd.core.messages import get_logger
from metatd.core.ndarrays import Bools, Floats
from metatd.core.sparse import CsrMatrix
from metatd.model.pipeline import Pipeline
from metatd.papers.metasamples import LinearScorer, Metasampler, Scaling, as_rows, path_features
from metatd.papers.platt import fit_sigmoids
from metatd.papers.thresholds import scut_thresholds
from metatd.papers.top_down import tuning_candidates
from metatd.training.run import TrainingRun, assemble, selector_for_paths, selector_for_scores
from metatd.training.tree_trainer import trainer_for
from metatd.tree.candidates import Candidates, Paths
from metatd.tree.search import TreeSearch

log = get_logger(__name__)

# Most edges are seen in few metasamples, so the meta-classifier needs strong regularisation.
_SVM_COST = 0.1
_MAXIMUM_ENTROPY_COST = 0.5


def meta_top_down(run: TrainingRun) -> Pipeline:
    options = run.options
    r = options.r or 2
    trainer = trainer_for(run)
    holdout_search = TreeSearch(trainer.holdout_fit(), per_parent=r)
    classes, paths, truth = tuning_candidates(run, holdout_search)
    right = classes.within(truth)
    if right.all() or not right.any():
        log.warning(
            "There are too few development documents to train the meta-classifier, "
            "so candidates are ranked by their paths' scores."
        )
        search = TreeSearch(trainer.final_fit(), per_parent=r)
        return assemble(run, search, selector_for_paths(run, lambda: holdout_search))

    sampler = fit_metasampler(paths, right, scut_thresholds(trainer), options.scaling)
    scorer = _fit_linear_scorer(sampler, paths, right, options.meta_classifier, options.seed)
    ranked = classes.with_values(scorer.score(Candidates(classes, paths))).ranked()
    selector = selector_for_scores(run, ranked, truth)
    return assemble(run, TreeSearch(trainer.final_fit(), per_parent=r), selector, scorer)


def fit_metasampler(paths: Paths, right: Bools, thresholds: Floats, scaling: str) -> Metasampler:
    """`scaling` is the value of --scaling."""
    edge_scaling = "centred" if scaling == "mixed" else scaling
    path_scaling = "standard" if scaling == "mixed" else scaling
    return Metasampler(
        thresholds=thresholds,
        edge_scaling=_fit_scaling(paths.edges, right, edge_scaling),
        path_scaling=_fit_scaling(as_rows(path_features(paths, thresholds)), right, path_scaling),
    )


def _fit_scaling(features: CsrMatrix, right: Bools, scaling: str) -> Scaling:
    """Each column is fitted to the rows that have it."""
    columns = features.indices
    values = features.values
    width = features.width
    if scaling == "platt":
        slopes, shifts = fit_sigmoids(columns, values, right[features.row_numbers()], width)
        return Scaling(slopes.astype(np.float32), shifts.astype(np.float32), squash=True)
    counts = np.maximum(features.column_sizes(), 1)
    means = np.bincount(columns, values, width) / counts
    if scaling == "centred":
        return Scaling(np.ones(width, np.float32), -means.astype(np.float32), squash=True)
    deviations = np.sqrt(np.bincount(columns, (values - means[columns]) ** 2, width) / counts)
    slopes = 1 / np.where(deviations > 1e-3, deviations, 1)
    return Scaling(slopes.astype(np.float32), (-means * slopes).astype(np.float32), squash=False)


def _fit_linear_scorer(
    sampler: Metasampler, paths: Paths, right: Bools, classifier: str, seed: int
) -> LinearScorer:
    from scipy.sparse import hstack
    from sklearn.exceptions import ConvergenceWarning

    samples = hstack([features.to_scipy() for features in sampler.features(paths)], format="csr")
    estimator = _estimator(classifier, seed % 2**32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Its advice is not for our users.
        interruptibly(lambda: estimator.fit(samples, right))
    if np.max(estimator.n_iter_) >= estimator.max_iter:
        log.warning(f"The {classifier} meta-classifier ran out of passes before it converged.")
    weights = estimator.coef_[0].astype(np.float32)
    edge_count = paths.edges.width
    return LinearScorer(
        sampler=sampler,
        edge_weights=weights[:edge_count],
        path_weights=weights[edge_count:],
        intercept=float(estimator.intercept_[0]),
    )


def _estimator(name: str, seed: int) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    if name == "maximum-entropy":
        # Class weights take the place of C, which scikit-learn 1.10 deprecates here.
        costs = dict.fromkeys((False, True), _MAXIMUM_ENTROPY_COST)
        return LogisticRegression(class_weight=costs, solver="newton-cg", tol=1e-6)
    if name == "dual-svm":
        return LinearSVC(C=_SVM_COST, loss="hinge", dual=True, random_state=seed)
    return LinearSVC(C=_SVM_COST, dual=False, random_state=seed)

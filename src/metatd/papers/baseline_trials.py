"""Training and testing scikit-learn estimators on the split that the methods get."""

import pickle
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, quote
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.measures import RANKS, Measures
from metatd.evaluation.samples import coded_by_people
from metatd.features.featurizer import Featurizer
from metatd.labels.filters import labelled_only
from metatd.papers.trials import MEASURES, Split, corpus_of
from metatd.training.options import Options
from metatd.training.run import TrainingRun

log = get_logger(__name__)


@dataclass(frozen=True)
class _Task:
    """What all the baselines of one split share."""

    training: Documents
    test: Documents
    taxonomy: Taxonomy
    featurizer: Featurizer
    multi_label: bool
    classes: Indices  # Those with training rows. An estimator knows each by its position here.
    targets: CsrPattern  # By training row, those positions.


def run_baselines(
    split: Split,
    taxonomy: Taxonomy,
    baselines: Mapping[str, Any],
    options: Options,
    columns: Columns,
    executor: Executor,
) -> Iterator[dict[str, Any]]:
    """One row per baseline, with the columns of `run_trials`."""
    task = _task(split, taxonomy, options, columns, executor)
    for name, estimator in baselines.items():
        log.info(f"Training {name}.")
        if columns.field:
            log.warning(f"--field does not apply to {name}, and is ignored.")
        try:
            measured = _trial(_seeded(estimator, options.seed), task)
        except Exception as error:  # It is the user's code, which may raise anything.
            reason = " ".join(str(error).split()) or type(error).__name__
            raise InputError(f"The baseline {quote(name)} failed: {reason}") from error
        yield {"method": name, **measured}


def _task(
    split: Split, taxonomy: Taxonomy, options: Options, columns: Columns, executor: Executor
) -> _Task:
    # Like one-vs-rest, a baseline sees only the documents, and not the classes' names.
    options = replace(options, method="one-vs-rest", embeddings=None, fine_tune=None)
    corpus = corpus_of(split, taxonomy, options, columns, executor)
    parts = [split.training]
    if split.development is not None and options.refit:
        parts.append(split.development)
    training = Documents.join(labelled_only(parts))

    labels = [sorted(set(map(taxonomy.number, ids))) for ids in training.labels]
    by_class = CsrPattern.of(labels, len(taxonomy))
    classes, positions = np.unique(by_class.indices, return_inverse=True)
    return _Task(
        training=training,
        test=Documents.join(labelled_only(coded_by_people([split.test]))),
        taxonomy=taxonomy,
        featurizer=corpus.featurizer,
        multi_label=TrainingRun(corpus, options, executor).multi_label,
        classes=classes,
        targets=by_class.replace(indices=positions.astype(np.int32), width=len(classes)),
    )


def _seeded(estimator: Any, seed: int) -> Any:
    """A copy that takes --seed wherever it has no seed of its own."""
    seeds = {
        name: seed % 2**32
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    }
    return clone(estimator).set_params(**seeds)


def _trial(estimator: Any, task: _Task) -> dict[str, Any]:
    training_rows = _inputs(estimator, task.training, task.featurizer)
    test_rows = _inputs(estimator, task.test, task.featurizer)
    if task.multi_label:
        estimator = _for_several_labels(estimator)
    targets = _targets(estimator, task)
    weights = _weight_keywords(estimator, task.training)

    start = time.perf_counter()
    estimator.fit(training_rows, targets, **weights)
    train_seconds = time.perf_counter() - start

    start = time.perf_counter()
    predicted = estimator.predict(test_rows)
    predict_seconds = time.perf_counter() - start

    measures = _measured(predicted, _scores(estimator, test_rows), task)
    return {
        "classes": len(task.classes),
        "multi_label": task.multi_label,
        **{measure: measures[measure] for measure in MEASURES},
        "candidate_recall": None,  # It has no search that could miss a class.
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / len(task.test) * 1e6,
        "model_megabytes": _megabytes(estimator),
    }


def _inputs(estimator: Any, documents: Documents, featurizer: Featurizer) -> Any:
    if _reads_text(estimator):
        return list(documents.require_texts("Its vectorizer").joined())
    return featurizer.transform(documents.content).to_scipy().sorted_indices()


def _reads_text(estimator: Any) -> bool:
    """Whether it has a vectorizer in it: scikit-learn's, or another that is tagged as they are."""
    for part in [estimator, *estimator.get_params().values()]:
        if isinstance(part, CountVectorizer | HashingVectorizer):
            return True
        if hasattr(part, "__sklearn_tags__") and not isinstance(part, type):
            inputs = get_tags(part).input_tags
            if inputs.string and not inputs.two_d_array:
                return True
    return False


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def _for_several_labels(estimator: Any) -> Any:
    """One-vs-rest, unless it takes several labels as it is."""
    if isinstance(estimator, Pipeline):  # All the classes share the steps before the last.
        name, last = estimator.steps[-1]
        return estimator.set_params(**{name: _for_several_labels(last)})
    tags = get_tags(estimator)
    takes_several = tags.classifier_tags.multi_label or tags.target_tags.multi_output
    if takes_several or isinstance(estimator, OneVsRestClassifier):
        return estimator
    return OneVsRestClassifier(estimator)


def _targets(estimator: Any, task: _Task) -> Any:
    if not task.multi_label:
        if task.targets.sizes.max() > 1:
            raise InputError("It cannot learn from rows with several labels under --single-label.")
        return task.targets.indices
    # scikit-learn numbers the columns in the matrix's own type, so 8 bits would mix them up.
    indicators = task.targets.to_scipy().astype(np.int32)
    # Few other estimators take a sparse matrix of labels.
    is_one_vs_rest = isinstance(_last_step(estimator), OneVsRestClassifier)
    return indicators if is_one_vs_rest else indicators.toarray()


def _weight_keywords(estimator: Any, training: Documents) -> dict[str, Any]:
    """What gives the rows' weights to `fit`. Without them the comparison would be unequal."""
    if training.weights is None:
        return {}
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        keywords = _weight_keywords(last, training)
        return {f"{name}__{keyword}": value for keyword, value in keywords.items()}
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(f"{type(estimator).__name__} takes no weights, so leave out --weight.")
    return {"sample_weight": np.array(training.weights)}


def _scores(estimator: Any, rows: Any) -> Any:
    """By row, a score for each class. None if the estimator gives none."""
    # Under "ovo", the columns of an SVC's decision function are pairs of classes.
    scores_pairs = getattr(_last_step(estimator), "decision_function_shape", None) == "ovo"
    if hasattr(estimator, "decision_function") and not scores_pairs:
        margins = estimator.decision_function(rows)
        return np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    if not hasattr(estimator, "predict_proba"):
        return None
    probabilities = estimator.predict_proba(rows)
    if isinstance(probabilities, list):  # An array for each class, whose last column is "yes".
        return np.column_stack([of_class[:, -1] for of_class in probabilities])
    return probabilities


def _measured(predicted: Any, scores: Any, task: _Task) -> dict[str, Any]:
    """The labels are the estimator's own. Its scores only rank the classes, for nDCG."""
    if hasattr(predicted, "toarray"):  # Sparse labels give sparse predictions.
        predicted = predicted.toarray()
    measures = Measures(task.taxonomy)
    numbers = dict(task.taxonomy.numbers)  # A label that the taxonomy lacks gets the next number.
    weights = task.test.weights or [1.0] * len(task.test)
    for row, (ids, weight) in enumerate(zip(task.test.labels, weights, strict=True)):
        truth = [numbers.setdefault(id, len(numbers)) for id in ids]
        chosen = np.flatnonzero(predicted[row]) if task.multi_label else [predicted[row]]
        best = chosen if scores is None else np.argsort(-scores[row], kind="stable")[: max(RANKS)]
        measures.add(truth, task.classes[chosen].tolist(), task.classes[best].tolist(), weight)
    return measures.measures()


def _megabytes(estimator: Any) -> float | None:
    try:
        return len(pickle.dumps(estimator)) / 1e6
    except (pickle.PicklingError, AttributeError, TypeError):  # It may hold a lambda.
        return None

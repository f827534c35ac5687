"""metatd as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from metatd.api import evaluate, train
from metatd.core.arrays import Rows
from metatd.core.errors import InputError
from metatd.io.cells import as_id, is_list
from metatd.training.options import OPTIONS, takes_options

__all__ = ["HierarchicalClassifier"]


def _is_text(X: Any) -> bool:
    if issparse(X):
        return False
    cells = np.asarray(X, dtype=object).ravel()
    return any(isinstance(cell, str) for cell in cells[:1000])


def _as_indicator(y: Any) -> Any:
    """`y` as a sparse matrix, if it is a 0/1 matrix with a column per class."""
    if hasattr(y, "tocsr"):
        return csr_array(y.astype(bool))
    cells = np.asarray(y if hasattr(y, "shape") else np.array(y, dtype=object))
    if cells.ndim == 2 and cells.shape[1] > 1 and np.isin(cells, (0, 1)).all():
        return csr_array(cells.astype(bool))
    return None


class HierarchicalClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes texts or a matrix. The parameters are those of `metatd.train`.

    `y` holds a class per document, a list of classes per document, or a 0/1 matrix whose column
    numbers are the classes. `predict` answers in the same form. `model_` is the `metatd.Model`.
    """

    @takes_options
    def __init__(self, taxonomy: Any = None, *, threads: int | None = None, **options: Any) -> None:
        if unknown := options.keys() - OPTIONS.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        self.taxonomy, self.threads = taxonomy, threads
        for name, declared in OPTIONS.items():
            setattr(self, name, options.get(name, declared.default))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release lacks the later options."""
        super().__setstate__({name: one.default for name, one in OPTIONS.items()} | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        return X if _is_text(X) else validate_data(self, X, accept_sparse="csr", reset=reset)

    def _label_lists(self, y: Any) -> tuple[str, list[list[Any]]]:
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        if (indicator := _as_indicator(y)) is not None:
            self._label_width = indicator.shape[1]
            return "indicator", Rows.from_scipy(indicator).tolists()
        if len(getattr(y, "shape", ())) < 2 and is_list(y) and any(map(is_list, y)):
            return "lists", [list(labels) if is_list(labels) else [labels] for labels in y]
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        return "single", [[label] for label in y]

    def fit(self, X: Any, y: Any) -> Self:
        X = self._checked(X, reset=True)
        self._form, labels = self._label_lists(y)
        self._label_type = getattr(y, "dtype", int)
        parameters = self.get_params(deep=False)
        if parameters["multi_label"] is None:
            parameters["multi_label"] = self._form != "single"
        self.model_ = train(X, labels, label_separator="", **parameters)
        seen, counts = np.unique([label for given in labels for label in given], return_counts=True)
        self._commonest = as_id(seen[counts.argmax()])
        self._originals = {as_id(label): label for label in seen.tolist()}
        self.classes_ = np.arange(self._label_width) if self._form == "indicator" else seen
        return self

    def predict(self, X: Any) -> Any:
        """Where one class is due and the model has no answer, this gives the commonest class."""
        check_is_fitted(self)
        found = self.model_.predict(self._checked(X, reset=False), top=0, threads=self.threads)
        if self._form == "single":
            ids = [p.labels[0] if p.labels else self._commonest for p in found]
            return np.array([self._originals[id] for id in ids])
        lists = [[self._originals[id] for id in prediction.labels] for prediction in found]
        if self._form == "lists":
            return lists
        indicator = np.zeros((len(lists), self._label_width), self._label_type)
        for row, labels in enumerate(lists):
            indicator[row, labels] = 1
        return indicator

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy; with lists of labels, the mean intersection over union."""
        check_is_fitted(self)
        if self._form != "lists":
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        if sample_weight is not None:
            raise InputError("Lists of labels cannot be scored with sample weights.")
        return float(evaluate(self.model_, X, y, threads=self.threads)["accuracy"])

"""metatd as a scikit-learn classifier."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import compress
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from metatd.api.train import train
from metatd.core.errors import InputError
from metatd.core.sparse import CsrMatrix
from metatd.io.cells import as_id, as_labels, is_list
from metatd.labels.depth import matcher_for
from metatd.labels.resolver import as_path_id
from metatd.storage.migrations.pickles import migrate_estimator
from metatd.training.options import OPTIONS

__all__ = ["HierarchicalClassifier"]


Function = TypeVar("Function", bound=Callable[..., Any])


def _with_options_as_keywords(function: Function) -> Function:
    """scikit-learn finds an estimator's parameters in the signature of its `__init__`."""
    signature = inspect.signature(function)
    *parameters, _ = signature.parameters.values()
    for name, option in OPTIONS.items():
        parameters.append(
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=option.default,
                annotation=option.annotation,
            )
        )
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def _is_text(X: Any) -> bool:
    if issparse(X):
        return False
    if isinstance(X, Mapping):
        return True
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        return False
    return any(isinstance(cell, str) for cell in np.asarray(X, dtype=object).flat)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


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
    numbers are the classes. `predict` answers in the same form, and only with labels of
    `classes_`. `model_` is the `metatd.Model`.
    """

    @_with_options_as_keywords
    def __init__(self, taxonomy: Any = None, *, threads: int | None = None, **options: Any) -> None:
        if unknown := options.keys() - OPTIONS.keys():
            raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
        self.taxonomy = taxonomy
        self.threads = threads
        for name, declared in OPTIONS.items():
            setattr(self, name, options.get(name, declared.default))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        migrate_estimator(self, {name: option.default for name, option in OPTIONS.items()})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags

    def _checked(self, X: Any, reset: bool) -> Any:
        if not _is_text(X):
            return validate_data(self, X, accept_sparse="csr", reset=reset)
        for of_a_matrix in ("n_features_in_", "feature_names_in_") if reset else ():
            self.__dict__.pop(of_a_matrix, None)
        return X

    def _label_lists(self, y: Any) -> tuple[str, list[list[Any]]]:
        if y is None:
            raise InputError("This estimator requires y to be passed, but the target y is None.")
        if (indicator := _as_indicator(y)) is not None:
            self._label_width = indicator.shape[1]
            return "indicator", CsrMatrix.from_scipy(indicator).tolists()
        if len(getattr(y, "shape", ())) < 2 and is_list(y) and any(map(is_list, y)):
            lists = (labels if is_list(labels) else [labels] for labels in y)
            return "lists", [[label for label in labels if as_id(label)] for labels in lists]
        y = column_or_1d(y, warn=True)
        if self.taxonomy is None or y.dtype.kind != "f":  # In a taxonomy, 1.1 can be a code.
            check_classification_targets(y.tolist() if y.dtype == object else y)
        assert_all_finite(y, input_name="y")
        return "single", [[label] for label in y]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = self._checked(X, reset=True)
        self._form, labels = self._label_lists(y)
        self._label_type = getattr(y, "dtype", int)
        parameters = self.get_params(deep=False)
        if parameters["multi_label"] is None:
            parameters["multi_label"] = self._form != "single"
        if sample_weight is not None:
            sample_weight = column_or_1d(np.asarray(sample_weight, float))
            check_consistent_length(sample_weight, labels)
            if not sample_weight.any():
                raise InputError("Every weight is zero, so there is nothing to learn from.")
        self.model_ = train(X, labels, label_separator="", weight=sample_weight, **parameters)
        if self.model_.taxonomy.depth:
            if self._form == "indicator":
                raise InputError("With depth=, give y as classes, not as a 0/1 matrix.")
            labels = self._at_depth(labels)
        if sample_weight is not None:
            labels = list(compress(labels, sample_weight))
        seen = Counter(label for given in labels for label in given)
        self._note_classes([label for label, _ in seen.most_common()])
        indicator = self._form == "indicator"
        self.classes_ = np.arange(self._label_width) if indicator else np.unique(list(seen))
        return self

    def _ids(self, labels: Iterable[Any]) -> list[str | None]:
        """The class that each label means: `a>b` is `a > b`, and a name or URI stands for an id."""
        matcher = matcher_for(self.model_.taxonomy)
        ids = map(as_id, labels)
        return [id and (matcher.match(id) or matcher.match(as_path_id(id, None))) for id in ids]

    def _at_depth(self, label_lists: list[list[Any]]) -> list[list[str]]:
        """Under `depth`, the classes are ids of that level, which `y` itself may not have."""
        distinct = list({label for labels in label_lists for label in labels})
        ids = dict(zip(distinct, self._ids(distinct), strict=True))
        return [[ids[label] or as_id(label) for label in labels] for labels in label_lists]

    def _note_classes(self, labels: list[Any]) -> None:
        """`labels` start with the commonest, whose spelling wins where several mean one class."""
        self._originals: dict[str, Any] = {}
        for id, label in zip(self._ids(labels), labels, strict=True):
            if id:
                self._originals.setdefault(id, label)
        self._commonest: str = next(iter(self._originals))
        # From their names, a model may know classes that `y` lacks.
        knows_more = self.model_.info()["known_classes"] > len(self._originals)
        self._within = tuple(self._originals) if knows_more else ()

    def _predicted_ids(self, X: Any) -> list[list[str]]:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        taxonomy = self.model_.taxonomy
        found = self.model_.predict(X, top=0, within=self._within, threads=self.threads)

        @cache
        def seen(id: str) -> str:
            """A class below one of `y` counts as that one."""
            above = taxonomy.distances_up(taxonomy.number(id))
            ids = (taxonomy.ids[number] for number in sorted(above, key=above.__getitem__))
            return next(up for up in (id, *ids) if up in self._originals)

        lost = [self.model_.info().get("uncodable")]
        given = (lost if one.status == "uncodable" else one.labels for one in found)
        return [list(dict.fromkeys(map(seen, labels))) for labels in given]

    def predict(self, X: Any) -> Any:
        """Where one class is due and the model has no answer, this gives the commonest class."""
        found = self._predicted_ids(X)
        if self._form == "single":
            labels = [self._originals[ids[0] if ids else self._commonest] for ids in found]
            return np.array(labels, self.classes_.dtype)
        lists = [[_plain(self._originals[id]) for id in ids] for ids in found]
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
            if self.model_.taxonomy.depth:
                y = [id for [id] in self._at_depth([[label] for label in y])]
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        found = self._predicted_ids(X)
        given = [as_labels(labels, "") for labels in y]
        check_consistent_length(found, given)
        distinct = list({label for labels in given for label in labels})
        ids = dict(zip(distinct, self._ids(distinct), strict=True))
        truths = ({ids[label] or label for label in labels} for labels in given)
        pairs = zip(map(set, found), truths, strict=True)
        overlaps = [len(ours & true) / max(len(ours | true), 1) for ours, true in pairs]
        # As in `metatd.evaluate`, a document without labels does not count.
        weights = np.array(list(map(bool, given))) * (1 if sample_weight is None else sample_weight)
        return float(np.average(overlaps, weights=weights))

"""The scikit-learn estimators that `compare` is given, as objects or by name."""

import ast
import importlib
import inspect
from collections.abc import Mapping
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote

_EXAMPLE = "sklearn.svm:LinearSVC:C=0.5"


def named_baselines(given: Any) -> list[tuple[str, Any]]:
    """From one estimator or its import path, a list of those, or a dict of them by name."""
    if given is None:
        return []
    if isinstance(given, Mapping):
        return [(str(name), _estimator(baseline)) for name, baseline in given.items()]
    baselines = given if isinstance(given, list | tuple) else [given]
    return [(_name(baseline), _estimator(baseline)) for baseline in baselines]


def _name(baseline: Any) -> str:
    if isinstance(baseline, str):
        return baseline.partition(":")[2]
    if inspect.isclass(baseline):
        return baseline.__name__
    if steps := getattr(baseline, "steps", None):  # A Pipeline's repr is too long for a table.
        return "+".join(_name(step) for _, step in steps if not isinstance(step, str | None))
    return " ".join(repr(baseline).split())


def _estimator(baseline: Any) -> Any:
    """An unfitted copy, so that the caller's object stays as it is."""
    from sklearn.base import clone, is_classifier

    shown = quote(baseline if isinstance(baseline, str) else _name(baseline))
    found, parameters = _imported(baseline) if isinstance(baseline, str) else (baseline, {})
    if not (hasattr(found, "__sklearn_tags__") and hasattr(found, "fit")):
        raise InputError(f"The baseline {shown} is not a scikit-learn estimator.")
    try:
        estimator: Any = found() if inspect.isclass(found) else clone(found)
        estimator.set_params(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot make the baseline {shown}: {error}") from error
    if not is_classifier(estimator):
        raise InputError(f"The baseline {shown} is not a classifier.")
    return estimator


def _imported(path: str) -> tuple[Any, dict[str, Any]]:
    """What `module:name:parameter=value` names, and those parameters."""
    module_name, _, rest = path.partition(":")
    name, *settings = rest.split(":")
    are_names = all(part.isidentifier() for part in [*module_name.split("."), name])
    if not are_names or not all("=" in setting for setting in settings):
        raise InputError(
            f"Cannot read the baseline {quote(path)}. Write its module, its name and any "
            f"parameters, as in {_EXAMPLE}."
        )
    try:
        found = getattr(importlib.import_module(module_name), name)
    except (ImportError, AttributeError) as error:
        raise InputError(f"Cannot import the baseline {quote(path)}: {error}.") from error
    pairs = (setting.split("=", 1) for setting in settings)
    return found, {parameter: _value(text) for parameter, text in pairs}


def _value(text: str) -> Any:
    """A Python literal, such as 0.5 or None. Any other word is a string, with no need of quotes."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text

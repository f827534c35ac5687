"""The options of a prediction."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Bools
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_labels
from metatd.model.rules import Rules

MAX_COUNT = 2**31 - 1  # More classes than any taxonomy has, and within the arrays' integers.


@dataclass(frozen=True)
class PredictOptions:
    """`Model.predict` describes the fields that users set."""

    top: int = 5
    max_labels: int | None = None
    precision: float | None = None
    back_off: bool = False
    # Each takes an id or several, and becomes a tuple.
    within: Any = ()
    exclude: Any = ()
    within_column: str | None = None
    rules: Rules | None = None
    names_language: str | None = None
    pads_ranking: bool = True  # Whether classes that were not scored pad a ranking to `top`.
    with_profiles: bool = False  # Whether to keep them even with no precision.

    def __post_init__(self) -> None:
        for name in ("within", "exclude"):
            ids = getattr(self, name)
            is_default = type(ids) is tuple and not ids
            if not is_default:
                object.__setattr__(self, name, as_labels(ids, ""))
        if self.top < 0:
            raise InputError(f"--top must be 0 or more, not {self.top}.")
        object.__setattr__(self, "top", min(self.top, MAX_COUNT))
        if self.max_labels is not None and self.max_labels < 1:
            raise InputError(f"--max-labels must be 1 or more, not {self.max_labels}.")
        if not isinstance(self.names_language, str | None):
            raise InputError(f"--names-language takes one tag, not {self.names_language}.")
        check_precision(self.precision)
        if self.back_off and self.precision is None:
            raise InputError("Backing off needs a precision to reach, such as --precision 0.9.")

    @property
    def extra_columns(self) -> tuple[tuple[str, str], ...]:
        """The columns to read beside the text, each with the setting that names it."""
        columns = []
        if self.rules:
            columns += [(name, "the rules' `column`") for name in self.rules.columns]
        if self.within_column:
            columns.append((self.within_column, "--within-column"))
        return tuple(columns)

    def allowed_classes(self, taxonomy: Taxonomy, predictable: Bools) -> Bools | None:
        """By class: whether the search may end there. None allows all."""
        if not self.within and not self.exclude:
            return None
        allowed = predictable & ~subtrees(self.exclude, taxonomy)
        if self.within:
            allowed &= subtrees(self.within, taxonomy)
        if not allowed.any():
            raise InputError("--within and --exclude leave no class that the model can predict.")
        return allowed


def check_precision(precision: object) -> None:
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) <= 1):
        raise InputError(f"--precision must be a share up to 1, such as 0.9, not {precision}.")


def subtrees(tops: tuple[str, ...], taxonomy: Taxonomy) -> Bools:
    """By class: whether it is one of `tops`, or below one."""
    inside = np.zeros(len(taxonomy), bool)
    to_visit = [taxonomy.number(id) for id in tops]
    while to_visit:
        node = to_visit.pop()
        if not inside[node]:
            inside[node] = True
            to_visit += taxonomy.child_lists[node]
    return inside

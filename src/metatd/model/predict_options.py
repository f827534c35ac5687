"""What is asked of a prediction."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Bools
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import as_labels
from metatd.model.rules import Rules

_ALL = 2**31 - 1  # More than any taxonomy has, and within the arrays' integers.


@dataclass(frozen=True)
class PredictOptions:
    """`Model.predict` describes the fields."""

    top: int = 5
    max_labels: int | None = None
    precision: float | None = None
    back_off: bool = False
    within: Any = ()  # An id or several. Both become tuples.
    exclude: Any = ()
    within_column: str | None = None
    rules: Rules | None = None
    lengthens: bool = True  # Whether classes beyond the scored candidates fill `top`.
    with_drift_features: bool = (
        False  # Whether to note what drift is told by, even with no precision.
    )

    def __post_init__(self) -> None:
        for name in ("within", "exclude"):
            if type(given := getattr(self, name)) is not tuple or given:
                object.__setattr__(self, name, as_labels(given, ""))
        if self.top < 0:
            raise InputError(f"top must be 0 or more, not {self.top}.")
        object.__setattr__(self, "top", min(self.top, _ALL))
        if self.max_labels is not None and self.max_labels < 1:
            raise InputError(f"max_labels must be 1 or more, not {self.max_labels}.")
        check_precision(self.precision)
        if self.back_off and self.precision is None:
            raise InputError("Backing off needs a precision to reach, such as --precision 0.9.")

    @property
    def extra_columns(self) -> tuple[tuple[str, str], ...]:
        """The columns that it reads beside the text, each with the flag that names it."""
        ruled = [
            (name, "the rules' `column`") for name in (self.rules.columns if self.rules else ())
        ]
        return (*ruled, *[(self.within_column or "", "--within-column")] * bool(self.within_column))

    def allowed(self, taxonomy: Taxonomy, known: Bools) -> Bools | None:
        """By class: whether the search may end there. None allows all."""
        if not self.within and not self.exclude:
            return None
        allowed = known & ~subtrees(self.exclude, taxonomy)
        if self.within:
            allowed &= subtrees(self.within, taxonomy)
        if not allowed.any():
            raise InputError("within and exclude leave no class that the model can predict.")
        return allowed


def check_precision(precision: object) -> None:
    if precision is not None and not (isinstance(precision, Real) and 0 < float(precision) <= 1):
        raise InputError(f"precision must be a share up to 1, such as 0.9, not {precision}.")


def subtrees(tops: tuple[str, ...], taxonomy: Taxonomy) -> Bools:
    inside, queue = np.zeros(len(taxonomy), bool), [taxonomy.number(id) for id in tops]
    for node in queue:
        if not inside[node]:
            inside[node] = True
            queue += taxonomy.child_lists[node]
    return inside

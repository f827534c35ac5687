"""What is asked of a prediction."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from metatd.arrays import Bools
from metatd.errors import InputError
from metatd.io.cells import as_labels
from metatd.taxonomy import Taxonomy


@dataclass(frozen=True)
class Request:
    """`Model.predict` describes the fields."""

    top: int = 5
    max_labels: int | None = None
    precision: float | None = None
    back_off: bool = False
    within: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "Request":
        """Picks the request out of a function's or a command's arguments."""
        given = {f.name: arguments[f.name] for f in fields(cls) if f.name in arguments}
        given |= {name: as_labels(given.get(name), "") for name in ("within", "exclude")}
        return cls(**given)

    def __post_init__(self) -> None:
        if self.top < 0:
            raise InputError(f"top must be 0 or more, not {self.top}.")
        if self.max_labels is not None and self.max_labels < 1:
            raise InputError(f"max_labels must be 1 or more, not {self.max_labels}.")
        precision: object = self.precision
        if precision is not None and not (
            isinstance(precision, Real) and 0 < float(precision) <= 1
        ):
            raise InputError(f"precision must be a share up to 1, such as 0.9, not {precision}.")
        if self.back_off and precision is None:
            raise InputError("Backing off needs a precision to reach, such as --precision 0.9.")

    def allowed(self, taxonomy: Taxonomy, known: Bools) -> Bools | None:
        """By class: whether the search may end there. None allows all."""
        if not self.within and not self.exclude:
            return None
        allowed = known & ~_subtrees(self.exclude, taxonomy)
        if self.within:
            allowed &= _subtrees(self.within, taxonomy)
        if not allowed.any():
            raise InputError("within and exclude leave no class that the model can predict.")
        return allowed


def _subtrees(tops: tuple[str, ...], taxonomy: Taxonomy) -> Bools:
    inside, queue = np.zeros(len(taxonomy), bool), [taxonomy.number(id) for id in tops]
    for node in queue:
        if not inside[node]:
            inside[node] = True
            queue += taxonomy.child_lists[node]
    return inside

"""The settings of a training run, checked in one place for Python and the command line."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from metatd.errors import InputError, check_choice

CHOICES = {
    "features": ("auto", "paper", "weights"),
    "loss": ("squared-hinge", "hinge"),
    "meta_classifier": ("primal-svm", "maximum-entropy", "dual-svm"),
    "scaling": ("mixed", "standard", "platt"),
}
_LARGEST = 100_000


@dataclass(frozen=True)
class Options:
    """`metatd.train` describes them. None leaves the choice to the method or the data."""

    method: str = "meta-plus"
    features: str = "auto"
    language: str | None = None
    text_weights: Sequence[float] | None = None
    embeddings: str | None = None
    neighbours: bool = True
    keep_examples: bool = False
    calibrate: bool = False
    multi_label: bool | None = None
    seed: int = 0
    r: int | None = None
    beam_width: int | None = None
    cost: float | None = None
    search_cost: bool | None = None
    flatten: int | None = None
    keep_levels: Sequence[int] | None = None
    loss: str = "squared-hinge"
    refit: bool = True
    meta_classifier: str = "primal-svm"
    scaling: str = "mixed"

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "Options":
        """Picks the options out of a function's or a command's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            check_choice(name, getattr(self, name), choices)
        for name, least in (("r", 1), ("beam_width", 1), ("flatten", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _whole(name, value, least, _LARGEST))
        for level in self.keep_levels or ():
            _whole("A level to keep", level, 1, _LARGEST)
        if not all(
            isinstance(w, Real) and 1e-3 <= float(w) <= 1e3 for w in self.text_weights or ()
        ):
            raise InputError("Each text weight must be a number from 0.001 to 1,000.")
        if self.embeddings is not None:
            object.__setattr__(self, "embeddings", os.fspath(self.embeddings))
        if self.keep_levels and self.flatten is not None:
            raise InputError("Choose between flatten and keep_levels.")
        if self.search_cost and self.cost is not None:
            raise InputError("Choose between cost and search_cost.")
        object.__setattr__(self, "seed", _whole("seed", self.seed, 0, 2**63 - 1))
        cost: object = self.cost
        if cost is not None and not (isinstance(cost, Real) and 1e-6 <= float(cost) <= 1e6):
            raise InputError(f"cost must be a number from 0.000001 to 1,000,000, not {cost}.")


def _whole(name: str, value: object, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value}.")
    return int(value)

"""The base of everything that a model file stores."""

import dataclasses
from abc import ABC
from typing import Any, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Component(ABC):  # noqa: B024
    """A frozen dataclass of arrays, plain values and other components.

    The model file stores the fields by name, under the kind that storage/kinds.py gives the class.
    A number that affects predictions must be a field and not a constant, or changing it later would
    change what stored models predict. Check the fields in `__post_init__`, which also runs when a
    model is loaded.
    """

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, eq=False, repr=False)

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def replace(self, **changes: Any) -> Self:
        return type(self)(**{**self.fields(), **changes})

    def __getstate__(self) -> dict[str, Any]:
        # Leaves out cached kernel handles, which cannot travel between processes.
        return self.fields()


def ensure(condition: object, problem: str) -> None:
    """For checking a component's fields. Loading reports `problem` as damage to the model file."""
    if not condition:
        raise ValueError(problem)

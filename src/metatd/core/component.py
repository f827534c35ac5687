"""The base of everything that a model file stores."""

import dataclasses
from abc import ABC
from typing import Any, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Component(ABC):  # noqa: B024
    """A frozen dataclass of arrays, plain values and other parts.

    The model file stores the fields by name, under the kind that storage/kinds.py gives the class.
    A number that decides an answer must be a field, or a later change to it would reach stored
    models. A part checks its fields in `__post_init__`, which therefore guards loading too.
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
    if not condition:
        raise ValueError(problem)

"""The base of everything that a model file stores."""

import dataclasses
from abc import ABC
from typing import Any, ClassVar, Self, dataclass_transform


@dataclass_transform(frozen_default=True, eq_default=False)
class Part(ABC):
    """A frozen dataclass of arrays, plain values and other parts.

    The model file stores the fields by name under the class's `kind`, so both belong to the
    format. A part checks its fields in `__post_init__`, which therefore guards loading too.
    """

    kinds: ClassVar[dict[str, type["Part"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        dataclasses.dataclass(cls, frozen=True, eq=False, repr=False)
        if kind:
            cls.kind = kind
            Part.kinds[kind] = cls

    def fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}  # type: ignore[arg-type]

    def changed(self, **changes: Any) -> Self:
        return type(self)(**{**self.fields(), **changes})

    def __getstate__(self) -> dict[str, Any]:
        # Leaves out cached kernel handles, which cannot travel between processes.
        return self.fields()


def ensure(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)

"""What the declaration of an option says, and how a value is checked and read by it."""

import dataclasses
import os
import types
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_args, get_origin

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import quote
from metatd.io.cells import is_list


@dataclass(frozen=True)
class Option:
    default: Any
    help: str
    metavar: str = "NAME"
    choices: tuple[str, ...] = ()
    between: tuple[float, float] = (1, 100_000)  # For a number, or each of a list.
    methods: tuple[str, ...] | None = None  # Those that it applies to, if not all.
    excludes: str | None = None  # Another option.
    flags: tuple[str, ...] = ()  # Where they are not just its name.
    # Whether it leaves the corpus and its splits alone, so that `compare` can share those.
    shares_corpus: bool = False
    name: str = ""
    annotation: Any = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def _type(self) -> Any:
        optional = isinstance(self.annotation, types.UnionType)
        return get_args(self.annotation)[0] if optional else self.annotation

    @property
    def is_list(self) -> bool:
        return get_origin(self._type) is Sequence

    @property
    def kind(self) -> type:
        """bool, int, float or str: of the value, or of each in a list."""
        kind: type = get_args(self._type)[0] if self.is_list else self._type
        return kind

    def checked(self, value: Any) -> Any:
        """The value as JSON would give it back."""
        if value is None and self.default is None:
            return None
        if not self.is_list:
            return self._checked(value, self.name)
        if not is_list(value):
            raise InputError(f"{self.name} must be a list, not {quote(value)}.")
        return [self._checked(item, f"Each of {self.name}") for item in value] or None

    def _checked(self, value: Any, what: str) -> Any:
        if self.choices:
            check_choice(what, value, self.choices)
        if self.kind in (int, float):
            (least, most), whole = self.between, self.kind is int
            if not (isinstance(value, Integral if whole else Real) and least <= value <= most):  # type: ignore[operator]
                low, high = (
                    f"{x:,}" if type(x) is int else f"{x:f}".rstrip("0") for x in (least, most)
                )
                raise InputError(
                    f"{what} must be a {'whole ' * whole}number from {low} to {high}, not {value}."
                )
        return self.kind(os.fspath(value) if isinstance(value, os.PathLike) else value)

    def parsed(self, text: str, separator: str) -> Any:
        """From a command line, where `separator` stands between the items of a list."""
        read = {"yes": True, "no": False}.__getitem__ if self.kind is bool else self.kind
        try:
            if self.is_list:
                return [read(item) for item in text.split(separator)] if text else None
            return read(text)
        except (KeyError, ValueError) as error:
            one = {bool: "yes or no", int: "a whole number"}.get(self.kind, "a number")
            wanted = f"numbers with {quote(separator)} between them" if self.is_list else one
            raise InputError(f"{self.flag} takes {wanted}, not {quote(text)}.") from error


def option(default: Any, help: str, metavar: str = "NAME", **more: Any) -> Any:
    """A field of a dataclass, with all else that `Option` can say of it."""
    return dataclasses.field(
        default=default, metadata={Option: Option(default, help, metavar, **more)}
    )


def declared_in(cls: Any) -> dict[str, Option]:
    return {
        field.name: dataclasses.replace(
            field.metadata[Option], name=field.name, annotation=field.type
        )
        for field in dataclasses.fields(cls)
    }

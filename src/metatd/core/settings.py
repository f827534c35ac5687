"""Declaring a setting once, for its flag, its Python keyword and its line in the reference.

A setting is a field of a dataclass, with its description in the annotation:

    top: Annotated[int, Setting("Suggestions for each document.", "K")] = 5
"""

import dataclasses
import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Integral, Real
from types import UnionType
from typing import Any, Union, get_args, get_origin

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import quote

NO_DEFAULT: Any = inspect.Parameter.empty


@dataclass(frozen=True)
class Setting:
    help: str
    metavar: str = "NAME"
    _: KW_ONLY
    choices: Sequence[str] = ()
    between: tuple[float, float] = (1, 100_000)  # For `checked`: a number, or each of a list.
    flags: tuple[str, ...] = ()  # Where they are not just its name.
    repeatable: bool = False  # Whether its flag can be given several times.
    is_file: bool = False  # Whether what is typed for it names a file.
    required: bool = False  # On the command line.
    # `settings_of` fills in the rest.
    name: str = ""
    default: Any = NO_DEFAULT
    annotation: Any = None
    panel: str = ""  # Its heading in --help.

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def all_flags(self) -> tuple[str, ...]:
        """A switch that can be turned off has both flags in one string, with a slash."""
        return self.flags or (self.flag,)

    @property
    def _types(self) -> tuple[Any, ...]:
        is_union = get_origin(self.annotation) in (Union, UnionType)
        return get_args(self.annotation) if is_union else (self.annotation,)

    @property
    def is_number_list(self) -> bool:
        return self._types[0] in (Sequence[int], Sequence[float])

    @property
    def kind(self) -> type:
        """bool, int, float or str: what is typed for it, or for each item of a list."""
        first: type = get_args(self._types[0])[0] if self.is_number_list else self._types[0]
        return first if first in (bool, int, float) and str not in self._types else str

    @property
    def description(self) -> str:
        """The help, with the choices and the default."""
        sentences = [self.help]
        if self.choices:
            sentences.append(f"Choices: {', '.join(self.choices)}.")
        if self.repeatable and not isinstance(self, Argument):
            sentences.append("Repeatable.")
        if type(self.default) in (str, int, float):
            sentences.append(f"Default: {self.default}")
        return " ".join(sentences)

    def checked(self, value: Any) -> Any:
        """The value as JSON would give it back."""
        if value is None and self.default is None:
            return None
        if not self.is_number_list:
            return self._checked_item(value, self.flag)
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise InputError(f"{self.flag} must be a list, not {quote(value)}.")
        return [self._checked_item(item, f"Each of {self.flag}") for item in value] or None

    def _checked_item(self, value: Any, subject: str) -> Any:
        if self.choices:
            check_choice(subject, value, tuple(self.choices))
        if self.kind in (int, float):
            least, most = self.between
            is_number = isinstance(value, Integral if self.kind is int else Real)
            if not (is_number and least <= value <= most):
                noun = "whole number" if self.kind is int else "number"
                limits = f"from {_number_text(least)} to {_number_text(most)}"
                raise InputError(f"{subject} must be a {noun} {limits}, not {value}.")
        return self.kind(os.fspath(value) if isinstance(value, os.PathLike) else value)

    def parsed(self, text: str, separator: str) -> Any:
        """From typed text, where `separator` stands between the items of a list."""
        read = {"yes": True, "no": False}.__getitem__ if self.kind is bool else self.kind
        try:
            if self.is_number_list:
                return [read(item) for item in text.split(separator)] if text else None
            return read(text)
        except (KeyError, ValueError) as error:
            wanted = {bool: "yes or no", int: "a whole number"}.get(self.kind, "a number")
            if self.is_number_list:
                wanted = f"numbers with {quote(separator)} between them"
            raise InputError(f"{self.flag} takes {wanted}, not {quote(text)}.") from error


class Argument(Setting):
    """It has no flag, and is known on the command line by its place."""


def _number_text(number: float) -> str:
    return f"{number:,}" if type(number) is int else f"{number:f}".rstrip("0")


@cache
def settings_of(declaring_class: Any) -> dict[str, Any]:
    """By name. Each takes the `PANEL` of the class that declares it."""
    settings = {}
    for field in dataclasses.fields(declaring_class):
        for setting in getattr(field.type, "__metadata__", ()):
            owner = next(c for c in declaring_class.__mro__ if field.name in c.__annotations__)
            settings[field.name] = dataclasses.replace(
                setting,
                name=field.name,
                default=NO_DEFAULT if field.default is dataclasses.MISSING else field.default,
                annotation=get_args(field.type)[0],
                panel=vars(owner).get("PANEL", ""),
            )
    return settings

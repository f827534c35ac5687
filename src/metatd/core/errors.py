"""The errors that are the user's to mend. The command line prints them and exits with 2."""

import importlib
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from types import ModuleType

# ONNX Runtime and Hugging Face's clients report to their makers unless these are set as they load.
_TELEMETRY_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


class MetatdError(Exception):
    """The base of every error that metatd raises on purpose."""


class InputError(MetatdError, ValueError):
    """Data or settings that cannot be used."""


class ModelFileError(InputError):
    """A file that is not a model, is damaged, or is of a newer format."""


class MissingExtraError(MetatdError, ImportError):
    """A feature whose optional packages are not installed."""


class WorkerError(MetatdError):
    """One of a service's workers has ended, and so the whole service does."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional package, with the telemetry of every such package switched off."""
    for switch in _TELEMETRY_SWITCHES:
        os.environ[switch] = "1"
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs metatd's '{extra}' extra ({error}). "
            f'In the metatd checkout, run: pip install ".[{extra}]"'
        ) from error


def quote(text: object, longest: int = 60) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= longest else shown[:longest] + "...")


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, for a message."""
    first = [quote(item) for item in islice(items, most + 1)]
    return ", ".join([*first[:most], "..."] if len(first) > most else first)


def counted(count: int, singular: str, plural: str = "") -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {quote(value)}. Choose from: {', '.join(choices)}.")


@dataclass
class Tally:
    """How often something happened, and where it first did."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if len(self.examples) < 5:
            self.examples.append(example)

    def __str__(self) -> str:
        more = self.count - len(self.examples)
        return "; ".join(self.examples + [f"and {more:,} more"] * (more > 0))


@contextmanager
def quieted(level: int) -> Iterator[None]:
    """For work that is repeated, and would say the same each time. Only `level` and up is said."""
    log = logging.getLogger("metatd")
    before = log.level
    log.setLevel(max(level, log.getEffectiveLevel()))
    try:
        yield
    finally:
        log.setLevel(before)

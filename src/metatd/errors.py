"""The errors that are the user's to mend. The command line prints them and exits with 2."""

import importlib
from collections.abc import Iterable
from itertools import islice
from types import ModuleType


class MetatdError(Exception):
    """The base of every error that metatd raises on purpose."""


class InputError(MetatdError, ValueError):
    """Data or settings that cannot be used."""


class ModelFileError(InputError):
    """A file that is not a model, is damaged, or is of a newer format."""


class MissingExtraError(MetatdError, ImportError):
    """A feature whose optional packages are not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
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

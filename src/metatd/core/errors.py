"""The errors that are the user's to mend. The command line prints them and exits with 2."""

import importlib
import os
from types import ModuleType

from metatd.core.messages import quote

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
    """One of a service's workers could not start, and so the service stops."""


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


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {quote(value)}. Choose from: {', '.join(choices)}.")

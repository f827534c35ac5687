"""metatd files text into large taxonomies. `__all__` is the public surface; all else is private."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from metatd.core.errors import InputError, MetatdError, MissingExtraError, ModelFileError

__version__ = "2.0.0"

__all__ = [
    "InputError",
    "MetatdError",
    "MissingExtraError",
    "Model",
    "ModelFileError",
    "Prediction",
    "Suggestion",
    "Taxonomy",
    "audit",
    "calibrate",
    "check",
    "compare",
    "demo",
    "evaluate",
    "load",
    "merge",
    "migrate",
    "read_taxonomy",
    "serve",
    "totals",
    "train",
]

# Each is imported on first use, so that a command that only answers a text starts quickly.
_PLACES = {
    "api": ("Model", "calibrate", "evaluate", "load", "train"),
    "data.taxonomy": ("Taxonomy",),
    "io.taxonomies.reading": ("read_taxonomy",),
    "model.predictions": ("Prediction", "Suggestion"),
    "demo_api": ("demo",),
    "compare_api": ("compare",),
    "service.launch": ("serve",),
    "office_api": ("audit", "check", "merge", "migrate", "totals"),
}


def _found_in(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module(f"metatd.{module}"), name)


if TYPE_CHECKING:
    from metatd.api import Model, calibrate, evaluate, load, train
    from metatd.compare_api import compare
    from metatd.data.taxonomy import Taxonomy
    from metatd.demo_api import demo
    from metatd.io.taxonomies.reading import read_taxonomy
    from metatd.model.predictions import Prediction, Suggestion
    from metatd.office_api import audit, check, merge, migrate, totals
    from metatd.service.launch import serve
else:

    def __getattr__(name):
        for module, names in _PLACES.items():
            if name in names:
                return globals().setdefault(name, _found_in(module, name))
        raise AttributeError(f"module 'metatd' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


# Pickles of version 1 name their classes by these modules.
for _then, _now in ("arrays", "core.arrays"), ("taxonomy", "data.taxonomy"), ("model.model", "api"):
    sys.modules[f"metatd.{_then}"] = _alias = ModuleType(f"metatd.{_then}")
    vars(_alias)["__getattr__"] = partial(_found_in, _now)

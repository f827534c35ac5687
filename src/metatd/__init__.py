"""metatd files text into large taxonomies. `__all__` is the public surface; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from metatd.core.errors import InputError, MetatdError, MissingExtraError, ModelFileError
from metatd.storage.migrations.pickles import add_old_module_names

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
    "api.functions": ("Model", "calibrate", "evaluate", "load", "train"),
    "data.taxonomy": ("Taxonomy",),
    "io.taxonomies.reading": ("read_taxonomy",),
    "model.predictions": ("Prediction", "Suggestion"),
    "icd_demo": ("demo",),
    "api.compare": ("compare",),
    "server.launch": ("serve",),
    "api.office": ("audit", "check", "merge", "migrate", "totals"),
}


def _found_in(module: str, name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(import_module(f"metatd.{module}"), name)


if TYPE_CHECKING:
    from metatd.api.compare import compare
    from metatd.api.functions import Model, calibrate, evaluate, load, train
    from metatd.api.office import audit, check, merge, migrate, totals
    from metatd.data.taxonomy import Taxonomy
    from metatd.icd_demo import demo
    from metatd.io.taxonomies.reading import read_taxonomy
    from metatd.model.predictions import Prediction, Suggestion
    from metatd.server.launch import serve
else:

    def __getattr__(name):
        for module, names in _PLACES.items():
            if name in names:
                return globals().setdefault(name, _found_in(module, name))
        raise AttributeError(f"module 'metatd' has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


add_old_module_names()

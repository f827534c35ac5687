"""metatd files text into large taxonomies. `__all__` is the public surface; all else is private."""

import sys

from metatd.api import Model, calibrate, evaluate, load, train
from metatd.core.errors import InputError, MetatdError, MissingExtraError, ModelFileError
from metatd.data.taxonomy import Taxonomy
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.model.predictions import Prediction, Suggestion
from metatd.office_api import audit, merge, migrate, totals

__version__ = "2.0.0.dev0"

# Pickles of version 1 name their classes by these modules.
for _then, _now in ("arrays", "core.arrays"), ("taxonomy", "data.taxonomy"), ("model.model", "api"):
    sys.modules[f"metatd.{_then}"] = sys.modules[f"metatd.{_now}"]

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
    "evaluate",
    "load",
    "merge",
    "migrate",
    "read_taxonomy",
    "totals",
    "train",
]

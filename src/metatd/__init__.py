"""metatd files text into large taxonomies. `__all__` is the public surface; all else is private."""

from metatd.errors import InputError, MetatdError, MissingExtraError, ModelFileError
from metatd.evaluating import evaluate
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.model.model import Model, load
from metatd.model.predictions import Prediction, Suggestion
from metatd.taxonomy import Taxonomy
from metatd.training import train

__version__ = "1.0.0"

__all__ = [
    "InputError",
    "MetatdError",
    "MissingExtraError",
    "Model",
    "ModelFileError",
    "Prediction",
    "Suggestion",
    "Taxonomy",
    "evaluate",
    "load",
    "read_taxonomy",
    "train",
]

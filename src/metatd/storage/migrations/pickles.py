"""Pickles of earlier releases: the names that they know classes by, and what they lack."""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

# By a module that no longer exists: where each of its names is now.
_MOVED = {
    "metatd.arrays": {"Lists": "metatd.core.sparse:CsrPattern"},
    "metatd.core.arrays": {"Lists": "metatd.core.sparse:CsrPattern"},
    "metatd.taxonomy": {"Taxonomy": "metatd.data.taxonomy:Taxonomy"},
    "metatd.model.model": {"_from_bytes": "metatd.api:_from_bytes"},
}


def _find(places: dict[str, str], name: str) -> Any:
    if name not in places:
        raise AttributeError(name)
    return pkgutil.resolve_name(places[name])


def add_old_module_names() -> None:
    """Nothing is imported until a pickle asks for it."""
    for name, places in _MOVED.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module)["__getattr__"] = partial(_find, places)


def migrate_estimator(estimator: Any, defaults: dict[str, Any]) -> None:
    """Gives it the options, and the notes on its classes, that later releases added."""
    state = vars(estimator)
    for name, default in defaults.items():
        state.setdefault(name, default)
    if "model_" in state and "_within" not in state:
        commonest = estimator._originals[estimator._commonest]
        estimator._note_classes([commonest, *estimator._originals.values()])

"""The names by which the pickles of earlier releases know their classes."""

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

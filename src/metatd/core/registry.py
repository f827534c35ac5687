"""Tables of things by name. Each is imported only when it is asked for."""

import pkgutil
from functools import cache
from typing import Any

_resolve = cache(pkgutil.resolve_name)


class Registry(dict[str, str]):
    """From a name to the place of its code in this package, as "module:attribute"."""

    def load(self, name: str) -> Any:
        return _resolve(f"metatd.{self[name]}")

    def name_of(self, cls: type) -> str:
        place = f"{cls.__module__.removeprefix('metatd.')}:{cls.__qualname__}"
        if names := [name for name, listed in self.items() if listed == place]:
            return names[0]
        raise LookupError(f"{place} is not in its table.")

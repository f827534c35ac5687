"""Tables of things by name. Each is imported only when it is asked for."""

import pkgutil
from functools import cache
from typing import Any

_resolve = cache(pkgutil.resolve_name)


class Registry(dict[str, str]):
    """Maps a name to an import path within this package, written "module:attribute"."""

    def load(self, name: str) -> Any:
        return _resolve(f"metatd.{self[name]}")

    def name_of(self, cls: type) -> str:
        path = f"{cls.__module__.removeprefix('metatd.')}:{cls.__qualname__}"
        for name, listed_path in self.items():
            if listed_path == path:
                return name
        raise LookupError(f"{path} is not in its table.")

"""metatd files text into large taxonomies. `__all__` is the public surface; all else is private.

__init__.pyi lists the names. Each is imported on first use, so that a command starts quickly.
"""

import lazy_loader

from metatd.storage.migrations.pickles import add_old_module_names as _add_old_module_names

__version__ = "3.0.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_add_old_module_names()

"""One function for each command, and the specs that declare their settings."""

from typing import Any


def _from_bytes(stored: bytes) -> Any:
    """Every pickle of a `Model` names this function, so it must keep its name and place."""
    from metatd.api.model import Model
    from metatd.storage import file

    return Model(*file.parse(stored, "The pickle"))

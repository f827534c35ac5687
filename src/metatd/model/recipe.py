"""The options and inputs that a model was trained with, so that it can be trained again."""

from dataclasses import field
from typing import Any

from metatd.core.component import Component, ensure

TAXONOMY_SOURCES = ("given", "labels", "prefixes")


class Input(Component):
    role: str  # "data", or the flag or command that took it, such as "dev" or "calibration".
    name: str  # Without its folder.
    rows: int
    hash: str  # SHA-256 of a file's bytes. For a stream or a Python object, of what was read.
    settings: dict[str, Any] = field(default_factory=dict)  # What `--like` needs to read it again.


class Recipe(Component):
    version: str
    options: dict[str, Any]  # All of them, since a later version may have other defaults.
    taxonomy: str  # One of TAXONOMY_SOURCES.
    unknown_labels: str
    inputs: tuple[Input, ...]

    def __post_init__(self) -> None:
        ensure(self.taxonomy in TAXONOMY_SOURCES, "its taxonomy came from nowhere")

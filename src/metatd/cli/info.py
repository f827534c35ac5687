"""`metatd info`."""

from metatd.cli.console import say_facts
from metatd.cli.flags import Json, ModelArgument
from metatd.model.model import load


def info(model: ModelArgument, json: Json = False) -> None:
    """Describe a model."""
    say_facts(load(model).info(), json)

"""`metatd info`."""

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import Json, ModelArgument
from metatd.model.info import describe
from metatd.storage.file import identity_of
from metatd.storage.file import read as read_model


def info(model: ModelArgument, json: Json = False) -> None:
    """Describe a model, and what made it."""
    facts = describe(*read_model(model))
    if json:
        say_json(facts)
        return
    recipe = facts.pop("recipe")
    say_table([("id", identity_of(model)), *facts.items()])
    if recipe is None:
        say("\nIt was trained by version 1, which stored no recipe.")
        return
    say(f"\nTrained by metatd {recipe['version']}, with these options:")
    chosen = recipe["options"] | {"unknown_labels": recipe["unknown_labels"]}
    say_table(
        (
            (name, value if isinstance(value, bool | None) else str(value))
            for name, value in chosen.items()
            if value is not None
        ),
        "  ",
    )
    say("\nFrom these inputs:")
    say_table(
        [("", "name", "rows", "SHA-256"), *(tuple(x.values()) for x in recipe["inputs"])], "  "
    )

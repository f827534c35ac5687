"""What `metatd info` prints."""

from metatd.api.model import InfoSpec, run_info
from metatd.cli.console import echo, echo_table
from metatd.storage.file import identity_of
from metatd.training.options import OPTIONS


def info(spec: InfoSpec) -> None:
    facts = run_info(spec)
    if spec.json:
        return
    recipe = facts.pop("recipe")
    echo_table([("id", identity_of(str(spec.model))), *facts.items()])
    if recipe is None:
        echo("\nIt was trained by version 1, which stored no recipe.")
        return

    echo(f"\nTrained by metatd {recipe['version']}, with these options:")
    options = recipe["options"] | {"unknown_labels": recipe["unknown_labels"]}
    rows = [
        (name, value if isinstance(value, bool) else str(value))
        for name, value in options.items()
        if value is not None and _applies(name, facts["method"])
    ]
    echo_table(rows, "  ")
    echo("\nFrom these inputs:")
    inputs = [tuple(source.values()) for source in recipe["inputs"]]
    echo_table([("", "name", "rows", "SHA-256"), *inputs], "  ")


def _applies(option: str, method: str) -> bool:
    users = OPTIONS[option].methods if option in OPTIONS else None
    return not users or method in users

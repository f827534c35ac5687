"""`Project`, which has the `project` commands as its methods."""

import os
from pathlib import Path
from typing import Any

from metatd.api.command import command
from metatd.core.files import FilePath
from metatd.project import commands, specs


@command(specs.AddTaxonomySpec, method_of="Project")
def add_taxonomy(spec: specs.AddTaxonomySpec) -> None:
    commands.run_add_taxonomy(spec)


@command(specs.AddBatchSpec, method_of="Project")
def add_batch(spec: specs.AddBatchSpec) -> None:
    commands.run_add_batch(spec)


@command(specs.TrainSpec, method_of="Project")
def train(spec: specs.TrainSpec) -> None:
    commands.run_train(spec)


@command(specs.UseSpec, method_of="Project")
def use(spec: specs.UseSpec) -> None:
    commands.run_use(spec)


@command(specs.ChangeSpec, method_of="Project")
def change(spec: specs.ChangeSpec) -> None:
    commands.run_change(spec)


@command(specs.RemoveSpec, method_of="Project")
def remove(spec: specs.RemoveSpec) -> None:
    commands.run_remove(spec)


@command(specs.ExportSpec, method_of="Project")
def export(spec: specs.ExportSpec) -> Any:
    return commands.run_export(spec, returns_frame=True)


@command(specs.HistorySpec, method_of="Project")
def history(spec: specs.HistorySpec) -> dict[str, Any]:
    return commands.run_history(spec)


@command(specs.StatusSpec, method_of="Project")
def status(spec: specs.StatusSpec) -> dict[str, Any]:
    return commands.run_status(spec)


class Project:
    """A project's folder. A new one becomes a project with its first `add_taxonomy`."""

    def __init__(self, folder: FilePath) -> None:
        self.folder = Path(folder).absolute()

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    add_taxonomy = add_taxonomy
    add_batch = add_batch
    train = train
    use = use
    change = change
    remove = remove
    export = export
    history = history
    status = status

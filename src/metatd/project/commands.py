"""The `project` commands."""

import getpass
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from metatd.api.command import print_json
from metatd.core.errors import InputError
from metatd.core.jobs.choice import executor_for
from metatd.io.frames import as_frame
from metatd.io.outputs import Output
from metatd.project import jobs, specs
from metatd.project.database import DATABASE, check_can_create
from metatd.project.export import export_table
from metatd.project.history import history
from metatd.project.operations import Operations
from metatd.project.status import status
from metatd.project.stored_rules import read_rule_table
from metatd.project.taxonomies import taxonomies, taxonomy_named
from metatd.project.workspace import Workspace


def system_user() -> str:
    with suppress(OSError, KeyError, ImportError):  # A container's user may have no name.
        return getpass.getuser()
    return ""


def _run_as_job(spec: Any, kind: str, title: str, work: Callable[[Operations], object]) -> None:
    """In this process, but where the app can see it, and never beside another job."""
    author = system_user()
    with (
        Workspace(spec.folder, create=kind == "add-taxonomy") as workspace,
        jobs.job_lock(workspace.database),
        executor_for(spec.threads) as executor,
    ):
        id = jobs.submit(workspace.database, kind, title, author, arguments=None)
        jobs.run(workspace.database, id, lambda: work(Operations(workspace, executor, author)))


def run_add_taxonomy(spec: specs.AddTaxonomySpec) -> None:
    if not Path(spec.folder, DATABASE).is_file():
        check_can_create(Path(spec.folder))
    new = spec.new_taxonomy()  # First, so that a bad file leaves no new folder behind.
    title = f"Adding {spec.name}"
    _run_as_job(spec, "add-taxonomy", title, lambda to: to.add_taxonomy(new, spec.unknown_labels))


def run_add_batch(spec: specs.AddBatchSpec) -> None:
    def add(operations: Operations) -> None:
        names = [taxonomy.name for taxonomy in taxonomies(operations.database)]
        operations.add_batch(spec.new_batch(names))

    _run_as_job(spec, "add-batch", f"Adding {spec.name or 'a batch'}", add)


def run_train(spec: specs.TrainSpec) -> None:
    title = f"Training {spec.taxonomy or ''}".strip()
    _run_as_job(spec, "train", title, lambda to: to.train(spec.taxonomy))


def run_use(spec: specs.UseSpec) -> None:
    if not str(spec.version).isdecimal():
        raise InputError(f"A version is a number such as 2, not {spec.version!r}.")
    title = f"Using version {spec.version} of {spec.name}"
    _run_as_job(spec, "use", title, lambda to: to.use(spec.name, int(spec.version)))


def run_change(spec: specs.ChangeSpec) -> None:
    def change(operations: Operations) -> None:
        changes: dict[str, Any] = spec.given_shares()
        if spec.no_rules:
            changes["rules"] = None
        elif spec.rules is not None:
            taxonomy = taxonomy_named(operations.database, spec.name)
            reading = taxonomy.resolver(), taxonomy.columns, taxonomy.options
            changes["rules"] = read_rule_table(
                spec.rules, *reading, spec.rules_encoding, spec.rules_sheet
            )
        operations.change_settings(spec.name, changes)

    if spec.no_rules and spec.rules is not None:
        raise InputError("Choose between --rules and --no-rules.")
    if not (spec.given_shares() or spec.no_rules or spec.rules is not None):
        raise InputError("Say what to change, such as --precision 0.95.")
    _run_as_job(spec, "change", f"Changing {spec.name}", change)


def run_remove(spec: specs.RemoveSpec) -> None:
    batch = spec.batch
    taxonomy = spec.taxonomy
    if batch is not None and taxonomy is None:
        _run_as_job(spec, "remove-batch", f"Removing {batch}", lambda to: to.remove_batch(batch))
    elif taxonomy is not None and batch is None:
        title = f"Removing {taxonomy}"
        _run_as_job(spec, "remove-taxonomy", title, lambda to: to.remove_taxonomy(taxonomy))
    else:
        raise InputError("Name one thing to remove, with --batch or --taxonomy.")


def run_export(spec: specs.ExportSpec, returns_frame: bool = False) -> Any:
    with Workspace(spec.folder) as workspace:
        if spec.output_file and Path(spec.output_file).resolve().is_relative_to(
            Path(spec.folder, "models").resolve()
        ):
            raise InputError("A project's models never change. Write the export somewhere else.")
        spec.check_output(Output.EXPORT, [])
        table = export_table(workspace, spec.batch, spec.names_language)
        if returns_frame:
            table = replace(table, chunks=list(table.chunks))
        spec.write(table)
    return as_frame(table) if returns_frame else None


def run_history(spec: specs.HistorySpec) -> dict[str, Any]:
    with Workspace(spec.folder) as workspace:
        found = history(workspace, str(spec.id), spec.batch)
    if spec.json:
        print_json(found)
    return found


def run_status(spec: specs.StatusSpec) -> dict[str, Any]:
    with Workspace(spec.folder) as workspace:
        found = status(workspace)
    if spec.json:
        print_json(found)
    return found

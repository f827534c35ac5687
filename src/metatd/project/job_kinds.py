"""The jobs that the app can ask for. Each takes `Operations`, and then its stored arguments."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from metatd.core.registry import Registry
from metatd.project.batches import NewBatch
from metatd.project.database import NotFoundError
from metatd.project.operations import Operations
from metatd.project.specs import AddTaxonomySpec
from metatd.project.stored_rules import read_rule_table
from metatd.project.taxonomies import taxonomy_named
from metatd.project.uploads import upload_file
from metatd.project.versions import versions

JOB_KINDS = Registry(
    {
        "add-taxonomy": "project.job_kinds:add_taxonomy",
        "add-batch": "project.job_kinds:add_batch",
        "change": "project.job_kinds:change_settings",
        "train": "project.job_kinds:train",
        "use": "project.operations:Operations.use",
        "code": "project.operations:Operations.finish_work",
        "audit": "project.audit:run_audit",
        "totals": "project.totals:batch_totals",
        "edition": "project.edition:add_edition_job",
        "remove-batch": "project.job_kinds:remove_batch",
        "remove-taxonomy": "project.job_kinds:remove_taxonomy",
    }
)


def _new_batch(operations: Operations, upload: str, **settings: Any) -> NewBatch:
    file = upload_file(operations.workspace.folder, upload)
    batch = NewBatch(file.path, file_name=file.name, **settings)
    return replace(batch, only=list(batch.columns))


def add_batch(operations: Operations, **batch: Any) -> None:
    operations.add_batch(_new_batch(operations, **batch))


def add_taxonomy(
    operations: Operations,
    name: str,
    uploads: dict[str, str],
    settings: dict[str, Any],
    batch: dict[str, Any] | None,
) -> None:
    """`uploads` are by the setting that each is the file for."""
    folder = operations.workspace.folder
    files: dict[str, Any] = {
        setting: upload_file(folder, id).path for setting, id in uploads.items()
    }
    spec = AddTaxonomySpec(folder, name, **settings | files)
    new_batch = _new_batch(operations, **batch) if batch else None
    operations.add_taxonomy(spec.new_taxonomy(), spec.unknown_labels, new_batch)


def train(
    operations: Operations, name: str, only_if_new: bool = False, after_version: int | None = None
) -> None:
    """`after_version` was the latest when the job was asked for. It may have made one since."""
    if after_version is not None:
        taxonomy = taxonomy_named(operations.database, name)
        only_if_new = len(versions(operations.database, taxonomy.number)) > after_version
    operations.train(name, only_if_new)


def remove_batch(operations: Operations, name: str) -> None:
    try:
        operations.remove_batch(name)
    except NotFoundError:  # This job removed it, before it was killed.
        operations.unlearn_removed_batches()


def remove_taxonomy(operations: Operations, name: str) -> None:
    with suppress(NotFoundError):  # This job removed it, before it was killed.
        operations.remove_taxonomy(name)


def change_settings(operations: Operations, name: str, changes: dict[str, Any]) -> None:
    """Their `rules` name an upload, or are "" for none."""
    if changes.get("rules"):
        taxonomy = taxonomy_named(operations.database, name)
        path = upload_file(operations.workspace.folder, changes["rules"]).path
        changes["rules"] = read_rule_table(
            path, taxonomy.resolver(), taxonomy.columns, taxonomy.options
        )
    elif "rules" in changes:
        changes["rules"] = None
    operations.change_settings(name, changes)

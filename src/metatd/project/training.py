"""Training a new version, and putting a version to use."""

import logging
import time
from dataclasses import replace
from functools import partial

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, suppress_logs
from metatd.data.documents import Documents
from metatd.labels.filters import merge_if_requested
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.project.coded_rows import coded_rows
from metatd.project.comparison import compare, in_words
from metatd.project.database import MODELS, ProjectDatabase
from metatd.project.taxonomies import ProjectTaxonomy
from metatd.project.versions import Version, version_in_use, version_numbered, versions
from metatd.project.workspace import Workspace
from metatd.review.ledger import now
from metatd.storage import file
from metatd.storage.ledger_schema import as_json, storable
from metatd.training.fitting import train_on
from metatd.training.provenance import Provenance
from metatd.training.reuse import Reusable

log = get_logger(__name__)

_SHOWN_PRECISIONS = (0.8, 0.9, 0.95, 0.98)
_TO_UNLEARN = "taxonomy = ? AND due = 'unlearn'"


def must_unlearn(taxonomy: ProjectTaxonomy) -> bool:
    query = f"SELECT count(*) FROM queues WHERE {_TO_UNLEARN}"
    return bool(taxonomy.database.value(query, taxonomy.number))


def train_version(
    workspace: Workspace,
    taxonomy: ProjectTaxonomy,
    executor: Executor,
    author: str,
) -> Version:
    """From all given labels and decisions. It is adopted unless it measures worse.

    If the version in use has learnt from rows that were removed, it is replaced in any case, and
    none of its automatic codes stands in an unfinished batch.
    """
    start = time.perf_counter()
    database = workspace.database
    must_replace = must_unlearn(taxonomy)
    last_entry = database.last_entry()
    rows = coded_rows(workspace, taxonomy)
    resolver = taxonomy.resolver()
    index = taxonomy.index()
    classes = resolver.given_taxonomy
    if rows is None and not index and not (classes and any(classes.names)):
        raise InputError(
            f"The code list of {taxonomy.name} has no names, and no row has its codes yet. Add a "
            "batch with some coded rows."
        )
    fit = partial(_fit, taxonomy, resolver, index, executor)
    in_use = None if must_replace else version_in_use(database, taxonomy.number)
    reusable = Reusable.of(workspace.load(in_use)) if in_use and rows else None
    pipeline = fit(reusable, rows.documents if rows else None)
    # The trial model lacks more rows, and must still be trained as the version was.
    was_reused = reusable and pipeline.scorer is reusable.scorer
    for_trial = Reusable.of(pipeline, most_changed=1.0) if was_reused else None
    with suppress_logs(logging.ERROR):
        comparison = compare(workspace, rows, in_use, partial(fit, for_trial))

    number = len(versions(database, taxonomy.number)) + 1
    path = database.folder / MODELS / f"{taxonomy.name}-{number}.metatd"
    if database.value("SELECT count(*) FROM versions WHERE file LIKE ?", path.name):
        path = path.with_stem(f"{path.stem} ({taxonomy.number})")  # A removed code had the name.
    file.write(pipeline, path)
    facts = {
        "comparison": comparison.figures,
        "multi_label": pipeline.training.multi_label,
        "shares": _automatic_shares(pipeline, taxonomy.settings().precision),
    }
    values = {
        "taxonomy": taxonomy.number,
        "version": number,
        "at": now(),
        "author": storable(author),
        "file": path.name,
        "hash": file.identity_of(path),
        "seconds": time.perf_counter() - start,
        "rows": len(rows.documents) if rows else 0,
        "last_batch": max(
            (x.number for x in workspace.queues(taxonomy=taxonomy.number)), default=0
        ),
        "last_entry": last_entry,
        "verdict": "unmeasured" if must_replace else comparison.verdict,
        "facts": as_json(facts),
        "changes": as_json(comparison.changes),
        "held_out": as_json(comparison.held_out),
    }
    unfinished = unfinished_queues(workspace, taxonomy)
    with database.writing():
        database.insert("versions", values)
        version = version_numbered(database, taxonomy.number, number)
        if version.verdict != "worse":
            _adopt(version, unfinished, author)
        if must_replace:
            start_again(database, unfinished)
            database.rows(f"UPDATE queues SET due = '' WHERE {_TO_UNLEARN}", taxonomy.number)

    report = f"Version {number} of {taxonomy.name} learnt from {plural(version.rows, 'row')}."
    if version.verdict == "worse" and in_use:
        log.warning(f"{report} {in_words(version)} Version {in_use.number} stays in use.")
    else:
        log.info(f"{report} {in_words(version)}")
    return version


def _fit(
    taxonomy: ProjectTaxonomy,
    resolver: LabelResolver,
    index: Documents | None,
    executor: Executor,
    reusable: Reusable | None,
    documents: Documents | None,
) -> Pipeline:
    options = taxonomy.options
    columns = taxonomy.columns.replace(label=taxonomy.columns.label or ("label",))
    batches = None
    if documents:
        uncodable = (resolver.uncodable,) if resolver.uncodable else ()
        documents = documents.relabelled([labels or uncodable for labels in documents.labels])
    if documents:
        batches = merge_if_requested(replace(documents, origin="the project").batches(), columns)
    inputs = Provenance()
    assert resolver.given_taxonomy is not None
    inputs.add_taxonomy(resolver.given_taxonomy, None)
    fresh = resolver.with_options(options.uncodable, options.depth)
    recorded = batches and inputs.record("data", batches, None)
    return train_on(recorded, None, fresh, columns, options, executor, inputs, index, reusable)


def _automatic_shares(pipeline: Pipeline, precision: float) -> list[dict[str, float]]:
    if pipeline.held_out is None:
        return []
    return [
        {"precision": wanted, "share": pipeline.held_out.promise(wanted, back_off=False).share}
        for wanted in sorted({*_SHOWN_PRECISIONS, precision})
    ]


def unfinished_queues(workspace: Workspace, taxonomy: ProjectTaxonomy) -> list[int]:
    queues = workspace.queues(taxonomy=taxonomy.number)
    return [facts.number for facts in queues if not workspace.standing(facts).is_finished]


def _adopt(version: Version, unfinished: list[int], author: str) -> None:
    """Within `writing`."""
    version.adopt(author)
    for queue in unfinished:
        version.database.rows("UPDATE queues SET due = 'open' WHERE batch = ? AND due = ''", queue)


def start_again(database: ProjectDatabase, queues: list[int]) -> None:
    """Within `writing`. Their automatic rows are to be coded again too."""
    for queue in queues:
        database.rows("UPDATE queues SET due = 'all' WHERE batch = ?", queue)


def use_version(workspace: Workspace, taxonomy: ProjectTaxonomy, number: int, author: str) -> None:
    database = workspace.database
    version = version_numbered(database, taxonomy.number, number)
    in_use = version_in_use(database, taxonomy.number)
    if in_use and in_use.number == number:
        log.info(f"Version {number} of {taxonomy.name} is in use already.")
        return
    workspace.load(version)  # One whose file is damaged must not be adopted.
    unfinished = unfinished_queues(workspace, taxonomy)
    with database.writing():
        _adopt(version, unfinished, author)
    log.info(f"Version {number} of {taxonomy.name} is in use.")

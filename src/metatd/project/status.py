"""How a project stands: its taxonomies and versions, its batches, and its jobs."""

from typing import Any

from metatd.project import jobs, learning
from metatd.project.coded_rows import count_new_rows
from metatd.project.comparison import in_words
from metatd.project.standing import Standing
from metatd.project.stored_batch import StoredBatch, stored_batches
from metatd.project.taxonomies import ProjectTaxonomy, taxonomies
from metatd.project.versions import version_in_use, versions
from metatd.project.workspace import Workspace


def status(workspace: Workspace) -> dict[str, Any]:
    database = workspace.database
    with workspace.lock:
        # First, so that all that a finished job has done is in the rest.
        recent_jobs = jobs.recent_jobs(database)
        files = stored_batches(database)
        queues = workspace.queues()
    by_batch: dict[int, dict[str, Any]] = {batch.number: {} for batch in files}
    for facts in queues:
        with workspace.lock:  # For one queue at a time, so that reviewers get their turn.
            of_queue = _queue_status(workspace.standing(facts))
        by_batch.get(facts.batch.number, {})[facts.taxonomy.name] = of_queue
    batches = [_batch_status(batch, by_batch[batch.number]) for batch in files]
    with workspace.lock:
        lists = [_taxonomy_status(workspace, one, batches) for one in taxonomies(database)]
    name = workspace.folder.resolve().name
    return {"name": name, "taxonomies": lists, "batches": batches, "jobs": recent_jobs}


def _queue_status(standing: Standing) -> dict[str, Any]:
    coding = standing.coding
    return {
        "waiting": coding is None,
        "finished": standing.is_finished,
        "version": coding and coding.version,
        "precision": coding and coding.precision,
        "shifted": bool(coding and coding.is_shifted),
        "counts": standing.counts(),
        "checks": int(standing.is_check.sum()),
        "verdicts": [report.summary() for report in standing.reports()],
        "text": list(standing.facts.columns.text),
        "label": list(standing.facts.columns.label),
    }


def _batch_status(batch: StoredBatch, queues: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": batch.name,
        "file": batch.file_name,
        "at": batch.at,
        "by": batch.author,
        "month": batch.month,
        "rows": batch.rows,
        "id": batch.id_column,
        "columns": batch.header,
        "finished": all(queue["finished"] for queue in queues.values()),
        "taxonomies": queues,
    }


def _taxonomy_status(
    workspace: Workspace, taxonomy: ProjectTaxonomy, batches: list[dict[str, Any]]
) -> dict[str, Any]:
    name = taxonomy.name
    settings = taxonomy.settings()
    in_use = version_in_use(workspace.database, taxonomy.number)
    shares = in_use.facts["shares"] if in_use else []
    can_promise = any(one["share"] for one in shares if one["precision"] >= settings.precision)
    learnt_rows = in_use.rows if in_use else 0
    new_rows = count_new_rows(workspace, taxonomy, in_use)
    counts = [one["taxonomies"][name]["counts"] for one in batches if name in one["taxonomies"]]
    return {
        "name": name,
        "classes": sum(taxonomy.level_sizes),
        "levels": taxonomy.level_sizes,
        "text": list(taxonomy.columns.text),
        "label": list(taxonomy.columns.label),
        "field": list(taxonomy.columns.field),
        "precision": settings.precision,
        "check_share": settings.check_share,
        "double_share": settings.double_share,
        "rules": len(settings.rules["pattern"]) if settings.rules else 0,
        "multi_label": in_use.facts["multi_label"]
        if in_use
        else bool(taxonomy.options.multi_label),
        "version": in_use and in_use.number,
        "coded_rows": sum(one["given"] + one["person"] for one in counts),
        "new_rows": new_rows,
        "can_promise": can_promise,
        "outlook": learning.outlook(shares, settings.precision, learnt_rows, new_rows),
        "shares": shares,
        "versions": [
            {
                "version": version.number,
                "at": version.at,
                "by": version.author,
                "file": version.file,
                "rows": version.rows,
                "seconds": round(version.seconds, 1),
                "in_use": in_use is not None and version.number == in_use.number,
                "verdict": version.verdict,
                "text": in_words(version),
                "comparison": version.facts["comparison"],
            }
            for version in versions(workspace.database, taxonomy.number)
        ],
    }

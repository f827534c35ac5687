"""An audit of the rows that people have coded, in all the batches of one taxonomy."""

import logging
from collections import Counter
from dataclasses import replace
from typing import Any

from metatd.analysis import auditing
from metatd.core.errors import InputError
from metatd.core.messages import plural, suppress_logs
from metatd.data.documents import excerpt
from metatd.project.coded_rows import coded_rows
from metatd.project.database import NotFoundError
from metatd.project.findings import is_settled, stored_audit
from metatd.project.operations import Operations
from metatd.project.taxonomies import taxonomy_named
from metatd.project.workspace import Workspace
from metatd.review.ledger import now

_MOST_FINDINGS = 1000  # That are not settled. The next audit lists those after them.
_SHOWN = ("row", "id", "key", "text", "finding", "suspicion", "given", "suggested")


def run_audit(operations: Operations, name: str) -> dict[str, Any]:
    """Each row is judged by a model that has not learnt from it. Nothing is changed."""
    workspace = operations.workspace
    database = operations.database
    taxonomy = taxonomy_named(database, name)
    last_entry = database.last_entry()
    rows = coded_rows(workspace, taxonomy)
    if rows is None:
        raise InputError(f"No row has a code of {taxonomy.name} from a person yet.")
    resolver = taxonomy.resolver()
    uncodable = (resolver.uncodable,) if resolver.uncodable else ()
    labels = [own or uncodable for own in rows.documents.labels]
    columns = taxonomy.columns.replace(label=("label",), level=())
    scoring = auditing.out_of_fold(
        resolver, columns, taxonomy.options, taxonomy.index(), operations.executor
    )
    with suppress_logs(logging.WARNING):
        judged = auditing.judge(replace(rows.documents, labels=labels), resolver, columns, scoring)

    def classes(ids: tuple[str, ...]) -> list[dict[str, str]]:
        return [{"id": id, "name": judged.taxonomy.name(id)} for id in ids if id not in uncodable]

    earlier = (stored_audit(database, taxonomy.number) or {}).get("findings", ())
    first_listed = {(one["queue"], one["place"]): one["entries_before"] for one in earlier}
    queues = workspace.queues(taxonomy=taxonomy.number)
    standings = {facts.number: workspace.standing(facts) for facts in queues}
    texts = rows.documents.joined_texts()
    suspects = [position for position, found in enumerate(judged.findings) if found.problem]
    suspects.sort(key=lambda position: -(judged.findings[position].suspicion or 0))
    findings = []
    counts: Counter[str] = Counter()
    for position in suspects:
        found = judged.findings[position]
        queue = int(rows.queues[position])
        place = int(rows.places[position])
        standing = standings[queue]
        entries_before = first_listed.get((queue, place), last_entry)
        finding = {"queue": queue, "place": place, "entries_before": entries_before}
        state = "settled" if is_settled(finding, standing.outcomes) else "open"
        counts[state] += 1
        if state == "settled" or counts["open"] <= _MOST_FINDINGS:
            record = standing.facts.batch.record(place)
            shown = {
                "row": record.row,
                "id": record.id,
                "key": f"{standing.rows.keys[place]:016x}",
                "text": excerpt(texts[position]),
                "finding": found.problem,
                "suspicion": round(found.suspicion or 0, 4),
                "given": classes(found.given),
                "suggested": classes(_suggestion(found)),
            }
            findings.append(finding | shown)

    audited = sum(map(bool, labels))
    return {
        "taxonomy": taxonomy.number,
        "at": now(),
        "rows_audited": audited,
        "summary": _summary(audited, counts),
        "findings": findings,
    }


def _suggestion(found: auditing.Finding) -> tuple[str, ...]:
    """The model may agree with a row whose identical texts have other labels."""
    return found.suggested if found.suggested != found.given else found.conflicting


def _summary(audited: int, counts: Counter[str]) -> str:
    suspects = plural(counts["open"], "is", "are") if counts["open"] else "none is"
    sentences = [f"Of {plural(audited, 'coded row')}, {suspects} worth a second look."]
    if counts["open"] > _MOST_FINDINGS:
        sentences.append(f"Here are the {_MOST_FINDINGS:,} most suspect.")
    if counts["settled"]:
        sentences.append(f"Another {plural(counts['settled'], 'has', 'have')} had one already.")
    return " ".join(sentences)


def latest_audit(workspace: Workspace, name: str) -> dict[str, Any]:
    """With the findings that are still open first, and the most suspect first among those."""
    taxonomy = taxonomy_named(workspace.database, name)
    audit = stored_audit(workspace.database, taxonomy.number)
    if audit is None:
        raise NotFoundError(f"There has been no audit of {taxonomy.name} yet.")
    batches = {x.number: x.batch.name for x in workspace.queues(taxonomy=taxonomy.number)}
    outcomes = workspace.outcomes(taxonomy.number)
    findings = [
        {
            "batch": batches[finding["queue"]],
            **{field: finding[field] for field in _SHOWN},
            "is_settled": is_settled(finding, outcomes),
        }
        for finding in audit["findings"]
        if finding["queue"] in batches
    ]
    findings.sort(key=lambda finding: finding["is_settled"])
    return {field: audit[field] for field in ("at", "rows_audited", "summary")} | {
        "findings": findings
    }

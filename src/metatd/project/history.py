"""All that has happened to one record, in order."""

from collections.abc import Iterator
from typing import Any

from metatd.core.messages import quote
from metatd.io.cells import as_id
from metatd.io.writers import cell_text
from metatd.project.codings import codings_of
from metatd.project.database import NotFoundError
from metatd.project.standing import REPEAT, SOURCES, UNDECIDED, Standing
from metatd.project.stored_batch import StoredBatch, batch_named, stored_batches
from metatd.project.versions import versions
from metatd.project.workspace import Workspace
from metatd.review.ledger import Action, Entry
from metatd.review.queue import Labels
from metatd.storage.project_schema import MACHINE_SOURCES, NO_LABELS

Event = dict[str, Any]

_EVENTS = {
    Action.DECIDE: "decided",
    Action.CHECK: "checked",
    Action.CODE_BLIND: "coded blind",
    Action.RECODE: "decided",
    Action.SKIP: "skipped",
    Action.UNDO: "undone",
}
_SENTENCES = {
    "added": "{by} added it, in the batch {comment}.",
    "given": "It came with {labels}.",
    "coded": "{machine} gave it {labels}, at a precision of {precision:g}.",
    "suggested": "{machine} suggested {labels}, and left it for review.",
    "returned": "Its automatic code was taken back, since spot checks failed.",
    "repeated": "It has {labels}, which {by} gave an identical text.",
    "decided": "{by} gave it {labels}.",
    "checked": "{by} gave it {labels}, in a spot check.",
    "coded blind": "{by} gave it {labels}, as one of two coders.",
    "skipped": "{by} skipped it.",
    "undone": "{by} took that back.",
}
_CARRIED_OVER = "A concordance made {labels} of its code in the old edition."


def record_cells(batch: StoredBatch, place: int) -> list[dict[str, str]]:
    cells = zip(batch.header, batch.record(place).cells, strict=True)
    return [{"column": column, "value": cell_text(cell)} for column, cell in cells]


def history(
    workspace: Workspace, id: str, batch_name: str | None = None, hides_blind: bool = False
) -> dict[str, Any]:
    """Of each record with this id. `hides_blind` leaves out the codes that await a blind coder."""
    database = workspace.database
    batches = [batch_named(database, batch_name)] if batch_name else stored_batches(database)
    records = [
        _record(workspace, batch, place, hides_blind)
        for batch in batches
        for place in batch.places_of_id(as_id(id))
    ]
    if not (as_id(id) and records):
        where = f"The batch {quote(batch_name)}" if batch_name else "The project"
        raise NotFoundError(f"{where} has no record with the id {quote(id)}.")
    return {"records": records}


def _record(workspace: Workspace, batch: StoredBatch, place: int, hides_blind: bool) -> Event:
    record = batch.record(place)
    added = _event(None, "added", batch.at, by=batch.author, comment=batch.name) | {"comment": ""}
    events = [added]
    codes = {}
    for facts in workspace.queues(batch=batch.number):
        standing = workspace.standing(facts)
        is_hidden = hides_blind and standing.awaits_blind_coder(place)
        source = UNDECIDED if is_hidden else standing.sources[place]
        labels = () if source == UNDECIDED else standing.label_sets.sets[standing.labels[place]]
        codes[facts.taxonomy.name] = {
            "key": f"{standing.rows.keys[place]:016x}",
            "labels": _classes(standing, labels),
            "source": SOURCES[source],
        }
        if not is_hidden:
            events += _events_of(standing, place)
    return {
        "batch": batch.name,
        "id": record.id,
        "row": record.row,
        "cells": record_cells(batch, place),
        "codes": codes,
        "events": sorted(events, key=lambda event: event["at"]),
    }


def _classes(standing: Standing, labels: Labels) -> list[dict[str, str]]:
    code_list = standing.facts.batch.database.batches()[standing.facts.number].code_list
    return [{"id": id, "name": code_list.name(id)} for id in labels]


def _event(
    standing: Standing | None, kind: str, at: str, labels: Labels = (), **facts: Any
) -> Event:
    event: Event = {
        "at": at,
        "taxonomy": standing.facts.taxonomy.name if standing else None,
        "event": kind,
        "labels": _classes(standing, labels) if standing else [],
        "source": None,
        "version": None,
        "precision": None,
        "score": None,
        "by": "",
        "comment": "",
    } | facts
    named = (f"{one['id']} {one['name']}".strip() for one in event["labels"])
    machine = {"rule": "A rule", "index": "The index"}.get(event["source"], "Version")
    words = {
        "labels": "; ".join(named) or "no code",
        "by": event["by"] or "Somebody",
        "machine": f"Version {event['version']}" if machine == "Version" else machine,
    }
    sentence = _CARRIED_OVER if event["source"] == "concordance" else _SENTENCES[kind]
    return event | {"text": sentence.format_map(event | words)}


def _events_of(standing: Standing, place: int) -> list[Event]:
    facts = standing.facts
    database = facts.batch.database
    key = int(standing.rows.keys[place])
    # Times are in seconds. Within one, the number of the last entry so far gives the order.
    ordered: list[tuple[float, Event]] = list(_machine_events(standing, place))
    for entry in database.entries_where("batch = ? AND key = ?", facts.number, key):
        ordered.append((entry.number, _entry_event(standing, _EVENTS[Action(entry.action)], entry)))
    events = [event for _, event in sorted(ordered, key=lambda pair: pair[0])]

    last_at = max([facts.at, *(event["at"] for event in events)])
    if standing.sources[place] == REPEAT:
        [entry] = database.entries_where("number = ?", standing.decision_for(place).entry)
        repeated = _entry_event(standing, "repeated", entry)
        events.append(repeated | {"at": max(entry.at, last_at), "source": "repeat"})
    elif standing.sources[place] == UNDECIDED and standing.is_returned[place]:
        query = "SELECT max(at) FROM entries WHERE batch = ? AND action = 'check'"
        failed_at = database.value(query, facts.number) or ""
        events.append(_event(standing, "returned", max(failed_at, last_at)))
    return events


def _machine_events(standing: Standing, place: int) -> Iterator[tuple[float, Event]]:
    facts = standing.facts
    if (given := standing.rows.given[place]) != NO_LABELS:
        labels = standing.rows.label_sets[given]
        yield (
            0,
            _event(standing, "given", facts.at, labels, source=facts.given_source, by=facts.author),
        )
        return
    decided_at = standing.own[place].entry if place in standing.own else 0
    shown = None
    for coding in codings_of(facts.batch.database, facts.number):
        answer = coding.answer(place)
        labels = standing.coding.label_sets[answer["labels"]] if standing.coding else ()
        is_news = answer["is_auto"] or shown != (labels, False)
        is_after_decision = 0 < decided_at <= coding.entries_before
        if answer["coding"] == coding.number and is_news and not is_after_decision:
            shown = labels, bool(answer["is_auto"])
            event = _event(
                standing,
                "coded" if answer["is_auto"] else "suggested",
                coding.at,
                labels,
                source=MACHINE_SOURCES[answer["source"]],
                version=coding.version,
                precision=coding.precision,
                score=round(float(answer["score"]), 6),
            )
            if labels or answer["is_auto"]:
                yield coding.entries_before + 0.5, event


def _entry_event(standing: Standing, kind: str, entry: Entry) -> Event:
    database = standing.facts.batch.database
    model = database.value("SELECT model FROM entries WHERE number = ?", entry.number)
    known = versions(database, standing.facts.taxonomy.number)
    return _event(
        standing,
        kind,
        entry.at,
        entry.labels,
        source="person",
        version=next((one.number for one in known if one.name_in_ledger == model), None),
        by=entry.reviewer,
        comment=entry.comment,
    )

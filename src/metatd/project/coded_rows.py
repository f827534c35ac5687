"""The rows of a project that people have coded: those that came with a label, and the decided."""

from dataclasses import dataclass, replace

import numpy as np

from metatd.core.ndarrays import Bools, Integers, Offsets
from metatd.data.documents import Documents
from metatd.io.documents.reading import ReadOptions
from metatd.project.standing import PERSON, Standing
from metatd.project.taxonomies import ProjectTaxonomy
from metatd.project.versions import Version
from metatd.project.workspace import Workspace
from metatd.review.queue import State


@dataclass(frozen=True)
class CodedRows:
    """Each array is by row. A row with no label is uncodable."""

    documents: Documents
    queues: Integers
    places: Integers
    wordings: Offsets
    entries: Integers  # Its decision's number, or 0 if it came with its label.
    draws: list[str]  # As `Outcome.draw`.

    def is_new_to(self, version: Version) -> Bools:
        is_given = self.entries == 0
        return np.where(
            is_given, self.queues > version.last_batch, self.entries > version.last_entry
        )


def coded_rows(workspace: Workspace, taxonomy: ProjectTaxonomy) -> CodedRows | None:
    """None if there are none. The machine's own answers are never among them."""
    parts = []
    for facts in workspace.queues(taxonomy=taxonomy.number):
        if part := _of_queue(workspace.standing(facts)):
            parts.append(part)
    if not parts:
        return None
    return CodedRows(
        documents=Documents.join(part.documents for part in parts),
        queues=np.concatenate([part.queues for part in parts]),
        places=np.concatenate([part.places for part in parts]),
        wordings=np.concatenate([part.wordings for part in parts]),
        entries=np.concatenate([part.entries for part in parts]),
        draws=[draw for part in parts for draw in part.draws],
    )


def _of_queue(standing: Standing) -> CodedRows | None:
    facts = standing.facts
    is_coded = (standing.sources == PERSON) | (standing.states == State.given.value)
    places = np.flatnonzero(is_coded & ~standing.rows.is_blank)
    if not len(places):
        return None
    columns = facts.columns.replace(id=facts.batch.id_column, field=())
    reading = ReadOptions(
        columns,
        labelled=False,
        weighs_unlabelled=True,
        optional_columns=(*facts.columns.field, *filter(None, [columns.group])),
    )
    documents = Documents.join(part for part, _ in facts.batch.open(reading, places).batches)
    texts = facts.texts_of(documents)
    groups = texts.extra_columns.get(columns.group or "")
    fields = {name: texts.extra_column(name) for name in facts.columns.field}
    outcomes = [standing.own.get(place) for place in places.tolist()]
    return CodedRows(
        documents=replace(
            documents,
            content=replace(texts, extra_columns=fields),
            labels=[
                standing.label_sets.sets[number] for number in standing.labels[places].tolist()
            ],
            groups=groups,
            ids=None,
        ),
        queues=np.full(len(places), facts.number),
        places=places,
        wordings=standing.rows.wordings[places],
        entries=np.array([outcome.entry if outcome else 0 for outcome in outcomes]),
        draws=[outcome.draw if outcome else "" for outcome in outcomes],
    )


def count_new_rows(workspace: Workspace, taxonomy: ProjectTaxonomy, version: Version | None) -> int:
    """The coded rows that a version has not learnt. It loads no queue."""
    query = "SELECT count(*) FROM outcomes WHERE entry > ? AND taxonomy = ?"
    decided = workspace.database.value(query, version.last_entry if version else 0, taxonomy.number)
    last_batch = version.last_batch if version else 0
    queues = workspace.queues(taxonomy=taxonomy.number)
    return int(decided) + sum(facts.given_rows for facts in queues if facts.number > last_batch)

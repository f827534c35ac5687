"""A new edition of a code list: a taxonomy beside the old one, which stays as it is.

People's labels carry over where they have one successor. The machine's never do: their rows are
coded anew, by a model that has learnt from those of people.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.project import taxonomies
from metatd.project.operations import Operations
from metatd.project.queue_rows import Doubt, NewQueue, prepare_queue
from metatd.project.specs import AddTaxonomySpec
from metatd.project.standing import PERSON, REPEAT, Standing
from metatd.project.successors import is_renamed, read_successors
from metatd.project.taxonomies import NewTaxonomy, ProjectTaxonomy, taxonomy_named
from metatd.project.uploads import upload_file
from metatd.review.queue import Labels, State

log = get_logger(__name__)

_SOURCE = "concordance"


@dataclass
class _Recoder:
    """Recodes labels, and counts the rows of people's that it has met."""

    successors: Mapping[str, Labels]
    rows: Counter[str] = field(default_factory=Counter)  # `carried`, `split` and `unknown` ones.
    classes: Counter[str] = field(default_factory=Counter)  # The rows of each old class.

    def choices(self, labels: Labels) -> Labels:
        """There are none if any label's are unknown."""
        if not all(id in self.successors for id in labels):
            return ()
        return tuple(dict.fromkeys(new for id in labels for new in self.successors[id]))

    def carry(self, labels: Labels) -> Labels | None:
        is_sure = all(len(self.successors.get(id, ())) == 1 for id in labels)
        return self.choices(labels) if is_sure else None

    def recode(self, standing: Standing) -> tuple[list[Labels | None], dict[int, Doubt]]:
        """By place: the labels that carry over, and the rows whose labels are in doubt."""
        sets = standing.label_sets.sets
        carried = list(map(self.carry, sets))
        choices = list(map(self.choices, sets))
        is_peoples = (standing.sources == PERSON) | (standing.states == State.given.value)
        for number, count in Counter(standing.labels[is_peoples].tolist()).items():
            self.classes.update(dict.fromkeys(sets[number], count))
            if carried[number] is not None:
                self.rows["carried"] += count
            else:
                self.rows["split" if choices[number] else "unknown"] += count

        pairs = zip(standing.labels.tolist(), is_peoples.tolist(), strict=True)
        labels = [carried[number] if is_own else None for number, is_own in pairs]
        is_in_doubt = np.array([new is None for new in carried])[standing.labels]
        needs_person = is_peoples | (standing.sources == REPEAT)
        places = np.flatnonzero(is_in_doubt & (needs_person | standing.is_automatic())).tolist()
        return labels, {
            place: Doubt(choices[standing.labels[place]], bool(needs_person[place]))
            for place in places
        }


def add_edition_job(
    operations: Operations, old_name: str, name: str, uploads: dict[str, str], options: Any
) -> dict[str, Any]:
    """`uploads` has the `taxonomy` and the `concordance`. `options` say how to read the first."""
    folder = operations.workspace.folder
    files = {role: upload_file(folder, id).path for role, id in uploads.items()}
    classes = AddTaxonomySpec(folder, name, files["taxonomy"], **options).new_taxonomy().classes
    return {"summary": add_edition(operations, old_name, name, classes, files["concordance"])}


def add_edition(
    operations: Operations, old_name: str, name: str, classes: Taxonomy, concordance: Any
) -> str:
    """All of it or nothing, and then the coding. Returns a summary."""
    workspace = operations.workspace
    database = operations.database
    old = taxonomy_named(database, old_name)
    old_classes = old.classes()
    new = NewTaxonomy(
        name=name,
        classes=classes,
        # A batch's label columns have the old edition's codes, which may now mean something else.
        columns=old.columns.replace(label=(), level=()),
        options=old.given_options,
        settings=replace(old.settings(), rules=None),
    )
    successors = read_successors(concordance, old_classes, classes)
    recoder = _Recoder(_down_to_depth(successors, old, new))
    new = replace(new, index=_carried_index(old.index(), recoder))
    if known := taxonomies.find_equal(database, new):
        return _finish_earlier_job(operations, known)

    taxonomy = taxonomies.unstored(database, new)
    queues: list[NewQueue] = []
    for facts in workspace.queues(taxonomy=old.number):
        labels, doubts = recoder.recode(workspace.standing(facts))
        columns = facts.columns.replace(label=(), level=())
        queue = prepare_queue(facts.batch, taxonomy, columns, new.resolver("stop"), labels, doubts)
        queues.append(replace(queue, given_source=_SOURCE))
    _check_classes(recoder, old_classes, classes)
    with database.writing():
        taxonomies.store(taxonomy, new, operations.author)
        for queue in queues:
            queue.store(operations.author)
    operations.finish_work()
    return _summary(old, new, recoder.rows)


def _down_to_depth(
    successors: Mapping[str, Labels], old: ProjectTaxonomy, new: NewTaxonomy
) -> dict[str, Labels]:
    """As the new taxonomy's models know them. A split below their depth is none."""
    resolver = new.resolver("stop")
    cut = resolver.ids_of({id for ids in successors.values() for id in ids})
    found = {
        id: tuple(dict.fromkeys(cut[one] or one for one in ids)) for id, ids in successors.items()
    }
    if (uncodable := old.resolver().uncodable) and resolver.uncodable:
        found[uncodable] = (resolver.uncodable,)
    return found


def _carried_index(index: Documents | None, recoder: _Recoder) -> Documents | None:
    if index is None:
        return None
    return index.relabelled([recoder.carry(labels) or () for labels in index.labels]) or None


def _finish_earlier_job(operations: Operations, known: ProjectTaxonomy) -> str:
    """One that was killed after it had stored the new edition."""
    queues = operations.workspace.queues(taxonomy=known.number)
    if not any(facts.given_source == _SOURCE for facts in queues):
        raise InputError(
            f"The project already has a code named {quote(known.name)}. Choose another name."
        )
    operations.finish_work()
    carried = plural(sum(facts.given_rows for facts in queues), "row")
    return f"Added {known.name}, and carried over the codes of {carried}."


def _check_classes(recoder: _Recoder, old: Taxonomy, new: Taxonomy) -> None:
    """Of those that people have given."""
    used = [id for id, _ in recoder.classes.most_common()]
    unknown = [id for id in used if id not in recoder.successors]
    if 2 * recoder.rows["unknown"] > recoder.rows.total():
        raise InputError(
            "The concordance does not say what became of most of the project's codes, such as "
            f"{quote_list(unknown)}. Check that it leads from the old edition to the new one."
        )
    if unknown:
        log.warning(
            f"The concordance does not say what became of {plural(len(unknown), 'code')}, whose "
            f"rows are for review: {quote_list(unknown)}."
        )
    renamed = [
        f"{id} was {quote(old.name(id))}, and is {quote(new.name(id))}"
        for id in used
        if recoder.successors.get(id) == (id,) and is_renamed(id, old, new)
    ]
    if renamed:
        log.warning(
            f"The concordance keeps {plural(len(renamed), 'code')} whose name has changed. "
            f"The commonest: {'; '.join(renamed[:3])}."
        )


def _summary(old: ProjectTaxonomy, new: NewTaxonomy, rows: Counter[str]) -> str:
    sentences = [
        f"Added {new.name} beside {old.name}. Of {plural(rows.total(), 'row')} that people had "
        f"coded, {rows['carried']:,} carried over."
    ]
    reasons = {"split": "was split", "unknown": "has no known successor"}
    for kind, reason in reasons.items():
        if rows[kind]:
            waiting = plural(rows[kind], "is", "are")
            sentences.append(f"{waiting} for review, since the old code {reason}.")
    sentences.append("Any other rows were coded anew.")
    if old.settings().rules:
        sentences.append("The rules name old codes, and were not carried over.")
    if index := old.index():
        carried = len(new.index or ())
        sentences.append(f"Of the index's {len(index):,} entries, {carried:,} carried over.")
    return " ".join(sentences)

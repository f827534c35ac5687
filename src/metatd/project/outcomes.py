"""What people have made of a taxonomy's rows, in all its batches."""

import json
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from metatd.io.cells import column_key
from metatd.project.database import ProjectDatabase
from metatd.review.history import RowHistory
from metatd.review.ledger import Action, labels_in
from metatd.review.queue import Labels, State
from metatd.review.statistics import Throughput
from metatd.storage.ledger_schema import as_json

UNTOUCHED = -1  # As a state: the row's entries are only skips, or have been undone.
# Identical rows follow the decisions about their text if this share of those agree.
_AGREEMENT = 0.8
_ENTRIES_FOR_PACE = 5000  # The latest are read at the start, to find those of the last hour.


class Outcome(NamedTuple):
    batch: int
    place: int
    wording: int
    state: int
    labels: Labels
    entry: int  # The decision's number, or 0 if there is none.
    people: dict[str, Any] | None  # `skipped`, `blind`, and any `pair` of blind codings.
    draw: str  # If it came up at random: as a `check`, or among the `open` rows.


class Repeat(NamedTuple):
    """What decisions about identical texts say of a row."""

    decision: Outcome | None  # None if they disagree.
    overrules_machine: bool


def agreed(decisions: Sequence[Outcome]) -> Outcome | None:
    """The first of those that nearly all agree with."""
    if len(decisions) == 1:
        return decisions[0]
    [(labels, count)] = Counter(frozenset(one.labels) for one in decisions).most_common(1)
    if count < _AGREEMENT * len(decisions):
        return None
    return min((one for one in decisions if set(one.labels) == labels), key=lambda one: one.entry)


class Outcomes:
    def __init__(self, database: ProjectDatabase, taxonomy: int) -> None:
        self._database = database
        self._taxonomy = taxonomy
        self._last_number = 0
        self._last_entry = max(database.last_entry() - _ENTRIES_FOR_PACE, 0)
        self.throughput = Throughput()
        self.by_batch: defaultdict[int, dict[int, Outcome]] = defaultdict(dict)  # Then by place.
        self.by_wording: defaultdict[int, list[Outcome]] = defaultdict(list)
        self.by_class: defaultdict[str, list[Outcome]] = defaultdict(list)  # Some are outdated.
        # These two only grow, so that each queue can go on from where it last stopped.
        self.changed_wordings = array("q")
        self.changes_by_batch: defaultdict[int, list[Outcome]] = defaultdict(list)

    def catch_up(self) -> None:
        query = (
            "SELECT number, batch, place, wording, state, labels, entry, people, draw "
            "FROM outcomes WHERE number > ? AND taxonomy = ? ORDER BY number"
        )
        rows = self._database.rows(query, self._last_number, self._taxonomy)
        for _, batch, place, wording, state, labels, entry, people, draw in rows:
            people = json.loads(people) if people else None
            self._add(Outcome(batch, place, wording, state, labels_in(labels), entry, people, draw))
        if rows:
            self._last_number = rows[-1][0]
            for entry in self._database.entries(self._last_entry):
                self._last_entry = entry.number
                if self.by_batch.get(entry.batch):
                    self.throughput.add(entry)

    def _add(self, outcome: Outcome) -> None:
        of_batch = self.by_batch[outcome.batch]
        of_wording = self.by_wording[outcome.wording]
        if earlier := of_batch.get(outcome.place):
            of_wording.remove(earlier)
        of_batch[outcome.place] = outcome
        of_wording.append(outcome)
        for id in outcome.labels:
            self.by_class[id].append(outcome)
        self.changed_wordings.append(outcome.wording)
        self.changes_by_batch[outcome.batch].append(outcome)

    def is_current(self, outcome: Outcome) -> bool:
        return self.by_batch[outcome.batch][outcome.place] is outcome

    def repeat_for(self, wording: int, batch: int, entries_before: int) -> Repeat | None:
        """For the rows of a batch that was added when the ledger had `entries_before`.

        Later work on other batches only answers rows that are still open. So it cannot change a
        batch that is finished.
        """
        decisions = [one for one in self.by_wording.get(wording, ()) if one.entry]
        if own := [one for one in decisions if one.batch == batch]:
            return Repeat(agreed(own), overrules_machine=True)
        if earlier := [one for one in decisions if one.entry <= entries_before]:
            decision = agreed(earlier)
            return Repeat(decision, overrules_machine=True) if decision else None
        if decisions:
            return Repeat(min(decisions, key=lambda one: one.entry), overrules_machine=False)
        return None

    def store(self, batch: int, place: int, wording: int, history: RowHistory, draw: str) -> None:
        """Within the `writing` that has changed the row's history."""
        state = UNTOUCHED
        if final := history.final:
            state = State.decided
        elif history.is_disputed:
            state = State.disputed
        elif history.awaits_second_coder:
            state = State.half_done

        last_actions = {column_key(entry.reviewer): entry.action for entry in history.entries}
        people = {
            "skipped": [name for name, action in last_actions.items() if action == Action.SKIP],
            "blind": list(history.codings),
            "pair": list(map(sorted, history.blind_pair or ())),
        }
        self._database.rows(
            "REPLACE INTO outcomes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            self._taxonomy,
            batch,
            place,
            wording,
            int(state),
            as_json(final.labels if final else ()),
            final.number if final else 0,
            as_json(people) if any(people.values()) else "",
            draw if history.entries else "",
        )

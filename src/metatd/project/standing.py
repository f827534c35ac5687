"""How each row of one queue stands now.

A row's label comes from the first of these that it has: a person's decision, the label that it came
with, a decision about an identical text, and an automatic answer. Any other row is open.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from metatd.core.ndarrays import Bools, Integers, Offsets
from metatd.data.columns import Columns
from metatd.data.documents import Documents, Texts
from metatd.project.checks import QueueChecks
from metatd.project.codings import Answers, Coding, codings_of
from metatd.project.outcomes import UNTOUCHED, Outcome, Outcomes, Repeat
from metatd.project.queue_rows import QueueRows
from metatd.project.stored_batch import StoredBatch
from metatd.project.taxonomies import ProjectTaxonomy
from metatd.review.check_reports import SourceReport
from metatd.review.queue import LabelSets, State
from metatd.review.statistics import Agreement
from metatd.storage.project_schema import ANSWER, MACHINE_SOURCES, NO_BAND, NO_LABELS

SOURCES = (*MACHINE_SOURCES, "", "person", "repeat", "blank", "given", "concordance")
UNDECIDED, PERSON, REPEAT, BLANK = map(SOURCES.index, ("", "person", "repeat", "blank"))

_ALL = slice(None)
_COUNTED = {
    "given": "came coded",
    "person": "decided",
    "repeat": "identical to decided ones",
    "automatic": "automatic",
    "blank": "without a text",
    "open": "to review",
    "half_done": "awaiting a second coder",
    "disputed": "disputed",
}


def counts_in_words(counts: Mapping[str, int]) -> str:
    return ", ".join(
        f"{counts[name]:,} {words}" for name, words in _COUNTED.items() if counts[name]
    )


class QueueFacts(NamedTuple):
    number: int  # Its batch's in the ledger.
    batch: StoredBatch
    taxonomy: ProjectTaxonomy
    columns: Columns  # The taxonomy's, by the batch's names for them.
    at: str
    author: str
    entries_before: int
    given_source: str
    given_rows: int

    def texts_of(self, documents: Documents) -> Texts:
        """As the taxonomy's model reads them. The batch may have another number of columns."""
        texts = documents.require_texts("A project")
        names = self.taxonomy.columns.text
        texts = texts.in_columns(len(names))
        if len(names) == 1:
            return texts
        # A rule may read just one of them.
        return Texts(
            texts.columns, {**texts.extra_columns, **dict(zip(names, texts.columns, strict=True))}
        )


class Standing:
    """Its arrays are by place, and change in place."""

    def __init__(self, facts: QueueFacts, outcomes: Outcomes) -> None:
        self.facts = facts
        self.outcomes = outcomes
        self._database = facts.batch.database
        self.rows = QueueRows(self._database, facts.number)
        self.label_sets = LabelSets([(), *self.rows.label_sets])
        size = len(self.rows)

        # What the machine says. Before the first coding, it has no answer to any row.
        self.coding: Coding | None = None
        self.answers: Answers = np.zeros(size, ANSWER)
        self.answers["band"] = NO_BAND
        self.checks: QueueChecks | None = None
        self.settings = facts.taxonomy.settings()
        self._thresholds: dict[int, int] = {}
        self._machine_labels = np.zeros(size, np.int32)
        self._machine_sources = np.full(size, UNDECIDED, np.int8)  # UNDECIDED unless automatic.
        self.is_returned = np.zeros(size, bool)
        self.turns = np.zeros(size, np.float32)

        # What people say.
        self._given = np.append(self.label_sets.numbers(self.rows.label_sets), NO_LABELS)
        self._own_states = np.full(size, UNTOUCHED, np.int8)
        self._own_labels = np.zeros(size, np.int32)
        self._repeat_labels = np.full(size, NO_LABELS, np.int32)
        self._overrules_machine = np.zeros(size, bool)
        self.awaits_other_row = np.zeros(size, bool)  # An identical one is being coded twice.
        self.agreement = Agreement()
        self.skipped: defaultdict[str, dict[int, None]] = defaultdict(dict)  # By reviewer.
        self.coded_blind: defaultdict[str, set[int]] = defaultdict(set)
        self._changes_read = 0
        self._wordings_read = 0

        # What follows from both.
        self.sources = np.zeros(size, np.int8)  # In SOURCES.
        self.labels = np.zeros(size, np.int32)  # An open row has the machine's.
        self.states = np.zeros(size, np.int8)
        self.is_check = np.zeros(size, bool)
        self.to_check: Offsets = np.zeros(0, np.int64)
        self._checks_on_screen: Offsets = np.zeros(0, np.int64)
        self._reports: list[SourceReport] | None = None
        self._restate(_ALL)

    @property
    def own(self) -> dict[int, Outcome]:
        """By place."""
        return self.outcomes.by_batch[self.facts.number]

    def catch_up(self) -> None:
        self.outcomes.catch_up()
        places, wordings = self._follow_people()
        newer = codings_of(
            self._database, self.facts.number, self.coding.number if self.coding else 0
        )
        settings = self.facts.taxonomy.settings()
        is_new_test = bool(newer) or settings.check_share != self.settings.check_share
        self.settings = settings
        if newer:
            self._follow_coding(newer[-1])
        if is_new_test:
            self._begin_checks()
            wordings = {outcome.wording for outcome in self.own.values()}
        if not (is_new_test or len(places)):
            return
        thresholds = self._note_checks(wordings)
        if is_new_test or thresholds != self._thresholds:
            self._thresholds = thresholds
            self.is_returned[:] = self.checks.returned() if self.checks else False
            self._restate(_ALL)
        else:
            self._restate(places)
        self._choose_checks()
        self._reports = None

    def _follow_people(self) -> tuple[Integers, set[int]]:
        """Returns the places that may have changed, and the wordings of this batch's new work."""
        changes = self.outcomes.changes_by_batch[self.facts.number][self._changes_read :]
        self._changes_read += len(changes)
        for outcome in changes:
            self._own_states[outcome.place] = outcome.state
            self._own_labels[outcome.place] = self.label_sets.number(outcome.labels)
            if outcome.people or self.skipped or self.coded_blind:
                self._note_people(outcome)

        own_wordings = {outcome.wording for outcome in changes}
        wordings = np.unique(np.array(self.outcomes.changed_wordings[self._wordings_read :], int))
        self._wordings_read = len(self.outcomes.changed_wordings)
        changed: list[Integers] = [np.array([outcome.place for outcome in changes], np.intp)]
        counts = self.rows.counts_of(wordings)
        present = zip(wordings[counts > 0].tolist(), counts[counts > 0].tolist(), strict=True)
        for wording, count in present:
            decisions = self.outcomes.by_wording[wording]
            # The usual case: its one row is decided, and nothing else is known of it.
            if count == 1 == len(decisions) and wording in own_wordings:
                continue
            changed.append(self._follow_repeats(wording))
        return np.concatenate(changed), own_wordings

    def _note_people(self, outcome: Outcome) -> None:
        people = outcome.people or {"skipped": (), "blind": (), "pair": ()}
        for places in self.skipped.values():
            places.pop(outcome.place, None)
        for coded in self.coded_blind.values():
            coded.discard(outcome.place)
        for reviewer in people["skipped"]:
            self.skipped[reviewer][outcome.place] = None
        for reviewer in people["blind"]:
            self.coded_blind[reviewer].add(outcome.place)
        pair = people["pair"]
        self.agreement.set(
            outcome.place, (frozenset(pair[0]), frozenset(pair[1])) if pair else None
        )

    def repeat_for(self, wording: int) -> Repeat | None:
        return self.outcomes.repeat_for(wording, self.facts.number, self.facts.entries_before)

    def _follow_repeats(self, wording: int) -> Integers:
        places = self.rows.with_wording(wording)
        if self.rows.is_blank[places[0]]:  # Whoever codes one goes by its other columns.
            return places
        repeat = self.repeat_for(wording)
        decision = repeat.decision if repeat else None
        labels = self.label_sets.number(decision.labels) if decision else NO_LABELS
        self._repeat_labels[places] = labels
        self._overrules_machine[places] = bool(repeat and repeat.overrules_machine)
        states = self._own_states[places]
        is_unsettled = (states == State.half_done.value) | (states == State.disputed.value)
        self.awaits_other_row[places] = is_unsettled.any() & ~is_unsettled
        return places

    def _follow_coding(self, coding: Coding) -> None:
        # The new coding may want other checks. One that is on a screen stays a check.
        held = map(self.rows.place_of, self._database.leases(self.facts.number).values())
        on_screen = [place for place in held if place is not None and self.is_check[place]]
        self._checks_on_screen = np.array(on_screen, np.int64)

        self.coding = coding
        self.answers = coding.answers()
        self._machine_labels = self.label_sets.numbers(coding.label_sets)[self.answers["labels"]]
        self._machine_sources = np.where(
            self.answers["is_auto"], self.answers["source"], np.int8(UNDECIDED)
        )
        self.turns[:] = self.answers["turn"]

    def _begin_checks(self) -> None:
        if self.coding:
            code_list = self._database.batches()[self.facts.number].code_list
            share = self.settings.check_share
            self.checks = QueueChecks(
                self.coding, self.answers, self.rows.wordings, code_list, share
            )

    def _note_checks(self, wordings: Iterable[int]) -> dict[int, int]:
        """Returns the thresholds of the sources that have failed."""
        if self.checks is None:
            return {}
        firsts = self.rows.first_places(np.fromiter(wordings, np.int64))
        for place in firsts[self.answers["weight"][firsts] > 0].tolist():
            of_wording = self.outcomes.by_wording[int(self.rows.wordings[place])]
            self.checks.note(place, [one for one in of_wording if one.batch == self.facts.number])
        return self.checks.thresholds()

    def _restate(self, places: Integers | slice) -> None:
        """Each step overrules those before it."""
        labels = self._machine_labels[places].copy()
        sources = self._machine_sources[places].copy()
        sources[self.is_returned[places] | self._overrules_machine[places]] = UNDECIDED
        sources[self.rows.is_blank[places] & (sources == UNDECIDED)] = BLANK
        labels[sources == BLANK] = 0
        states = np.where(labels == 0, np.int8(State.uncodable), np.int8(State.auto))
        states[sources == UNDECIDED] = State.open

        def settle(rows: Bools, new_labels: Integers, source: int, state: State) -> None:
            labels[rows] = new_labels[rows]
            sources[rows] = source
            states[rows] = state

        own_states = self._own_states[places]
        repeats = self._repeat_labels[places]
        is_repeat = (repeats != NO_LABELS) & (sources == UNDECIDED) & (own_states == UNTOUCHED)
        settle(is_repeat, repeats, REPEAT, State.decided)
        if self.facts.given_rows:
            given = self._given[self.rows.given[places]]
            settle(given != NO_LABELS, given, SOURCES.index(self.facts.given_source), State.given)
        for state in (State.half_done, State.disputed):
            settle(own_states == state.value, labels, UNDECIDED, state)
        settle(own_states == State.decided.value, self._own_labels[places], PERSON, State.decided)

        self.labels[places] = labels
        self.sources[places] = sources
        self.states[places] = states

    def _choose_checks(self) -> None:
        self.is_check[self.to_check] = False
        self._restate(self.to_check)
        wanted = self._checks_on_screen
        if self.checks and self.coding:
            must_wait = self.coding.checks_wait and (self.states == State.open.value).any()
            if not must_wait:
                wanted = np.concatenate([wanted, self.checks.wanted()])
        can_check = (self.states[wanted] != State.decided.value) & (self.answers["is_auto"][wanted])
        self.to_check = wanted[can_check]
        self.is_check[self.to_check] = True
        self.states[self.to_check[self.states[self.to_check] > State.decided.value]] = State.open

    def decision_for(self, place: int) -> Outcome:
        """For a row whose source is a person, or an identical text."""
        if self.sources[place] == PERSON:
            return self.own[place]
        repeat = self.repeat_for(int(self.rows.wordings[place]))
        assert repeat is not None
        assert repeat.decision is not None
        return repeat.decision

    def awaits_blind_coder(self, place: int) -> bool:
        """Whether somebody is still to code this text, without seeing its code."""
        places = self.rows.with_wording(int(self.rows.wordings[place]))
        return bool((self.is_check[places] | (self.states[places] == State.half_done.value)).any())

    def is_automatic(self) -> Bools:
        """A row stays so while a spot check of it is wanted."""
        return self.sources < len(MACHINE_SOURCES)

    def reports(self) -> list[SourceReport]:
        if self._reports is None:
            is_returned = self.is_returned & (self.sources == UNDECIDED)
            checks = self.checks
            self._reports = checks.reports(self.is_automatic(), is_returned) if checks else []
        return self._reports

    @property
    def is_finished(self) -> bool:
        """No row awaits a person."""
        return not (self.states <= State.disputed.value).any()

    def counts(self) -> dict[str, int]:
        """They add up to the batch's rows."""

        def with_source(source: int) -> int:
            return int(np.count_nonzero(self.sources == source))

        def in_state(state: State) -> int:
            return int(np.count_nonzero(self.states == state.value))

        unsettled = {state.name: in_state(state) for state in (State.half_done, State.disputed)}
        return {
            "given": in_state(State.given),
            "person": with_source(PERSON),
            "repeat": with_source(REPEAT),
            "automatic": int(np.count_nonzero(self.is_automatic())),
            "blank": with_source(BLANK),
            "open": with_source(UNDECIDED) - sum(unsettled.values()),
            **unsettled,
        }

"""A queue and its ledger together: handing rows out, and taking decisions in."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote_list
from metatd.core.ndarrays import Bools, Indices, Offsets
from metatd.io.cells import column_key
from metatd.io.documents.reading import ReadOptions
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions, subtrees
from metatd.model.predictor import Predictor
from metatd.review.copies import Copies
from metatd.review.decisions import Decisions, batches_of, refuse_doubtful_batch
from metatd.review.history import RowHistory
from metatd.review.implied_precision import implied_precision
from metatd.review.ledger import Action, Batch, BatchKind, Ledger, NewEntry
from metatd.review.queue import Queue, QueueSettings
from metatd.review.queue_file import open_queue_file
from metatd.review.spot_checks import SpotChecks
from metatd.review.statistics import Agreement, Throughput
from metatd.storage.code_list import CodeList

log = get_logger(__name__)

_LEASE_SECONDS = 600


class State(IntEnum):
    open = 0
    half_done = 1  # It is to be coded twice, and has been once.
    disputed = 2
    decided = 3
    auto = 4
    uncodable = 5  # By the machine.


class ConflictError(InputError):
    """The row is no longer as its reviewer saw it, or is not theirs to decide."""


class Choice(NamedTuple):
    key: int
    labels: tuple[str, ...]  # None at all says that the row is uncodable.
    seen: int  # The row's `RowHistory.latest` when it was shown.


def open_session(
    source: Any,
    reading: ReadOptions,
    ledger: Ledger,
    pipeline: Pipeline,
    model: str,
    settings: QueueSettings,
    keys: Sequence[str] = (),
    rule_columns: Sequence[str] = (),
) -> "ReviewSession":
    """`model` names the pipeline in the ledger. `keys` are more columns that tell rows apart."""
    code_list = CodeList.of_model(pipeline)
    known = [batch for batch in ledger.batches().values() if batch.kind != BatchKind.LEARN]
    related = {other for other in {b.code_list for b in known} if other.is_related_to(code_list)}
    earlier_columns = [batch.columns for batch in reversed(known) if batch.code_list in related]
    file = open_queue_file(source, reading, earlier_columns, settings.batch)
    refuse_doubtful_batch(file, ledger, code_list)
    for key in keys:
        file.table.require(key, "--key")

    # Rows that an earlier review of this batch told apart stay apart.
    earlier = batches_of(file, ledger)
    named = [*pipeline.training.columns.field, *keys, *filter(file.has, rule_columns)]
    for batch in reversed(earlier.values()):
        if batch.code_list in related:
            if file.id_column is None and file.has(batch.columns.id):
                file.id_column = batch.columns.id
            named += filter(file.has, filter(None, [batch.columns.id, *batch.columns.field]))
    columns = file.key_columns(named)

    queue = Queue(file, columns, code_list, Predictor(pipeline, PredictOptions()), settings)
    batch = Batch(
        name=file.name,
        kind=file.kind,
        code_list=code_list,
        columns=columns,
        keys=np.sort(queue.keys),
        answers=file.hash_of_answers(),
        continues=tuple(earlier),
    )
    return ReviewSession(queue, ledger, batch, pipeline, model, settings)


class ReviewSession:
    """Threads may share it, within `current`. Other servers may share its ledger."""

    def __init__(
        self,
        queue: Queue,
        ledger: Ledger,
        batch: Batch,
        pipeline: Pipeline,
        model: str,
        settings: QueueSettings,
    ) -> None:
        self.queue = queue
        self.ledger = ledger
        self.pipeline = pipeline
        self.code_list = batch.code_list
        self._model = model
        self._lock = threading.RLock()
        with ledger.writing():
            self._batch = ledger.add_batch(batch)
        self._decisions = Decisions(queue.file, ledger, batch.code_list, queue.file_rows)
        self._throughput = Throughput()
        self._agreement = Agreement()
        self._checks = SpotChecks(queue.file, ledger, batch.code_list, self._decisions)

        # The spot checks change these: which rows are for review, and which to check, in order.
        self._is_for_review = queue.is_doubtful
        self._to_check: Offsets = np.zeros(0, np.int64)
        self._is_check = np.zeros(len(queue), bool)
        self._first_states = self._states_before_decisions()
        self.states = self._first_states.copy()
        self._is_touched = np.zeros(len(queue), bool)  # Whether its state comes from the ledger.
        self.copies = Copies(queue, queue.is_doubtful)
        # By reviewer: the rows that they skipped, in order, and those that they coded blind.
        self._skipped: defaultdict[str, dict[int, None]] = defaultdict(dict)
        self._coded_blind: defaultdict[str, set[int]] = defaultdict(set)
        self._places_by_step: defaultdict[int, list[int]] = defaultdict(list)
        self.decided_as: defaultdict[str, list[int]] = defaultdict(list)  # Some may have changed.

        # Each row's labels as a list shows them, by a number for each set of labels.
        self._set_numbers: dict[tuple[str, ...], int] = {}
        self._sets_with: defaultdict[str, list[int]] = defaultdict(list)
        numbers = np.array([*map(self._number_of, queue.label_sets)], np.int32)
        self._suggested_sets = numbers[queue.answers]
        self._shown_sets = self._suggested_sets.copy()

        implied = implied_precision(queue, pipeline) if settings.precision is None else None
        with self._writing():
            self._checks.begin(self._batch, settings.precision, implied, settings.check_share)
        # What the page gives as promised, even if no spot checks are drawn.
        self._promised = settings.precision or implied
        self._log_start()

    def _log_start(self) -> None:
        rows = int(np.count_nonzero(self.states <= State.decided))
        done = int(np.count_nonzero(self.states == State.decided))
        log.info(f"The queue has {plural(rows, 'row')} to review, with {done:,} done.")
        if len(self._to_check):
            precision = self._checks.precision
            if precision is None:
                aim = "measure the automatic rows. With --precision they would test them too"
            else:
                aim = f"test the automatic rows against a precision of {precision:g}"
            log.info(f"Spot checks come first, and {aim}.")
        for report in self._checks.reports():
            if report.returned:
                log.warning(report.text)
        if reopened := sum(history.is_reopened for history in self._decisions.histories.values()):
            log.warning(
                f"Reopened {plural(reopened, 'row')} whose decision no longer holds, as when its "
                "class is gone from the code list or its code means something else."
            )

    def _number_of(self, labels: tuple[str, ...]) -> int:
        if labels not in self._set_numbers:
            self._set_numbers[labels] = len(self._set_numbers)
            for id in labels:
                self._sets_with[id].append(self._set_numbers[labels])
        return self._set_numbers[labels]

    @contextmanager
    def current(self) -> Iterator[None]:
        """With all that any server has decided so far."""
        with self._lock:
            self._catch_up()
            yield

    @contextmanager
    def _writing(self, durable: bool = True) -> Iterator[None]:
        with self._lock:
            with self.ledger.writing(durable):
                self._catch_up()
                yield
            self._catch_up()

    def _catch_up(self) -> None:
        changed: dict[tuple[int, str], None] = {}
        for entry, rows in self._decisions.catch_up():
            self._throughput.add(entry)
            for place in self.queue.file_rows.searchsorted(rows).tolist():
                self._places_by_step[entry.step].append(place)
                changed[place, column_key(entry.reviewer)] = None
        for place, reviewer in changed:
            self._update_reviewer(place, reviewer)
            self._update_row(place)
        if self._checks.catch_up(self.queue.file_rows[[place for place, _ in changed]].tolist()):
            self._follow_checks()

    def _follow_checks(self) -> None:
        queue = self.queue
        checks = self._checks
        is_returned = checks.is_returned[queue.file_rows]
        self._is_for_review = queue.is_doubtful & ~checks.is_admitted[queue.file_rows] | is_returned
        wanted_keys = queue.file.keys(queue.columns)[checks.wanted].tolist()
        self._to_check = np.array([queue.places[key] for key in wanted_keys], np.int64)
        self._is_check[:] = False
        self._is_check[self._to_check] = True
        self._first_states = self._states_before_decisions()
        self.states = np.where(self._is_touched, self.states, self._first_states)
        if (is_returned & ~self.copies.among).any():
            self.copies = Copies(queue, queue.is_doubtful | queue.is_auto)

    def _states_before_decisions(self) -> NDArray[np.int8]:
        queue = self.queue
        conditions = [self._is_for_review | self._is_check, queue.is_auto | queue.is_doubtful]
        return np.select(conditions, [State.open, State.auto], State.uncodable).astype(np.int8)

    def _update_reviewer(self, place: int, reviewer: str) -> None:
        history = self.history(place)
        actions = [e.action for e in history.entries if column_key(e.reviewer) == reviewer]
        self._skipped[reviewer].pop(place, None)
        if actions[-1:] == [Action.SKIP]:
            self._skipped[reviewer][place] = None
        if history.coding_by(reviewer):
            self._coded_blind[reviewer].add(place)
        else:
            self._coded_blind[reviewer].discard(place)

    def _update_row(self, place: int) -> None:
        history = self.history(place)
        self._shown_sets[place] = self._suggested_sets[place]
        self._is_touched[place] = True
        if final := history.final:
            self.states[place] = State.decided
            self._shown_sets[place] = self._number_of(final.labels)
            for id in final.labels:
                self.decided_as[id].append(place)
        elif history.is_disputed:
            self.states[place] = State.disputed
        elif history.awaits_second_coder:
            self.states[place] = State.half_done
        elif history.is_reopened:
            self.states[place] = State.open
        else:
            self.states[place] = self._first_states[place]
            self._is_touched[place] = False

        self._agreement.set(place, history.blind_pair)

    def place_of(self, key: int) -> int:
        if key not in self.queue.places:
            raise ConflictError("This row is no longer in the queue. Load the page again.")
        return self.queue.places[key]

    def history(self, place: int) -> RowHistory:
        return self._decisions.histories.get(int(self.queue.file_rows[place])) or RowHistory()

    def places_in(self, step: int) -> list[int]:
        return self._places_by_step.get(step, [])

    def hides_others(self, place: int) -> bool:
        """Until a row that is coded twice has both codings, each reviewer sees only their own."""
        state = self.states[place]
        is_double = self.queue.is_double[place] and self._is_for_review[place]
        return bool(state == State.half_done or (state == State.open and is_double))

    def hides_machine(self, place: int) -> bool:
        return bool(self._is_check[place] and self.states[place] <= State.half_done)

    def copies_of(self, place: int) -> Indices:
        """The rows that are like this one, itself too. A check stands by itself."""
        if self._is_check[place] or self.states[place] > State.decided:
            return np.array([place], np.int32)
        copies = self.copies.of(place)
        return copies[~self._is_check[copies]]

    def open_to(self, reviewer: str) -> Bools:
        waiting = self.states <= State.half_done
        waiting[list(self._coded_blind.get(column_key(reviewer), ()))] = False
        return np.asarray(waiting)

    def hand_out(self, reviewer: str, disputes: bool = False) -> int | None:
        """The next row for a reviewer that is like none in another's hands.

        The row that they hold comes first, then spot checks, and those that they skipped come last.
        """
        queue = self.queue
        with self._writing(durable=False):
            waiting = self.states == State.disputed if disputes else self.open_to(reviewer)
            held = []
            for holder, key in self.ledger.leases().items():
                place = queue.places.get(key)
                if place is None or self.states[place] > State.disputed:
                    continue
                if holder == reviewer:
                    held.append(place)
                elif not self.history(place).coding_by(holder):
                    waiting[self.copies_of(place)] = False
            skipped = [place for place in self._skipped[column_key(reviewer)] if waiting[place]]
            waiting[skipped] = False
            in_line = waiting[queue.order]
            first = [int(queue.order[in_line.argmax()])] if in_line.any() else []
            urgent = (place for place in chain(held, self._to_check.tolist()) if waiting[place])
            found = next(chain(urgent, first, skipped), None)
            if found is not None:
                self.ledger.lease(reviewer, int(queue.keys[found]), _LEASE_SECONDS)
            return found

    def decide(
        self, choices: Sequence[Choice], reviewer: str, comment: str = ""
    ) -> tuple[int | None, int]:
        """Returns the step, unless all stood so already, and how many rows were left as they are.

        Those are the rows after the first that meet a conflict. For the first, that is an error.
        """
        for choice in choices:
            if len(choice.labels) > 1 and not self.pipeline.training.multi_label:
                raise InputError("This model gives one label to a document.")
            for id in choice.labels:
                self.pipeline.taxonomy.number(id)  # Refuses a class that it lacks.
        with self._writing():
            entries = []
            left = 0
            for number, choice in enumerate({choice.key: choice for choice in choices}.values()):
                place = self.place_of(choice.key)
                choice = choice._replace(labels=tuple(self.pipeline.real_labels(choice.labels)))
                try:
                    action = self._action_for(place, choice, reviewer, bool(comment))
                except ConflictError:
                    if number == 0:
                        raise
                    left += 1
                    continue
                if action:
                    row = self.queue.row(place, choice.labels)
                    entries.append(NewEntry(choice.key, row, action, self.queue.suggested(place)))
            if not entries:
                return None, left
            step = self.ledger.add(self._batch, entries, reviewer, self._model, comment)
        return step, left

    def _action_for(
        self, place: int, choice: Choice, reviewer: str, has_comment: bool
    ) -> Action | None:
        """None if the row stands so already."""
        history = self.history(place)
        final = history.final
        if self.hides_others(place):
            return Action.CODE_BLIND
        if self.hides_machine(place):
            return Action.CHECK
        is_same = final is not None and set(final.labels) == set(choice.labels)
        if is_same and not has_comment:
            return None
        if history.latest > choice.seen and (final or history.is_disputed):
            who = (final and final.reviewer) or "Someone else"
            what = (quote_list(final.labels) or "no code") if final else "another class"
            raise ConflictError(f"{who} has just given this row {what}.")
        coding = history.coding_by(reviewer)
        if coding is None or (is_same and history.ruling):
            return Action.DECIDE

        # Neither of a row's two coders can overrule the other. Each can only change their coding.
        if history.ruling:
            raise ConflictError(
                f"{history.ruling.reviewer} has settled this row, and you are one of its two "
                "coders. Another reviewer can change it."
            )
        others = [set(other.labels) for other in history.codings.values() if other is not coding]
        if history.is_disputed and set(choice.labels) not in others:
            raise ConflictError(
                "You are one of this row's two coders. Give it the other's class if you agree, or "
                "leave it to a third reviewer."
            )
        return Action.RECODE

    def skip(self, keys: Sequence[int], reviewer: str, comment: str) -> int:
        with self._writing():
            rows = [NewEntry(key, self.queue.row(self.place_of(key)), Action.SKIP) for key in keys]
            return self.ledger.add(self._batch, rows, reviewer, self._model, comment)

    def undo(self, step: int, reviewer: str) -> list[int]:
        """Returns the keys of the rows."""
        with self._writing():
            places = self.places_in(step)
            if not (places and self.ledger.undo(step, reviewer)):
                raise ConflictError("That is not a decision of yours in this queue.")
        return [int(self.queue.keys[place]) for place in places]

    def find(self, state: str, class_id: str, source: str, words: str) -> Offsets:
        """The rows that pass every filter that is not empty. A class stands for its subtree."""
        queue = self.queue
        among = self.states == State[state] if state else np.ones(len(queue), bool)
        if class_id:
            taxonomy = self.pipeline.taxonomy
            wanted = np.zeros(len(self._set_numbers), bool)
            for number in np.flatnonzero(subtrees((class_id,), taxonomy)).tolist():
                wanted[self._sets_with.get(taxonomy.ids[number], [])] = True
            among &= wanted[self._shown_sets] & ~self._is_check
        if source == "person":
            among &= self.states == State.decided
        elif source:
            number = [*queue.source_names, source].index(source)
            among &= (queue.sources == number) & (self.states != State.decided)
        return np.flatnonzero(queue.with_words(words, among))

    def progress(self, reviewer: str) -> dict[str, Any]:
        counts = {state.name: int(np.count_nonzero(self.states == state.value)) for state in State}
        reports = self._checks.reports()
        return {
            "total": sum(counts[name] for name in ("open", "half_done", "disputed", "decided")),
            "counts": counts,
            "rows_per_hour": self._throughput.rows_per_hour(reviewer),
            "team_rows_per_hour": self._throughput.rows_per_hour(),
            "agreement": self._agreement.figures(),
            "checks": next((report.figures() for report in reports if report.interval), None),
            "verdicts": [report.summary() for report in reports],
            "promised": self._checks.precision or self._promised,
        }

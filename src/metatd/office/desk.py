"""A queue and its ledger together: handing rows out, and taking decisions in."""

import logging
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from metatd.core.arrays import Bools, Offsets
from metatd.core.errors import InputError, counted, some
from metatd.model.pipeline import Pipeline
from metatd.model.request import subtrees
from metatd.office.ledger import Ledger, NewEntry, now
from metatd.office.mirror import Mirror
from metatd.office.progress import Agreement, Checks, Pace
from metatd.office.queue import Queue
from metatd.office.standing import History, Standing

log = logging.getLogger(__name__)

_HOLD_SECONDS = 600


class State(IntEnum):
    open = 0
    half_done = 1  # It is to be coded twice, and has been once.
    disputed = 2
    decided = 3
    auto = 4
    uncodable = 5  # By the machine.


class ConflictError(InputError):
    """The row is no longer as its reviewer saw it."""


class Choice(NamedTuple):
    key: int
    labels: tuple[str, ...]  # None at all says that the row is uncodable.
    seen: int  # The row's `History.latest` when it was shown.


class Desk:
    """Threads may share it, within `current`. Other servers may share its ledger."""

    def __init__(
        self, queue: Queue, ledger: Ledger, mirror: Mirror | None, pipeline: Pipeline, model: str
    ) -> None:
        """`model` names the pipeline in the ledger."""
        self.queue, self.ledger, self.pipeline = queue, ledger, pipeline
        self.mirror, self._model, self._lock = mirror, model, threading.RLock()
        self.standing, self.pace, self.agreement, self.checks = (
            Standing(),
            Pace(),
            Agreement(),
            Checks(),
        )
        to_do = queue.is_doubtful | queue.is_check
        self._undecided = np.select(
            [to_do, queue.is_auto], [State.open, State.auto], State.uncodable
        ).astype(np.int8)
        self.states = self._undecided.copy()
        self._skipped: defaultdict[str, dict[int, None]] = defaultdict(
            dict
        )  # By reviewer, in order.
        self._half_done: defaultdict[str, set[int]] = defaultdict(set)
        self.decided_as: defaultdict[str, list[int]] = defaultdict(
            list
        )  # Some may have changed since.
        # Each row's labels as a list shows them, by a number for each set of labels.
        self._set_numbers: dict[tuple[str, ...], int] = {}
        self._sets_with: defaultdict[str, list[int]] = defaultdict(list)
        numbers = np.array([*map(self._number_of, queue.label_sets), self._number_of(())], np.int32)
        self._suggested_sets = numbers[np.where(queue.is_check, -1, queue.answers)]
        self._shown_sets = self._suggested_sets.copy()
        with self._writing():
            known = sum(key in queue.places for key in self.standing)
        left = np.count_nonzero(self.states <= State.disputed)
        rows = int(to_do.sum())
        log.info(f"The queue has {counted(rows, 'row')} to review, with {rows - left:,} done.")
        if checks := int(np.count_nonzero(queue.is_check)):
            log.info(
                f"That includes {counted(checks, 'automatic answer')}, as a check on the rest."
            )
        if self.standing and not known:
            log.warning(
                f"No decision in {ledger.path} fits a row of this queue. If it is not a new batch "
                "of rows, serve it with the same --text and --id as before."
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
            if self.mirror and durable:
                with self.ledger.writing():
                    self.mirror.renew(self.ledger)
            with self.ledger.writing(durable):
                self._catch_up()
                yield
            if self.mirror and durable:
                with self.ledger.writing():
                    self.mirror.renew(self.ledger)
            self._catch_up()

    def _catch_up(self) -> None:
        entries = self.standing.catch_up(self.ledger)
        for entry in entries:
            self.pace.add(entry)
        for key, reviewer in dict.fromkeys((entry.key, entry.reviewer) for entry in entries):
            if (place := self.queue.places.get(key)) is not None:
                self._restate(place, key, reviewer)

    def _restate(self, place: int, key: int, reviewer: str) -> None:
        queue, history = self.queue, self.standing[key]
        final, blind = history.final, history.blind
        self._skipped[reviewer].pop(place, None)
        if [e.action for e in history.entries if e.reviewer == reviewer][-1:] == ["skip"]:
            self._skipped[reviewer][place] = None
        has_coded = any(entry.reviewer == reviewer for entry in blind)
        (self._half_done[reviewer].add if has_coded else self._half_done[reviewer].discard)(place)
        self.states[place], self._shown_sets[place] = (
            self._undecided[place],
            self._suggested_sets[place],
        )
        if history.is_disputed:
            self.states[place] = State.disputed
        elif len(blind) == 1 and queue.is_double[place]:
            self.states[place] = State.half_done
        elif final:
            self.states[place], self._shown_sets[place] = (
                State.decided,
                self._number_of(final.labels),
            )
            for id in final.labels:
                self.decided_as[id].append(place)
        self.agreement.set(key, history.pair)
        self.checks.outcomes.pop(key, None)
        checked = next((entry for entry in history.entries if entry.action == "check"), None)
        if checked and queue.is_models[place]:
            taxonomy, suggested = self.pipeline.taxonomy, queue.suggested(place)
            # An answer that backed off is right if the person's class lies under it.
            true = {
                taxonomy.ids[n]
                for id in checked.labels
                if id in taxonomy
                for n in taxonomy.distances_up(taxonomy.number(id))
            }
            self.checks.outcomes[key] = len(true.intersection(suggested)), len(suggested)

    def place_of(self, key: int) -> int:
        if key not in self.queue.places:
            raise ConflictError("This row is no longer in the queue. Load the page again.")
        return self.queue.places[key]

    def history(self, place: int) -> History:
        return self.standing.get(int(self.queue.keys[place])) or History()

    def is_from(self, place: int, batch: int) -> bool:
        """Whether the row's standing decision is one of that batch."""
        final = self.history(place).final
        return final is not None and final.batch == batch

    def hides_others(self, place: int) -> bool:
        """Until a row that is coded twice has both codings, each reviewer sees only their own."""
        return bool(self.queue.is_double[place] and self.states[place] <= State.half_done)

    def hides_machine(self, place: int) -> bool:
        return bool(self.queue.is_check[place] and self.states[place] == State.open)

    def open_to(self, reviewer: str) -> Bools:
        waiting = self.states <= State.half_done
        waiting[list(self._half_done.get(reviewer, ()))] = False
        return np.asarray(waiting)

    def hand_out(
        self, reviewer: str, waiting: Bools, order: Offsets, stays: bool = True
    ) -> int | None:
        """The first row that is `waiting` and is like none in another's hands.

        If the reviewer `stays`, the row that they hold comes first. Skipped ones come last.
        """
        queue = self.queue
        with self._writing(durable=False):
            waiting = waiting & (self.states <= State.disputed)
            holds = {
                who: queue.places[key]
                for who, key in self.ledger.holds().items()
                if key in queue.places
            }
            for who, place in holds.items():
                if (
                    who != reviewer
                    and self.states[place] <= State.disputed
                    and place not in self._half_done[who]
                ):
                    waiting[queue.copies(place)] = False
            skipped = [place for place in self._skipped.get(reviewer, ()) if waiting[place]]
            waiting[skipped] = False
            in_line = waiting[order]
            kept = [
                place
                for who, place in holds.items()
                if who == reviewer and waiting[place] and stays
            ]
            first = [int(order[in_line.argmax()])] if in_line.any() else []
            if (found := next(chain(kept, first, skipped), None)) is not None and reviewer:
                self.ledger.hold(reviewer, int(queue.keys[found]), _HOLD_SECONDS)
            return found

    def decide(
        self, choices: Sequence[Choice], reviewer: str, comment: str = "", in_view: bool = False
    ) -> tuple[int | None, int]:
        """Returns the batch, unless all stood so already, and how many rows were left as they are.

        Those are the rows after the first that someone else has decided meanwhile. For the first,
        that is a conflict. `in_view` overrules double coding.
        """
        taxonomy = self.pipeline.taxonomy
        for choice in choices:
            if len(choice.labels) > 1 and not self.pipeline.training.multi_label:
                raise InputError("This model gives one label to a document.")
        with self._writing():
            entries, left, appendable = [], 0, True
            for number, (key, labels, seen) in enumerate({c.key: c for c in choices}.values()):
                labels = () if labels == (self.pipeline.uncodable_id,) else labels
                names = [taxonomy.name(id) for id in labels]
                history, action = self.history(place := self.place_of(key)), "decide"
                final = history.final
                if self.hides_others(place) and not in_view:
                    action = "code blind"
                elif self.hides_machine(place):
                    action = "check"
                elif final and set(final.labels) == set(labels) and not comment:
                    continue
                elif history.latest > seen and (final or history.is_disputed):
                    if not number:
                        who = final.reviewer or "Someone else" if final else "Someone else"
                        what = some(final.labels) or "no code" if final else "another class"
                        raise ConflictError(f"{who} has just given this row {what}.")
                    left += 1
                    continue
                appendable &= bool(labels) and not (action == "code blind" and final)
                entries.append(
                    NewEntry(
                        key,
                        self.queue.row(place, labels),
                        action,
                        names,
                        self.queue.suggested(place),
                    )
                )
            if not entries:
                return None, left
            batch = self.ledger.add(entries, reviewer, self._model, comment)
            if self.mirror and appendable:
                self.mirror.extend(self.ledger, (entry.row for entry in entries), now())
            elif self.mirror:
                self.mirror.outdate(self.ledger)
        return batch, left

    def skip(self, keys: Sequence[int], reviewer: str, comment: str) -> int:
        with self._writing():
            rows = [NewEntry(key, self.queue.row(self.place_of(key)), "skip") for key in keys]
            return self.ledger.add(rows, reviewer, self._model, comment)

    def undo(self, batch: int, reviewer: str) -> list[int]:
        with self._writing():
            if not (keys := self.ledger.undo(batch, reviewer)):
                raise ConflictError("That is not a decision of yours.")
            if self.mirror:
                self.mirror.outdate(self.ledger)
        return keys

    def find(self, state: str, class_id: str, source: str, words: str) -> Offsets:
        """The rows that pass every filter that is not empty. A class stands for its subtree."""
        queue, taxonomy = self.queue, self.pipeline.taxonomy
        among = self.states == State[state] if state else np.ones(len(queue), bool)
        if class_id:
            ids = (
                taxonomy.ids[n] for n in np.flatnonzero(subtrees((class_id,), taxonomy)).tolist()
            )
            wanted = np.zeros(len(self._set_numbers), bool)
            wanted[list(chain(*(self._sets_with.get(id, ()) for id in ids)))] = True
            among &= wanted[self._shown_sets]
        if source == "person":
            among &= self.states == State.decided
        elif source:
            number = [*queue.source_names, source].index(source)
            among &= (queue.sources == number) & (self.states != State.decided)
        return np.flatnonzero(queue.holding(words, among))

    def progress(self, reviewer: str) -> dict[str, Any]:
        counts = {state.name: int(np.count_nonzero(self.states == state.value)) for state in State}
        return {
            "total": sum(counts[name] for name in ("open", "half_done", "disputed", "decided")),
            "counts": counts,
            "rows_per_hour": self.pace.rows_per_hour(reviewer),
            "team_rows_per_hour": self.pace.rows_per_hour(),
            "agreement": self.agreement.figures(),
            "checks": self.checks.figures(),
        }

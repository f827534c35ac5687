"""The rules of a review: who gets which row, what they may see, and whose decision stands."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.core.ndarrays import Bools
from metatd.review.ledger import Action, NewEntry
from metatd.review.queue import Queue, State

_LEASE_SECONDS = 600


class ConflictError(InputError):
    """The row is no longer as its reviewer saw it, or is not theirs to decide."""


class NotAllowedError(InputError):
    """Only a supervisor may do this."""


class Choice(NamedTuple):
    key: int
    labels: tuple[str, ...]  # None at all says that the row is uncodable.
    seen: int  # The row's `RowHistory.latest` when it was shown.


class ReviewSession:
    """Threads may share it, within `current`. Sessions on one open ledger must share a `lock`."""

    def __init__(self, queue: Queue, lock: "threading.RLock | None" = None) -> None:
        self.queue = queue
        self._lock = lock or threading.RLock()

    @contextmanager
    def current(self) -> Iterator[None]:
        """With all that any server has decided so far."""
        with self._lock:
            self.queue.catch_up()
            yield

    @contextmanager
    def _writing(self, durable: bool = True) -> Iterator[None]:
        with self._lock:
            with self.queue.ledger.writing(durable):
                self.queue.catch_up()
                yield
            self.queue.catch_up()

    def place_of(self, key: int) -> int:
        place = self.queue.place_of(key)
        if place is None:
            raise ConflictError("This row is no longer in the queue. Load the page again.")
        return place

    def hides_others(self, place: int) -> bool:
        """Until a row that is coded twice has both codings, each reviewer sees only their own."""
        state = self.queue.states[place]
        return bool(
            state == State.half_done or (state == State.open and self.queue.is_double(place))
        )

    def hides_machine(self, place: int) -> bool:
        return bool(self.queue.is_check[place] and self.queue.states[place] <= State.half_done)

    def open_to(self, reviewer: str) -> Bools:
        waiting = self.queue.states <= State.half_done.value
        waiting[list(self.queue.coded_blind_by(reviewer))] = False
        return np.asarray(waiting)

    def _free_for(self, reviewer: str, disputes: bool) -> tuple[Bools, list[int]]:
        """The rows that wait for a reviewer and are like none in another's hands; and their own."""
        queue = self.queue
        waiting = queue.states == State.disputed.value if disputes else self.open_to(reviewer)
        held = []
        for holder, key in queue.ledger.leases(queue.lease_scope).items():
            place = queue.place_of(key)
            if place is None or queue.states[place] > State.disputed:
                continue
            if holder == reviewer:
                held.append(place)
            elif not queue.history(place).coding_by(holder):
                waiting[queue.alike(place)] = False
        return waiting, held

    def hand_out(self, reviewer: str, disputes: bool = False, skips: bool = True) -> int | None:
        """The reviewer's next row, which they then hold.

        The row that they hold comes first, then spot checks. Those that they skipped come last,
        unless `skips` is False.
        """
        queue = self.queue
        with self._writing(durable=False):
            waiting, held = self._free_for(reviewer, disputes)
            skipped = [place for place in queue.skipped_by(reviewer) if waiting[place]]
            waiting[skipped] = False
            urgent = (place for place in chain(held, queue.to_check.tolist()) if waiting[place])
            found = next(urgent, None)
            if found is None:
                found = queue.first_in_line(waiting)
            if found is None and skips and skipped:
                found = skipped[0]
            if found is not None:
                self._lease(found, reviewer)
            return found

    def hold(self, place: int, reviewer: str, disputes: bool = False) -> bool:
        """Hands out this very row, if it waits for the reviewer."""
        with self._writing(durable=False):
            waiting, held = self._free_for(reviewer, disputes)
            if waiting[place] and place not in held:
                self._lease(place, reviewer)
            return bool(waiting[place])

    def _lease(self, place: int, reviewer: str) -> None:
        queue = self.queue
        queue.ledger.lease(queue.lease_scope, reviewer, int(queue.keys[place]), _LEASE_SECONDS)

    def decide(
        self,
        choices: Sequence[Choice],
        reviewer: str,
        comment: str = "",
        is_supervisor: bool = True,
    ) -> tuple[int | None, int]:
        """Returns the step, unless all stood so already, and how many rows were left as they are.

        Those are the rows after the first that meet a conflict. For the first, that is an error.
        """
        queue = self.queue
        with self._writing():
            pipeline = queue.pipeline
            for choice in choices:
                if len(choice.labels) > 1 and not pipeline.training.multi_label:
                    raise InputError("This model gives one label to a document.")
                for id in choice.labels:
                    pipeline.taxonomy.number(id)  # Refuses a class that it lacks.

            entries = {}
            left = 0
            for number, choice in enumerate({choice.key: choice for choice in choices}.values()):
                place = self.place_of(choice.key)
                choice = choice._replace(labels=tuple(pipeline.real_labels(choice.labels)))
                try:
                    action = self._action_for(place, choice, reviewer, bool(comment))
                    if action == Action.DECIDE and not is_supervisor:
                        self._refuse_dispute(place)
                except (ConflictError, NotAllowedError):
                    if number == 0:
                        raise
                    left += 1
                    continue
                if action:
                    row = queue.row(place)
                    content = row.content._replace(labels=choice.labels)
                    entries[place] = NewEntry(choice.key, content, action, row.suggested)
            return self._add(entries, reviewer, comment) if entries else None, left

    def _action_for(
        self, place: int, choice: Choice, reviewer: str, has_comment: bool
    ) -> Action | None:
        """None if the row stands so already."""
        history = self.queue.history(place)
        final = history.final
        if self.hides_others(place):
            return Action.CODE_BLIND
        if self.hides_machine(place):
            return Action.CHECK
        is_same = final is not None and set(final.labels) == set(choice.labels)
        if is_same and not (has_comment or self.queue.is_questioned(place)):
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

    def _refuse_dispute(self, place: int) -> None:
        """Nor may a coder overturn the ruling on one."""
        codings = self.queue.history(place).codings.values()
        if len({frozenset(coding.labels) for coding in codings}) > 1:
            raise NotAllowedError(
                "Two coders disagree on this row. Only a supervisor settles that."
            )

    def _add(self, entries: dict[int, NewEntry], reviewer: str, comment: str) -> int:
        """`entries` are by place. Returns their step."""
        queue = self.queue
        step = queue.ledger.add(queue.batch, list(entries.values()), reviewer, queue.model, comment)
        queue.note_entries(list(entries))
        return step

    def skip(self, keys: Sequence[int], reviewer: str, comment: str) -> int:
        with self._writing():
            entries = {}
            for key in keys:
                place = self.place_of(key)
                entries[place] = NewEntry(key, self.queue.row(place).content, Action.SKIP)
            return self._add(entries, reviewer, comment)

    def undo(self, step: int, reviewer: str) -> list[int]:
        """Returns the keys of the rows."""
        queue = self.queue
        with self._writing():
            places = queue.places_in(step)
            if not (places and queue.ledger.undo(step, reviewer)):
                raise ConflictError("That is not a decision of yours in this queue.")
            queue.note_entries(places)
        return [int(queue.keys[place]) for place in places]

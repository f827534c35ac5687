"""Version 1's review routes, which number the doubtful rows in the file's order."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Request

from metatd.core.errors import some
from metatd.model.answering import Answerer
from metatd.model.explaining import explain
from metatd.model.request import Request as Asked
from metatd.office.desk import Choice, ConflictError, Desk, State
from metatd.service.access import reviewer_of
from metatd.service.queue_routes import Views
from metatd.service.refusals import ERRORS, Error
from metatd.service.schemas import Decision, ReviewRow, ReviewState

_SUGGESTIONS = 6


def review_routes(desk: Desk, views: Views) -> APIRouter:
    routes, queue, pipeline, ledger = (
        APIRouter(prefix="/review", responses=ERRORS),
        desk.queue,
        desk.pipeline,
        desk.ledger,
    )
    places = np.flatnonzero(queue.is_doubtful)

    def place_of(number: int) -> int:
        if not 0 <= number < len(places):
            raise HTTPException(404, f"The queue has no row {number}.")
        return int(places[number])

    def shown(number: int) -> ReviewRow:
        row, key = queue.row(place := place_of(number)), f"{queue.keys[place]:016x}"
        with ledger.writing(durable=False):
            ledger.set_note(f"shown as {number}", key)
        texts, final = queue.texts.section(place, place + 1), desk.history(place).final
        answers = Answerer(pipeline, Asked()).answer(texts)
        labels = [pipeline.taxonomy.ids[n] for n in answers.ranked[0][: answers.label_counts[0]]]
        return ReviewRow(
            number=number,
            key=key,
            row=row.row,
            id=row.id,
            texts=list(row.texts),
            labels=labels,
            explanations=explain(Answerer(pipeline, Asked(max(_SUGGESTIONS, len(labels)))), texts),
            decision=views.named(final.labels) if final and not desk.hides_others(place) else None,
        )

    def state(number: int | None) -> ReviewState:
        decided = int(np.count_nonzero(desk.states[places] == State.decided))
        return ReviewState(
            total=len(places), decided=decided, current=None if number is None else shown(number)
        )

    @routes.get("")
    def next_row(
        request: Request,
        after: Annotated[int, Query(ge=-1)] = -1,
        reviewer: Annotated[str, Query(max_length=100)] = "",
    ) -> ReviewState:
        """The next undecided row. Reviewers who give different names get different rows."""
        onward = np.roll(places, -min(after + 1, len(places)))
        with desk.current():
            waiting = desk.states <= State.disputed
            place = desk.hand_out(
                reviewer_of(request.scope, reviewer), waiting, onward, stays=False
            )
            if place is None and waiting[onward].any():  # All are in other hands.
                place = int(onward[waiting[onward].argmax()])
            return state(None if place is None else int(places.searchsorted(place)))

    @routes.get("/{number}")
    def one_row(number: int) -> ReviewState:
        """A row of the queue, counted from 0."""
        with desk.current():
            return state(number)

    @routes.post(
        "/{number}", responses={409: {"model": Error, "description": ConflictError.__doc__}}
    )
    def decide(request: Request, number: int, decision: Decision) -> ReviewState:
        """Gives a row its labels. They are on disk before this answers."""
        key, labels = (
            int(queue.keys[place := place_of(number)]),
            tuple(dict.fromkeys(decision.labels)),
        )
        with desk.current():
            if (
                decision.key or ledger.note(f"shown as {number}") or f"{key:016x}"
            ) != f"{key:016x}":
                raise ConflictError(
                    f"The queue has changed since row {number} was shown. Fetch it again."
                )
            history = desk.history(place)
            if (final := history.final) and set(final.labels) not in (
                set(labels),
                set(decision.replaces or ()),
            ):
                raise ConflictError(f"Someone else has just given this row {some(final.labels)}.")
            desk.decide(
                [Choice(key, labels, history.latest)], reviewer_of(request.scope, ""), in_view=True
            )
            return state(None)

    return routes

"""The routes that step through a review queue."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from metatd.core.errors import InputError
from metatd.data.documents import Texts
from metatd.model.answering import Answerer
from metatd.model.explaining import explain
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request
from metatd.service.queue import ConflictError, Queue
from metatd.service.schemas import Decision, Named, ReviewRow, ReviewState

_SUGGESTIONS = 6


def review_routes(pipeline: Pipeline, queue: Queue) -> APIRouter:
    routes, taxonomy = APIRouter(prefix="/review"), pipeline.taxonomy

    def checked(number: int) -> int:
        if not 0 <= number < len(queue.rows):
            raise HTTPException(404, f"The queue has no row {number}.")
        return number

    def shown(number: int) -> ReviewRow:
        row, decision = queue.rows[number], queue.decisions.get(number)
        texts = Texts(tuple((text,) for text in row.texts))
        answers = Answerer(pipeline, Request()).answer(texts)
        labels = [taxonomy.ids[n] for n in answers.ranked[0][: answers.label_counts[0]]]
        # A decision may be older than the model's taxonomy.
        named = [
            Named(id=id, name=taxonomy.name(id) if id in taxonomy else "") for id in decision or ()
        ]
        return ReviewRow(
            number=number,
            row=row.row,
            id=row.id,
            texts=list(row.texts),
            labels=labels,
            explanations=explain(
                Answerer(pipeline, Request(max(_SUGGESTIONS, len(labels)))), texts
            ),
            decision=named or None,
        )

    def state(number: int | None) -> ReviewState:
        current = None if number is None else shown(number)
        return ReviewState(total=len(queue.rows), decided=len(queue.decisions), current=current)

    @routes.get("")
    def next_row(
        after: Annotated[int, Query(ge=-1)] = -1,
        reviewer: Annotated[str, Query(max_length=100)] = "",
    ) -> ReviewState:
        """The next undecided row. Reviewers who give different names get different rows."""
        return state(queue.next_for(reviewer, after))

    @routes.get("/{number}")
    def one_row(number: int) -> ReviewState:
        """A row of the queue, counted from 0."""
        return state(checked(number))

    @routes.post("/{number}", responses={409: {"description": ConflictError.__doc__}})
    def decide(number: int, decision: Decision) -> ReviewState:
        """Gives a row its labels. They are on disk before this answers."""
        labels = tuple(taxonomy.ids[taxonomy.number(id)] for id in dict.fromkeys(decision.labels))
        if len(labels) > 1 and not pipeline.training.multi_label:
            raise InputError("This model gives one label to a document.")
        try:
            queue.decide(checked(number), labels, decision.replaces)
        except InputError as error:
            raise HTTPException(
                409 if isinstance(error, ConflictError) else 500, str(error)
            ) from error
        return state(None)

    return routes

"""A project's review: each queue's routes, and those that show a record with all its codes."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request

from metatd.io.predictions_table import added_columns
from metatd.project.history import record_cells
from metatd.project.stored_batch import StoredBatch, batch_named
from metatd.review.session import ConflictError
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.routes import review
from metatd.server.routes.project.common import project_of
from metatd.server.routes.project.status import Number
from metatd.server.routes.review import ReviewState, ShortText, check_may_settle, require_reviewer
from metatd.server.routes.review.schemas import NextRowRequest
from metatd.server.search import ClassDetail, SearchHit, TaxonomySearch
from metatd.server.security import reviewer_of


def _review_of(request: Request, batch: str, name: str) -> ReviewState:
    """It is made anew when another version comes into use."""
    project = project_of(request)
    session = project.workspace.session(batch, name)
    with session.current():
        queue = session.queue
        state = project.reviews.get(queue.batch)
        if state is None or state.session is not session or state.pipeline is not queue.pipeline:
            state = ReviewState(session, TaxonomySearch(queue.pipeline))
            project.reviews[queue.batch] = state
        state = state.for_request(request)
    request.state.review = state
    return state


Review = Annotated[ReviewState, Depends(_review_of)]

router = APIRouter(prefix="/batches/{batch}", responses=ERROR_RESPONSES)
router.include_router(review.router, prefix="/{name}/queue", dependencies=[Depends(_review_of)])


@router.get("/{name}/taxonomy", response_model=list[SearchHit], response_model_exclude_none=True)
def search(
    state: Review, q: ShortText = "", limit: Annotated[int, Query(ge=1, le=1000)] = 50
) -> Any:
    """The classes whose id, name, synonyms or index entries match `q`; or the top ones."""
    return state.search.find(q, limit)


@router.get("/{name}/taxonomy/{id:path}")
def look_up(state: Review, id: str) -> ClassDetail:
    """One class."""
    return state.search.detail(id)


@router.post("/next")
def next_record(request: Request, batch: str, body: NextRowRequest) -> dict[str, Any]:
    """Hands the reviewer a record, with all of its codes that are open to them."""
    reviewer = require_reviewer(request, body.reviewer)
    check_may_settle(request, body.disputes)
    with project_of(request).workspace.lock:
        stored, states = _reviews_of(request, batch)
        # What they skipped under one code must not come before the rows of another.
        handed_out = (
            state.session.hand_out(reviewer, body.disputes, skips)
            for skips in (False, True)
            for state in states.values()
        )
        place = next((place for place in handed_out if place is not None), None)
        return _record(stored, states, place, reviewer, body.disputes)


@router.get("/records/{row}")
def one_record(
    request: Request, batch: str, row: Number, reviewer: ShortText = ""
) -> dict[str, Any]:
    """The record in this row of the batch's file."""
    reviewer = reviewer_of(request.scope, reviewer)
    with project_of(request).workspace.lock:
        stored, states = _reviews_of(request, batch)
        return _record(stored, states, stored.place_of_row(row), reviewer, disputes=False)


def _reviews_of(request: Request, batch: str) -> tuple[StoredBatch, dict[str, ReviewState]]:
    """By name, for those of its codes that are ready."""
    workspace = project_of(request).workspace
    stored = batch_named(workspace.database, batch)
    states = {
        facts.taxonomy.name: _review_of(request, batch, facts.taxonomy.name)
        for facts in workspace.queues(batch=stored.number)
        if workspace.standing(facts).coding
    }
    if not states:
        raise ConflictError(f"The rows of {stored.name} have not been coded yet.")
    return stored, states


def _record(
    batch: StoredBatch,
    states: dict[str, ReviewState],
    place: int | None,
    reviewer: str,
    disputes: bool,
) -> dict[str, Any]:
    codes = {}
    for name, state in states.items():
        is_open = place is not None and state.session.hold(place, reviewer, disputes)
        codes[name] = {
            "multi_label": state.pipeline.training.multi_label,
            "is_open": is_open,
            **state.presenter.row_response(place, reviewer).model_dump(),
        }
    if place is None:
        return {"record": None, "codes": codes}
    record = batch.record(place)
    # An earlier answer in the file would give a spot check away, and sway any other decision.
    hidden = added_columns(batch.header)
    cells = [cell for cell in record_cells(batch, place) if cell["column"] not in hidden]
    return {"record": {"row": record.row, "id": record.id, "cells": cells}, "codes": codes}

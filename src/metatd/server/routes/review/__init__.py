"""The routes of the review queue. They know a row by its key, never by its position."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter

from metatd.core.errors import InputError, check_choice
from metatd.labels.depth import matcher_for
from metatd.review.queue import State
from metatd.review.session import Choice, NotAllowedError, ReviewSession
from metatd.server.errors import ERROR_RESPONSES, Error
from metatd.server.routes.review.presenter import RowPresenter
from metatd.server.routes.review.schemas import (
    KEY_PATTERN,
    MAX_ROWS,
    DecisionRequest,
    DecisionResponse,
    NextRowRequest,
    NextRowResponse,
    Progress,
    RowList,
    UndoRequest,
    UndoResponse,
    format_key,
    parse_key,
)
from metatd.server.search import TaxonomySearch
from metatd.server.security import reviewer_of

ShortText = Annotated[str, Query(max_length=200)]

router = APIRouter(responses=ERROR_RESPONSES)


class ReviewState:
    """What these routes need of one queue. A dependency puts it in `request.state.review`."""

    def __init__(self, session: ReviewSession, search: TaxonomySearch) -> None:
        self.session = session
        self.pipeline = session.queue.pipeline
        self.search = search
        self.presenter = RowPresenter(session, search)
        self.matcher = matcher_for(session.queue.pipeline.taxonomy)
        self._by_language = {search.language: self}

    def for_request(self, request: Request) -> "ReviewState":
        """The same review, with the names in the language that the request prefers."""
        search = self.search.for_request(request)
        if search.language not in self._by_language:
            self._by_language[search.language] = ReviewState(self.session, search)
        return self._by_language[search.language]


def _review_of(request: Request) -> ReviewState:
    review: ReviewState = request.state.review
    return review


def is_supervisor(request: Request) -> bool:
    return bool(request.scope.get("role", "supervisor") == "supervisor")


def check_may_settle(request: Request, disputes: bool) -> None:
    if disputes and not is_supervisor(request):
        raise NotAllowedError("Only a supervisor settles disputes.")


@router.get("")
def progress(request: Request, reviewer: ShortText = "") -> Progress:
    """How the review is going."""
    review = _review_of(request)
    with review.session.current():
        return review.presenter.progress(reviewer_of(request.scope, reviewer))


@router.post("/next")
def next_row(request: Request, body: NextRowRequest) -> NextRowResponse:
    """Hands the reviewer a row, which others do not get for the next ten minutes."""
    reviewer = require_reviewer(request, body.reviewer)
    check_may_settle(request, body.disputes)
    review = _review_of(request)
    with review.session.current():
        position = review.session.hand_out(reviewer, body.disputes)
        return review.presenter.row_response(position, reviewer)


@router.get("/rows")
def list_rows(
    request: Request,
    reviewer: ShortText = "",
    status: ShortText = "",
    class_id: Annotated[str, Query(alias="class", max_length=2000)] = "",
    source: ShortText = "",
    text: ShortText = "",
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=MAX_ROWS)] = 50,
) -> RowList:
    """The rows that pass the filters, in the file's order. A class stands for its subtree."""
    reviewer = reviewer_of(request.scope, reviewer)
    check_choice("status", status or "open", tuple(State.__members__))
    review = _review_of(request)
    if text:
        review.session.queue.text_search()  # Made here, where it keeps no other reviewer waiting.
    with review.session.current():
        if class_id:
            class_id = review.matcher.match(class_id) or class_id
        positions = review.session.queue.find(status, class_id, source, text)
        page = positions[offset : offset + limit].tolist()
        rows = [review.presenter.listed_row(position, reviewer) for position in page]
        progress = review.presenter.progress(reviewer)
        return RowList(progress=progress, found=len(positions), rows=rows)


@router.get("/rows/{key}")
def one_row(
    request: Request,
    key: Annotated[str, PathParameter(pattern=KEY_PATTERN)],
    reviewer: ShortText = "",
) -> NextRowResponse:
    """One row, with its suggestions, its copies and its history."""
    review = _review_of(request)
    with review.session.current():
        position = review.session.place_of(parse_key(key))
        return review.presenter.row_response(position, reviewer_of(request.scope, reviewer))


@router.post(
    "/decisions",
    responses={409: {"model": Error, "description": "The first row is no longer as it was shown."}},
)
def decide(request: Request, body: DecisionRequest) -> DecisionResponse:
    """Decides or skips rows. It is on disk before this answers."""
    session = _review_of(request).session
    reviewer = require_reviewer(request, body.reviewer)
    comment = body.comment.strip()
    if body.action == "skip":
        step = session.skip([parse_key(row.key) for row in body.rows], reviewer, comment)
        return DecisionResponse(batch=step, left=0)

    choices = []
    for row in body.rows:
        labels = body.labels if row.labels is None else row.labels
        if bool(labels) != (body.action == "label"):
            raise InputError("A row needs a label, or else the action uncodable or skip.")
        choices.append(Choice(parse_key(row.key), tuple(dict.fromkeys(labels)), row.seen))
    batch, left = session.decide(choices, reviewer, comment, is_supervisor(request))
    return DecisionResponse(batch=batch, left=left)


@router.post("/undo")
def undo(request: Request, body: UndoRequest) -> UndoResponse:
    """Takes back one of the reviewer's own batches, by adding to the ledger."""
    keys = _review_of(request).session.undo(body.batch, require_reviewer(request, body.reviewer))
    return UndoResponse(keys=[format_key(key) for key in keys])


def require_reviewer(request: Request, claimed_name: str) -> str:
    reviewer = reviewer_of(request.scope, claimed_name)
    if not reviewer:
        raise InputError("Give the reviewer's name.")
    return reviewer

"""The routes of the review queue. They know a row by its key, never by its position."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi import Path as PathParameter
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from metatd.core.errors import InputError, check_choice
from metatd.io.writers import write_table
from metatd.labels.depth import matcher_for
from metatd.review.merging import merge
from metatd.review.session import Choice, ReviewSession, State
from metatd.server.errors import ERROR_RESPONSES, Error
from metatd.server.paths import QUEUE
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

router = APIRouter(prefix=QUEUE, responses=ERROR_RESPONSES)


class ReviewState:
    """What these routes share. The application keeps it as `app.state.review`."""

    def __init__(self, session: ReviewSession, search: TaxonomySearch) -> None:
        self.session = session
        self.presenter = RowPresenter(session, search)
        self.matcher = matcher_for(session.pipeline.taxonomy)


def _review_of(request: Request) -> ReviewState:
    review: ReviewState = request.app.state.review
    return review


@router.get("")
def progress(request: Request, reviewer: ShortText = "") -> Progress:
    """How the review is going."""
    review = _review_of(request)
    with review.session.current():
        return review.presenter.progress(reviewer_of(request.scope, reviewer))


@router.post("/next")
def next_row(request: Request, body: NextRowRequest) -> NextRowResponse:
    """Hands the reviewer a row, which others do not get for the next ten minutes."""
    reviewer = _require_reviewer(request, body.reviewer)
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
    with review.session.current():
        if class_id:
            class_id = review.matcher.match(class_id) or class_id
        positions = review.session.find(status, class_id, source, text)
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
    return _decide(_review_of(request).session, body, _require_reviewer(request, body.reviewer))


@router.post("/undo")
def undo(request: Request, body: UndoRequest) -> UndoResponse:
    """Takes back one of the reviewer's own batches, by adding to the ledger."""
    keys = _review_of(request).session.undo(body.batch, _require_reviewer(request, body.reviewer))
    return UndoResponse(keys=[format_key(key) for key in keys])


@router.get("/finished", response_class=FileResponse)
def download(
    request: Request,
    format: Literal["csv", "xlsx", "parquet", "jsonl"] = "csv",
    accept_rest: bool = False,
) -> FileResponse:
    """What `metatd merge` would write now."""
    return _finished_file(_review_of(request).session, format, accept_rest)


def _require_reviewer(request: Request, claimed_name: str) -> str:
    reviewer = reviewer_of(request.scope, claimed_name)
    if not reviewer:
        raise InputError("Give the reviewer's name.")
    return reviewer


def _decide(session: ReviewSession, body: DecisionRequest, reviewer: str) -> DecisionResponse:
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
    batch, left = session.decide(choices, reviewer, comment)
    return DecisionResponse(batch=batch, left=left)


def _finished_file(session: ReviewSession, format: str, accept_rest: bool) -> FileResponse:
    """Writes a temporary file, which is deleted once it has been sent."""
    queue = session.queue
    if not Path(queue.file.source).exists():
        raise InputError("The queue's file cannot be read again. Use metatd merge.")
    read_options = replace(queue.file.reading, columns=queue.columns.replace(field=()))
    table = merge(
        queue.file.source, read_options, session.ledger.path, session.code_list, accept_rest
    )
    folder = tempfile.mkdtemp()
    path = Path(folder, f"finished.{format}")
    try:
        write_table(path, table)
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, folder))

"""The review routes of `serve --review`, with its finished file."""

from dataclasses import replace
from pathlib import Path

from fastapi import APIRouter, Depends, Request
from fastapi.responses import FileResponse

from metatd.core.errors import InputError
from metatd.review.file_queue import FileQueue
from metatd.review.merging import merge
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.paths import QUEUE
from metatd.server.routes import review
from metatd.server.routes.downloads import TableFormat, table_download


def _choose_queue(request: Request) -> None:
    request.state.review = request.app.state.review.for_request(request)


router = APIRouter(responses=ERROR_RESPONSES)
router.include_router(review.router, prefix=QUEUE, dependencies=[Depends(_choose_queue)])


@router.get(f"{QUEUE}/finished", response_class=FileResponse)
def download(
    request: Request, format: TableFormat = "csv", accept_rest: bool = False
) -> FileResponse:
    """What `metatd merge` would write now."""
    queue: FileQueue = request.app.state.review.session.queue
    file = queue.rows.file
    if not Path(file.source).exists():
        raise InputError("The queue's file cannot be read again. Use metatd merge.")
    read_options = replace(file.reading, columns=queue.columns.replace(field=()))
    table = merge(file.source, read_options, queue.ledger.path, queue.code_list, accept_rest)
    return table_download(table, "finished", format)

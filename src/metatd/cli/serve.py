"""`metatd serve`."""

from metatd.cli.flags import RuleFlags
from typing import Annotated

import typer

from metatd.cli.flags import DocumentFlags, EncoderPlace, ModelArgument, flag
from metatd.core.errors import InputError, import_extra
from metatd.core.files import check_output
from metatd.data.documents import Texts
from metatd.model.answering import Answerer
from metatd.model.request import Request
from metatd.storage.file import read as read_model


def serve(
    *,
    model: ModelArgument,
    review: Annotated[
        str | None, flag(metavar="QUEUE", help="Rows to review, as predict --precision wrote them.")
    ] = None,
    corrections: Annotated[
        str | None, flag(metavar="FILE", help="The CSV file that decisions are added to.")
    ] = None,
    host: Annotated[str, flag(metavar="ADDRESS", help="Default: 127.0.0.1.")] = "127.0.0.1",
    port: Annotated[int, flag(metavar="N", help="Default: 8000. 0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(envvar="METATD_TOKEN", metavar="TEXT", help="What clients must send."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, flag(metavar="NAME", help="Another name by which clients come.")
    ] = None,
    overruling: RuleFlags,
    documents: DocumentFlags,
    embeddings: EncoderPlace = None,
) -> None:
    """Serve a model as a web page and a JSON API."""
    for package in ("fastapi", "uvicorn"):
        import_extra(package, "serve")
    from metatd.service.app import make_app, run
    from metatd.service.guard import Access
    from metatd.service.queue import CorrectionsFile, Queue, doubtful_rows

    if (review is None) != (corrections is None):
        raise InputError("--review and --corrections go together.")
    access, queue = Access(host, token, allow_host or ()), None
    loaded = read_model(model, embeddings)
    # A model that cannot read text fails here, not on a request.
    Answerer(loaded.pipeline, Request()).answer(Texts((("a first text",),)))
    if review is not None and corrections is not None:
        check_output(corrections, [model, review])
        own = loaded.pipeline.training.columns
        reading = documents.reading(own)
        rows = doubtful_rows(review, reading)
        columns = own.overridden(id=documents.id, label_separator=documents.label_separator)
        queue = Queue(rows, CorrectionsFile(corrections, columns))
    run(make_app(loaded, access, queue, overruling.read(loaded.pipeline)), port)

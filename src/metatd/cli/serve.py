"""`metatd serve`."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from metatd.cli.flags import DocumentFlags, EncoderPlace, ModelArgument, RuleFlags, flag
from metatd.core.errors import InputError, import_extra
from metatd.core.files import check_output
from metatd.core.jobs.executor import Executor
from metatd.data.documents import Texts
from metatd.model.answering import Answerer
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request, check_precision
from metatd.office.coded_file import CodedFile
from metatd.office.desk import Desk
from metatd.office.ledger import Ledger
from metatd.office.mirror import Mirror, ledger_beside
from metatd.office.ordering import ORDERS
from metatd.office.queue import Plan, Queue
from metatd.storage.file import identity_of
from metatd.storage.file import read as read_model


def _of_review(metavar: str, help: str) -> Any:
    return flag(metavar=metavar, help=help, panel="Review")


@dataclass(frozen=True)
class ReviewFlags:
    review: Annotated[
        str | None, _of_review("QUEUE", "Rows to review, as predict, audit or migrate wrote them.")
    ] = None
    ledger: Annotated[str | None, _of_review("FILE", "The file that keeps the decisions.")] = None
    corrections: Annotated[
        str | None, _of_review("FILE", "A CSV file of decisions, to take in and keep up to date.")
    ] = None
    reviewers: Annotated[
        str | None, _of_review("FILE", "A table of each reviewer's name and token.")
    ] = None
    key: Annotated[
        list[str] | None, _of_review("COLUMN", "It tells rows with one text apart. Repeatable.")
    ] = None
    order: Annotated[
        str | None, _of_review("NAME", f"{ORDERS[0]} (default), {', '.join(ORDERS[1:])}.")
    ] = None
    double_share: Annotated[
        float | None, _of_review("SHARE", "Of the rows, to be coded twice.")
    ] = None
    check_share: Annotated[
        float | None,
        _of_review("SHARE", "Of the auto rows, to be checked blind. Default: 0.02, up to 400."),
    ] = None
    precision: Annotated[
        float | None, _of_review("SHARE", "What predict was asked for, to show beside the checks.")
    ] = None


def serve(
    *,
    model: ModelArgument,
    host: Annotated[str, flag(metavar="ADDRESS", help="Default: 127.0.0.1.")] = "127.0.0.1",
    port: Annotated[int, flag(metavar="N", help="Default: 8000. 0 takes a free one.")] = 8000,
    token: Annotated[
        str | None,
        typer.Option(envvar="METATD_TOKEN", metavar="TEXT", help="What clients must send."),
    ] = None,
    allow_host: Annotated[
        list[str] | None, flag(metavar="NAME", help="Another name by which clients come.")
    ] = None,
    asked: ReviewFlags,
    overruling: RuleFlags,
    documents: DocumentFlags,
    embeddings: EncoderPlace = None,
) -> None:
    """Serve a model as a web page and a JSON API, and a queue of rows to review."""
    for package in ("fastapi", "uvicorn"):
        import_extra(package, "serve")
    from metatd.service.app import make_app, run
    from metatd.service.guard import Access, read_reviewers

    if (asked.review is None) != (asked.ledger is None and asked.corrections is None):
        raise InputError("--review and --ledger (or --corrections) go together.")
    if (
        asked.review is None
        and replace(asked, reviewers=None, key=asked.key or None) != ReviewFlags()
    ):
        raise InputError("--key, --order, --precision and the shares are about a --review.")
    access = Access(
        host, token, allow_host or (), read_reviewers(asked.reviewers) if asked.reviewers else {}
    )
    loaded = read_model(model, embeddings)
    # A model that cannot read text fails here, not on a request.
    Answerer(loaded.pipeline, Request()).answer(Texts((("a first text",),)))
    check_precision(promised := asked.precision)
    rules = overruling.read(loaded.pipeline)
    with ExitStack() as stack:
        desk = _open_desk(model, loaded.pipeline, asked, documents, stack) if asked.review else None
        run(make_app(loaded, access, desk, rules, promised), port)


def _open_desk(
    model: str, pipeline: Pipeline, asked: ReviewFlags, documents: DocumentFlags, stack: ExitStack
) -> Desk:
    own, mirror = pipeline.training.columns, None
    # With the CSV alone, as in version 1, nothing is mixed in unless it is asked for.
    checks = asked.check_share if asked.ledger else asked.check_share or 0
    plan = Plan(
        asked.order or (ORDERS[0] if asked.ledger else "file"), asked.double_share or 0, checks
    )
    for path, other in ((asked.ledger, asked.corrections), (asked.corrections, None)):
        if path:
            check_output(path, [model, asked.review, other])
    if asked.corrections:
        columns = own.overridden(id=documents.id, label_separator=documents.label_separator)
        mirror = Mirror(asked.corrections, columns, pipeline.taxonomy, pipeline.uncodable_id)
    ledger = stack.enter_context(
        closing(Ledger(asked.ledger or ledger_beside(asked.corrections or ""), create=True))
    )
    # The ledger's columns come before the model's, so that a new model finds the same rows.
    known = ledger.columns(own) if asked.ledger else own
    if mirror and (asked.key or (asked.ledger and known.field and ledger.note("columns"))):
        raise InputError(
            "A corrections file knows a row by its id and text, with no field or --key."
        )
    is_fresh = next(ledger.entries(), None) is None
    fields = () if mirror else tuple(dict.fromkeys([*known.field, *(asked.key or ())]))
    if asked.key and fields != known.field and not is_fresh:
        raise InputError(f"The decisions in {ledger.path} were made without that --key.")
    coded = CodedFile(asked.review, documents.reading(known.changed(field=own.field)), fields)
    for name in asked.key or ():
        coded.table.require(name, "--key")
    if is_fresh and not mirror:
        coded.with_old_codes_in_key()
    queue = Queue(coded, Answerer(pipeline, Request()), plan, Executor())
    ledger.remember(coded.columns)
    name = f"{Path(model).name} {identity_of(model)}"
    return Desk(queue, ledger, mirror, pipeline, name)

"""`metatd serve`."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from metatd.cli.flags import DocumentFlags, EncoderPlace, RuleFlags, flag
from metatd.core.errors import InputError, import_extra, quote, some
from metatd.core.files import check_output
from metatd.core.jobs.executor import Executor
from metatd.model.answering import Answerer
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request, check_precision
from metatd.office.coded_file import CodedFile
from metatd.office.desk import Desk
from metatd.office.feedback import Feedback
from metatd.office.ledger import Ledger
from metatd.office.mirror import Mirror, ledger_beside
from metatd.office.ordering import ORDERS
from metatd.office.queue import Plan, Queue

log = logging.getLogger(__name__)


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
        float | None,
        _of_review("SHARE", "That of a reconciled match, and what predict was asked for."),
    ] = None


def _of_running(metavar: str | None, help: str) -> Any:
    return flag(metavar=metavar, help=help, panel="Running")


@dataclass(frozen=True)
class RunningFlags:
    host: Annotated[str, _of_running("ADDRESS", "Default: 127.0.0.1.")] = "127.0.0.1"
    port: Annotated[int, _of_running("N", "Default: 8000. 0 takes a free one.")] = 8000
    token: Annotated[
        str | None,
        typer.Option(
            envvar="METATD_TOKEN",
            metavar="TEXT",
            help="What clients must send.",
            rich_help_panel="Running",
        ),
    ] = None
    open_apis: Annotated[
        bool, _of_running(None, "Annif's suggestions and reconciling need no token.")
    ] = False
    allow_host: Annotated[
        list[str] | None, _of_running("NAME[:PORT]", "Another name by which clients come.")
    ] = None
    url: Annotated[str | None, _of_running("URL", "Where clients reach it through a proxy.")] = None
    workers: Annotated[int, _of_running("N", "Processes. Default: 1.")] = 1
    max_bytes: Annotated[int | None, _of_running("N", "Of a request. Default: 4,000,000.")] = None
    max_rate: Annotated[
        float | None, _of_running("N", "Requests a second from one client to one worker.")
    ] = None
    access_log: Annotated[
        str | None, _of_running("FILE", "A JSON line for each request; - is standard error.")
    ] = None
    log_texts: Annotated[bool, _of_running(None, "Put users' texts in the access log too.")] = False


def serve(
    *,
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="Files from `metatd train`.")
    ],
    rules_for: Annotated[
        list[str] | None, flag(metavar="NAME=FILE", help="As --rules, for any of the models.")
    ] = None,
    ledger_for: Annotated[
        list[str] | None, flag(metavar="NAME=FILE", help="As --ledger, for any of the models.")
    ] = None,
    running: RunningFlags,
    asked: ReviewFlags,
    overruling: RuleFlags,
    documents: DocumentFlags,
    embeddings: EncoderPlace = None,
) -> None:
    """Serve models as a web page and as APIs, and a queue of rows to review."""
    import_extra("uvicorn", "serve")
    from metatd.service.server import WorkerError, run

    if asked.review is not None and asked.ledger is None and asked.corrections is None:
        raise InputError("--review and --ledger (or --corrections) go together.")
    alone = {"reviewers": None, "ledger": None, "precision": None, "key": asked.key or None}
    if asked.review is None and replace(asked, **alone) != ReviewFlags():  # type: ignore[arg-type]
        raise InputError("--corrections, --key, --order and the shares are about a --review.")
    if running.log_texts and not running.access_log:
        raise InputError("--log-texts needs an --access-log.")
    check_precision(asked.precision)
    names = [Path(model).stem for model in models]
    files = _Files(
        models,
        embeddings,
        _by_model("--rules", overruling.rules, rules_for, names),
        _by_model("--ledger", asked.ledger, ledger_for, names),
    )
    asked = replace(asked, ledger=files.ledgers.get(names[0]))
    opener = partial(_application, files, running, asked, overruling, documents)
    try:
        run(opener, running.host, running.port, running.workers)
    except WorkerError as error:
        log.error(error)
        raise typer.Exit(1) from error


class _Files(NamedTuple):
    models: list[str]
    embeddings: str | None
    rules: dict[str, str]  # By model, as is the next.
    ledgers: dict[str, str]


def _by_model(
    flag: str, first: str | None, pairs: list[str] | None, names: list[str]
) -> dict[str, str]:
    files = {} if first is None else {names[0]: first}
    for name, _, path in (pair.partition("=") for pair in pairs or ()):
        if name not in names or not path or name in files:
            raise InputError(
                f"{flag}-for takes NAME=FILE, once for each of {some(names)}, not {quote(name)}."
            )
        files[name] = path
    return files


@contextmanager
def _application(
    files: _Files,
    running: RunningFlags,
    asked: ReviewFlags,
    overruling: RuleFlags,
    documents: DocumentFlags,
    shared: Path | None,
) -> Iterator[Any]:
    """Each worker opens its own."""
    for package in ("fastapi", "prometheus_client"):
        import_extra(package, "serve")
    from metatd.service.access import Access, read_reviewers
    from metatd.service.app import make_app
    from metatd.service.context import Context
    from metatd.service.gathering import Gathering
    from metatd.service.limits import MAX_BODY, Limits
    from metatd.service.monitoring import Monitor
    from metatd.service.shelf import Shelf, Source

    reviewers = read_reviewers(asked.reviewers) if asked.reviewers else {}
    names = running.allow_host or ()
    access = Access(running.host, running.token, names, reviewers, running.url, running.open_apis)
    limits = Limits(MAX_BODY if running.max_bytes is None else running.max_bytes, running.max_rate)
    inputs = [
        *files.models,
        *files.rules.values(),
        asked.review,
        asked.reviewers,
        asked.corrections,
    ]
    if running.access_log not in (None, "-"):
        check_output(str(running.access_log), [*inputs, *files.ledgers.values()])
    if len({Path(path).resolve() for path in files.ledgers.values()}) < len(files.ledgers):
        raise InputError("Each model needs a ledger of its own.")
    reading = overruling.rules_encoding, overruling.rules_sheet
    sources = [
        Source(path, None if n else files.embeddings, files.rules.get(Path(path).stem), *reading)
        for n, path in enumerate(files.models)
    ]
    shelf = Shelf(sources, shared)
    with ExitStack() as stack:
        monitor = Monitor(running.access_log, running.log_texts, shared)
        stack.callback(monitor.close)
        first, desk, feedback = shelf.get(), None, {}
        if asked.review:
            desk = _open_desk(
                files.models[0], first.in_ledger, first.pipeline, asked, documents, stack
            )
            own = stack.enter_context(closing(Ledger(desk.ledger.path)))
            feedback[first.name] = Feedback(own, desk.mirror)
        for name in files.ledgers.keys() - feedback.keys():
            check_output(path := files.ledgers[name], inputs)
            feedback[name] = Feedback(stack.enter_context(closing(Ledger(path, create=True))))
        del first  # Or its memory would outlast its replacement.
        context = Context(shelf, Gathering(monitor), feedback, asked.precision, running.url)
        app = make_app(context, access, limits, monitor, desk)
        with shelf.watched(monitor.note_reload):
            yield app


def _open_desk(
    model: str,
    name: str,
    pipeline: Pipeline,
    asked: ReviewFlags,
    documents: DocumentFlags,
    stack: ExitStack,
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
    return Desk(queue, ledger, mirror, pipeline, name)

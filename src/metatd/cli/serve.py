"""`metatd serve`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from metatd.cli.flags import DocumentFlags, EncoderPlace, RuleFlags, files_argument, flag
from metatd.core.errors import InputError, WorkerError
from metatd.core.messages import get_logger, quote
from metatd.review.ordering import ORDERS
from metatd.server import launch

log = get_logger(__name__)


def _of_review(metavar: str, help: str, choices: Iterable[str] = ()) -> Any:
    return flag(metavar=metavar, help=help, panel="Review", choices=choices)


@dataclass(frozen=True)
class ReviewFlags:
    review: Annotated[
        str | None, _of_review("QUEUE", "Rows to review, as predict, audit or migrate wrote them.")
    ] = None
    ledger: Annotated[str | None, _of_review("FILE", "The file that keeps the decisions.")] = None
    corrections: Annotated[
        str | None, _of_review("FILE", "A CSV file of decisions, to take into the ledger.")
    ] = None
    reviewers: Annotated[
        str | None, _of_review("FILE", "A table of each reviewer's name and token.")
    ] = None
    key: Annotated[
        list[str] | None, _of_review("COLUMN", "It tells rows with one text apart. Repeatable.")
    ] = None
    order: Annotated[
        str | None, _of_review("NAME", f"{ORDERS[0]} (default), {', '.join(ORDERS[1:])}.", ORDERS)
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
        _of_review("SHARE", "For requests that name none, and what predict was asked for."),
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
    allow_origin: Annotated[
        list[str] | None, _of_running("ORIGIN", "Another site whose pages may call the service.")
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
    models: Annotated[list[str], files_argument("MODEL", "Files from `metatd train`.")],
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
    rules, ledgers = _pairs("--rules-for", rules_for), _pairs("--ledger-for", ledger_for)
    given = vars(running) | vars(asked) | vars(overruling) | vars(documents)
    settings = {name: value for name, value in given.items() if value is not None}
    try:
        launch.serve(models, rules_for=rules, ledger_for=ledgers, embeddings=embeddings, **settings)
    except WorkerError as error:
        log.error(error)
        raise typer.Exit(1) from error


def _pairs(flag: str, pairs: list[str] | None) -> dict[str, str]:
    files: dict[str, str] = {}
    for name, _, path in (pair.partition("=") for pair in pairs or ()):
        if not path or name in files:
            raise InputError(f"{flag} takes NAME=FILE, once for each model, not {quote(name)}.")
        files[name] = path
    return files

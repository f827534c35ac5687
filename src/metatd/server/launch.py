"""`serve`, and its settings. This module loads without the `serve` extra."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial, wraps
from typing import ParamSpec

from metatd.core.errors import import_extra
from metatd.core.files import FilePath
from metatd.io.cells import as_labels
from metatd.io.frames import Names, reading_of
from metatd.model.pipeline import Pipeline
from metatd.review.importing import import_decisions, read_decisions
from metatd.review.ledger import Ledger
from metatd.review.ordering import ORDERS
from metatd.review.queue import QueueSettings
from metatd.review.session import ReviewSession, open_session
from metatd.server.settings import check_settings, model_sources
from metatd.storage.code_list import CodeList

Keywords = ParamSpec("Keywords")


@dataclass
class Service:
    """Serves model files until Ctrl-C. The keywords mirror the flags of `metatd serve`."""

    models: FilePath | Sequence[FilePath]
    _: KW_ONLY
    embeddings: FilePath | None = None
    rules: FilePath | None = None
    rules_for: Mapping[str, FilePath] = field(default_factory=dict)
    rules_sheet: str | None = None
    rules_encoding: str | None = None
    ledger: FilePath | None = None
    ledger_for: Mapping[str, FilePath] = field(default_factory=dict)
    precision: float | None = None

    review: FilePath | None = None
    corrections: FilePath | None = None
    reviewers: FilePath | None = None
    key: Names = ()
    order: str | None = None
    double_share: float | None = None
    check_share: float | None = None
    text: Names = ()
    id: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    format: str | None = None
    label_separator: str | None = None

    host: str = "127.0.0.1"
    port: int = 8000
    token: str | None = None
    open_apis: bool = False
    allow_host: Names = ()
    allow_origin: Names = ()
    url: str | None = None
    workers: int = 1
    max_bytes: int | None = None
    max_rate: float | None = None
    access_log: FilePath | None = None
    log_texts: bool = False

    def open_session(self, pipeline: Pipeline, name: str, stack: ExitStack) -> ReviewSession:
        return open_review(self, pipeline, name, stack)


def open_review(
    service: Service,
    pipeline: Pipeline,
    model_name: str,
    stack: ExitStack,
    rule_columns: Sequence[str] = (),
) -> ReviewSession:
    """Opens the queue and the first model's ledger, which stays open as long as `stack`.

    `model_name` stands for the pipeline in the ledger.
    """
    ledger_path = model_sources(service)[0].ledger
    assert ledger_path is not None
    queue_settings = QueueSettings(
        service.order or ORDERS[0], service.double_share or 0, service.check_share
    )
    trained_columns = pipeline.training.columns
    read_options = reading_of(
        trained_columns, text=service.text, id=service.id, label_separator=service.label_separator
    )
    read_options = replace(
        read_options, format=service.format, encoding=service.encoding, sheet=service.sheet
    )

    # The corrections are read first, so that a bad file leaves no new ledger behind.
    decisions = []
    if service.corrections:
        columns = read_options.columns.replace(text=trained_columns.text)
        decisions = read_decisions(service.corrections, columns, pipeline)
    ledger = stack.enter_context(closing(Ledger(ledger_path, for_writing=True)))
    if service.corrections:
        code_list = CodeList.of(pipeline.taxonomy, trained_columns)
        import_decisions(service.corrections, decisions, ledger, code_list, read_options.columns)

    return open_session(
        service.review,
        read_options,
        ledger,
        pipeline,
        model_name,
        queue_settings,
        keys=as_labels(service.key, ""),
        rule_columns=rule_columns,
    )


def run_service(service: Service) -> None:
    """Serves until a signal comes."""
    for package in ("uvicorn", "fastapi", "prometheus_client", "watchfiles"):
        import_extra(package, "serve")
    from metatd.server.app import open_application
    from metatd.server.workers import run

    check_settings(service)
    run(partial(open_application, service), service.host, service.port, service.workers)


def _running(settings: Callable[Keywords, Service]) -> Callable[Keywords, None]:
    """`run_service` as a function whose typed keywords are the fields of `settings`."""

    @wraps(settings, assigned=["__doc__"], updated=())
    def serve(*arguments: Keywords.args, **keywords: Keywords.kwargs) -> None:
        run_service(settings(*arguments, **keywords))

    return serve


serve = _running(Service)


def run_serve(spec: Any) -> None:
    given = dict(spec.given)
    serve(
        given.pop("models"),
        **given | {"rules_for": spec.rule_files(), "ledger_for": spec.ledger_files()},
    )

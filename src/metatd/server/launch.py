"""From the settings of `serve` to a running service."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from metatd.api.specs import DocumentSettings, Names
from metatd.core.errors import InputError, import_extra
from metatd.core.files import FilePath, check_writable
from metatd.core.messages import quote, quote_list
from metatd.io.cells import as_labels
from metatd.io.outputs import Output, check_output
from metatd.io.tables.whole import is_path
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import check_precision
from metatd.review.feedback import Feedback
from metatd.review.importing import import_decisions, read_decisions
from metatd.review.ledger import Ledger
from metatd.review.ordering import ORDERS
from metatd.review.queue import QueueSettings
from metatd.review.session import ReviewSession, open_session
from metatd.storage.code_list import CodeList

Settings = ParamSpec("Settings")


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

    def __post_init__(self) -> None:
        given: Any = self.models if isinstance(self.models, list | tuple) else [self.models]
        if not (given and all(map(is_path, given))):
            raise InputError("serve takes models' files, which it watches. Save the model first.")
        self.files = [os.fspath(path) for path in given]
        self.rule_files = self._by_model("--rules", self.rules, self.rules_for)
        self.ledgers = self._by_model("--ledger", self.ledger, self.ledger_for)
        self.ledger = self.ledgers.get(Path(self.files[0]).stem)
        if self.review is not None and self.ledger is None:
            raise InputError("--review needs a --ledger to keep the decisions in.")
        of_review = (
            self.corrections,
            self.key or None,
            self.order,
            self.double_share,
            self.check_share,
        )
        if self.review is None and any(setting is not None for setting in of_review):
            raise InputError("--corrections, --key, --order and the shares are about a --review.")
        if self.log_texts and not self.access_log:
            raise InputError("--log-texts needs an --access-log.")
        check_precision(self.precision)

    def _by_model(
        self, flag: str, first: FilePath | None, others: Mapping[str, FilePath]
    ) -> dict[str, str]:
        names = [Path(path).stem for path in self.files]
        files = {} if first is None else {names[0]: os.fspath(first)}
        for name, path in others.items():
            if name not in names or name in files:
                raise InputError(
                    f"{flag}-for takes NAME=FILE, once for each of {quote_list(names)}, "
                    f"not {quote(name)}."
                )
            files[name] = os.fspath(path)
        return files

    @contextmanager
    def application(self, shared: Path | None) -> Iterator[Any]:
        """Each worker opens its own."""
        for package in ("fastapi", "prometheus_client"):
            import_extra(package, "serve")
        from metatd.server.access import Access, read_reviewers
        from metatd.server.app import make_app
        from metatd.server.context import Context
        from metatd.server.gathering import Gathering
        from metatd.server.limits import MAX_BODY, Limits
        from metatd.server.monitoring import Monitor
        from metatd.server.shelf import Shelf, Source

        reviewers = read_reviewers(self.reviewers) if self.reviewers else {}
        access = Access(
            host=self.host,
            token=self.token,
            names=as_labels(self.allow_host, ""),
            reviewers=reviewers,
            url=self.url,
            opens_apis=self.open_apis,
            origins=as_labels(self.allow_origin, ""),
        )
        limits = Limits(MAX_BODY if self.max_bytes is None else self.max_bytes, self.max_rate)
        inputs = [
            *self.files,
            *self.rule_files.values(),
            self.review,
            self.reviewers,
            self.corrections,
        ]
        access_log, encoder = (
            os.fspath(x) if x else None for x in (self.access_log, self.embeddings)
        )
        if access_log and access_log != "-":
            check_output(access_log, Output.ACCESS_LOG, [*inputs, *self.ledgers.values()])
        reading = self.rules_encoding, self.rules_sheet
        sources = [
            Source(path, None if n else encoder, self.rule_files.get(Path(path).stem), *reading)
            for n, path in enumerate(self.files)
        ]
        shelf = Shelf(sources, shared)
        if self.precision is not None and not any(served.pipeline.held_out for served in shelf):
            shelf.get().predictor(precision=self.precision)  # Which says why it cannot be promised.
        with ExitStack() as stack:
            monitor = stack.enter_context(closing(Monitor(access_log, self.log_texts, shared)))
            first = shelf.get()
            for path in self.ledgers.values():
                check_writable(path, inputs)
            session = None
            if self.review:
                side_columns = first.rules.columns if first.rules else []
                session = self.open_session(first.pipeline, first.in_ledger, stack, side_columns)
            feedback = {
                name: Feedback(stack.enter_context(closing(Ledger(path, for_writing=True))))
                for name, path in self.ledgers.items()
            }
            del first  # Or its memory would outlast its replacement.
            context = Context(shelf, Gathering(monitor), feedback, self.precision, self.url)
            app = make_app(context, access, limits, monitor, session)
            with shelf.watched(monitor.note_reload):
                yield app

    def open_session(
        self, pipeline: Pipeline, name: str, stack: ExitStack, rule_columns: Sequence[str] = ()
    ) -> ReviewSession:
        """`name` stands for the model in the ledger."""
        assert self.ledger is not None
        settings = QueueSettings(self.order or ORDERS[0], self.double_share or 0, self.check_share)
        reading = DocumentSettings(
            text=self.text,
            id=self.id,
            label_separator=self.label_separator,  # type: ignore
        ).read_options(pipeline.training.columns)
        reading = replace(reading, format=self.format, encoding=self.encoding, sheet=self.sheet)
        columns = reading.columns.replace(text=pipeline.training.columns.text)
        imported = read_decisions(self.corrections, columns, pipeline) if self.corrections else []
        ledger = stack.enter_context(closing(Ledger(self.ledger, for_writing=True)))
        if self.corrections:
            code_list = CodeList.of(pipeline.taxonomy, pipeline.training.columns)
            import_decisions(self.corrections, imported, ledger, code_list, reading.columns)
        keys = as_labels(self.key, "")
        return open_session(
            self.review, reading, ledger, pipeline, name, settings, keys, rule_columns
        )


def _running(settings: Callable[Settings, Service]) -> Callable[Settings, None]:
    """A function with the typed keywords of that class."""

    @wraps(settings, assigned=["__doc__"], updated=())
    def serve(*given: Settings.args, **keywords: Settings.kwargs) -> None:
        import_extra("uvicorn", "serve")
        from metatd.server.workers import run

        service = settings(*given, **keywords)
        run(service.application, service.host, service.port, service.workers)

    return serve


serve = _running(Service)


def run_serve(spec: Any) -> None:
    given = dict(spec.given)
    serve(
        given.pop("models"),
        **given | {"rules_for": spec.rule_files(), "ledger_for": spec.ledger_files()},
    )

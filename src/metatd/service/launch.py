"""From the settings of `serve` to a running service."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

from metatd.core.errors import InputError, import_extra, quote, some
from metatd.core.files import FilePath, check_output
from metatd.core.jobs.executor import Executor
from metatd.io.cells import as_labels
from metatd.io.frames import Names, reading_of
from metatd.io.tables.whole import is_path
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
        if self.review is not None and self.ledger is None and self.corrections is None:
            raise InputError("--review and --ledger (or --corrections) go together.")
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
        if len({Path(path).resolve() for path in self.ledgers.values()}) < len(self.ledgers):
            raise InputError("Each model needs a ledger of its own.")
        check_precision(self.precision)

    def _by_model(
        self, flag: str, first: FilePath | None, others: Mapping[str, FilePath]
    ) -> dict[str, str]:
        names = [Path(path).stem for path in self.files]
        files = {} if first is None else {names[0]: os.fspath(first)}
        for name, path in others.items():
            if name not in names or name in files:
                raise InputError(
                    f"{flag}-for takes NAME=FILE, once for each of {some(names)}, "
                    f"not {quote(name)}."
                )
            files[name] = os.fspath(path)
        return files

    @contextmanager
    def application(self, shared: Path | None) -> Iterator[Any]:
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

        reviewers = read_reviewers(self.reviewers) if self.reviewers else {}
        names = as_labels(self.allow_host, "")
        access = Access(self.host, self.token, names, reviewers, self.url, self.open_apis)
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
            check_output(access_log, [*inputs, *self.ledgers.values()])
        reading = self.rules_encoding, self.rules_sheet
        sources = [
            Source(path, None if n else encoder, self.rule_files.get(Path(path).stem), *reading)
            for n, path in enumerate(self.files)
        ]
        shelf = Shelf(sources, shared)
        with ExitStack() as stack:
            monitor = stack.enter_context(closing(Monitor(access_log, self.log_texts, shared)))
            first, desk, feedback = shelf.get(), None, {}
            if self.review:
                desk = self.open_desk(first.pipeline, first.in_ledger, stack)
                own = stack.enter_context(closing(Ledger(desk.ledger.path)))
                feedback[first.name] = Feedback(own, desk.mirror)
            for name in self.ledgers.keys() - feedback.keys():
                check_output(path := self.ledgers[name], inputs)
                feedback[name] = Feedback(stack.enter_context(closing(Ledger(path, create=True))))
            del first  # Or its memory would outlast its replacement.
            context = Context(shelf, Gathering(monitor), feedback, self.precision, self.url)
            app = make_app(context, access, limits, monitor, desk)
            with shelf.watched(monitor.note_reload):
                yield app

    def open_desk(self, pipeline: Pipeline, name: str, stack: ExitStack) -> Desk:
        """`name` stands for the model in the ledger."""
        own, mirror, keys = pipeline.training.columns, None, as_labels(self.key, "")
        # With the CSV alone, as in version 1, nothing is mixed in unless it is asked for.
        checks = self.check_share if self.ledger else self.check_share or 0
        plan = Plan(
            self.order or (ORDERS[0] if self.ledger else "file"), self.double_share or 0, checks
        )
        for path, other in ((self.ledger, self.corrections), (self.corrections, None)):
            if path:
                check_output(path, [self.files[0], self.review, other])
        if self.corrections:
            columns = own.overridden(id=self.id, label_separator=self.label_separator)
            mirror = Mirror(self.corrections, columns, pipeline.taxonomy, pipeline.uncodable_id)
        ledger = stack.enter_context(
            closing(Ledger(self.ledger or ledger_beside(self.corrections or ""), create=True))
        )
        # The ledger's columns come before the model's, so that a new model finds the same rows.
        known = ledger.columns(own) if self.ledger else own
        if mirror and (keys or (self.ledger and known.field and ledger.note("columns"))):
            raise InputError(
                "A corrections file knows a row by its id and text, with no field or --key."
            )
        is_fresh = next(ledger.entries(), None) is None
        fields = () if mirror else tuple(dict.fromkeys([*known.field, *keys]))
        if keys and fields != known.field and not is_fresh:
            raise InputError(f"The decisions in {ledger.path} were made without that --key.")
        columns = known.changed(field=own.field)
        reading = reading_of(
            columns, text=self.text, id=self.id, label_separator=self.label_separator
        )
        reading = replace(reading, format=self.format, encoding=self.encoding, sheet=self.sheet)
        coded = CodedFile(self.review, reading, fields)
        for key in keys:
            coded.table.require(key, "--key")
        if is_fresh and not mirror:
            coded.with_old_codes_in_key()
        queue = Queue(coded, Answerer(pipeline, Request()), plan, Executor())
        ledger.remember(coded.columns)
        return Desk(queue, ledger, mirror, pipeline, name)


def _running(settings: Callable[Settings, Service]) -> Callable[Settings, None]:
    """A function with the typed keywords of that class."""

    @wraps(settings, assigned=["__doc__"], updated=())
    def serve(*given: Settings.args, **keywords: Settings.kwargs) -> None:
        import_extra("uvicorn", "serve")
        from metatd.service.server import run

        service = settings(*given, **keywords)
        run(service.application, service.host, service.port, service.workers)

    return serve


serve = _running(Service)

"""Builds the ASGI application: opens the models and ledgers, and puts the routes together."""

import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from metatd.core.errors import InputError
from metatd.core.files import check_writable
from metatd.core.messages import quote
from metatd.io.cells import as_labels
from metatd.io.outputs import Output, check_output
from metatd.review.feedback import Feedback
from metatd.review.ledger import Ledger
from metatd.server.batching import RequestBatcher
from metatd.server.errors import HANDLED_ERRORS, handle_error
from metatd.server.launch import open_review
from metatd.server.monitoring import Monitor
from metatd.server.paths import ANNIF, is_under
from metatd.server.registry import ModelRegistry
from metatd.server.routes import annif, health, page, predict, reconcile, review
from metatd.server.security import (
    MAX_BODY_BYTES,
    AccessPolicy,
    RequestLimits,
    SecurityMiddleware,
    read_reviewers,
)
from metatd.server.settings import ModelSource, ServeSpec, model_sources
from metatd.server.state import AppState


@contextmanager
def open_application(spec: ServeSpec, shared_folder: Path | None = None) -> Iterator[ASGIApp]:
    """Each worker opens an application. If there are several, they have a `shared_folder`."""
    sources = model_sources(spec)
    access = AccessPolicy(
        host=spec.host,
        token=os.environ.get("METATD_TOKEN") or None if spec.token is None else spec.token,
        reviewers=read_reviewers(spec.reviewers) if spec.reviewers else {},
        allowed_hosts=as_labels(spec.allow_host, ""),
        allowed_origins=as_labels(spec.allow_origin, ""),
        public_url=spec.url,
        open_apis=spec.open_apis,
    )
    limits = RequestLimits(
        max_bytes=MAX_BODY_BYTES if spec.max_bytes is None else spec.max_bytes,
        max_rate=spec.max_rate,
    )
    _check_outputs(spec, sources)

    registry = ModelRegistry(sources, shared_folder)
    if spec.precision is not None and not any(model.pipeline.held_out for model in registry):
        # This raises the error that says why no precision can be promised.
        registry.get().predictor(precision=spec.precision)

    with ExitStack() as stack:
        access_log = os.fspath(spec.access_log) if spec.access_log else None
        monitor = Monitor(access_log, spec.log_texts, shared_folder)
        stack.callback(monitor.close)
        review_state = _open_review(spec, registry, stack) if spec.review else None
        feedback = {}
        for source in sources:
            if source.ledger is not None:
                ledger = stack.enter_context(closing(Ledger(source.ledger, for_writing=True)))
                feedback[source.name] = Feedback(ledger)
        state = AppState(
            registry=registry,
            batcher=RequestBatcher(monitor),
            monitor=monitor,
            feedback=feedback,
            has_review=review_state is not None,
            precision=spec.precision,
            public_url=spec.url,
        )
        app = _make_app(state, review_state, access.url_prefix)
        with registry.watching(monitor.record_reload):
            yield SecurityMiddleware(app, access, limits, monitor)


def _check_outputs(spec: ServeSpec, sources: Sequence[ModelSource]) -> None:
    """The access log and the ledgers must not overwrite an input, or each other."""
    inputs = [spec.review, spec.reviewers, spec.corrections]
    for source in sources:
        inputs += [source.model, source.rules]
    ledgers = [source.ledger for source in sources if source.ledger is not None]
    if spec.access_log and os.fspath(spec.access_log) != "-":
        check_output(spec.access_log, Output.ACCESS_LOG, [*inputs, *ledgers])
    for ledger in ledgers:
        check_writable(ledger, inputs)


def _open_review(spec: ServeSpec, registry: ModelRegistry, stack: ExitStack) -> review.ReviewState:
    rules = registry.get().rules
    model = registry.first_at_start()
    session = open_review(
        spec,
        model.pipeline,
        model.name_in_ledger,
        stack,
        rule_columns=rules.columns if rules else (),
    )
    return review.ReviewState(session, model.search)


def _make_app(state: AppState, review_state: review.ReviewState | None, url_prefix: str) -> ASGIApp:
    app = FastAPI(
        title="metatd",
        version=version("metatd"),
        servers=[{"url": state.public_url.rstrip("/")}] if state.public_url else None,
        # These pages would fetch their scripts from outside.
        docs_url=None,
        redoc_url=None,
        # A trace would carry users' texts to any collector that the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.shared = state
    for api in (predict, annif, reconcile, health, page):
        app.include_router(api.router)
    if review_state:
        app.state.review = review_state
        app.include_router(review.router)
    for error_class in HANDLED_ERRORS:
        app.add_exception_handler(error_class, handle_error)

    if url_prefix and any(is_under(path, url_prefix) for path in app.openapi()["paths"]):
        raise InputError(f"--url ends in {quote(url_prefix)}, which is a route. Choose another.")

    fast_router = FastRouter(app)
    fast_router.add("/classify", predict.classify_fast)
    fast_router.add(ANNIF + "/projects/{project_id}/suggest", annif.suggest_fast)
    return fast_router


class FastRouter:
    """Plain Starlette routes in front of FastAPI, for the POST requests that bring one text.

    FastAPI's middleware and parameter handling would cost about as much as the prediction. It has
    a route for each of these paths too, which describes the path in /openapi.json.
    """

    def __init__(self, app: FastAPI) -> None:
        self._app = app
        self._router = Router(redirect_slashes=False, default=app)

    def add(self, path: str, endpoint: Callable[[Request], Awaitable[Response]]) -> None:
        self._router.routes.append(Route(path, _FastEndpoint(endpoint), methods=["POST"]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self._app
        app = self._router if scope["method"] == "POST" else self._app
        await app(scope, receive, send)


@dataclass
class _FastEndpoint:
    """An ASGI application, since Starlette would wrap a function in more error handling."""

    respond: Callable[[Request], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self.respond(request)
        except HANDLED_ERRORS as error:
            response = await handle_error(request, error)
        await response(scope, receive, send)

"""Builds the application of `serve`: opens the models and ledgers, and puts the routes together."""

import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI, Request, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from metatd.core.files import check_writable
from metatd.io.outputs import Output, check_output
from metatd.review.feedback import Feedback
from metatd.review.ledger import Ledger
from metatd.server.assembly import make_fastapi, shared_token_of, sites_of
from metatd.server.batching import RequestBatcher
from metatd.server.errors import HANDLED_ERRORS, handle_error
from metatd.server.launch import open_review
from metatd.server.limits import MAX_BODY_BYTES, RequestLimits
from metatd.server.monitoring import Monitor
from metatd.server.paths import ANNIF, PAGE_FILES
from metatd.server.registry import ModelRegistry
from metatd.server.routes import annif, health, page, predict, reconcile, review
from metatd.server.routes.review import file_queue
from metatd.server.security import SecurityMiddleware
from metatd.server.settings import ModelSource, ServeSpec, model_sources
from metatd.server.sites import SitePolicy
from metatd.server.state import AppState
from metatd.server.tokens import ServiceTokens, read_reviewers


@contextmanager
def open_application(spec: ServeSpec, shared_folder: Path | None = None) -> Iterator[ASGIApp]:
    """Each worker opens an application. If there are several, they have a `shared_folder`."""
    sources = model_sources(spec)
    sites = sites_of(spec)
    tokens = ServiceTokens(
        token=shared_token_of(spec),
        reviewers=read_reviewers(spec.reviewers) if spec.reviewers else {},
        outside_name=sites.outside_name,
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
            precision=spec.precision,
            public_url=spec.url,
        )
        app = _make_app(state, review_state, sites)
        with registry.watching(monitor.record_reload):
            yield SecurityMiddleware(app, sites, tokens, limits, monitor)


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


def _make_app(
    state: AppState, review_state: review.ReviewState | None, sites: SitePolicy
) -> ASGIApp:
    ledgers = [feedback.ledger.path for feedback in state.feedback.values()]
    routers = [
        predict.router,
        annif.router,
        reconcile.router,
        health.make_router(state.monitor, ledgers, has_review=review_state is not None),
        page.make_router(PAGE_FILES),
    ]
    if review_state:
        routers.append(file_queue.router)
    app = make_fastapi(routers, sites, handle_error)
    app.state.shared = state
    app.state.review = review_state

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
        self._router.routes.append(Route(path, _FastEndpoint(path, endpoint), methods=["POST"]))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self._app
        app = self._router if scope["method"] == "POST" else self._app
        await app(scope, receive, send)


@dataclass
class _FastEndpoint:
    """An ASGI application, since Starlette would wrap a function in more error handling."""

    path: str
    respond: Callable[[Request], Awaitable[Response]]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope.setdefault("route", self)  # For the logs. Only a recent Starlette sets it.
        request = Request(scope, receive)
        try:
            response = await self.respond(request)
        except HANDLED_ERRORS as error:
            response = await handle_error(request, error)
        await response(scope, receive, send)

"""The application: the routes of all the APIs, the page, and what an operator asks for."""

from importlib.metadata import version
from importlib.resources import files

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.review.session import ReviewSession
from metatd.server.access import PAGE_FILES, Access
from metatd.server.annif_routes import annif_routes
from metatd.server.answer_routes import answer_routes
from metatd.server.context import Context
from metatd.server.express import Express
from metatd.server.guard import Guard
from metatd.server.limits import Limits
from metatd.server.monitoring import Monitor
from metatd.server.queue_routes import Views, queue_routes
from metatd.server.reconcile_routes import reconcile_routes
from metatd.server.refusals import (
    ERRORS,
    REFUSED,
    Error,
    RefusalError,
    is_under,
    refuse,
)
from metatd.server.schemas import Health, Ready

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


def _add_file(app: FastAPI, route: str, name: str) -> None:
    content = files(__package__).joinpath("static", name).read_bytes()

    @app.get(route, include_in_schema=False)
    async def send() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


def make_app(
    context: Context,
    access: Access,
    limits: Limits,
    monitor: Monitor,
    session: ReviewSession | None,
) -> Guard:
    servers = [{"url": access.url.rstrip("/")}] if access.url else None
    app = FastAPI(
        title="metatd",
        version=version("metatd"),
        servers=servers,
        # These pages would fetch their scripts from outside.
        docs_url=None,
        redoc_url=None,
        # A trace would carry users' texts to any collector that the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    routers = [routes(context) for routes in (answer_routes, annif_routes, reconcile_routes)]
    for router in routers:
        app.include_router(router)
    if session is not None:
        views = Views(session, context.shelf.get().catalogue, context.precision)
        app.include_router(queue_routes(session, views))
    for route, name in PAGE_FILES.items():
        _add_file(app, route, name)
    for kind in REFUSED:
        app.add_exception_handler(kind, refuse)

    @app.get("/health", responses=ERRORS)
    async def health() -> Health:
        """Whether the service is up."""
        return Health(review=session is not None)

    @app.get("/ready", responses=ERRORS | {503: {"model": Error}})
    async def ready() -> Ready:
        """Whether it can do all its work. It needs no token."""
        if not all(feedback.ledger.path.exists() for feedback in context.feedback.values()):
            raise RefusalError(503, "A ledger has been moved or deleted.")
        return Ready()

    @app.get("/metrics", response_class=PlainTextResponse, responses=ERRORS)
    def metrics() -> bytes:
        """In Prometheus's text format."""
        return monitor.metrics()

    if access.prefix and any(is_under(path, access.prefix) for path in app.openapi()["paths"]):
        raise InputError(f"--url ends in {quote(access.prefix)}, which is a route. Choose another.")
    express = Express(app, [route for router in routers for route in router.routes])
    return Guard(express, access, limits, monitor)

"""The application, and the server that runs it."""

import gc
import logging
import socket
from importlib.metadata import version
from importlib.resources import files

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from metatd.core.errors import InputError
from metatd.core.jobs.cores import available_threads, blas_within
from metatd.io.terminal import printable
from metatd.office.desk import ConflictError, Desk
from metatd.office.ledger import LedgerError
from metatd.scoring.rules import Rules
from metatd.service.answer_routes import answer_routes
from metatd.service.catalogue import Catalogue
from metatd.service.guard import PAGE_FILES, Access, Guard
from metatd.service.queue_routes import Views, queue_routes
from metatd.service.review_routes import review_routes
from metatd.service.schemas import Health
from metatd.storage.file import StoredModel

log = logging.getLogger(__name__)

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}


async def _unusable(request: Request, error: Exception) -> Response:
    detail = str(error)
    if isinstance(error, RequestValidationError):  # FastAPI's own answer would echo the input.
        problems = error.errors()[:3]
        detail = "; ".join(f"{'.'.join(map(str, p['loc']))[:80]}: {p['msg']}" for p in problems)
    status = (
        409 if isinstance(error, ConflictError) else 500 if isinstance(error, LedgerError) else 422
    )
    return JSONResponse({"detail": printable(detail)}, status)


def _add_file(app: FastAPI, route: str, name: str) -> None:
    content = files(__package__).joinpath("static", name).read_bytes()

    @app.get(route, include_in_schema=False)
    async def send() -> Response:
        return Response(content, media_type=_MEDIA_TYPES[name.rpartition(".")[2]])


def make_app(
    model: StoredModel,
    access: Access,
    desk: Desk | None = None,
    rules: Rules | None = None,
    promised: float | None = None,
) -> Guard:
    # FastAPI's documentation pages would fetch their scripts from outside.
    app = FastAPI(title="metatd", version=version("metatd"), docs_url=None, redoc_url=None)
    app.include_router(answer_routes(model, catalogue := Catalogue(model.pipeline), rules))
    if desk is not None:
        views = Views(desk, catalogue, promised)
        app.include_router(queue_routes(desk, views))
        app.include_router(review_routes(desk, views))
    for route, name in PAGE_FILES.items():
        _add_file(app, route, name)
    for kind in (InputError, RequestValidationError):
        app.add_exception_handler(kind, _unusable)

    @app.get("/health")
    async def health() -> Health:
        """Whether the service is up."""
        return Health(review=desk is not None)

    return Guard(app, access)


def run(app: Guard, port: int) -> None:
    host = app.access.host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from error
    # Connections inherit this. Without it, each answer's body would wait 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    log.info(f"Serving on http://{shown}:{listener.getsockname()[1]}/ until Ctrl-C.")
    settings = uvicorn.Config(
        app, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=2
    )
    gc.freeze()  # Or each full collection would walk a long queue's millions of objects.
    with blas_within(available_threads()):
        uvicorn.Server(settings).run([listener])

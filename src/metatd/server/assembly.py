"""The steps that the applications of `serve` and `open` share."""

import os
from collections.abc import Iterable
from importlib.metadata import version

from fastapi import APIRouter, FastAPI
from starlette.types import HTTPExceptionHandler

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_labels
from metatd.server.errors import HANDLED_ERRORS
from metatd.server.paths import is_under
from metatd.server.settings import AccessSettings
from metatd.server.sites import SitePolicy


def sites_of(spec: AccessSettings) -> SitePolicy:
    return SitePolicy(
        host=spec.host,
        allowed_hosts=as_labels(spec.allow_host, ""),
        allowed_origins=as_labels(spec.allow_origin, ""),
        public_url=spec.url,
    )


def shared_token_of(spec: AccessSettings) -> str | None:
    if spec.token is not None:
        return spec.token
    return os.environ.get("METATD_TOKEN") or None


def make_fastapi(
    routers: Iterable[APIRouter], sites: SitePolicy, handle_error: HTTPExceptionHandler
) -> FastAPI:
    app = FastAPI(
        title="metatd",
        version=version("metatd"),
        servers=[{"url": sites.public_url.rstrip("/")}] if sites.public_url else None,
        # These pages would fetch their scripts from outside.
        docs_url=None,
        redoc_url=None,
        # A trace would carry users' texts to any collector that the environment names.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for router in routers:
        app.include_router(router)
    for error_class in HANDLED_ERRORS:
        app.add_exception_handler(error_class, handle_error)

    prefix = sites.url_prefix
    if prefix and any(is_under(path, prefix) for path in app.openapi()["paths"]):
        raise InputError(f"--url ends in {quote(prefix)}, which is a route. Choose another.")
    return app

"""Builds the application of `open`: opens the project, and puts the routes together."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path

from fastapi import Request, Response
from pydantic import ByteSize, TypeAdapter, ValidationError
from starlette.types import ASGIApp

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote
from metatd.io.outputs import Output, check_output
from metatd.project.database import DATABASE, check_can_create
from metatd.project.jobs import unfinished_arguments
from metatd.project.scheduler import Scheduler
from metatd.project.team import Team
from metatd.project.uploads import delete_stale_uploads
from metatd.project.wording import for_the_app
from metatd.project.workspace import Workspace
from metatd.server.assembly import make_fastapi, shared_token_of, sites_of
from metatd.server.errors import error_response
from metatd.server.limits import RequestLimits
from metatd.server.monitoring import Monitor
from metatd.server.open_lock import only_app_of
from metatd.server.paths import APP_FILES
from metatd.server.routes import health, page
from metatd.server.routes.project import ROUTERS
from metatd.server.routes.project.common import ProjectState, project_of
from metatd.server.security import SecurityMiddleware
from metatd.server.settings import OpenSpec
from metatd.server.tokens import ProjectTokens, check_tokens, read_reviewers

_DEFAULT_FOLDER = "metatd-project"


@contextmanager
def open_project_app(spec: OpenSpec, address: str = "") -> Iterator[tuple[ASGIApp, ProjectState]]:
    """`address` is where it will be served, for the message to a second `open` of the folder."""
    folder = _project_folder(spec.folder)
    database = folder / DATABASE
    sites = sites_of(spec)
    reviewers = read_reviewers(spec.reviewers, with_roles=True) if spec.reviewers else {}
    token = shared_token_of(spec)
    check_tokens(token, reviewers)
    upload_limit = _upload_limit(spec.max_upload)
    limits = RequestLimits(max_rate=spec.max_rate, max_upload=upload_limit)
    access_log = os.fspath(spec.access_log) if spec.access_log else None
    if access_log and access_log != "-":
        check_output(access_log, Output.ACCESS_LOG, [spec.reviewers, database])

    with ExitStack() as stack:
        workspace = stack.enter_context(Workspace(folder, create=True))
        stack.enter_context(only_app_of(folder, address))
        needed = unfinished_arguments(workspace.database)
        delete_stale_uploads(folder, is_needed=lambda id: id in needed)

        monitor = stack.enter_context(closing(Monitor(access_log, False, None)))
        tokens = ProjectTokens(
            token=token,
            reviewers=reviewers,
            team=Team(folder),
            is_reachable=sites.outside_name is not None,
            public_paths=APP_FILES,
        )
        scheduler = stack.enter_context(Scheduler(workspace))
        state = ProjectState(folder, tokens, upload_limit, workspace, scheduler)
        routers = [
            *ROUTERS,
            health.make_router(monitor, [database], has_review=True),
            page.make_router(APP_FILES),
        ]
        app = make_fastapi(routers, sites, _handle_error)
        app.state.project = state
        yield SecurityMiddleware(app, sites, tokens, limits, monitor), state


def _project_folder(given: FilePath | None) -> Path:
    """It is a project already, or else new or empty."""
    default = "." if Path(DATABASE).is_file() else _DEFAULT_FOLDER
    folder = Path(default if given is None else given)
    if not (folder / DATABASE).is_file():
        check_can_create(folder)
    return folder.resolve()


def _upload_limit(size: int | str) -> int:
    try:
        limit = int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        limit = 0
    if limit < 1000:  # A small number was not meant as bytes.
        raise InputError(f"--max-upload takes a size like 500MB or 2GB, not {quote(size)}.")
    return limit


async def _handle_error(request: Request, error: Exception) -> Response:
    reword = partial(for_the_app, folder=project_of(request).folder)
    return error_response(request.scope["path"], error, reword)

"""The files of the web page, from static/."""

import mimetypes
from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from metatd.server.paths import STATIC_FOLDER

# Windows's registry may name other types, and browsers would then refuse the files.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")

_FILES = StaticFiles(directory=STATIC_FOLDER)


def make_router(files: Mapping[str, str]) -> APIRouter:
    """`files` has each file's place in the static folder, by its URL path."""

    async def send_file(request: Request) -> Response:
        return await _FILES.get_response(files[request.scope["route"].path], request.scope)

    # A mount at "/" would also take every unknown path, and turn a POST's 404 into a 405.
    router = APIRouter(include_in_schema=False)
    for path in files:
        router.add_api_route(path, send_file)
    return router

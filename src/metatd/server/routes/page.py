"""The files of the web page, from static/."""

import mimetypes

from fastapi import APIRouter, Request, Response
from starlette.staticfiles import StaticFiles

from metatd.server.paths import PAGE_PATHS, STATIC_FOLDER

# Windows's registry may name other types, and browsers would then refuse the files.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")

_FILES = StaticFiles(directory=STATIC_FOLDER, html=True)


async def send_file(request: Request) -> Response:
    return await _FILES.get_response(_FILES.get_path(request.scope), request.scope)


# A mount at "/" would also take every unknown path, and turn a POST's 404 into a 405.
router = APIRouter(include_in_schema=False)
for path in PAGE_PATHS:
    router.add_api_route(path, send_file)

"""The files of the web page, from static/."""

import mimetypes

from fastapi import FastAPI, Request, Response
from starlette.staticfiles import StaticFiles

from metatd.server.paths import PAGE_PATHS, STATIC_FOLDER


def add_page_routes(app: FastAPI) -> None:
    # Windows's registry may name other types, and browsers would then refuse the files.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    files = StaticFiles(directory=STATIC_FOLDER, html=True)

    async def send_file(request: Request) -> Response:
        return await files.get_response(files.get_path(request.scope), request.scope)

    # A mount at "/" would also take every unknown path, and turn a POST's 404 into a 405.
    for path in PAGE_PATHS:
        app.add_api_route(path, send_file, include_in_schema=False)

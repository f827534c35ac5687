"""A short way to the routes that take one text. FastAPI's would halve their rate."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from metatd.server.refusals import REFUSED, refuse
from metatd.server.schemas import OneText

# By route, its function's arguments apart from the request and the path's.
_ARGUMENTS: dict[str, Callable[[Request, bytes], dict[str, Any]]] = {
    "/classify": lambda request, body: {
        "body": OneText.model_validate(json.loads(body)),
        "model": request.query_params.get("model") if request.scope["query_string"] else None,
    },
    "/v1/projects/{project_id}/suggest": lambda request, body: {},
}


class Express:
    """The guard must have put the body into one message."""

    def __init__(self, app: ASGIApp, routes: Sequence[BaseRoute]) -> None:
        self._app = app
        self._routes = [r for r in routes if isinstance(r, APIRoute) and r.path in _ARGUMENTS]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        routes = self._routes if scope["method"] == "POST" else ()
        for route in routes:
            if match := route.path_regex.match(scope["path"]):
                await self._answer(route, match.groupdict(), scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _answer(
        self, route: APIRoute, in_path: dict[str, str], scope: Scope, receive: Receive, send: Send
    ) -> None:
        message = await receive()

        async def again() -> Message:
            return message

        request, scope["route"] = Request(scope, again), route
        try:
            arguments = _ARGUMENTS[route.path](request, message["body"])
        except (ValueError, RecursionError):  # FastAPI will say what is wrong with it.
            await self._app(scope, again, send)
            return
        try:
            response = await route.endpoint(request, **in_path, **arguments)
        except REFUSED as error:
            response = await refuse(request, error)
        await response(scope, receive, send)

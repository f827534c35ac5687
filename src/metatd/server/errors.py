"""Turns errors into responses, in the format that each API's clients expect."""

import re
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from metatd.core.errors import InputError
from metatd.io.terminal import printable
from metatd.project.database import NotFoundError
from metatd.review.ledger import LedgerError
from metatd.review.session import ConflictError, NotAllowedError
from metatd.server.paths import ANNIF, is_under

HANDLED_ERRORS = (InputError, HTTPException, RequestValidationError, ValidationError)

_PROBLEM_JSON = "application/problem+json"
_ANNIF_STATUSES = {422: 400, 500: 503}

# The flags that are also fields of a request. Any other flag is for the operator to type.
_FIELDS_BY_FLAG = {
    f"--{name.replace('_', '-')}": name
    for name in (
        "top",
        "max_labels",
        "names_language",
        "precision",
        "back_off",
        "within",
        "within_column",
        "exclude",
        "explain",
        "accept_rest",
    )
}
# Quotations are matched only to pass over them, since they hold the user's words.
_QUOTATION_OR_FLAG = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|--[a-z]+(?:-[a-z]+)*""")


class Error(BaseModel):
    detail: str


class Problem(Error):
    type: str = "about:blank"
    title: str
    status: int


def _openapi_response(description: str, media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": schema}}}


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": _openapi_response("A refusal", "application/json", Error.model_json_schema())
}
ANNIF_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    413: _openapi_response("Too large", "text/plain", {"type": "string"}),
    "4XX": _openapi_response("A refusal", _PROBLEM_JSON, Problem.model_json_schema()),
    503: _openapi_response(
        "The ledger cannot be written", _PROBLEM_JSON, Problem.model_json_schema()
    ),
}


def flags_as_fields(message: str) -> str:
    """An HTTP client cannot type `--back-off`, so it is told of `back_off`."""
    return _QUOTATION_OR_FLAG.sub(lambda match: _FIELDS_BY_FLAG.get(match[0], match[0]), message)


async def handle_error(request: Request, error: Exception) -> Response:
    return error_response(request.scope["path"], error)


def error_response(
    path: str, error: Exception, reword: Callable[[str], str] = flags_as_fields
) -> Response:
    """The response to one of the `HANDLED_ERRORS`. `reword` fits our messages to the client."""
    if isinstance(error, HTTPException):
        return _response(path, error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        # The error's full text would echo the input.
        problems = []
        for problem in error.errors()[:3]:
            location = ".".join(map(str, problem["loc"]))
            problems.append(f"{location[:80]}: {problem['msg']}")
        return _response(path, 422, "; ".join(problems))
    if isinstance(error, ConflictError):
        return _response(path, 409, reword(str(error)))
    if isinstance(error, NotAllowedError):
        return _response(path, 403, reword(str(error)))
    if isinstance(error, NotFoundError):
        return _response(path, 404, reword(str(error)))
    if isinstance(error, LedgerError):
        return _response(path, 500, reword(str(error)))
    return _response(path, 422, reword(str(error)))


def _response(
    path: str, status: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    detail = printable(detail)
    if not is_under(path, ANNIF):
        return JSONResponse({"detail": detail}, status, headers)
    if status == 413:
        return PlainTextResponse(detail, status, headers)
    status = _ANNIF_STATUSES.get(status, status)
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, _PROBLEM_JSON)

"""Errors, in the form that each of the APIs' clients expects."""

from http import HTTPStatus
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, PlainTextResponse, Response

from metatd.core.errors import InputError
from metatd.io.terminal import printable
from metatd.review.ledger import LedgerError
from metatd.review.session import ConflictError

ANNIF, RECONCILE = "/v1", "/reconcile"
_PROBLEM = "application/problem+json"


class RefusalError(Exception):
    """With a status, a message, and perhaps headers."""


class Error(BaseModel):
    detail: str


class Problem(Error):
    type: str = "about:blank"
    title: str
    status: int


def _described(description: str, media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {media_type: {"schema": schema}}}


# For OpenAPI.
ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": _described("A refusal", "application/json", Error.model_json_schema())
}
ANNIF_ERRORS: dict[int | str, dict[str, Any]] = {
    413: _described("Too large", "text/plain", {"type": "string"}),
    "4XX": _described("A refusal", _PROBLEM, Problem.model_json_schema()),
    503: _described("The ledger cannot be written", _PROBLEM, Problem.model_json_schema()),
}


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(f"{prefix}/")


def refusal(path: str, status: int, detail: str, headers: dict[str, str] | None = None) -> Response:
    detail = printable(detail)
    if not is_under(path, ANNIF):
        return JSONResponse({"detail": detail}, status, headers)
    if status == 413:
        return PlainTextResponse(detail, status, headers)
    status = {422: 400, 500: 503}.get(status, status)
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return JSONResponse(problem.model_dump(), status, headers, _PROBLEM)


REFUSED = (InputError, RefusalError, HTTPException, RequestValidationError, ValidationError)


async def refuse(request: Request, error: Exception) -> Response:
    path = request.scope["path"]
    if isinstance(error, RefusalError):
        return refusal(path, *error.args)
    if isinstance(error, HTTPException):
        return refusal(path, error.status_code, error.detail, dict(error.headers or {}))
    if isinstance(error, RequestValidationError | ValidationError):
        problems = error.errors()[:3]  # Their own text would echo the input.
        lines = (f"{'.'.join(map(str, p['loc']))[:80]}: {p['msg']}" for p in problems)
        return refusal(path, 422, "; ".join(lines))
    status = (
        409 if isinstance(error, ConflictError) else 500 if isinstance(error, LedgerError) else 422
    )
    return refusal(path, status, str(error))

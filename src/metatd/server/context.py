"""What the routes share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request, Response
from pydantic import BaseModel
from pydantic_core import to_json

from metatd.review.feedback import Feedback
from metatd.server.gathering import Gathering
from metatd.server.guard import FORM, JSON
from metatd.server.served import Served
from metatd.server.shelf import Shelf

Form = TypeVar("Form", bound=BaseModel)


@dataclass(frozen=True)
class Context:
    shelf: Shelf
    gathering: Gathering
    feedback: Mapping[str, Feedback]  # By model.
    precision: float | None
    url: str | None

    def served(self, request: Request, name: str | None) -> Served:
        """The answer will name it."""
        served = self.shelf.get(name)
        request.scope["trace"] = served.trace
        return served

    def base_url(self, request: Request) -> str:
        return (self.url or str(request.base_url)).rstrip("/")


def as_json(content: Any) -> Response:
    """For the busy routes. FastAPI would check the answer against its schema each time."""
    return Response(to_json(content), media_type=JSON)


async def form_of(request: Request, kind: type[Form]) -> Form:
    fields = parse_qsl((await request.body()).decode(errors="replace"), keep_blank_values=True)
    return kind.model_validate(dict(fields))


def takes_form(kind: type[BaseModel]) -> dict[str, Any]:
    """For OpenAPI."""
    return {
        "requestBody": {"required": True, "content": {FORM: {"schema": kind.model_json_schema()}}}
    }

"""What the APIs have in common: limits, the base of request bodies, and reading and writing."""

from typing import Annotated, Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import to_json

from metatd.server.security import FORM, JSON

MAX_BATCH = 1000
MAX_CHARACTERS = 100_000

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
ClassIds = Annotated[list[str], Field(max_length=1000)]

Form = TypeVar("Form", bound=BaseModel)


def _allow_nulls(schema: dict[str, Any]) -> None:
    """Tells OpenAPI that each optional field may be null."""
    null = {"type": "null"}
    for name, field in schema["properties"].items():
        if name not in schema.get("required", ()) and null not in field.get("anyOf", ()):
            schema["properties"][name] = {"anyOf": [field, null]}


class RequestBody(BaseModel):
    """A null stands for the default, and an unknown field is passed over."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, json_schema_extra=_allow_nulls)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, body: Any) -> Any:
        if not (isinstance(body, dict) and None in body.values()):
            return body
        required = [name for name, field in cls.model_fields.items() if field.is_required()]
        return {
            name: value for name, value in body.items() if value is not None or name in required
        }


def json_response(content: Any) -> Response:
    """For the busy routes. FastAPI would check each response against its schema."""
    return Response(to_json(content), media_type=JSON)


async def read_form(request: Request, schema: type[Form]) -> Form:
    body = await request.body()
    fields = parse_qsl(body.decode(errors="replace"), keep_blank_values=True)
    return schema.model_validate(dict(fields))


def openapi_form(schema: type[BaseModel]) -> dict[str, Any]:
    """Describes the body of a route that calls `read_form`."""
    content = {FORM: {"schema": schema.model_json_schema()}}
    return {"requestBody": {"required": True, "content": content}}

"""The bodies of the Reconciliation Service API 0.2."""

from typing import Annotated, Any

from pydantic import BaseModel, Field, Json

from metatd.server.schemas import MAX_BATCH, Body, Named, Text


class Entity(Body):
    id: Text
    name: Text = ""


Value = Text | bool | int | float | Entity | None


class Property(Body):
    pid: str
    v: Value | list[Value]


class Asked(Body):
    query: Text | int | float = ""
    type: str | Annotated[list[str], Field(max_length=1000)] = ""
    limit: Annotated[int, Field(ge=1)] = 5
    properties: list[Property] = Field(default_factory=list)


class Wanted(Body):
    id: str


class Extension(Body):
    ids: Annotated[list[str], Field(max_length=10_000)]
    properties: Annotated[list[Wanted], Field(max_length=50)]


class Call(BaseModel):
    """With neither, it asks for the manifest."""

    queries: Json[Annotated[dict[str, Asked], Field(max_length=MAX_BATCH)]] | None = None
    extend: Json[Extension] | None = None


class CallForm(BaseModel):
    queries: str = Field("", description="A batch of queries, as JSON.")
    extend: str = Field("", description="A data extension query, as JSON.")


class Offered(Named):
    description: str = ""


class Offers(BaseModel):
    result: list[Offered]


class Proposals(BaseModel):
    type: str
    properties: list[Named]


Reply = dict[str, Any]

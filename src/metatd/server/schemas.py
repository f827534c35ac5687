"""The bodies of requests and responses, as OpenAPI describes them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from metatd.model.explanations import Explanation, Scored

MAX_BATCH = 1000
MAX_CHARACTERS = 100_000

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Cells = dict[str, Any]  # Those that are read must be a `Cell`.
Cell = Text | Annotated[float, Field(allow_inf_nan=False)] | None
Ids = Annotated[list[str], Field(max_length=1000)]


def _allow_nulls(schema: dict[str, Any]) -> None:
    for name, own in schema["properties"].items():
        if name not in schema.get("required", ()) and {"type": "null"} not in own.get("anyOf", ()):
            schema["properties"][name] = {"anyOf": [own, {"type": "null"}]}


class Body(BaseModel):
    """A null stands for the default, and an unknown field is passed over."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False, json_schema_extra=_allow_nulls)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not (isinstance(given, dict) and None in given.values()):
            return given
        needed = [name for name, field in cls.model_fields.items() if field.is_required()]
        return {name: x for name, x in given.items() if x is not None or name in needed}


class Settings(Body):
    top: Annotated[int, Field(ge=0, le=100)] = 5
    max_labels: Annotated[int, Field(ge=1)] | None = None
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    back_off: bool = False
    within: Ids = Field(default_factory=list)
    exclude: Ids = Field(default_factory=list)
    within_column: str | None = Field(None, description="Names each text's own top class.")


class OneText(Settings):
    text: Text | Cells | None = Field(description="A text, or its columns by name.")
    explain: bool = False


class Batch(Settings):
    texts: Annotated[list[Text | None] | list[Cells | None], Field(max_length=MAX_BATCH)]


class Answer(BaseModel):
    labels: list[str]
    suggestions: list[Scored]
    status: Literal["auto", "review", "uncodable"] | None = None
    review: list[str] | None = None
    backed_off: bool | None = None
    source: Literal["rule", "index", "model"] | None = None


class ExplainedAnswer(Answer):
    explanations: list[Explanation] | None = None
    warnings: list[str] | None = None


class BatchAnswers(BaseModel):
    predictions: list[Answer]
    warnings: list[str]


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    review: bool = Field(description="Whether there is a queue to review.")


class Ready(BaseModel):
    status: Literal["ready"] = "ready"


class ServedModel(BaseModel):
    name: str
    id: str = Field(description="A hash of its file, as `metatd info` shows it.")
    modified: datetime
    rules: str | None = Field(description="A hash of its rules' file.")


class Named(BaseModel):
    id: str
    name: str


class Placed(Named):
    path: list[Named] = Field(description="Its ancestors by its first parents, from the top.")


class Found(Placed):
    entry: str | None = Field(None, description="Of the index, if that is what matched.")


class Described(Placed):
    parents: list[Named]
    children: list[Named]
    synonyms: list[str]
    notes: list[str]
    documents: int = Field(description="How many training documents had this label.")

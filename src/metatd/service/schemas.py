"""The bodies of requests and responses, as OpenAPI describes them."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from metatd.model.explaining import Explanation, Scored

MAX_BATCH = 1000
MAX_CHARACTERS = 100_000

Text = Annotated[str, Field(max_length=MAX_CHARACTERS)]
Cells = dict[str, Text | float | None]
Ids = Annotated[list[str], Field(max_length=1000)]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Settings(Body):
    top: Annotated[int, Field(ge=0, le=100)] = 5
    max_labels: Annotated[int, Field(ge=1)] | None = None
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    back_off: bool = False
    within: Ids = []
    exclude: Ids = []
    within_column: str | None = Field(None, description="Names each text's own top class.")


class OneText(Settings):
    text: Text | Cells = Field(description="A text, or its columns by name.")
    explain: bool = False


class Batch(Settings):
    texts: Annotated[list[Text] | list[Cells], Field(max_length=MAX_BATCH)]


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


class Decision(Body):
    labels: Annotated[Ids, Field(min_length=1)]
    replaces: Ids | None = Field(None, description="The row's earlier decision, if it has one.")
    key: str | None = Field(
        None, description="The row's, to be sure that it is the one that was shown."
    )


class ReviewRow(BaseModel):
    number: int
    key: str
    row: int = Field(description="In the queue's file.")
    id: str
    texts: list[str]
    labels: list[str] = Field(description="The model's.")
    explanations: list[Explanation]
    decision: list[Named] | None


class ReviewState(BaseModel):
    total: int
    decided: int
    current: ReviewRow | None

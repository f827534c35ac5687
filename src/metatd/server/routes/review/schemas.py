"""The bodies of the review's requests and responses."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from metatd.review.acceptance import Result
from metatd.server.routes.common import ClassIds, RequestBody
from metatd.server.search import ClassRef, ClassWithPath

MAX_ROWS = 1000  # In one decision.
KEY_PATTERN = "^[0-9a-f]{16}$"

RowKey = Annotated[
    str, Field(pattern=KEY_PATTERN, description="A hash of the row's id and content.")
]
ReviewerName = Annotated[
    str, Field(max_length=100, description="A name, unless the token is a reviewer's own.")
]


def format_key(key: int) -> str:
    return f"{key:016x}"


def parse_key(key: str) -> int:
    return int(key, 16)


class SimilarText(BaseModel):
    text: str
    origin: str = Field(description="`index`, `training`, or the reviewer who decided it.")


class Suggestion(ClassWithPath):
    score: float | None
    words: list[str] = Field(description="Those of the text that speak for the class.")
    similar: list[SimilarText]
    notes: list[str]


class HistoryEntry(BaseModel):
    reviewer: str
    at: str
    action: str
    labels: list[ClassRef]
    comment: str


class RowVersion(RequestBody):
    key: RowKey
    seen: int = Field(
        0, ge=0, description="As the row was shown. It tells whether anyone has decided it since."
    )


class ListedRow(RowVersion):
    row: int = Field(description="In the queue's file.")
    id: str
    repeats: int = Field(description="How many rows of the file have its id, texts and fields.")
    cells: list[str] = Field(description="Its texts and fields.")
    status: str
    source: str
    labels: list[ClassRef] = Field(description="The decision, or else the machine's answer.")
    score: float | None
    decided_by: str


class DuplicateGroup(BaseModel):
    text: str
    identical: bool
    labels: list[ClassRef] = Field(description="Their decision, or else the machine's answer.")
    ids: list[str] = Field(description="Of the first few, if they have any.")
    count: int = Field(description="How many rows of the file they stand for.")
    rows: list[RowVersion]


class RowDetail(ListedRow):
    blind: Literal["check", "double"] | None
    given: list[ClassRef] = Field(
        description="The labels that an audit doubts, or the old edition's."
    )
    suggestions: list[Suggestion]
    copies: list[DuplicateGroup] = Field(description="Rows like it: undecided, or decided with it.")
    history: list[HistoryEntry]


class SourceVerdict(BaseModel):
    source: str = Field(description="`model`, `back-off`, `rule` or `index`.")
    result: Result
    automatic: int = Field(description="How many undecided rows of the file are automatic now.")
    returned: int = Field(description="How many are back in the queue.")
    admitted: int = Field(description="How many have left it.")
    checks: dict[str, Any] | None = Field(description="`rows`, `precision`, `low` and `high`.")
    text: str = Field(description="The verdict as `merge` gives it.")


class Progress(BaseModel):
    reviewer: str
    columns: list[str]
    sources: list[str]
    total: int
    counts: dict[str, int]
    rows_per_hour: int
    team_rows_per_hour: int
    agreement: dict[str, Any] | None
    checks: dict[str, Any] | None = Field(description="Those of the first source that has any.")
    verdicts: list[SourceVerdict]
    promised: float | None


class NextRowResponse(BaseModel):
    progress: Progress
    current: RowDetail | None


class RowList(BaseModel):
    progress: Progress
    found: int
    rows: list[ListedRow]


class NextRowRequest(RequestBody):
    reviewer: ReviewerName = ""
    disputes: bool = False


class RowDecision(RowVersion):
    labels: ClassIds | None = Field(None, description="In place of the decision's own.")


class DecisionRequest(RequestBody):
    reviewer: ReviewerName = ""
    rows: Annotated[list[RowDecision], Field(min_length=1, max_length=MAX_ROWS)]
    action: Literal["label", "uncodable", "skip"] = "label"
    labels: ClassIds = Field(default_factory=list)
    comment: Annotated[str, Field(max_length=2000)] = ""


class DecisionResponse(BaseModel):
    batch: int | None = Field(description="For undoing it. There is none if nothing had to change.")
    left: int = Field(description="The rows that someone else had decided meanwhile.")


class UndoRequest(RequestBody):
    reviewer: ReviewerName = ""
    batch: Annotated[int, Field(ge=1, lt=2**62)]


class UndoResponse(BaseModel):
    keys: list[RowKey]

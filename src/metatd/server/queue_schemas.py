"""The bodies of the workbench's requests and responses."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from metatd.server.schemas import Body, Ids, Named, Placed

MOST_ROWS = 1000  # In one decision.

Key = Annotated[
    str, Field(pattern="^[0-9a-f]{16}$", description="A hash of the row's id and content.")
]
Reviewer = Annotated[
    str, Field(max_length=100, description="A name, unless the token is a reviewer's own.")
]


class Similar(BaseModel):
    text: str
    origin: str = Field(description="`index`, `training`, or the reviewer who decided it.")


class Offer(Placed):
    score: float | None
    words: list[str] = Field(description="Those of the text that speak for the class.")
    similar: list[Similar]
    notes: list[str]


class Said(BaseModel):
    reviewer: str
    at: str
    action: str
    labels: list[Named]
    comment: str


class Seen(Body):
    key: Key
    seen: Annotated[
        int,
        Field(
            ge=0, description="As the row was shown. It tells whether anyone has decided it since."
        ),
    ] = 0


class ListedRow(Seen):
    row: int = Field(description="In the queue's file.")
    id: str
    repeats: int = Field(description="How many rows of the file have its id, texts and fields.")
    cells: list[str] = Field(description="Its texts and fields.")
    status: str
    source: str
    labels: list[Named] = Field(description="The decision, or else the machine's answer.")
    score: float | None
    decided_by: str


class Copies(BaseModel):
    text: str
    identical: bool
    labels: list[Named] = Field(description="Their decision, or else the machine's answer.")
    ids: list[str] = Field(description="Of the first few, if they have any.")
    count: int = Field(description="How many rows of the file they stand for.")
    rows: list[Seen]


class OpenRow(ListedRow):
    blind: Literal["check", "double"] | None
    given: list[Named] = Field(description="The labels that an audit doubts, or the old edition's.")
    suggestions: list[Offer]
    copies: list[Copies] = Field(description="Rows like it: undecided, or decided with it.")
    history: list[Said]


class Progress(BaseModel):
    reviewer: str
    columns: list[str]
    sources: list[str]
    total: int
    counts: dict[str, int]
    rows_per_hour: int
    team_rows_per_hour: int
    agreement: dict[str, Any] | None
    checks: dict[str, Any] | None
    promised: float | None


class Turn(BaseModel):
    progress: Progress
    current: OpenRow | None


class RowList(BaseModel):
    progress: Progress
    found: int
    rows: list[ListedRow]


class Asking(Body):
    reviewer: Reviewer = ""
    disputes: bool = False


class Chosen(Seen):
    labels: Ids | None = Field(None, description="In place of the decision's own.")


class Deciding(Body):
    reviewer: Reviewer = ""
    rows: Annotated[list[Chosen], Field(min_length=1, max_length=MOST_ROWS)]
    action: Literal["label", "uncodable", "skip"] = "label"
    labels: Ids = Field(default_factory=list)
    comment: Annotated[str, Field(max_length=2000)] = ""


class Decided(BaseModel):
    batch: int | None = Field(description="For undoing it. There is none if nothing had to change.")
    left: int = Field(description="The rows that someone else had decided meanwhile.")


class Undoing(Body):
    reviewer: Reviewer = ""
    batch: Annotated[int, Field(ge=1, lt=2**62)]


class Undone(BaseModel):
    keys: list[Key]

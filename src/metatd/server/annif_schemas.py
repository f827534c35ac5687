"""The bodies of Annif's REST API."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field

from metatd.server.schemas import MAX_BATCH, Body

Limit = Annotated[int, Field(ge=0, lt=2**31)]
Threshold = Annotated[float, Field(ge=0, le=1)]
Metadata = dict[str, str | None]


class ApiInfo(BaseModel):
    title: str
    version: str


class Vocabulary(BaseModel):
    vocab_id: str
    languages: list[str]
    size: int
    loaded: bool = True


class Vocabularies(BaseModel):
    vocabs: list[Vocabulary]


class Backend(BaseModel):
    backend_id: str


class Project(BaseModel):
    project_id: str
    name: str
    language: str
    backend: Backend
    vocab: Vocabulary
    vocab_language: str
    is_trained: bool = True
    modification_time: datetime
    metadata_fields: list[str]


class Projects(BaseModel):
    projects: list[Project]


class SuggestForm(BaseModel, extra="allow"):
    """A field metadata_NAME fills the model's column NAME."""

    text: str
    limit: Limit = 10
    threshold: Threshold = 0
    language: str = ""


class Document(Body):
    text: str
    document_id: str | None = None
    metadata: Metadata = Field(default_factory=dict)


class Documents(Body):
    documents: Annotated[list[Document], Field(max_length=MAX_BATCH)]


class Subject(Body):
    uri: str


class IndexedDocument(Body):
    text: str = ""
    metadata: Metadata = Field(default_factory=dict)
    subjects: list[Subject] | None = None


class Suggested(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Results(BaseModel):
    results: list[Suggested]


class DocumentResults(Results):
    document_id: str | None

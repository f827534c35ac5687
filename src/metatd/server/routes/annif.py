"""Annif's REST API. Each model is a project, and its taxonomy a vocabulary of the same name."""

import re
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import quote as url_quote
from urllib.parse import unquote

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.labels.corrections import DecidedRow
from metatd.model.predictions import Suggestion
from metatd.review.ledger import Action
from metatd.server.errors import ANNIF_ERROR_RESPONSES
from metatd.server.paths import ANNIF
from metatd.server.registry import LoadedModel
from metatd.server.routes.common import (
    MAX_BATCH,
    RequestBody,
    json_response,
    openapi_form,
    read_form,
)
from metatd.server.security import reviewer_of
from metatd.server.state import AppState, model_for, state_of

_MAX_RESULTS = 100  # As in Annif, unless a project sets another limit.
_UNDETERMINED_LANGUAGE = "und"
_URI = re.compile(r"[a-z][a-z0-9+.-]*://|urn:", re.IGNORECASE)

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


class Document(RequestBody):
    text: str
    document_id: str | None = None
    metadata: Metadata = Field(default_factory=dict)


class DocumentBatch(RequestBody):
    documents: Annotated[list[Document], Field(max_length=MAX_BATCH)]


class Subject(RequestBody):
    uri: str


class IndexedDocument(RequestBody):
    text: str = ""
    metadata: Metadata = Field(default_factory=dict)
    subjects: list[Subject] | None = None


class SuggestedSubject(BaseModel):
    uri: str
    label: str
    notation: str | None
    score: float


class Results(BaseModel):
    results: list[SuggestedSubject]


class DocumentResults(Results):
    document_id: str | None


router = APIRouter(prefix=ANNIF, responses=ANNIF_ERROR_RESPONSES, tags=["Annif"])


@router.get("", include_in_schema=False)
@router.get("/")
async def about() -> ApiInfo:
    """The name and version of the service."""
    return ApiInfo(title="Annif REST API, by metatd", version=version("metatd"))


@router.get("/vocabs")
async def vocabularies(request: Request) -> Vocabularies:
    """Each model's taxonomy."""
    registry = state_of(request).registry
    return Vocabularies(vocabs=[_as_project(model).vocab for model in registry])


@router.get("/projects")
async def projects(request: Request) -> Projects:
    """The models."""
    registry = state_of(request).registry
    return Projects(projects=[_as_project(model) for model in registry])


@router.get("/projects/{project_id}")
async def project(request: Request, project_id: str) -> Project:
    """One model."""
    return _as_project(model_for(request, project_id))


@router.post(
    "/projects/{project_id}/suggest",
    response_model=Results,
    openapi_extra=openapi_form(SuggestForm),
)
async def suggest(request: Request, project_id: str) -> Response:
    """Subjects for one text."""
    model = model_for(request, project_id)
    form = await read_form(request, SuggestForm)
    metadata = {
        name.removeprefix("metadata_"): cell
        for name, cell in (form.model_extra or {}).items()
        if name.startswith("metadata_")
    }
    documents = [Document(text=form.text, metadata=metadata)]
    [subjects] = await _suggest(
        state_of(request), model, documents, form.limit, form.threshold, form.language
    )
    return json_response({"results": subjects})


async def suggest_fast(request: Request) -> Response:
    """`suggest`, for the `FastRouter`."""
    return await suggest(request, request.path_params["project_id"])


@router.post("/projects/{project_id}/suggest-batch", response_model=list[DocumentResults])
async def suggest_batch(
    request: Request,
    project_id: str,
    body: DocumentBatch,
    limit: Annotated[Limit, Query()] = 10,
    threshold: Annotated[Threshold, Query()] = 0,
    language: str = "",
) -> Response:
    """Subjects for several texts, in order."""
    model = model_for(request, project_id)
    results = await _suggest(state_of(request), model, body.documents, limit, threshold, language)
    return json_response(
        [
            {"results": subjects, "document_id": document.document_id}
            for subjects, document in zip(results, body.documents, strict=True)
        ]
    )


@router.post("/projects/{project_id}/learn", status_code=204, response_class=Response)
def learn(request: Request, project_id: str, documents: list[IndexedDocument]) -> None:
    """Adds decisions to the ledger. They are on disk before this answers."""
    model = model_for(request, project_id)
    feedback = state_of(request).feedback.get(model.name)
    if feedback is None:
        raise HTTPException(403, f"{quote(model.name)} is served without a ledger to learn into.")
    reviewer = reviewer_of(request.scope, "Annif API")
    decisions = _as_decisions(model, documents)
    feedback.add(decisions, model.pipeline, reviewer, model.name_in_ledger)


def _as_project(model: LoadedModel) -> Project:
    languages = model.pipeline.taxonomy.name_languages or [_UNDETERMINED_LANGUAGE]
    size = int(model.pipeline.real_classes.sum())
    return Project(
        project_id=model.name,
        name=model.name,
        language=languages[0],
        backend=Backend(backend_id=model.pipeline.training.method),
        vocab=Vocabulary(vocab_id=model.name, languages=languages, size=size),
        vocab_language=languages[0],
        modification_time=model.modified,
        metadata_fields=model.metadata_columns,
    )


async def _suggest(
    state: AppState,
    model: LoadedModel,
    documents: Sequence[Document],
    limit: int,
    threshold: float,
    language: str,
) -> list[list[dict[str, Any]]]:
    """Each document's subjects, best first."""
    language = language.lower()
    if language:
        languages = model.pipeline.taxonomy.name_languages
        # A taxonomy that states no language is taken to be in whichever is asked for.
        if languages and language not in languages:
            raise InputError(
                f"The vocabulary has no language {quote(language)}, "
                f"only {quote_list(languages, 30)}."
            )
    texts = model.texts_from([(document.text, document.metadata) for document in documents])
    predictor = model.predictor(top=min(limit, _MAX_RESULTS))
    predictions, _ = await state.batcher.predict(model, predictor, texts)
    return [
        [
            _as_subject(model, suggestion, language)
            for suggestion in prediction.suggestions
            if suggestion.score >= threshold
        ]
        for prediction in predictions
    ]


def _as_subject(model: LoadedModel, suggestion: Suggestion, language: str) -> dict[str, Any]:
    taxonomy = model.pipeline.taxonomy
    id, name, score = suggestion
    id_is_uri = _URI.match(id)
    translation = taxonomy.names_by_language(id).get(language) if language else None
    return {
        "uri": taxonomy.uri(id) or (id if id_is_uri else model.urn_prefix + url_quote(id, "")),
        "label": translation or name or id,
        "notation": taxonomy.notation(id) or (None if id_is_uri else id),
        "score": score,
    }


def _as_decisions(
    model: LoadedModel, documents: Sequence[IndexedDocument]
) -> list[tuple[DecidedRow, Action]]:
    """Annif drops what it cannot use. Here a decision is kept whole, or the request is refused."""
    field_columns = model.pipeline.training.columns.field
    texts = model.texts_from([(document.text, document.metadata) for document in documents])
    decisions = []
    for row, document in enumerate(documents):
        row_texts = tuple(column[row] for column in texts.columns)
        if document.subjects is None or not "".join(row_texts).strip():
            raise InputError(f"Document {row + 1} needs a text and subjects. None was stored.")
        labels = _labels_of(model, document.subjects, row)
        fields = {name: texts.extra_column(name)[row] for name in field_columns}
        # A document that has no subjects yet is kept, but says nothing about its text.
        action = Action.DECIDE if document.subjects else Action.SKIP
        decisions.append((DecidedRow("", row_texts, labels, "", row, fields), action))
    return decisions


def _labels_of(model: LoadedModel, subjects: Sequence[Subject], row: int) -> tuple[str, ...]:
    ids = []
    for subject in subjects:
        label = subject.uri
        if label.startswith(model.urn_prefix):
            label = unquote(label.removeprefix(model.urn_prefix))
        id = model.matcher.match(label)
        if id is None:
            raise InputError(
                f"Document {row + 1} has a subject that the vocabulary lacks: "
                f"{quote(subject.uri, 200)}. None was stored."
            )
        ids.append(id)
    labels = model.pipeline.real_labels(dict.fromkeys(ids))
    if len(labels) > 1 and not model.pipeline.training.multi_label:
        raise InputError(
            f"Document {row + 1} has several subjects, and this model gives one label to a "
            "document. None was stored."
        )
    return tuple(labels)

"""Annif's REST API. Each model is a project, and its taxonomy a vocabulary of the same name."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Annotated, Any
from urllib.parse import quote as in_uri
from urllib.parse import unquote

from fastapi import APIRouter, Query, Request, Response

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.labels.corrections import DecidedRow
from metatd.model.predictions import Suggestion
from metatd.review.ledger import Action
from metatd.server.access import reviewer_of
from metatd.server.annif_schemas import (
    ApiInfo,
    Backend,
    Document,
    DocumentResults,
    Documents,
    IndexedDocument,
    Limit,
    Project,
    Projects,
    Results,
    SuggestForm,
    Threshold,
    Vocabularies,
    Vocabulary,
)
from metatd.server.context import Context, as_json, form_of, takes_form
from metatd.server.refusals import ANNIF, ANNIF_ERRORS, RefusalError
from metatd.server.served import Served

_MOST_RESULTS = 100  # As in Annif, unless a project sets another.
_UNDETERMINED = "und"
_URI = re.compile(r"[a-z][a-z0-9+.-]*://|urn:", re.IGNORECASE)


def _languages(served: Served) -> list[str]:
    """That of the names comes first."""
    taxonomy = served.pipeline.taxonomy
    return list(dict.fromkeys(filter(None, [taxonomy.language, *taxonomy.languages])))


def _project(served: Served) -> Project:
    pipeline, languages = served.pipeline, _languages(served) or [_UNDETERMINED]
    columns = pipeline.training.columns.text
    size = len(pipeline.taxonomy) - bool(pipeline.uncodable)
    return Project(
        project_id=served.name,
        name=served.name,
        language=languages[0],
        backend=Backend(backend_id=pipeline.training.method),
        vocab=Vocabulary(vocab_id=served.name, languages=languages, size=size),
        vocab_language=languages[0],
        modification_time=served.modified,
        metadata_fields=[*columns * (len(columns) > 1), *served.side_columns],
    )


def _as_subject(served: Served, suggestion: Suggestion, language: str) -> dict[str, Any]:
    taxonomy, (id, name, score) = served.pipeline.taxonomy, suggestion
    is_uri = _URI.match(id)
    return {
        "uri": taxonomy.uri(id) or (id if is_uri else served.urn + in_uri(id, "")),
        "label": (language and taxonomy.names_by_language(id).get(language)) or name or id,
        "notation": taxonomy.notation(id) or (None if is_uri else id),
        "score": score,
    }


def _coded_rows(
    served: Served, documents: Sequence[IndexedDocument]
) -> list[tuple[DecidedRow, Action]]:
    """Annif drops what it cannot use. Here a decision is kept whole, or refused."""
    pipeline, rows = served.pipeline, []
    texts = served.texts_of([(document.text, document.metadata) for document in documents])
    for place, document in enumerate(documents):
        own, ids = tuple(column[place] for column in texts.columns), []
        if document.subjects is None or not "".join(own).strip():
            raise InputError(f"Document {place + 1} needs a text and subjects. None was stored.")
        for uri in (subject.uri for subject in document.subjects):
            label = unquote(uri.removeprefix(served.urn)) if uri.startswith(served.urn) else uri
            if (id := served.matcher.match(label)) is None:
                raise InputError(
                    f"Document {place + 1} has a subject that the vocabulary lacks: "
                    f"{quote(uri, 200)}. None was stored."
                )
            ids += [id] * (id not in ids and id != pipeline.uncodable_id)
        if len(ids) > 1 and not pipeline.training.multi_label:
            raise InputError(
                f"Document {place + 1} has several subjects, and this model gives one label to a "
                "document. None was stored."
            )
        fields = {name: texts.extra_column(name)[place] for name in pipeline.training.columns.field}
        # A record that has no subjects yet is kept, but says nothing about its text.
        action = Action.DECIDE if document.subjects else Action.SKIP
        rows.append((DecidedRow("", own, tuple(ids), "", place, fields), action))
    return rows


def annif_routes(context: Context) -> APIRouter:
    routes = APIRouter(prefix=ANNIF, responses=ANNIF_ERRORS, tags=["Annif"])

    async def results_for(
        served: Served, documents: Sequence[Document], limit: int, threshold: float, language: str
    ) -> list[list[dict[str, Any]]]:
        # A code list that states no language has its names in whichever is asked for.
        if (
            (language := language.lower())
            and (known := _languages(served))
            and language not in known
        ):
            raise InputError(
                f"The vocabulary has no language {quote(language)}, only {quote_list(known, 30)}."
            )
        texts = served.texts_of([(document.text, document.metadata) for document in documents])
        predictor = served.predictor(top=min(limit, _MOST_RESULTS))
        predictions, _ = await context.gathering.answer(served, predictor, texts)
        return [
            [
                _as_subject(served, one, language)
                for one in own.suggestions
                if one.score >= threshold
            ]
            for own in predictions
        ]

    @routes.get("", include_in_schema=False)
    @routes.get("/")
    async def about() -> ApiInfo:
        """The name and version of the service."""
        return ApiInfo(title="Annif REST API, by metatd", version=version("metatd"))

    @routes.get("/vocabs")
    async def vocabularies() -> Vocabularies:
        """Each model's taxonomy."""
        return Vocabularies(vocabs=[_project(served).vocab for served in context.shelf])

    @routes.get("/projects")
    async def projects() -> Projects:
        """The models."""
        return Projects(projects=list(map(_project, context.shelf)))

    @routes.get("/projects/{project_id}")
    async def project(request: Request, project_id: str) -> Project:
        """One model."""
        return _project(context.served(request, project_id))

    @routes.post(
        "/projects/{project_id}/suggest",
        response_model=Results,
        openapi_extra=takes_form(SuggestForm),
    )
    async def suggest(request: Request, project_id: str) -> Response:
        """Subjects for one text."""
        served, form = context.served(request, project_id), await form_of(request, SuggestForm)
        metadata = {
            name.removeprefix("metadata_"): cell
            for name, cell in (form.model_extra or {}).items()
            if name.startswith("metadata_")
        }
        documents = [Document(text=form.text, metadata=metadata)]
        [found] = await results_for(served, documents, form.limit, form.threshold, form.language)
        return as_json({"results": found})

    @routes.post("/projects/{project_id}/suggest-batch", response_model=list[DocumentResults])
    async def suggest_batch(
        request: Request,
        project_id: str,
        body: Documents,
        limit: Annotated[Limit, Query()] = 10,
        threshold: Annotated[Threshold, Query()] = 0,
        language: str = "",
    ) -> Response:
        """Subjects for several texts, in order."""
        served = context.served(request, project_id)
        found = await results_for(served, body.documents, limit, threshold, language)
        pairs = zip(found, body.documents, strict=True)
        return as_json([{"results": own, "document_id": one.document_id} for own, one in pairs])

    @routes.post("/projects/{project_id}/learn", status_code=204, response_class=Response)
    def learn(request: Request, project_id: str, documents: list[IndexedDocument]) -> None:
        """Adds decisions to the ledger. They are on disk before this answers."""
        served = context.served(request, project_id)
        if (feedback := context.feedback.get(served.name)) is None:
            raise RefusalError(
                403, f"{quote(served.name)} is served without a ledger to learn into."
            )
        sender = reviewer_of(request.scope, "Annif API")
        feedback.add(_coded_rows(served, documents), served.pipeline, sender, served.in_ledger)

    return routes

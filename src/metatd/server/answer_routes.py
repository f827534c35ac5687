"""The routes that answer texts and look up classes."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import TypeAdapter

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.documents import ABSENT, Texts
from metatd.io.cells import as_id, as_text
from metatd.model.explanations import explain
from metatd.model.info import describe
from metatd.model.predictor import Predictor
from metatd.server.context import Context, as_json
from metatd.server.refusals import ERRORS
from metatd.server.schemas import (
    Batch,
    BatchAnswers,
    Cell,
    Described,
    ExplainedAnswer,
    Found,
    OneText,
    ServedModel,
    Settings,
)
from metatd.server.served import Served

ModelName = Annotated[str | None, Query(description="Default: the first.")]
_CELLS: TypeAdapter[list[dict[str, Any]]] = TypeAdapter(list[dict[str, Cell]])


def _as_texts(given: list[Any], predictor: Predictor) -> tuple[Texts, set[str]]:
    """With the columns that nothing reads."""
    if not any(isinstance(each, dict) for each in given):
        if column := predictor.request.within_column:
            raise InputError(f"Send each text as an object, with {quote(column)} beside it.")
        return Texts((tuple(text or "" for text in given),)), set()
    columns = predictor.pipeline.training.columns
    extra_columns, sent = (
        [*columns.field, *dict(predictor.request.extra_columns)],
        {n for x in given for n in x or ()},
    )
    known = dict.fromkeys([*columns.text, *extra_columns])
    if (unknown := sent - known.keys()) and sent.isdisjoint(columns.text):
        raise InputError(f"There is no column {quote(min(unknown))}, only {quote_list(known, 30)}.")
    rows = _CELLS.validate_python([{n: x[n] for n in known if n in (x or ())} for x in given])
    texts = tuple(tuple(as_text(row.get(name)) for row in rows) for name in columns.text)
    cells = {
        name: tuple(as_id(row[name]) if name in row else ABSENT for row in rows)
        for name in extra_columns
    }
    return Texts(texts, cells), unknown


def _asked(
    served: Served, body: Settings, given: list[Any], default_precision: float | None
) -> tuple[Predictor, Texts, list[str]]:
    if served.pipeline.held_out is None:  # Its answers then have no status, and none is automatic.
        default_precision = None
    predictor = served.predictor(
        top=body.top,
        max_labels=body.max_labels,
        precision=body.precision or default_precision,
        back_off=body.back_off,
        within=tuple(body.within),
        exclude=tuple(body.exclude),
        within_column=body.within_column,
    )
    texts, unread = _as_texts(given, predictor)
    # A misspelt setting would otherwise change the answer in silence.
    ignored = sorted([*(body.model_extra or ()), *unread])
    return (
        predictor,
        texts,
        [f"Ignored what is not known here: {quote_list(ignored)}."] if ignored else [],
    )


def answer_routes(context: Context) -> APIRouter:
    routes = APIRouter(responses=ERRORS)

    @routes.post("/classify", response_model=ExplainedAnswer)
    async def classify(request: Request, body: OneText, model: ModelName = None) -> Response:
        """Answers one text."""
        served = context.served(request, model)
        predictor, texts, ignored = _asked(served, body, [body.text], context.precision)
        [prediction], warnings = await context.gathering.answer(served, predictor, texts)
        answer = prediction.to_dict()
        if body.explain:
            explanations = await asyncio.to_thread(explain, predictor, texts)
            answer["explanations"] = [each.to_dict() for each in explanations]
        return as_json(answer | {"warnings": warnings + ignored} if warnings or ignored else answer)

    @routes.post("/predict", response_model=BatchAnswers)
    async def predict(request: Request, body: Batch, model: ModelName = None) -> Response:
        """Answers a batch of texts, in order."""
        served = context.served(request, model)
        predictor, texts, ignored = _asked(served, body, body.texts, context.precision)
        found, warnings = await context.gathering.answer(served, predictor, texts)
        return as_json(
            {"predictions": [p.to_dict() for p in found], "warnings": warnings + ignored}
        )

    @routes.get("/models")
    async def models() -> list[ServedModel]:
        """The models that are served now."""
        return [
            ServedModel(name=one.name, id=one.id, modified=one.modified, rules=one.rules_id)
            for one in context.shelf
        ]

    @routes.get("/info")
    def info(request: Request, model: ModelName = None) -> dict[str, Any]:
        """What `metatd info` shows."""
        return describe(*context.served(request, model).model)

    @routes.get("/taxonomy", response_model=list[Found], response_model_exclude_none=True)
    def search(
        request: Request,
        q: Annotated[str, Query(max_length=200)] = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
        model: ModelName = None,
    ) -> Any:
        """The classes whose id, name, synonyms or index entries match `q`; or the top ones."""
        return context.served(request, model).catalogue.search(q, limit)

    @routes.get("/taxonomy/{id:path}")
    def look_up(request: Request, id: str, model: ModelName = None) -> Described:
        """One class."""
        if id not in (taxonomy := (served := context.served(request, model)).pipeline.taxonomy):
            raise HTTPException(404, f"The taxonomy has no class {quote(id)}.")
        return served.catalogue.describe(taxonomy.number(id))

    return routes

"""The routes that answer texts and look up classes."""

from functools import lru_cache, partial
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from metatd.core.errors import InputError, quote, some
from metatd.data.documents import Texts
from metatd.io.cells import as_id, as_text
from metatd.model.answering import Answerer
from metatd.model.describing import describe
from metatd.model.explaining import explain
from metatd.model.predictions import predictions_of
from metatd.model.request import Request
from metatd.scoring.rules import Rules
from metatd.service.catalogue import Catalogue
from metatd.service.schemas import (
    Batch,
    BatchAnswers,
    Described,
    ExplainedAnswer,
    Found,
    OneText,
    Settings,
)
from metatd.storage.file import StoredModel


def _as_texts(given: list[Any], answerer: Answerer) -> Texts:
    if not given or isinstance(given[0], str):
        if column := answerer.request.within_column:
            raise InputError(f"Send each text as an object, with {quote(column)} beside it.")
        return Texts((tuple(given),))
    columns = answerer.pipeline.training.columns
    side = [*columns.field, *dict(answerer.request.side)]
    if unknown := {name for cells in given for name in cells} - {*columns.text, *side}:
        raise InputError(
            f"There is no column {quote(min(unknown))}, only {some([*columns.text, *side], 30)}."
        )
    return Texts(
        tuple(tuple(as_text(cells.get(name)) for cells in given) for name in columns.text),
        {name: tuple(as_id(cells.get(name)) for cells in given) for name in side},
    )


def answer_routes(model: StoredModel, catalogue: Catalogue, rules: Rules | None) -> APIRouter:
    routes, pipeline = APIRouter(), model.pipeline
    answerers = lru_cache(maxsize=16)(partial(Answerer, pipeline))

    def answerer_for(body: Settings) -> Answerer:
        asked = {name: getattr(body, name) for name in Settings.model_fields}
        return answerers(Request(**asked, rules=rules))

    def answer(texts: Texts, answerer: Answerer) -> tuple[list[dict[str, Any]], list[str]]:
        answers, warnings = answerer.answer(texts), []
        if watch := answerer.watch():
            watch.add(answers)
            warnings = watch.shortfalls() + watch.doubts()
        return [p.to_dict() for p in predictions_of(answers, answerer)], warnings

    @routes.post("/classify", response_model=ExplainedAnswer, response_model_exclude_unset=True)
    def classify(body: OneText) -> dict[str, Any]:
        """Answers one text."""
        texts = _as_texts([body.text], answerer := answerer_for(body))
        [answered], warnings = answer(texts, answerer)
        if body.explain:
            answered["explanations"] = [each.to_dict() for each in explain(answerer, texts)]
        return answered | {"warnings": warnings} if warnings else answered

    @routes.post("/predict", response_model=BatchAnswers, response_model_exclude_unset=True)
    def predict(body: Batch) -> dict[str, Any]:
        """Answers a batch of texts, in order."""
        found, warnings = answer(_as_texts(body.texts, answerer := answerer_for(body)), answerer)
        return {"predictions": found, "warnings": warnings}

    @routes.get("/info")
    def info() -> dict[str, Any]:
        """What `metatd info` shows."""
        return describe(*model)

    @routes.get("/taxonomy", response_model=list[Found], response_model_exclude_none=True)
    def search(
        q: Annotated[str, Query(max_length=200)] = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    ) -> Any:
        """The classes whose id, name, synonyms or index entries match `q`; or the top ones."""
        return catalogue.search(q, limit)

    @routes.get("/taxonomy/{id:path}")
    def look_up(id: str) -> Described:
        """One class."""
        if id not in pipeline.taxonomy:
            raise HTTPException(404, f"The taxonomy has no class {quote(id)}.")
        return catalogue.describe(pipeline.taxonomy.number(id))

    return routes

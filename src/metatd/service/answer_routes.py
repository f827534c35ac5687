"""The routes that answer texts and look up classes."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query

from metatd.documents import Texts
from metatd.errors import InputError, quote, some
from metatd.model.explaining import explain
from metatd.model.model import Model
from metatd.model.predictions import predictions_of
from metatd.model.request import Request
from metatd.service.catalogue import Catalogue
from metatd.service.schemas import (
    Batch,
    BatchAnswers,
    Described,
    ExplainedAnswer,
    OneText,
    Placed,
)


def _as_texts(given: list[Any], columns: tuple[str, ...]) -> Texts:
    if not given or isinstance(given[0], str):
        return Texts((tuple(given),))
    if unknown := {name for cells in given for name in cells} - set(columns):
        raise InputError(f"There is no column {quote(min(unknown))}, only {some(columns, 30)}.")
    return Texts(tuple(tuple(cells.get(name, "") for cells in given) for name in columns))


def answer_routes(model: Model, catalogue: Catalogue) -> APIRouter:
    routes, pipeline = APIRouter(), model._pipeline
    columns = pipeline.training.columns.text

    def answer(texts: Texts, request: Request) -> tuple[list[dict[str, Any]], list[str]]:
        answers, warnings = pipeline.answer(texts, request), []
        if watch := pipeline.watch(request):
            watch.add(answers)
            warnings = watch.shortfalls() + watch.doubts()
        return [p.to_dict() for p in predictions_of(answers, pipeline, request.top)], warnings

    @routes.post("/classify", response_model=ExplainedAnswer, response_model_exclude_unset=True)
    def classify(body: OneText) -> dict[str, Any]:
        """Answers one text."""
        texts, request = _as_texts([body.text], columns), Request.from_arguments(dict(body))
        [answered], warnings = answer(texts, request)
        if body.explain:
            answered["explanations"] = explain(pipeline, texts, request)
        return answered | {"warnings": warnings} if warnings else answered

    @routes.post("/predict", response_model=BatchAnswers, response_model_exclude_unset=True)
    def predict(body: Batch) -> dict[str, Any]:
        """Answers a batch of texts, in order."""
        found, warnings = answer(_as_texts(body.texts, columns), Request.from_arguments(dict(body)))
        return {"predictions": found, "warnings": warnings}

    @routes.get("/info")
    def info() -> dict[str, Any]:
        """What `metatd info` shows."""
        return model.info()

    @routes.get("/taxonomy")
    def search(
        q: Annotated[str, Query(max_length=200)] = "",
        limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    ) -> list[Placed]:
        """The classes whose id, name or synonyms hold every word of `q`; or else the top ones."""
        return catalogue.search(q, limit)

    @routes.get("/taxonomy/{id:path}")
    def look_up(id: str) -> Described:
        """One class."""
        if id not in model.taxonomy:
            raise HTTPException(404, f"The taxonomy has no class {quote(id)}.")
        return catalogue.describe(model.taxonomy.number(id))

    return routes

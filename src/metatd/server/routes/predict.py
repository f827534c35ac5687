"""The routes that classify texts and look up classes."""

import asyncio
import json
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.documents import ABSENT, Texts
from metatd.io.cells import as_id, as_text
from metatd.model.explanations import Explanation, Scored, explain
from metatd.model.info import describe
from metatd.model.predictions import Prediction
from metatd.model.predictor import Predictor
from metatd.server.accept_language import preferred_language
from metatd.server.errors import ERROR_RESPONSES, flags_as_fields
from metatd.server.routes.common import (
    MAX_BATCH,
    ClassIds,
    RequestBody,
    Text,
    json_response,
)
from metatd.server.search import ClassDetail, SearchHit
from metatd.server.state import model_for, state_of

ModelName = Annotated[str | None, Query(description="Default: the first.")]
Cell = Text | Annotated[float, Field(allow_inf_nan=False)] | None
Row = dict[str, Any]  # Only the columns that are read must hold a `Cell`.

_CHECKED_ROWS: TypeAdapter[list[Row]] = TypeAdapter(list[dict[str, Cell]])


class PredictSettings(RequestBody):
    top: Annotated[int, Field(ge=0, le=100)] = 5
    max_labels: Annotated[int, Field(ge=1)] | None = None
    precision: Annotated[float, Field(gt=0, le=1)] | None = None
    back_off: bool = False
    within: ClassIds = Field(default_factory=list)
    exclude: ClassIds = Field(default_factory=list)
    within_column: str | None = Field(None, description="Names each text's own top class.")
    names_language: Annotated[str, Field(max_length=50)] | None = Field(
        None, description="Of the classes' names, such as de. Default: by Accept-Language."
    )


class ClassifyRequest(PredictSettings):
    text: Text | Row | None = Field(description="A text, or its columns by name.")
    explain: bool = False


class PredictRequest(PredictSettings):
    texts: Annotated[list[Text | None] | list[Row | None], Field(max_length=MAX_BATCH)]


class PredictionBody(BaseModel):
    labels: list[str]
    suggestions: list[Scored]
    status: Literal["auto", "review", "uncodable"] | None = None
    review: list[str] | None = None
    backed_off: bool | None = None
    source: Literal["rule", "index", "model"] | None = None
    reason: Literal["score", "shift", "repeated", "rule"] | None = None


class ClassifyResponse(PredictionBody):
    explanations: list[Explanation] | None = None
    warnings: list[str] | None = None


class PredictResponse(BaseModel):
    predictions: list[PredictionBody]
    warnings: list[str]


class ServedModel(BaseModel):
    name: str
    id: str = Field(description="A hash of its file, as `metatd info` shows it.")
    modified: datetime
    rules: str | None = Field(description="A hash of its rules' file.")


router = APIRouter(responses=ERROR_RESPONSES)


@router.post("/classify", response_model=ClassifyResponse)
async def classify(request: Request, body: ClassifyRequest, model: ModelName = None) -> Response:
    """Answers one text."""
    result = await _predict(request, model, body, [body.text])
    response = result.predictions[0].to_dict()
    if body.explain:
        explanations = await asyncio.to_thread(explain, result.predictor, result.texts)
        response["explanations"] = [explanation.to_dict() for explanation in explanations]
    if result.warnings:
        response["warnings"] = result.warnings
    return json_response(response)


async def classify_fast(request: Request) -> Response:
    """`classify`, for the `FastRouter`."""
    message = await request.receive()  # SecurityMiddleware has put the whole body in one message.
    body = _parse_classify_request(message["body"])
    model = request.query_params.get("model") if request.scope["query_string"] else None
    return await classify(request, body, model)


@router.post("/predict", response_model=PredictResponse)
async def predict(request: Request, body: PredictRequest, model: ModelName = None) -> Response:
    """Answers a batch of texts, in order."""
    result = await _predict(request, model, body, body.texts)
    predictions = [prediction.to_dict() for prediction in result.predictions]
    return json_response({"predictions": predictions, "warnings": result.warnings})


@router.get("/models")
async def models(request: Request) -> list[ServedModel]:
    """The models that are served now."""
    return [
        ServedModel(name=model.name, id=model.id, modified=model.modified, rules=model.rules_id)
        for model in state_of(request).registry
    ]


@router.get("/info")
def info(request: Request, model: ModelName = None) -> dict[str, Any]:
    """What `metatd info` shows."""
    stored = model_for(request, model).stored
    return describe(stored.pipeline, stored.format)


@router.get("/taxonomy", response_model=list[SearchHit], response_model_exclude_none=True)
def search(
    request: Request,
    q: Annotated[str, Query(max_length=200)] = "",
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
    model: ModelName = None,
) -> Any:
    """The classes whose id, name, synonyms or index entries match `q`; or the top ones."""
    return model_for(request, model).search.for_request(request).find(q, limit)


@router.get("/taxonomy/{id:path}")
def look_up(request: Request, id: str, model: ModelName = None) -> ClassDetail:
    """One class."""
    return model_for(request, model).search.for_request(request).detail(id)


def _parse_classify_request(body: bytes) -> ClassifyRequest:
    """Its errors read like FastAPI's for the other routes."""
    if not body:
        raise HTTPException(422, "body: Field required")
    try:
        return ClassifyRequest.model_validate(json.loads(body), from_attributes=True)
    except ValidationError as error:
        problems = [{**problem, "loc": ("body", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(problems) from error
    except json.JSONDecodeError as error:
        raise HTTPException(422, f"body.{error.pos}: JSON decode error") from error
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, "There was an error parsing the body") from error


class _Result(NamedTuple):
    predictor: Predictor
    texts: Texts
    predictions: list[Prediction]
    warnings: list[str]


async def _predict(
    request: Request, model_name: str | None, settings: PredictSettings, inputs: list[Any]
) -> _Result:
    state = state_of(request)
    model = model_for(request, model_name)
    # The predictions of an uncalibrated model have no status, so none of them is automatic.
    default_precision = None if model.pipeline.held_out is None else state.precision
    language = settings.names_language or preferred_language(request, model.pipeline.taxonomy)
    predictor = model.predictor(
        top=settings.top,
        max_labels=settings.max_labels,
        precision=settings.precision or default_precision,
        back_off=settings.back_off,
        within=tuple(settings.within),
        exclude=tuple(settings.exclude),
        within_column=settings.within_column,
        names_language=language,
    )
    texts, unknown_columns = _as_texts(inputs, predictor)
    predictions, model_warnings = await state.batcher.predict(model, predictor, texts)

    warnings = [flags_as_fields(warning) for warning in model_warnings]
    # A misspelt setting would otherwise change the prediction in silence.
    if ignored := sorted([*(settings.model_extra or ()), *unknown_columns]):
        warnings.append(f"Ignored what is not known here: {quote_list(ignored)}.")
    return _Result(predictor, texts, predictions, warnings)


def _as_texts(inputs: list[Any], predictor: Predictor) -> tuple[Texts, set[str]]:
    """From strings or from rows, any of them null. Also returns the columns that nothing reads."""
    if not any(isinstance(item, dict) for item in inputs):
        if column := predictor.options.within_column:
            raise InputError(f"Send each text as an object, with {quote(column)} beside it.")
        return Texts((tuple(text or "" for text in inputs),)), set()

    columns = predictor.pipeline.training.columns
    extra_columns = [*columns.field, *dict(predictor.options.extra_columns)]
    read_columns = dict.fromkeys([*columns.text, *extra_columns])
    rows = [row or {} for row in inputs]
    sent_columns = {name for row in rows for name in row}
    unknown_columns = sent_columns - read_columns.keys()
    if unknown_columns and sent_columns.isdisjoint(columns.text):
        raise InputError(
            f"There is no column {quote(min(unknown_columns))}, "
            f"only {quote_list(read_columns, 30)}."
        )

    rows = _CHECKED_ROWS.validate_python(
        [{name: row[name] for name in read_columns if name in row} for row in rows]
    )
    texts = tuple(tuple(as_text(row.get(name)) for row in rows) for name in columns.text)
    extra_cells = {
        name: tuple(as_id(row[name]) if name in row else ABSENT for row in rows)
        for name in extra_columns
    }
    return Texts(texts, extra_cells), unknown_columns

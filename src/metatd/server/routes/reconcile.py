"""The Reconciliation Service API 0.2, for OpenRefine. Other sites may call it, so it only reads.

In its terms a class is an entity, and also a type under which a query can be kept.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from importlib.metadata import version
from typing import Annotated, Any, Literal
from urllib.parse import quote as url_quote

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, Json

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.io.cells import as_text, column_key
from metatd.model.predictions import Prediction
from metatd.server.errors import ERROR_RESPONSES
from metatd.server.paths import RECONCILE
from metatd.server.registry import LoadedModel
from metatd.server.routes.common import MAX_BATCH, RequestBody, Text, openapi_form, read_form
from metatd.server.search import ClassDetail, ClassRef, ClassWithPath
from metatd.server.state import AppState, model_for, state_of

_ANY_CLASS = ClassRef(id="http://www.w3.org/2004/02/skos/core#Concept", name="Any class")
_DEFAULT_PRECISION = 0.9
_MAX_CANDIDATES = 100
_SUGGESTIONS_PER_PAGE = 20
_MAX_LEVEL_PROPERTIES = 20

JsonObject = dict[str, Any]
Precision = Annotated[float | None, Query(gt=0, le=1, description="That a match must reach.")]


class Entity(RequestBody):
    id: Text
    name: Text = ""


PropertyValue = Text | bool | int | float | Entity | None


class Property(RequestBody):
    pid: str
    v: PropertyValue | list[PropertyValue]


class ReconciliationQuery(RequestBody):
    query: Text | int | float = ""
    type: str | Annotated[list[str], Field(max_length=1000)] = ""
    limit: Annotated[int, Field(ge=1)] = 5
    properties: list[Property] = Field(default_factory=list)


class PropertyRef(RequestBody):
    id: str


class ExtensionQuery(RequestBody):
    ids: Annotated[list[str], Field(max_length=10_000)]
    properties: Annotated[list[PropertyRef], Field(max_length=50)]


QueryBatch = Annotated[dict[str, ReconciliationQuery], Field(max_length=MAX_BATCH)]


class ReconcileRequest(BaseModel):
    """With neither field, it asks for the manifest."""

    queries: Json[QueryBatch] | None = None
    extend: Json[ExtensionQuery] | None = None


# The same request as OpenAPI sees it, before the JSON in each field is parsed.
class ReconcileForm(BaseModel):
    queries: str = Field("", description="A batch of queries, as JSON.")
    extend: str = Field("", description="A data extension query, as JSON.")


class SuggestItem(ClassRef):
    description: str = ""


class SuggestResponse(BaseModel):
    result: list[SuggestItem]


class PropertyProposals(BaseModel):
    type: str
    properties: list[ClassRef]


router = APIRouter(prefix=RECONCILE, responses=ERROR_RESPONSES, tags=["Reconciliation"])


@router.get("/{name}")
async def by_get(
    request: Request,
    name: str,
    queries: str | None = None,
    extend: str | None = None,
    precision: Precision = None,
) -> JsonObject:
    """The manifest; with `queries`, their candidates; with `extend`, classes' properties."""
    body = ReconcileRequest.model_validate({"queries": queries, "extend": extend})
    return await _respond(request, name, body, precision)


@router.post("/{name}", openapi_extra=openapi_form(ReconcileForm))
async def by_post(request: Request, name: str, precision: Precision = None) -> JsonObject:
    """The same, from a form."""
    body = await read_form(request, ReconcileRequest)
    return await _respond(request, name, body, precision)


@router.get("/{name}/suggest/{kind}")
def suggest(
    request: Request,
    name: str,
    kind: Literal["entity", "type", "property"],
    prefix: Annotated[str, Query(max_length=2000)] = "",
    cursor: Annotated[int, Query(ge=0, le=1000)] = 0,
) -> SuggestResponse:
    """Completes what a user types."""
    end = cursor + _SUGGESTIONS_PER_PAGE
    items = _completions(model_for(request, name), kind, prefix, limit=end)
    return SuggestResponse(result=items[cursor:end])


@router.get("/{name}/properties")
def propose(
    request: Request,
    name: str,
    type: str = "",
    limit: Annotated[int | None, Query(ge=0)] = None,
) -> PropertyProposals:
    """What a reconciled column can be extended with."""
    properties = _class_properties(model_for(request, name))
    return PropertyProposals(type=type, properties=properties[:limit])


@router.get("/{name}/preview", response_class=HTMLResponse)
def preview(request: Request, name: str, id: str) -> str:
    """A small page about one class."""
    return _preview_page(model_for(request, name).search.detail(id))


async def _respond(
    request: Request, name: str, body: ReconcileRequest, precision: float | None
) -> JsonObject:
    state = state_of(request)
    model = model_for(request, name)
    if body.queries is not None:
        return await _reconcile(state, model, body.queries, precision)
    if body.extend is not None:
        return await asyncio.to_thread(_extend, model, body.extend)
    return _manifest(model, base_url=state.public_url or str(request.base_url))


def _as_entity(ref: ClassRef) -> JsonObject:
    return {"id": ref.id, "name": ref.name or ref.id}


def _description(class_: ClassWithPath) -> str:
    ancestors = [ancestor.name or ancestor.id for ancestor in class_.path]
    return " > ".join([*ancestors, class_.id])


def _manifest(model: LoadedModel, base_url: str) -> JsonObject:
    url = f"{base_url.rstrip('/')}{RECONCILE}/{url_quote(model.name)}"
    preview_url = url + "/preview?id={{id}}"
    return {
        "versions": ["0.2"],
        "name": model.name,
        "serviceVersion": f"metatd {version('metatd')}",
        "identifierSpace": model.urn_prefix,
        "schemaSpace": _ANY_CLASS.id,
        "defaultTypes": [_as_entity(_ANY_CLASS)],
        "batchSize": MAX_BATCH // 10,
        "view": {"url": preview_url},
        "preview": {"url": preview_url, "width": 400, "height": 110},
        "suggest": {
            kind: {"service_url": url, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        },
        "extend": {"propose_properties": {"service_url": url, "service_path": "/properties"}},
    }


async def _reconcile(
    state: AppState, model: LoadedModel, queries: QueryBatch, precision: float | None
) -> JsonObject:
    if precision is None and model.pipeline.held_out:
        precision = state.precision or _DEFAULT_PRECISION

    # Queries with the same options are predicted together.
    groups: dict[tuple[tuple[str, ...], int], QueryBatch] = defaultdict(dict)
    for key, query in queries.items():
        groups[_within(query), min(query.limit, _MAX_CANDIDATES)][key] = query

    results: JsonObject = dict.fromkeys(queries)  # In the order of the request.
    for (within, top), group in groups.items():
        texts = model.texts_from(
            [(as_text(query.query), _cells(query)) for query in group.values()]
        )
        predictor = model.predictor(top=top, precision=precision, within=within)
        predictions, _ = await state.batcher.predict(model, predictor, texts)
        results |= await asyncio.to_thread(_results, model, group, predictions)
    return results


def _within(query: ReconciliationQuery) -> tuple[str, ...]:
    """The classes under which the candidates must lie, if any."""
    types = [query.type] if isinstance(query.type, str) else query.type
    return () if _ANY_CLASS.id in types else tuple(filter(None, types))


def _cells(query: ReconciliationQuery) -> dict[str, str]:
    """A query's properties are the other columns of its row."""
    cells = {}
    for property_ in query.properties:
        values = property_.v if isinstance(property_.v, list) else [property_.v]
        texts = [value.id if isinstance(value, Entity) else as_text(value) for value in values]
        cells[property_.pid] = " ".join(texts)
    return cells


def _results(
    model: LoadedModel, queries: QueryBatch, predictions: Sequence[Prediction]
) -> JsonObject:
    return {
        key: {"result": _candidates(model, query, prediction)}
        for (key, query), prediction in zip(queries.items(), predictions, strict=True)
    }


def _candidates(
    model: LoadedModel, query: ReconciliationQuery, prediction: Prediction
) -> list[JsonObject]:
    matches = prediction.labels if prediction.status == "auto" else []
    scores = {id: round(100 * score, 2) for id, _, score in prediction.suggestions}
    # A cell that holds a class's id or name should find it, though only the model gives a match.
    named_class = _class_named_by(model, query)
    if named_class and named_class not in matches:
        scores[named_class] = min([100.0, *(scores.get(id, 100.0) for id in matches)])

    ranked = sorted(scores, key=lambda id: (id not in matches, -scores[id]))
    candidates = []
    for id in ranked[: query.limit]:
        class_ = model.search.with_path(model.pipeline.taxonomy.number(id))
        candidates.append(
            {
                **_as_entity(class_),
                "description": _description(class_),
                "type": [_as_entity(type) for type in (_ANY_CLASS, *class_.path[:1])],
                "score": scores[id],
                "match": id in matches,
            }
        )
    return candidates


def _class_named_by(model: LoadedModel, query: ReconciliationQuery) -> str | None:
    """The class whose id or name is the query's text, if it is of the type asked for."""
    taxonomy = model.pipeline.taxonomy
    id = model.matcher.match(as_text(query.query))
    if not id or not model.pipeline.real_labels([id]):
        return None
    within = _within(query)
    lineage = {taxonomy.ids[n] for n in taxonomy.distances_up(taxonomy.number(id))}
    return None if within and lineage.isdisjoint(within) else id


def _completions(model: LoadedModel, kind: str, typed: str, limit: int) -> list[SuggestItem]:
    def matching(refs: Sequence[ClassRef]) -> list[SuggestItem]:
        key = column_key(typed)
        return [SuggestItem(**dict(ref)) for ref in refs if key in column_key(ref.name)]

    if kind == "property":
        columns = [ClassRef(id=name, name=name) for name in dict.fromkeys(model.metadata_columns)]
        return matching(columns + _class_properties(model))
    items = matching([_ANY_CLASS]) if kind == "type" else []
    for class_ in model.search.find(typed, limit):
        items.append(SuggestItem(**_as_entity(class_), description=_description(class_)))
    return items


def _class_properties(model: LoadedModel) -> list[ClassRef]:
    depth = min(max(model.pipeline.taxonomy.levels), _MAX_LEVEL_PROPERTIES)
    ids = ["id", "name", "parent", "ancestors", "path", "notation", "uri"]
    ids += [f"level_{level}" for level in range(1, depth + 1)]
    return [ClassRef(id=id, name=id.replace("_", " ")) for id in ids]


def _extend(model: LoadedModel, query: ExtensionQuery) -> JsonObject:
    available = {ref.id: ref for ref in _class_properties(model)}
    requested = [ref.id for ref in query.properties]
    if unknown := set(requested) - available.keys():
        raise InputError(
            f"A class has no property {quote(min(unknown))}, only {quote_list(available, 30)}."
        )
    rows = {}
    for id in query.ids:
        values = _property_values(model, id) if id in model.pipeline.taxonomy else {}
        rows[id] = {name: values.get(name, []) for name in requested}
    return {"meta": [_as_entity(available[name]) for name in requested], "rows": rows}


def _property_values(model: LoadedModel, id: str) -> dict[str, list[JsonObject]]:
    taxonomy = model.pipeline.taxonomy
    class_number = taxonomy.number(id)
    class_ = model.search.with_path(class_number)
    lineage = [_as_entity(ref) for ref in (*class_.path, class_)]
    texts = {
        "id": id,
        "name": class_.name,
        "path": " > ".join(entity["name"] for entity in lineage),
        "notation": taxonomy.notation(id),
        "uri": taxonomy.uri(id),
    }
    parents = model.search.refs(taxonomy.parent_lists[class_number])
    return {
        **{name: [{"str": text}] for name, text in texts.items() if text},
        **{f"level_{level}": [entity] for level, entity in enumerate(lineage, 1)},
        "parent": [_as_entity(parent) for parent in parents],
        "ancestors": lineage[:-1],
    }


def _preview_page(class_: ClassDetail) -> str:
    path = " > ".join(ancestor.name or ancestor.id for ancestor in class_.path)
    lines = [path, *class_.notes, *class_.synonyms]
    title = escape(f"{class_.id} {class_.name}")
    return (
        f'<!doctype html><meta charset="utf-8"><title>{title}</title>'
        f'<body style="font: 13px/1.35 system-ui, sans-serif; margin: 6px"><b>{title}</b>'
        + "".join(f'<p style="margin: 4px 0">{escape(line)}</p>' for line in lines if line)
    )

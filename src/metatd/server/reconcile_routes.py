"""The Reconciliation Service API 0.2. Other sites may call it, so it changes nothing."""

import asyncio
from collections import defaultdict
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, Literal
from urllib.parse import quote as in_uri

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from metatd.core.messages import quote
from metatd.io.cells import as_text, column_key
from metatd.server import reconciling
from metatd.server.context import Context, form_of, takes_form
from metatd.server.reconcile_schemas import (
    Asked,
    Call,
    CallForm,
    Offered,
    Offers,
    Proposals,
    Reply,
)
from metatd.server.reconciling import ANY_CLASS
from metatd.server.refusals import ERRORS, RECONCILE
from metatd.server.schemas import MAX_BATCH, Named
from metatd.server.served import Served

_PRECISION = 0.9
_MOST_CANDIDATES, _OFFERS = 100, 20

Precision = Annotated[float | None, Query(gt=0, le=1, description="That a match must reach.")]


def _manifest(served: Served, base: str) -> Reply:
    own = f"{base}{RECONCILE}/{in_uri(served.name)}"
    page = f"{own}/preview?id={{{{id}}}}"
    return {
        "versions": ["0.2"],
        "name": served.name,
        "serviceVersion": f"metatd {version('metatd')}",
        "identifierSpace": served.urn,
        "schemaSpace": ANY_CLASS.id,
        "defaultTypes": [reconciling.entity(ANY_CLASS)],
        "batchSize": MAX_BATCH // 10,
        "view": {"url": page},
        "preview": {"url": page, "width": 400, "height": 110},
        "suggest": {
            kind: {"service_url": own, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type", "property")
        },
        "extend": {"propose_properties": {"service_url": own, "service_path": "/properties"}},
    }


def reconcile_routes(context: Context) -> APIRouter:
    routes = APIRouter(prefix=RECONCILE, responses=ERRORS, tags=["Reconciliation"])

    async def reconciled(
        served: Served, queries: dict[str, Asked], precision: float | None
    ) -> Reply:
        if precision is None and served.pipeline.held_out:
            precision = context.precision or _PRECISION
        alike, results = defaultdict(list), dict[str, Any].fromkeys(queries)
        for key, asked in queries.items():
            alike[reconciling.scope_of(asked), min(asked.limit, _MOST_CANDIDATES)].append(key)
        for (scope, top), keys in alike.items():
            own = [queries[key] for key in keys]
            texts = served.texts_of([(as_text(q.query), reconciling.cells_of(q)) for q in own])
            predictor = served.predictor(top=top, precision=precision, within=scope)
            predictions, _ = await context.gathering.answer(served, predictor, texts)
            found = map(partial(reconciling.candidates, served), own, predictions)
            for key, candidates in zip(keys, await asyncio.to_thread(list, found), strict=True):
                results[key] = {"result": candidates}
        return results

    async def reply(request: Request, name: str, call: Call, precision: float | None) -> Reply:
        served = context.served(request, name)
        if call.queries is not None:
            return await reconciled(served, call.queries, precision)
        if call.extend is not None:
            return await asyncio.to_thread(reconciling.extended, served, call.extend)
        return _manifest(served, context.base_url(request))

    @routes.get("/{name}")
    async def by_get(
        request: Request,
        name: str,
        queries: str | None = None,
        extend: str | None = None,
        precision: Precision = None,
    ) -> Reply:
        """The manifest; with `queries`, their candidates; with `extend`, classes' properties."""
        call = Call.model_validate({"queries": queries, "extend": extend})
        return await reply(request, name, call, precision)

    @routes.post("/{name}", openapi_extra=takes_form(CallForm))
    async def by_post(request: Request, name: str, precision: Precision = None) -> Reply:
        """The same, from a form."""
        return await reply(request, name, await form_of(request, Call), precision)

    @routes.get("/{name}/suggest/{kind}")
    def suggest(
        request: Request,
        name: str,
        kind: Literal["entity", "type", "property"],
        prefix: Annotated[str, Query(max_length=2000)] = "",
        cursor: Annotated[int, Query(ge=0, le=1000)] = 0,
    ) -> Offers:
        """Completes what a user types."""
        served, end = context.served(request, name), cursor + _OFFERS
        plain: list[Named] = [ANY_CLASS] * (kind == "type")
        if kind == "property":
            plain = reconciling.input_properties(served) + reconciling.class_properties(served)
        found = [
            Offered(**dict(own)) for own in plain if column_key(prefix) in column_key(own.name)
        ]
        for own in served.catalogue.search(prefix, end) if kind != "property" else ():
            found.append(
                Offered(**reconciling.entity(own), description=reconciling.description(own))
            )
        return Offers(result=found[cursor:end])

    @routes.get("/{name}/properties")
    def propose(
        request: Request,
        name: str,
        type: str = "",
        limit: Annotated[int | None, Query(ge=0)] = None,
    ) -> Proposals:
        """What a reconciled column can be extended with."""
        offered = reconciling.class_properties(context.served(request, name))
        return Proposals(type=type, properties=offered[:limit])

    @routes.get("/{name}/preview", response_class=HTMLResponse)
    def preview(request: Request, name: str, id: str) -> str:
        """A small page about one class."""
        if id not in (taxonomy := (served := context.served(request, name)).pipeline.taxonomy):
            raise HTTPException(404, f"The taxonomy has no class {quote(id)}.")
        return reconciling.preview(served, taxonomy.number(id))

    return routes

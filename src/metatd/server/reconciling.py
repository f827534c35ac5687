"""A model's answers and classes, as reconciliation clients know them."""

from collections.abc import Sequence
from html import escape
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.io.cells import as_text
from metatd.model.predictions import Prediction
from metatd.server.reconcile_schemas import Asked, Entity, Extension
from metatd.server.schemas import Named, Placed
from metatd.server.served import Served

ANY_CLASS = Named(id="http://www.w3.org/2004/02/skos/core#Concept", name="Any class")
_MOST_LEVELS = 20  # That are offered as properties.


def entity(own: Named) -> dict[str, Any]:
    return {"id": own.id, "name": own.name or own.id}


def description(placed: Placed) -> str:
    return " > ".join([*(above.name or above.id for above in placed.path), placed.id])


def cells_of(asked: Asked) -> dict[str, str]:
    cells = {}
    for one in asked.properties:
        values = one.v if isinstance(one.v, list) else [one.v]
        cells[one.pid] = " ".join(v.id if isinstance(v, Entity) else as_text(v) for v in values)
    return cells


def scope_of(asked: Asked) -> tuple[str, ...]:
    """A type is a class, under which the search stays."""
    types = [asked.type] if isinstance(asked.type, str) else asked.type
    return () if ANY_CLASS.id in types else tuple(filter(None, types))


def candidates(served: Served, asked: Asked, prediction: Prediction) -> list[dict[str, Any]]:
    taxonomy, scope = served.pipeline.taxonomy, scope_of(asked)
    matches = prediction.labels if prediction.status == "auto" else []
    scores = {one.id: round(100 * one.score, 2) for one in prediction.suggestions}
    # A cell that holds a class's id or name should find it, though only the model gives a match.
    named = served.matcher.match(as_text(asked.query))
    if named and named != served.pipeline.uncodable_id and named not in matches:
        above = {taxonomy.ids[n] for n in taxonomy.distances_up(taxonomy.number(named))}
        if not scope or not above.isdisjoint(scope):
            scores[named] = min([100.0, *(scores.get(id, 100.0) for id in matches)])
    found = []
    for id in sorted(scores, key=lambda id: (id not in matches, -scores[id]))[: asked.limit]:
        placed = served.catalogue.placed(taxonomy.number(id))
        types = [entity(own) for own in (ANY_CLASS, *placed.path[:1])]
        own = {"description": description(placed), "type": types, "score": scores[id]}
        found.append(entity(placed) | own | {"match": id in matches})
    return found


def input_properties(served: Served) -> list[Named]:
    """The other columns that a query can bring."""
    texts = served.pipeline.training.columns.text
    names = dict.fromkeys([*texts * (len(texts) > 1), *served.side_columns])
    return [Named(id=name, name=name) for name in names]


def class_properties(served: Served) -> list[Named]:
    own = ["id", "name", "parent", "ancestors", "path", "notation", "uri"]
    levels = range(1, min(max(served.pipeline.taxonomy.levels), _MOST_LEVELS) + 1)
    return [Named(id=id, name=id.replace("_", " ")) for id in own + [f"level_{n}" for n in levels]]


def extended(served: Served, asked: Extension) -> dict[str, Any]:
    taxonomy, known = served.pipeline.taxonomy, {own.id: own for own in class_properties(served)}
    wanted = [one.id for one in asked.properties]
    if unknown := set(wanted) - known.keys():
        raise InputError(
            f"A class has no property {quote(min(unknown))}, only {quote_list(known, 30)}."
        )

    def values(id: str) -> dict[str, Sequence[dict[str, Any]]]:
        placed = served.catalogue.placed(number := taxonomy.number(id))
        lineage = [entity(own) for own in (*placed.path, placed)]
        texts = {"id": id, "name": placed.name, "path": " > ".join(own["name"] for own in lineage)}
        texts |= {"notation": taxonomy.notation(id), "uri": taxonomy.uri(id)}
        return {
            **{name: [{"str": text}] for name, text in texts.items() if text},
            **{f"level_{level}": [own] for level, own in enumerate(lineage, 1)},
            "parent": list(map(entity, served.catalogue.named(taxonomy.parent_lists[number]))),
            "ancestors": lineage[:-1],
        }

    rows = {id: values(id) if id in taxonomy else {} for id in asked.ids}
    return {
        "meta": [entity(known[name]) for name in wanted],
        "rows": {id: {name: own.get(name, []) for name in wanted} for id, own in rows.items()},
    }


def preview(served: Served, number: int) -> str:
    found = served.catalogue.describe(number)
    lines = [" > ".join(own.name or own.id for own in found.path), *found.notes, *found.synonyms]
    title = escape(f"{found.id} {found.name}")
    return (
        f'<!doctype html><meta charset="utf-8"><title>{title}</title>'
        f'<body style="font: 13px/1.35 system-ui, sans-serif; margin: 6px"><b>{title}</b>'
        + "".join(f'<p style="margin: 4px 0">{escape(line)}</p>' for line in lines if line)
    )

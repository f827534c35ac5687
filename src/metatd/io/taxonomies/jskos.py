"""JSKOS, and other JSON whose records have SKOS's words for keys."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id
from metatd.io.taxonomies.concepts import Concept, draft_of
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions, check_size


def is_jskos(record: object) -> bool:
    return isinstance(record, dict) and isinstance(record.get("prefLabel"), dict)


def _listed(value: Any) -> list[Any]:
    return [item for item in (value if isinstance(value, list) else [value]) if item]


def _uri(record: Any) -> str:
    if isinstance(record, str):
        return as_id(record)
    return as_id(record.get("uri") or record.get("id") or _listed(record["notation"])[0])


def _texts(record: Any, *names: str) -> list[str]:
    by_language = (found for name in names for found in (record.get(name) or {}).values())
    return [as_id(text) for found in by_language for text in _listed(found)]


def read_jskos(origin: str, records: Iterable[Any], hints: TaxonomyOptions) -> Draft:
    concepts: defaultdict[str, Concept] = defaultdict(Concept)
    queue, below = list(records), []
    try:
        for record in queue:
            check_size(len(queue))
            concept = concepts[uri := _uri(record)]
            notations = _listed(record.get("notation") or record.get("qcode"))
            concept.notation = concept.notation or as_id(notations[:1])
            names = record.get("prefLabel", {})
            concept.labels |= {tag.lower(): as_id(names[tag]) for tag in names if tag != "-"}
            concept.synonyms += _texts(record, "altLabel", "hiddenLabel")
            concept.notes += _texts(record, "definition", "scopeNote", "note", "example")
            concept.broader += map(_uri, _listed(record.get("broader")))
            gone = record.get("deprecated") or record.get("retired")
            concept.deprecated |= bool(gone) and str(gone).lower() != "false"
            for key in ("replacedBy", "isReplacedBy"):
                concept.replaced_by += map(_uri, _listed(record.get(key)))
            for child in _listed(record.get("narrower")):
                below.append((uri, _uri(child)))
                queue += [child] * isinstance(child, dict)
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{origin} has a concept that is not JSKOS: {quote(record, 120)}."
        ) from error
    # A link may give the notation in place of the URI.
    uris = {c.notation: uri for uri, c in concepts.items()} | {uri: uri for uri in concepts}
    for parent, child in below:
        concepts[uris.get(child, child)].broader.append(parent)
    for concept in concepts.values():
        concept.broader = [uris.get(link, link) for link in concept.broader]
        concept.replaced_by = [uris.get(link, link) for link in concept.replaced_by]
    return draft_of("JSKOS", concepts, hints)

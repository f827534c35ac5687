"""JSKOS, which is SKOS as JSON records."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions, check_size
from metatd.io.taxonomies.concepts import NOTE_NAMES, SYNONYM_NAMES, Concept, from_concepts


def is_jskos(record: object) -> bool:
    """Any JSON record with SKOS's words for keys counts."""
    return isinstance(record, dict) and isinstance(record.get("prefLabel"), dict)


def read_jskos(origin: str, records: Iterable[Any], options: TaxonomyOptions) -> TaxonomyBuilder:
    concepts: defaultdict[str, Concept] = defaultdict(Concept)
    narrower_links = []
    queue = list(records)  # It grows, since a record may hold its children's records.
    for record in queue:
        check_size(len(queue))
        try:
            uri = _jskos_uri(record)
            _add_jskos_record(concepts[uri], record)
            for child in _as_list(record.get("narrower")):
                narrower_links.append((uri, _jskos_uri(child)))
                if isinstance(child, dict):
                    queue.append(child)
        except (LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{origin} has a concept that is not JSKOS: {quote(record, 120)}."
            ) from error

    # A link may give the notation in place of the URI.
    uris = {concept.notation: uri for uri, concept in concepts.items()}
    uris |= {uri: uri for uri in concepts}
    for parent, child in narrower_links:
        concepts[uris.get(child, child)].broader.append(parent)
    for concept in concepts.values():
        concept.broader = [uris.get(link, link) for link in concept.broader]
        concept.replaced_by = [uris.get(link, link) for link in concept.replaced_by]
    return from_concepts("JSKOS", concepts, options)


def _add_jskos_record(concept: Concept, record: Any) -> None:
    """Several records may describe one concept."""
    notations = _as_list(record.get("notation") or record.get("qcode"))
    concept.notation = concept.notation or as_id(notations[:1])
    concept.other_notations += map(as_id, notations)
    labels = record.get("prefLabel", {})
    concept.labels |= {tag.lower(): as_id(labels[tag]) for tag in labels if tag != "-"}
    concept.synonyms += _jskos_texts(record, SYNONYM_NAMES)
    concept.notes += _jskos_texts(record, NOTE_NAMES)
    concept.broader += map(_jskos_uri, _as_list(record.get("broader")))
    deprecated = record.get("deprecated") or record.get("retired")
    concept.deprecated |= bool(deprecated) and str(deprecated).lower() != "false"
    for key in ("replacedBy", "isReplacedBy"):
        concept.replaced_by += map(_jskos_uri, _as_list(record.get(key)))


def _as_list(value: Any) -> list[Any]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if item]


def _jskos_uri(record: Any) -> str:
    if isinstance(record, str):
        return as_id(record)
    return as_id(record.get("uri") or record.get("id") or _as_list(record["notation"])[0])


def _jskos_texts(record: Any, keys: Iterable[str]) -> list[str]:
    """The texts under these keys, in all languages."""
    texts: list[str] = []
    for key in keys:
        for in_one_language in (record.get(key) or {}).values():
            texts += map(as_id, _as_list(in_one_language))
    return texts

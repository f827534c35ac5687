"""SKOS in any syntax of RDF, and class hierarchies in RDFS or OWL."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from metatd.core.errors import InputError, import_extra
from metatd.io.cells import as_id
from metatd.io.files import reading
from metatd.io.taxonomies.concepts import Concept, draft_of
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.source import COLUMN_HINTS, Format, Source

Facts = dict[str, list[Any]]  # One subject's objects, by predicate.

_SYNTAXES = {"ttl": "TURTLE", "nt": "N_TRIPLES", "n3": "N3", "jsonld": "JSON_LD"}
_SYNTAXES |= dict.fromkeys(("rdf", "xml", "owl", "skos"), "RDF_XML")
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_TERMS = "http://purl.org/dc/terms/"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_BASE = "file:///"
# Vocabularies have their own words for it, as a property, a type or a status.
_DEPRECATED = re.compile(r"[/#](deprecated|retired)(concept|class)?$", re.IGNORECASE)


def _id(term: Any) -> str:
    """An IRI that the file gives as relative stays so."""
    value: str = term.value
    return value.removeprefix(_BASE).lstrip("#") if value.startswith(_BASE) else value


def _parse(source: Source, rdf: Any) -> dict[str, Facts]:
    with reading(source.path) as file:
        content = file.read().removeprefix(b"\xef\xbb\xbf")
    syntax = _SYNTAXES[source.suffix]
    if syntax == "RDF_XML":
        if b"22-rdf-syntax-ns" not in content and content.lstrip().startswith(b"<"):
            raise InputError(
                f"{source.origin} is XML, but not RDF. Use the list's edition in SKOS, JSON, CSV "
                "or a spreadsheet, or write its codes, parents and names to a table."
            )
        # RDF/XML forbids an attribute without a namespace, and publishers write this one.
        content = re.sub(rb'(<[\w:]+Label)\s+lang=(?=["\'])', rb"\1 xml:lang=", content)
    facts: defaultdict[str, Facts] = defaultdict(dict)
    try:
        for triple in rdf.parse(
            content, getattr(rdf.RdfFormat, syntax), base_iri=_BASE, lenient=True
        ):
            facts[_id(triple.subject)].setdefault(triple.predicate.value, []).append(triple.object)
    except SyntaxError as error:
        raise InputError(f"Cannot read {source.origin} as RDF: {error.msg}.") from error
    return facts


def _is_deprecated(own: Facts) -> bool:
    return any(
        term.value.strip().lower() not in ("false", "0", "")
        if _DEPRECATED.search(predicate)
        else _DEPRECATED.search(term.value)
        for predicate, terms in own.items()
        if predicate == _TYPE or predicate.endswith("status") or _DEPRECATED.search(predicate)
        for term in terms
    )


def _is_concept(own: Facts) -> bool:
    types = {term.value for term in own.get(_TYPE, ())}
    # Publishers give some classes types of their own, and documents may carry any notation.
    placed = any(
        _SKOS + mark in own for mark in ("broader", "narrower", "topConceptOf", "notation")
    )
    withdrawn = _SKOS + "prefLabel" in own and _is_deprecated(own)
    return _SKOS + "ConceptScheme" not in types and (
        placed or _SKOS + "Concept" in types or withdrawn
    )


def _classes(facts: dict[str, Facts]) -> list[str]:
    """Those of an ontology. Restrictions are classes too, but have no IRI and no label."""
    kinds = {_OWL + "Class", _RDFS + "Class"}
    return [
        uri
        for uri, own in facts.items()
        if kinds.intersection(term.value for term in own.get(_TYPE, ()))
        and (":" in uri or _RDFS + "label" in own)
        and uri != _OWL + "Thing"
    ]


def _read(source: Source) -> Draft:
    rdf = import_extra("pyoxigraph", "skos")
    facts = _parse(source, rdf)

    def literals(own: Facts, *names: str) -> Iterator[Any]:
        for name in names:
            labels = (facts.get(_id(label), {}) for label in own.get(_XL + name, ()))
            nested = [form for label in labels for form in label.get(_XL + "literalForm", ())]
            terms = [*own.get(_SKOS + name, ()), *nested]
            yield from (term for term in terms if isinstance(term, rdf.Literal))

    def links(own: Facts, predicate: str) -> list[str]:
        return [_id(term) for term in own.get(predicate, ())]

    how, uris = "SKOS", [uri for uri, own in facts.items() if _is_concept(own)]
    if not uris:
        how, uris = "classes and their subclasses in RDF", _classes(facts)
    if not uris:
        raise InputError(f"{source.origin} holds no SKOS concepts, and no RDFS or OWL classes.")
    concepts = defaultdict(Concept, {uri: Concept() for uri in uris})
    listed = set(uris)
    for uri in uris:
        own, concept = facts[uri], concepts[uri]
        concept.notation = next((as_id(term.value) for term in literals(own, "notation")), "")
        plain = [term for term in own.get(_RDFS + "label", ()) if isinstance(term, rdf.Literal)]
        preferred = list(literals(own, "prefLabel")) or plain[::-1]
        concept.labels = {(term.language or "").lower(): as_id(term.value) for term in preferred}
        others = [*plain, *literals(own, "altLabel", "hiddenLabel")]
        concept.synonyms = [as_id(term.value) for term in others]
        notes = literals(own, "definition", "scopeNote", "note", "example")
        concept.notes = [as_id(term.value) for term in notes]
        concept.broader += links(own, _SKOS + "broader")
        if how != "SKOS":
            concept.broader += [up for up in links(own, _RDFS + "subClassOf") if up in listed]
        concept.deprecated = _is_deprecated(own)
        concept.replaced_by += links(own, _TERMS + "isReplacedBy")
        for child in links(own, _SKOS + "narrower"):
            concepts[child].broader.append(uri)
        for old in links(own, _TERMS + "replaces"):
            if old in listed and _is_deprecated(facts[old]):
                concepts[old].replaced_by.append(uri)
    return draft_of(how, concepts, source.hints)


RDF = Format(lambda source: source.suffix in _SYNTAXES, _read, ("sheet", "encoding", *COLUMN_HINTS))

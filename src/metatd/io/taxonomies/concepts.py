"""SKOS in RDF, and JSKOS in JSON."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from metatd.core.errors import InputError, counted, import_extra, quote, some
from metatd.core.files import FilePath
from metatd.io.cells import as_id
from metatd.io.files import name_of, reading, suffix_of
from metatd.io.taxonomies.draft import Draft, check_size
from metatd.io.taxonomies.grid import mostly

RDF_FORMATS = {"ttl": "TURTLE", "nt": "N_TRIPLES", "n3": "N3", "jsonld": "JSON_LD"}
RDF_FORMATS |= dict.fromkeys(("rdf", "xml", "owl", "skos"), "RDF_XML")
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_SYNONYMS = ("altLabel", "hiddenLabel")
_NOTES = ("definition", "scopeNote", "note", "example")


@dataclass
class Concept:
    notation: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # By language.
    synonyms: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    broader: list[str] = field(default_factory=list)


def _draft(how: str, concepts: dict[str, Concept], language: str | None) -> Draft:
    needed = {uri for concept in concepts.values() for uri in concept.broader}
    bare = [
        u for u, c in concepts.items() if not (c.notation or c.labels or c.synonyms or u in needed)
    ]
    if len(bare) < len(concepts) / 2:
        concepts = {uri: concepts[uri] for uri in concepts.keys() - bare}
    uses = Counter(concept.notation for concept in concepts.values() if concept.notation)
    ids = {uri: c.notation for uri, c in concepts.items() if uses[c.notation] == 1}
    ids = ids if mostly(len(ids), len(concepts) - len(needed - ids.keys())) else {}
    languages = Counter(tag for concept in concepts.values() for tag in sorted(concept.labels))
    if language is not None and (language := language.lower()) not in languages:
        raise InputError(
            f"No name is in the language {quote(language)}. There are {some(languages, 30)}."
        )
    preferred = [language, *sorted(languages, key=lambda tag: (-languages[tag], tag != "en", tag))]

    draft = Draft(f"{how}, with {'notations' if ids else 'URIs'} as ids")
    for uri, concept in concepts.items():
        entry = draft.add(id := ids.get(uri, uri))
        for name in [
            *(concept.labels[t] for t in preferred if t in concept.labels),
            *concept.synonyms,
        ]:
            draft.add(id, name=name)
        entry.uri, entry.notes = uri, concept.notes
        entry.parents = list(dict.fromkeys(ids.get(up, up) for up in concept.broader if up != uri))
    if bare and bare[0] not in concepts:
        draft.warnings.append(
            f"passed over {counted(len(bare), 'concept')} with no notation or name: {some(bare)}"
        )
    return draft


def read_skos(path: FilePath, language: str | None) -> Draft:
    rdf = import_extra("pyoxigraph", "skos")
    facts: defaultdict[str, defaultdict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    try:
        with reading(path) as file:
            syntax = getattr(rdf.RdfFormat, RDF_FORMATS[suffix_of(path)])
            content = file.read().removeprefix(b"\xef\xbb\xbf")
        for triple in rdf.parse(content, syntax, base_iri="file:///", lenient=True):
            facts[triple.subject.value][triple.predicate.value].append(triple.object)
    except SyntaxError as error:
        raise InputError(f"Cannot read {name_of(path)} as RDF: {error.msg}.") from error

    def literals(own: dict[str, list[Any]], name: str) -> Iterator[Any]:
        labels: list[dict[str, list[Any]]] = [
            facts.get(label.value) or {} for label in own.get(_XL + name, ())
        ]
        nested = [form for label in labels for form in label.get(_XL + "literalForm", ())]
        return (
            term for term in [*own.get(_SKOS + name, ()), *nested] if isinstance(term, rdf.Literal)
        )

    concepts: defaultdict[str, Concept] = defaultdict(Concept)
    for uri, own in facts.items():
        types = {term.value for term in own.get(_TYPE, ())}
        # Publishers give some classes types of their own, and documents may carry any notation.
        marks = ("broader", "narrower", "topConceptOf", "notation")
        placed = any(_SKOS + mark in own for mark in marks)
        if _SKOS + "ConceptScheme" in types or not (placed or _SKOS + "Concept" in types):
            continue
        concept = concepts[uri]
        concept.notation = next((as_id(term.value) for term in literals(own, "notation")), "")
        concept.labels = {
            term.language or "": as_id(term.value) for term in literals(own, "prefLabel")
        }
        others = [
            *own.get(_RDFS_LABEL, ()),
            *(t for name in _SYNONYMS for t in literals(own, name)),
        ]
        concept.synonyms = [as_id(term.value) for term in others]
        concept.notes = [as_id(term.value) for name in _NOTES for term in literals(own, name)]
        concept.broader += [term.value for term in own.get(_SKOS + "broader", ())]
        for child in own.get(_SKOS + "narrower", ()):
            concepts[child.value].broader.append(uri)
    if not concepts:
        raise InputError(f"{name_of(path)} holds no SKOS concepts.")
    return _draft("SKOS", concepts, language)


def is_jskos(record: object) -> bool:
    return isinstance(record, dict) and isinstance(record.get("prefLabel"), dict)


def read_jskos(origin: str, records: Iterable[Any], language: str | None) -> Draft:
    def texts(record: Any, names: Iterable[str]) -> list[str]:
        lists = [found for name in names for found in (record.get(name) or {}).values()]
        return [
            as_id(text)
            for found in lists
            for text in ([found] if isinstance(found, str) else found)
        ]

    concepts: defaultdict[str, Concept] = defaultdict(Concept)
    queue = list(records)
    try:
        for record in queue:
            check_size(len(queue))
            concept = concepts[uri := as_id(record.get("uri") or record["notation"][0])]
            concept.notation = concept.notation or as_id((record.get("notation") or [""])[0])
            concept.labels |= {
                t.lower(): as_id(name) for t, name in record.get("prefLabel", {}).items()
            }
            concept.synonyms += texts(record, _SYNONYMS)
            concept.notes += texts(record, _NOTES)
            concept.broader += [as_id(up["uri"]) for up in record.get("broader") or () if up]
            queue += [
                {**down, "broader": [{"uri": uri}]} for down in record.get("narrower") or () if down
            ]
    except (LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{origin} has a concept that is not JSKOS: {quote(record, 120)}."
        ) from error
    return _draft("JSKOS", concepts, language)

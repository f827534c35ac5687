"""SKOS in any syntax of RDF, and RDFS and OWL classes."""

import re
from collections import Counter, defaultdict
from typing import Any

from metatd.core.errors import InputError, import_extra
from metatd.io.cells import as_id
from metatd.io.file_kinds import RENAME_TEXT, refuse_known_kind
from metatd.io.files import first_bytes, reading, start_of
from metatd.io.taxonomies.builder import TaxonomyBuilder
from metatd.io.taxonomies.concepts import NOTE_NAMES, SYNONYM_NAMES, Concept, from_concepts
from metatd.io.taxonomies.formats import COLUMN_OPTIONS, TaxonomyFile, TaxonomyFormat
from metatd.io.xml_files import first_characters, text_blocks

_Properties = dict[str, list[Any]]  # One RDF subject's objects, by predicate.

_RDF_SYNTAXES = {  # By suffix.
    "ttl": "TURTLE",
    "nt": "N_TRIPLES",
    "n3": "N3",
    "jsonld": "JSON_LD",
    "rdf": "RDF_XML",
    "xml": "RDF_XML",
    "owl": "RDF_XML",
    "skos": "RDF_XML",
}
_SKOS = "http://www.w3.org/2004/02/skos/core#"
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_RDFS = "http://www.w3.org/2000/01/rdf-schema#"
_OWL = "http://www.w3.org/2002/07/owl#"
_DC_TERMS = "http://purl.org/dc/terms/"
_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
_ENTITY = re.compile(rb"""<!ENTITY[^"'>]*(["'])(.*?)\1""", re.DOTALL)
_LONGEST_ENTITY = 1000
_BASE = "file:///"
# Vocabularies have their own words for it, as a property, a type or a status.
_DEPRECATED = re.compile(r"[/#](deprecated|retired)(concept|class)?$", re.IGNORECASE)
# ISO 25964 and the Getty vocabularies say which kind each link is.
_LINK_NAMESPACES = ("http://purl.org/iso25964/skos-thes#", "http://vocab.getty.edu/ontology#")
_LINK_KINDS = ("Generic", "Partitive", "Instantial")
_XKOS = "http://rdf-vocabulary.ddialliance.org/xkos#"
_BROADER = [
    _SKOS + "broader",
    *(f"{space}broader{kind}" for space in _LINK_NAMESPACES for kind in _LINK_KINDS),
    _XKOS + "specializes",
    _XKOS + "isPartOf",
]
_NARROWER = [
    _SKOS + "narrower",
    *(f"{space}narrower{kind}" for space in _LINK_NAMESPACES for kind in _LINK_KINDS),
    _XKOS + "generalizes",
    _XKOS + "hasPart",
]
# These group concepts, and may have labels and notations as concepts do.
_GROUPINGS = {
    *(_SKOS + name for name in ("ConceptScheme", "Collection", "OrderedCollection")),
    *(_LINK_NAMESPACES[0] + name for name in ("ThesaurusArray", "ConceptGroup")),
    _XKOS + "ClassificationLevel",
}


class _RdfGraph:
    """The triples of a file, by subject."""

    def __init__(self, file: TaxonomyFile) -> None:
        rdf = import_extra("pyoxigraph", "skos")
        self._literal_type = rdf.Literal
        self.subjects: defaultdict[str, _Properties] = defaultdict(dict)
        syntax = _syntax_of(file)
        with reading(file.path) as stream:
            refuse_known_kind(file.origin, start_of(stream), "RDF")
            if syntax == "RDF_XML":  # The parser takes only UTF-8.
                content = "".join(text_blocks(file.origin, stream)).encode()
            else:
                content = stream.read().removeprefix(b"\xef\xbb\xbf")
        if syntax == "RDF_XML":
            _check_xml(file.origin, content)
            # RDF/XML forbids an attribute without a namespace, and publishers write this one.
            content = re.sub(rb'(<[\w:]+Label)\s+lang=(?=["\'])', rb"\1 xml:lang=", content)
        format = getattr(rdf.RdfFormat, syntax)
        try:
            for triple in rdf.parse(content, format, base_iri=_BASE, lenient=True):
                properties = self.subjects[_uri_of(triple.subject)]
                properties.setdefault(triple.predicate.value, []).append(triple.object)
        except SyntaxError as error:
            raise InputError(f"Cannot read {file.origin} as RDF: {error.msg}.") from error

    def links(self, uri: str, *predicates: str) -> list[str]:
        properties = self.subjects.get(uri, {})
        return [_uri_of(term) for name in predicates for term in properties.get(name, ())]

    def literals(self, uri: str, predicate: str) -> list[Any]:
        terms = self.subjects.get(uri, {}).get(predicate, ())
        return [term for term in terms if isinstance(term, self._literal_type)]

    def skos_literals(self, uri: str, *names: str) -> list[Any]:
        """Those given directly, and those given through a SKOS-XL label."""
        literals = []
        for name in names:
            literals += self.literals(uri, _SKOS + name)
            for label in self.links(uri, _SKOS_XL + name):
                literals += self.literals(label, _SKOS_XL + "literalForm")
        return literals


def _check_xml(origin: str, content: bytes) -> None:
    if not content.lstrip().startswith(b"<"):
        problem = f"is not XML. {RENAME_TEXT}" if content.strip() else "is empty."
        raise InputError(f"{origin} {problem}")
    # An entity is for a namespace. A long one, or one made of others, could fill the memory.
    for _, value in _ENTITY.findall(content):
        if len(value) > _LONGEST_ENTITY or len(re.findall(rb"&(?!#|amp;)", value)) > 1:
            raise InputError(f"{origin} declares an entity that is too large to read.")


def _read_rdf(file: TaxonomyFile) -> TaxonomyBuilder:
    graph = _RdfGraph(file)
    subjects = graph.subjects
    uris = [uri for uri, properties in subjects.items() if _is_skos_concept(properties)]
    is_skos = bool(uris)
    if not is_skos:
        uris = [uri for uri, properties in subjects.items() if _is_named_class(uri, properties)]
    if not uris:
        raise InputError(f"{file.origin} holds no SKOS concepts, and no RDFS or OWL classes.")

    # A notation's datatype names its system. Ids come from the one that most concepts have.
    systems = Counter(
        system
        for uri in uris
        for system in dict.fromkeys(
            x.datatype.value for x in graph.literals(uri, _SKOS + "notation")
        )
    )
    ranks = {system: rank for rank, (system, _) in enumerate(systems.most_common())}
    concepts = defaultdict(Concept, {uri: _rdf_concept(graph, uri, ranks) for uri in uris})
    listed = set(uris)
    groupings = {uri for uri, properties in subjects.items() if _is_grouping(properties)}
    for uri in uris:
        concept = concepts[uri]
        concept.broader += graph.links(uri, *_BROADER)
        if not is_skos:
            concept.broader += filter(listed.__contains__, graph.links(uri, _RDFS + "subClassOf"))
        concept.replaced_by += graph.links(uri, _DC_TERMS + "isReplacedBy")
        for child in graph.links(uri, *_NARROWER):
            concepts[child].broader.append(uri)
        for old in graph.links(uri, _DC_TERMS + "replaces"):
            if old in listed and concepts[old].deprecated:
                concepts[old].replaced_by.append(uri)
    if groupings:
        _bypass_groupings(graph, concepts, groupings)
    how = "SKOS" if is_skos else "classes and their subclasses in RDF"
    return from_concepts(how, concepts, file.options)


def _bypass_groupings(graph: _RdfGraph, concepts: dict[str, Concept], groupings: set[str]) -> None:
    """Some thesauri put collections into the hierarchy. What is in one goes under its parent."""
    above = {
        uri: concepts.pop(uri, Concept()).broader + graph.links(uri, *_BROADER) for uri in groupings
    }
    for uri in sorted(groupings):
        for inner in graph.links(uri, _SKOS + "member", *_NARROWER):
            if inner in groupings:
                above[inner].append(uri)
            elif inner in concepts and not concepts[inner].broader:
                concepts[inner].broader.append(uri)
    for concept in concepts.values():
        links = list(dict.fromkeys(concept.broader))
        for link in links:  # The list grows as it is read.
            links += [parent for parent in above.get(link, ()) if parent not in links]
        concept.broader = [link for link in links if link not in groupings]


def _syntax_of(file: TaxonomyFile) -> str:
    """By its suffix, unless it plainly starts as XML or as Turtle. Empty if it is not RDF."""
    start = first_characters(first_bytes(file.path))
    if start.startswith((b"<?xml", b"<rdf:RDF")):
        return "RDF_XML"
    if start.startswith((b"@prefix ", b"@base ")) and file.suffix != "n3":
        return "TURTLE"
    return _RDF_SYNTAXES.get(file.suffix, "")


RDF = TaxonomyFormat(
    recognises=lambda file: bool(_syntax_of(file)),
    read=_read_rdf,
    unused_options=("sheet", "encoding", *COLUMN_OPTIONS),
)


def _rdf_concept(graph: _RdfGraph, uri: str, system_ranks: dict[str, int]) -> Concept:
    """Without its links, which other subjects may state too."""
    terms = graph.literals(uri, _SKOS + "notation")
    terms.sort(key=lambda term: system_ranks[term.datatype.value])
    notations = [as_id(term.value) for term in terms]
    plain_labels = graph.literals(uri, _RDFS + "label")
    # Reversed, so that the first label in each language is the one that stays.
    preferred = graph.skos_literals(uri, "prefLabel") or plain_labels[::-1]
    synonyms = plain_labels + graph.skos_literals(uri, *SYNONYM_NAMES)
    return Concept(
        notation=notations[0] if notations else "",
        other_notations=list(filter(None, notations[1:])),
        labels={(term.language or "").lower(): as_id(term.value) for term in preferred},
        synonyms=[as_id(term.value) for term in synonyms],
        notes=[as_id(term.value) for term in graph.skos_literals(uri, *NOTE_NAMES)],
        deprecated=_is_deprecated(graph.subjects[uri]),
    )


def _uri_of(term: Any) -> str:
    """A URI that the file gives as relative stays so."""
    value: str = term.value
    return value.removeprefix(_BASE).lstrip("#") if value.startswith(_BASE) else value


def _types_of(properties: _Properties) -> set[str]:
    return {term.value for term in properties.get(_TYPE, ())}


def _is_deprecated(properties: _Properties) -> bool:
    for predicate, terms in properties.items():
        if _DEPRECATED.search(predicate):
            says_so = any(term.value.strip().lower() not in ("false", "0", "") for term in terms)
        else:
            is_status = predicate == _TYPE or predicate.endswith("status")
            says_so = is_status and any(_DEPRECATED.search(term.value) for term in terms)
        if says_so:
            return True
    return False


def _is_grouping(properties: _Properties) -> bool:
    types = _types_of(properties)
    has_members = _SKOS + "member" in properties or _SKOS + "memberList" in properties
    if _SKOS + "ConceptScheme" in types:
        return True
    if _SKOS + "Concept" in types:
        return False
    # A collection that has a notation and groups nothing is a span of numbers, such as `016/018`,
    # and library schemes give those to documents.
    is_linked = any(link in properties for link in (*_BROADER, *_NARROWER))
    is_span = types == {_SKOS + "Collection"} and _SKOS + "notation" in properties and not is_linked
    return has_members or (bool(types & _GROUPINGS) and not is_span)


def _is_skos_concept(properties: _Properties) -> bool:
    if _is_grouping(properties):
        return False
    # Publishers give some concepts types of their own, so a link or a notation is enough.
    signs = (*_BROADER, *_NARROWER, _SKOS + "topConceptOf", _SKOS + "notation")
    if _SKOS + "Concept" in _types_of(properties) or any(sign in properties for sign in signs):
        return True
    return _SKOS + "prefLabel" in properties and _is_deprecated(properties)


def _is_named_class(uri: str, properties: _Properties) -> bool:
    """An ontology's restrictions are classes too, but have no URI and no label."""
    is_class = bool(_types_of(properties) & {_OWL + "Class", _RDFS + "Class"})
    is_named = ":" in uri or _RDFS + "label" in properties
    return is_class and is_named and uri != _OWL + "Thing"

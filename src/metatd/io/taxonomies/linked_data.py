"""Concepts that are known by URI: SKOS in any syntax of RDF, RDFS and OWL classes, and JSKOS.

Each reader makes a `Concept` for every URI, and `_from_concepts` turns those into classes.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from metatd.core.errors import InputError, import_extra
from metatd.core.messages import plural, quote, quote_list
from metatd.io.cells import as_id
from metatd.io.file_kinds import RENAME_TEXT, refuse_known_kind
from metatd.io.files import first_bytes, reading, start_of
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions, check_size
from metatd.io.taxonomies.codes import mostly, parents_by_prefix
from metatd.io.taxonomies.formats import COLUMN_OPTIONS, TaxonomyFile, TaxonomyFormat
from metatd.io.taxonomies.languages import rank_languages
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
_SYNONYM_NAMES = ("altLabel", "hiddenLabel")
_NOTE_NAMES = ("definition", "scopeNote", "note", "example")


@dataclass
class Concept:
    notation: str = ""
    other_notations: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # By language.
    synonyms: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    broader: list[str] = field(default_factory=list)
    deprecated: bool = False
    replaced_by: list[str] = field(default_factory=list)

    def is_bare(self) -> bool:
        """Whether the source only links to it, and says nothing of what it is."""
        return not (self.notation or self.labels or self.synonyms or self.deprecated)


def _from_concepts(
    how: str, concepts: dict[str, Concept], options: TaxonomyOptions
) -> TaxonomyBuilder:
    _link_dotted_uris(concepts)
    parent_uris = {uri for concept in concepts.values() for uri in concept.broader}
    dropped = _needless_uris(concepts, parent_uris)
    concepts = {uri: concept for uri, concept in concepts.items() if uri not in dropped}
    for uri, concept in concepts.items():
        concept.deprecated |= any(new != uri and new in concepts for new in concept.replaced_by)
    ids = _notations_as_ids(concepts, parent_uris)

    tag_counts = Counter(tag for concept in concepts.values() for tag in concept.labels)
    ranks = {tag: rank for rank, tag in enumerate(rank_languages(tag_counts, options.language))}
    language = next(iter(ranks), "")
    builder = TaxonomyBuilder(
        f"{how}, with {'notations' if ids else 'URIs'} as ids", language=language
    )
    in_other_language = []
    for uri, concept in concepts.items():
        id = ids.get(uri, uri)
        entry = builder.add(id)
        tags = sorted(concept.labels, key=ranks.__getitem__)
        for name in [*(concept.labels[tag] for tag in tags), *concept.synonyms]:
            builder.add(id, name=name)
        entry.uri = uri
        entry.notes = concept.notes
        entry.notation = concept.notation
        entry.translations = {tag: concept.labels[tag] for tag in tags if tag}
        parents = (ids.get(parent, parent) for parent in concept.broader if parent != uri)
        entry.parents = list(dict.fromkeys(parents))
        if concept.deprecated:
            entry.replaced_by = [ids.get(new, new) for new in concept.replaced_by]
        elif tags and tags[0] and tags[0][:2] != language[:2]:
            in_other_language.append(id)

    _add_other_notations(builder, concepts, ids)
    if dropped:
        builder.warnings.append(
            f"passed over {plural(len(dropped), 'concept')} with no notation or name: "
            + quote_list(sorted(dropped))
        )
    current = sum(not concept.deprecated for concept in concepts.values())
    are_many = 10 * len(in_other_language) > current
    if in_other_language and language and (options.language or are_many):
        builder.warnings.append(
            f"{plural(len(in_other_language), 'concept')} with no name in {language!r} took one in "
            f"another language: {quote_list(in_other_language)}. --taxonomy-language can be "
            f"{quote_list(ranks, 30)}"
        )
    builder.note_unlisted_parents()
    _apply_layout(builder, options.layout)
    return builder


def _add_other_notations(
    builder: TaxonomyBuilder, concepts: dict[str, Concept], ids: dict[str, str]
) -> None:
    """A label may be any notation that only one concept has.

    A class has room for one beside its id. Any more lead to it as merged concepts' ids do.
    """
    counts = Counter(
        notation
        for concept in concepts.values()
        for notation in {concept.notation, *concept.other_notations}
    )
    for uri, concept in concepts.items():
        id = ids.get(uri, uri)
        others = [x for x in dict.fromkeys(concept.other_notations) if counts[x] == 1]
        others = [x for x in others if x != concept.notation and x not in builder.entries]
        if others and id == concept.notation:
            builder.entries[id].notation = others.pop(0)
        for notation in others:
            builder.add(notation).replaced_by = [id]


def _link_dotted_uris(concepts: dict[str, Concept]) -> None:
    """Where most URIs are their parent's plus `.step`, that mends a missing or broken link."""
    described = {uri for uri, concept in concepts.items() if not concept.is_bare()}
    parents = {uri: uri.rpartition(".")[0] for uri in described}
    parents = {uri: parent for uri, parent in parents.items() if parent in described}
    if 2 * len(parents) < len(described):
        return
    for uri, parent in parents.items():
        sound_links = [link for link in concepts[uri].broader if link in described]
        concepts[uri].broader = sound_links or [parent]


def _needless_uris(concepts: dict[str, Concept], parent_uris: set[str]) -> set[str]:
    """Those of bare concepts without children, unless the whole source is made of such."""
    bare = {uri for uri, concept in concepts.items() if concept.is_bare()} - parent_uris
    has_labels = any(concept.labels for concept in concepts.values())
    return bare if has_labels or len(bare) < len(concepts) / 2 else set()


def _notations_as_ids(concepts: dict[str, Concept], parent_uris: set[str]) -> dict[str, str]:
    """By URI. It is empty unless nearly every concept has a notation that no other has."""
    # A concept often hands its notation on to the one that replaces it, so the current go first.
    current = {uri: concept for uri, concept in concepts.items() if not concept.deprecated}
    ids = _unique_notations(current)
    parents_without = parent_uris - ids.keys()
    if not mostly(len(ids), len(current) - len(parents_without)) or not ids:
        return {}
    return ids | _unique_notations(concepts)


def _unique_notations(concepts: dict[str, Concept]) -> dict[str, str]:
    notations = {uri: concept.notation for uri, concept in concepts.items() if concept.notation}
    counts = Counter(notations.values())
    return {uri: notation for uri, notation in notations.items() if counts[notation] == 1}


def _apply_layout(builder: TaxonomyBuilder, layout: str | None) -> None:
    """Concepts without links may still have notations that nest."""
    if any(entry.parents for entry in builder.entries.values()):
        if layout not in (None, "parents"):
            builder.warnings.append(
                "the concepts' own links stand, whatever --taxonomy-layout says"
            )
        return
    builder.layout = "flat"
    parents = parents_by_prefix([id for id in builder.entries if "://" not in id])
    if layout == "prefix":
        builder.layout = "prefix"
        builder.how += " that nest by prefix"
        for id, parent in parents.items():
            builder.add(id, parent)
    elif layout is None and 2 * len(parents) >= len(builder.entries):
        builder.warnings.append(
            "no concept has a broader one, so the list is flat, though the notations look nested. "
            "--taxonomy-layout prefix nests them"
        )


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
    return _from_concepts(how, concepts, file.options)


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
    synonyms = plain_labels + graph.skos_literals(uri, *_SYNONYM_NAMES)
    return Concept(
        notation=notations[0] if notations else "",
        other_notations=list(filter(None, notations[1:])),
        labels={(term.language or "").lower(): as_id(term.value) for term in preferred},
        synonyms=[as_id(term.value) for term in synonyms],
        notes=[as_id(term.value) for term in graph.skos_literals(uri, *_NOTE_NAMES)],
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
    return _from_concepts("JSKOS", concepts, options)


def _add_jskos_record(concept: Concept, record: Any) -> None:
    """Several records may describe one concept."""
    notations = _as_list(record.get("notation") or record.get("qcode"))
    concept.notation = concept.notation or as_id(notations[:1])
    concept.other_notations += map(as_id, notations)
    labels = record.get("prefLabel", {})
    concept.labels |= {tag.lower(): as_id(labels[tag]) for tag in labels if tag != "-"}
    concept.synonyms += _jskos_texts(record, _SYNONYM_NAMES)
    concept.notes += _jskos_texts(record, _NOTE_NAMES)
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

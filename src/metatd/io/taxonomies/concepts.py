"""Concepts that are known by URI, and how they become classes.

rdf.py and jskos.py each make a `Concept` for every URI, and hand them to `from_concepts`.
"""

from collections import Counter
from dataclasses import dataclass, field

from metatd.core.messages import plural, quote_list
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.codes import mostly
from metatd.io.taxonomies.languages import rank_languages
from metatd.io.taxonomies.nesting import parents_by_prefix

# SKOS's names for these properties.
SYNONYM_NAMES = ("altLabel", "hiddenLabel")
NOTE_NAMES = ("definition", "scopeNote", "note", "example")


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


def from_concepts(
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

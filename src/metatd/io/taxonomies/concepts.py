"""Concepts that are known by URI, as SKOS and JSKOS have them."""

from collections import Counter
from dataclasses import dataclass, field

from metatd.core.messages import plural, quote_list
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions
from metatd.io.taxonomies.grid import mostly
from metatd.io.taxonomies.languages import by_preference
from metatd.io.taxonomies.prefixes import nest


@dataclass
class Concept:
    notation: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # By language.
    synonyms: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    broader: list[str] = field(default_factory=list)
    deprecated: bool = False
    replaced_by: list[str] = field(default_factory=list)

    def is_bare(self) -> bool:
        return not (self.notation or self.labels or self.synonyms or self.deprecated)


def _follow_dotted_paths(concepts: dict[str, Concept]) -> None:
    """Where an id is its parent's and one step more, a link may name a step, or be absent."""
    named = {uri for uri, concept in concepts.items() if not concept.is_bare()}
    dotted = {uri: up for uri in named if (up := uri.rpartition(".")[0]) in named}
    if 2 * len(dotted) < len(named):
        return
    for uri, up in dotted.items():
        listed = [above for above in concepts[uri].broader if above in named]
        concepts[uri].broader = listed or [up]


def draft_of(how: str, concepts: dict[str, Concept], hints: TaxonomyOptions) -> Draft:
    _follow_dotted_paths(concepts)
    needed = {uri for concept in concepts.values() for uri in concept.broader}
    bare = {uri for uri, concept in concepts.items() if concept.is_bare() and uri not in needed}
    if len(bare) >= len(concepts) / 2 and not any(c.labels for c in concepts.values()):
        bare = set()
    concepts = {uri: concept for uri, concept in concepts.items() if uri not in bare}
    for uri, concept in concepts.items():
        concept.deprecated |= any(new != uri and new in concepts for new in concept.replaced_by)

    # A concept often hands its notation on to the one that replaces it.
    live = {uri: concept for uri, concept in concepts.items() if not concept.deprecated}
    uses = Counter(concept.notation for concept in live.values() if concept.notation)
    ids = {uri: c.notation for uri, c in live.items() if uses[c.notation] == 1}
    ids = ids if mostly(len(ids), len(live) - len(needed - ids.keys())) else {}
    uses.update(c.notation for c in concepts.values() if c.deprecated and c.notation)
    ids |= {uri: c.notation for uri, c in concepts.items() if ids and uses[c.notation] == 1}

    languages = Counter(tag for concept in concepts.values() for tag in concept.labels)
    rank = {tag: place for place, tag in enumerate(by_preference(languages, hints.language))}
    draft = Draft(f"{how}, with {'notations' if ids else 'URIs'} as ids", layout="parents")
    draft.language, foreign = next(iter(rank), ""), []
    for uri, concept in concepts.items():
        entry = draft.add(id := ids.get(uri, uri))
        tags = sorted(concept.labels, key=rank.__getitem__)
        for name in [*(concept.labels[tag] for tag in tags), *concept.synonyms]:
            draft.add(id, name=name)
        entry.uri, entry.notes, entry.notation = uri, concept.notes, concept.notation
        entry.translations = {tag: concept.labels[tag] for tag in tags if tag}
        entry.parents = list(dict.fromkeys(ids.get(up, up) for up in concept.broader if up != uri))
        if concept.deprecated:
            entry.replaced_by = [ids.get(new, new) for new in concept.replaced_by]
        elif tags and tags[0] and tags[0][:2] != draft.language[:2]:
            foreign.append(id)
    if bare:
        draft.warnings.append(
            f"passed over {plural(len(bare), 'concept')} with no notation or name: "
            + quote_list(sorted(bare))
        )
    if foreign and draft.language and (hints.language or 10 * len(foreign) > len(live)):
        draft.warnings.append(
            f"{plural(len(foreign), 'concept')} with no name in {draft.language!r} took one in "
            f"another language: {quote_list(foreign)}. --taxonomy-language can be "
            f"{quote_list(rank, 30)}"
        )
    draft.note_unlisted_parents()
    _mind_layout(draft, hints.layout)
    return draft


def _mind_layout(draft: Draft, layout: str | None) -> None:
    """Concepts without links may still have notations that nest."""
    if any(entry.parents for entry in draft.entries.values()):
        if layout not in (None, "parents"):
            draft.warnings.append("the concepts' own links stand, whatever --taxonomy-layout says")
        return
    draft.layout = "flat"
    parents = nest([id for id in draft.entries if "://" not in id])
    if layout == "prefix":
        draft.layout, draft.how = "prefix", f"{draft.how} that nest by prefix"
        for id, parent in parents.items():
            draft.add(id, parent)
    elif layout is None and 2 * len(parents) >= len(draft.entries):
        draft.warnings.append(
            "no concept has a broader one, so the list is flat, though the notations look nested. "
            "--taxonomy-layout prefix nests them"
        )

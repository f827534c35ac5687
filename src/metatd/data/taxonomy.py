"""The user's classes: string ids, names, and any number of parents each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.core.sparse import CsrPattern
from metatd.data.language_tags import check_language, matching_tags

MAX_DEPTH = 200
MAX_NODES = 2_000_000


@dataclass(slots=True)
class Entry:
    """One class, while a taxonomy is put together."""

    name: str = ""
    parents: list[str] = field(default_factory=list)
    synonyms: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    uri: str = ""
    notation: str = ""
    translations: dict[str, str] = field(default_factory=dict)  # Its names, by language.
    replaced_by: list[str] | None = None  # A list, even an empty one, marks it as deprecated.


class Taxonomy(Component):
    """Classes and their hierarchy. `metatd.read_taxonomy` makes one.

    Its public members are `ids`, `name`, `parents`, `children`, `uri`, `notation`,
    `names_by_language`, `len()` and `in`.
    """

    # Parents come before their children. Synonyms and notes hold one to a line.
    ids: tuple[str, ...]
    names: tuple[str, ...]
    synonyms: tuple[str, ...]
    notes: tuple[str, ...]
    uris: tuple[str, ...]
    links: CsrPattern  # For each class, its parents.
    language: str = ""  # Of `names`, where the source states it.
    # These hold a line for each class in one string, so that loading makes no object for each.
    notations: str = ""
    languages: tuple[str, ...] = ()
    translations: tuple[str, ...] = ()
    # Deprecated concepts are kept apart from the classes, so that no method can suggest them.
    deprecated: "Taxonomy | None" = None
    replacements: CsrPattern | None = None  # For each of those, the classes that took its place.
    # Under --depth, the level that it was cut to, and the whole list if that has more classes.
    depth: int | None = None
    uncut: "Taxonomy | None" = None

    def __post_init__(self) -> None:
        sizes = {len(self.names), len(self.synonyms), len(self.notes), len(self.uris)}
        ensure(sizes == {len(self.ids)}, "the taxonomy's columns differ")
        self.links.check(len(self), len(self))
        ensure(np.all(self.links.indices < self.links.row_numbers()), "a class precedes its parent")
        ensure(len(self.languages) == len(self.translations), "a language has no names")
        for lines in filter(None, (self.notations, *self.translations)):
            ensure(lines.count("\n") + 1 == len(self), "the taxonomy's columns differ")
        ensure((self.deprecated is None) == (self.replacements is None), "replacements are missing")
        if self.deprecated is not None and self.replacements is not None:
            self.replacements.check(len(self.deprecated), len(self))

    def __repr__(self) -> str:
        return f"<Taxonomy of {len(self):,} classes>"

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self.ids)

    def __contains__(self, id: object) -> bool:
        return id in self.numbers

    def name(self, id: str) -> str:
        """The class's name, or an empty string."""
        return self.names[self.number(id)]

    def parents(self, id: str) -> list[str]:
        """The ids of the class's parents; none for a top class."""
        return [self.ids[parent] for parent in self.parent_lists[self.number(id)]]

    def children(self, id: str) -> list[str]:
        """The ids of the class's children."""
        return [self.ids[child] for child in self.child_lists[self.number(id)]]

    def uri(self, id: str) -> str:
        """The class's URI, or an empty string."""
        return self.uris[self.number(id)]

    def notation(self, id: str) -> str:
        """The code that the source gives the class besides its URI or id, or an empty string."""
        return self.notation_list[self.number(id)]

    def names_by_language(self, id: str) -> dict[str, str]:
        """The class's name in each language that the source states, by lower-case tag."""
        number = self.number(id)
        return {tag: names[number] for tag, names in self._translated.items() if names[number]}

    @property
    def name_languages(self) -> list[str]:
        """The tags that it has names under. That of the main names comes first."""
        return list(dict.fromkeys(filter(None, [self.language, *self.languages])))

    def in_language(self, language: str | None) -> "Taxonomy":
        """The same classes, to show to a person. One with no name in `language` keeps its main one.

        Nothing may learn from the result or store it: a class is known by its main name.
        """
        if language is None:
            return self
        check_language(language, self.name_languages)
        tags = tuple(matching_tags(language, self.name_languages))
        if tags[0] == self.language:
            return self
        if tags not in self._by_language:
            columns = [self._translated[tag] for tag in tags if tag in self._translated]
            choices = zip(*columns, self.names, strict=True)
            names = tuple(next(filter(None, of_class), "") for of_class in choices)
            self._by_language[tags] = self.replace(names=names)
        return self._by_language[tags]

    @cached_property
    def _by_language(self) -> dict[tuple[str, ...], "Taxonomy"]:
        return {}

    def translate(self, id: str, stored_name: str, language: str | None) -> str:
        """A name from a ledger, in `language`. It stays if its code has since been renamed."""
        if id in self and self.name(id) == stored_name:
            return self.in_language(language).name(id)
        return stored_name

    @property
    def whole(self) -> "Taxonomy":
        """As it was before any --depth cut it."""
        if self.depth is None:
            return self
        return self.uncut or self._without_depth

    @cached_property
    def _without_depth(self) -> "Taxonomy":
        return self.replace(depth=None)

    def number(self, id: str) -> int:
        if id not in self.numbers:
            if id in (self.uncut or ()):
                raise InputError(f"{quote(id)} lies below level {self.depth}, the model's last.")
            raise InputError(f"The taxonomy has no class {quote(id)}.")
        return self.numbers[id]

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.ids)}

    @cached_property
    def notation_list(self) -> list[str]:
        return self.notations.split("\n") if self.notations else [""] * len(self)

    @cached_property
    def _translated(self) -> dict[str, list[str]]:
        pairs = zip(self.languages, self.translations, strict=True)
        return {tag: lines.split("\n") for tag, lines in pairs if lines}

    @cached_property
    def successors(self) -> dict[str, list[str]]:
        """By each deprecated concept's id, the ids of the classes that took its place."""
        if self.deprecated is None or self.replacements is None:
            return {}
        pairs = zip(self.deprecated.ids, self.replacements.tolists(), strict=True)
        return {id: [self.ids[number] for number in numbers] for id, numbers in pairs}

    @cached_property
    def level_sizes(self) -> list[int]:
        return [int(size) for size in np.bincount(self.levels)[1:]]

    @cached_property
    def parent_lists(self) -> list[list[int]]:
        return self.links.tolists()

    @cached_property
    def child_lists(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.ids]
        for child, parents in enumerate(self.parent_lists):
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def levels(self) -> list[int]:
        """Each class's level by its shortest path, with 1 at the top."""
        levels: list[int] = []
        for parents in self.parent_lists:
            levels.append(1 + min((levels[parent] for parent in parents), default=0))
        return levels

    @cached_property
    def trunk(self) -> int:
        """How many classes form a single chain at the top, and so are ancestors of all the rest."""
        count = 0
        level = [node for node, parents in enumerate(self.parent_lists) if not parents]
        while level == [count]:
            level = self.child_lists[count]
            count += 1
        return count

    def distances_up(self, number: int) -> dict[int, int]:
        """The class itself and its ancestors, each with the fewest edges that lead up to it."""
        distances = {number: 0}
        queue = [number]
        for node in queue:
            for parent in self.parent_lists[node]:
                if parent not in distances:
                    distances[parent] = distances[node] + 1
                    queue.append(parent)
        return distances

    def entry(self, id: str) -> Entry:
        number = self.number(id)
        return Entry(
            name=self.names[number],
            parents=self.parents(id),
            synonyms=self.synonyms[number].splitlines(),
            notes=self.notes[number].splitlines(),
            uri=self.uris[number],
            notation=self.notation(id),
            translations=self.names_by_language(id),
        )

    def entries(self) -> dict[str, Entry]:
        """What `build_taxonomy` would make this from, the deprecated concepts too."""
        entries = {id: self.entry(id) for id in self.ids}
        if self.deprecated:
            for id, entry in self.deprecated.entries().items():
                entries[id] = replace(entry, replaced_by=list(self.successors[id]))
        return entries


def build_taxonomy(entries: Mapping[str, Entry], language: str = "") -> Taxonomy:
    """Orders classes by depth and id, so that the order of a file's rows changes nothing."""
    if len(entries) > MAX_NODES:
        raise InputError(f"The taxonomy has {len(entries):,} classes; the limit is {MAX_NODES:,}.")
    deprecated = {id: entry for id, entry in entries.items() if entry.replaced_by is not None}
    if not deprecated:
        return _build(entries, language)
    if len(deprecated) == len(entries):
        raise InputError("Every class of the taxonomy is deprecated.")

    def resolve(ids: list[str], links_of: Callable[[Entry], list[str]]) -> list[str]:
        """Follows `links_of` from each deprecated id until it reaches classes that are in use."""
        queue = list(dict.fromkeys(ids))
        seen = set(ids)
        for id in queue:
            if id not in deprecated:
                continue
            for linked in links_of(deprecated[id]):
                if linked not in seen:
                    seen.add(linked)
                    queue.append(linked)
        return [id for id in queue if id in entries and id not in deprecated]

    in_use = {
        id: replace(entry, parents=resolve(entry.parents, lambda parent: parent.parents))
        for id, entry in entries.items()
        if id not in deprecated
    }
    taxonomy = _build(in_use, language)
    flat = _build({id: replace(entry, parents=[]) for id, entry in deprecated.items()}, language)
    successors = (resolve([id], lambda entry: entry.replaced_by or []) for id in flat.ids)
    replacements = [sorted(map(taxonomy.number, ids)) for ids in successors]
    return taxonomy.replace(
        deprecated=flat, replacements=CsrPattern.of(replacements, len(taxonomy))
    )


def _build(entries: Mapping[str, Entry], language: str) -> Taxonomy:
    ids = _top_down(entries)
    numbers = {id: number for number, id in enumerate(ids)}
    ordered = [entries[id] for id in ids]
    languages = sorted({tag for entry in ordered for tag in entry.translations})

    def lines(cells: list[str]) -> str:
        return "\n".join(cell.replace("\n", " ") for cell in cells) if any(cells) else ""

    parents = [sorted({numbers[id] for id in entry.parents}) for entry in ordered]
    translations = [
        lines([entry.translations.get(tag, "") for entry in ordered]) for tag in languages
    ]
    return Taxonomy(
        ids=tuple(ids),
        names=tuple(entry.name for entry in ordered),
        synonyms=tuple("\n".join(dict.fromkeys(entry.synonyms)) for entry in ordered),
        notes=tuple("\n".join(dict.fromkeys(entry.notes)) for entry in ordered),
        uris=tuple(entry.uri for entry in ordered),
        links=CsrPattern.of(parents, len(ids)),
        language=language,
        notations=lines([entry.notation for entry in ordered]),
        languages=tuple(languages),
        translations=tuple(translations),
    )


def drop_back_edges(entries: Mapping[str, Entry]) -> list[tuple[str, str]]:
    """Breaks cycles by a depth-first walk from the top. Returns each removed (parent, child)."""
    children = _children(entries)
    dropped = []
    visited = set()
    on_path = set()
    for start in sorted(entries, key=lambda id: (bool(entries[id].parents), id)):
        if start in visited:
            continue
        stack = [start]
        while stack:
            id = stack[-1]
            visited.add(id)
            on_path.add(id)
            if not children.get(id):
                on_path.remove(stack.pop())
                continue
            child = children[id].pop()
            if child in on_path:
                entries[child].parents.remove(id)
                dropped.append((id, child))
            elif child not in visited:
                stack.append(child)
    return dropped


def _children(entries: Mapping[str, Entry]) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    for id in sorted(entries, reverse=True):
        for parent in entries[id].parents:
            children.setdefault(parent, []).append(id)
    return children


def _top_down(entries: Mapping[str, Entry]) -> list[str]:
    children = _children(entries)
    parents_left = {id: len(entry.parents) for id, entry in entries.items()}
    level = [id for id, count in parents_left.items() if count == 0]
    order: list[str] = []
    for _ in range(MAX_DEPTH):
        order += sorted(level)
        next_level = []
        for id in level:
            for child in children.get(id, ()):
                parents_left[child] -= 1
                if parents_left[child] == 0:
                    next_level.append(child)
        level = next_level
    if level:
        raise InputError(
            f"The taxonomy is more than {MAX_DEPTH} levels deep, which is the limit: "
            f"{quote(level[0])} lies below that."
        )
    if len(order) < len(entries):
        raise InputError(
            f"The taxonomy has a cycle: {_cycle(entries, parents_left)}. "
            "Mend it, or drop the edges that close cycles with --break-cycles."
        )
    return order


def _cycle(entries: Mapping[str, Entry], parents_left: dict[str, int]) -> str:
    id = next(id for id, count in parents_left.items() if count)
    climbed: dict[str, int] = {}
    while id not in climbed:
        climbed[id] = len(climbed)
        id = next(parent for parent in entries[id].parents if parents_left[parent])
    cycle = [quote(node) for node in (id, *reversed(list(climbed)[climbed[id] :]))]
    return " > ".join(cycle if len(cycle) <= 20 else [*cycle[:10], "...", *cycle[-10:]])

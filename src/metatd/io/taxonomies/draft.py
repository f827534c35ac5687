"""A taxonomy as a layout's reader leaves it, and the hints that the user gave that reader."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from metatd.core.errors import InputError
from metatd.data.taxonomy import MAX_DEPTH, MAX_NODES, Entry

LAYOUTS = ("parents", "paths", "levels", "outline", "prefix", "flat")


@dataclass(frozen=True)
class TaxonomyOptions:
    """`metatd.read_taxonomy` describes them."""

    layout: str | None = None
    id: str | None = None
    parent: str | None = None
    name: str | None = None
    level: Sequence[str] = ()
    path_separator: str | None = None
    language: str | None = None
    sheet: str | None = None
    encoding: str | None = None

    def columns(self) -> list[str]:
        return [name for name in (self.id, self.parent, self.name, *self.level) if name]


@dataclass
class Draft:
    how: str
    entries: dict[str, Entry] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    layout: str = "parents"
    language: str = ""
    origin: str = ""
    classes: int = 0  # Counted when it is finished.
    # Doubts that another file may settle: parents without a row, and why the list is flat.
    unlisted: list[str] = field(default_factory=list)
    flat: str = ""

    def doubts(self) -> list[str]:
        doubts = (f"In {self.origin}, {doubt}" for doubt in [self.flat, *self.warnings] if doubt)
        return [doubt if "\n" in doubt else f"{doubt}." for doubt in doubts]

    def note_unlisted_parents(self) -> None:
        parents = (parent for entry in self.entries.values() for parent in entry.parents)
        self.unlisted = [parent for parent in dict.fromkeys(parents) if parent not in self.entries]

    def add(self, id: str, parent: str = "", name: str = "") -> Entry:
        """A class may be added many times. A second name becomes a synonym."""
        if (entry := self.entries.get(id)) is None:
            check_size(len(self.entries) + 1)
            entry = self.entries[id] = Entry()
        if parent and parent not in entry.parents:
            entry.parents.append(parent)
        if name and entry.name and name != entry.name:
            entry.synonyms.append(name)
        entry.name = entry.name or name
        return entry

    def add_path(self, parts: Sequence[str], separator: str) -> str:
        """Adds each class on a path of names, with the path so far as its id."""
        if len(parts) > MAX_DEPTH:
            raise InputError(f"A path has {len(parts):,} levels; the limit is {MAX_DEPTH}.")
        id = ""
        for part in parts:
            parent, id = id, f"{id}{separator}{part}" if id else part
            self.add(id, parent, part)
        return id

    def absorb(self, id: str, entry: Entry) -> None:
        """Adds all that is known of a class, which may be here already."""
        merged = self.add(id, name=entry.name)
        merged.parents += [p for p in entry.parents if p != id and p not in merged.parents]
        merged.synonyms += entry.synonyms
        merged.notes += entry.notes
        merged.uri, merged.notation = merged.uri or entry.uri, merged.notation or entry.notation
        merged.translations = entry.translations | merged.translations
        if entry.replaced_by is not None:
            merged.replaced_by = [*(merged.replaced_by or ()), *entry.replaced_by]

    def rename(self, ids: dict[str, str]) -> None:
        old, self.entries = self.entries, {}
        for id, entry in old.items():
            entry.parents = list(dict.fromkeys(ids.get(parent, parent) for parent in entry.parents))
            entry.replaced_by = entry.replaced_by and [ids.get(x, x) for x in entry.replaced_by]
            self.absorb(ids.get(id, id), entry)


def check_size(classes: int) -> None:
    if classes > MAX_NODES:
        raise InputError(f"The taxonomy has more than {MAX_NODES:,} classes or rows, the limit.")

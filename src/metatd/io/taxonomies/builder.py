"""Collecting the classes that a reader finds, and building a Taxonomy from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.data.taxonomy import (
    MAX_DEPTH,
    MAX_NODES,
    Entry,
    Taxonomy,
    build_taxonomy,
    drop_back_edges,
)
from metatd.io.taxonomies.codes import mostly
from metatd.io.taxonomies.nesting import parents_by_prefix, prefix_paths
from metatd.io.taxonomies.numbering import are_serial_numbers

log = get_logger(__name__)

LAYOUTS = ("parents", "paths", "levels", "outline", "prefix", "flat")
_LEVELS_SHOWN = 8


@dataclass(frozen=True)
class TaxonomyOptions:
    """How to read a taxonomy. `metatd.read_taxonomy` describes each option."""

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
        """Every column that the user has named."""
        return [name for name in (self.id, self.parent, self.name, *self.level) if name]


def check_size(classes: int) -> None:
    if classes > MAX_NODES:
        raise InputError(f"The taxonomy has more than {MAX_NODES:,} classes or rows, the limit.")


@dataclass
class TaxonomyBuilder:
    """The classes of one source while it is read, and what the user will be told about it."""

    how: str  # Completes "Read FILE as ...".
    entries: dict[str, Entry] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # Each completes "In FILE, ...".
    # Signs that the file holds more than was read. They stop the reading, unless a layout is named.
    questions: list[str] = field(default_factory=list)
    layout: str = "parents"
    language: str = ""
    origin: str = ""
    classes: int = 0  # Counted by `build`.
    # These two become warnings unless another source supplies what is missing.
    unlisted_parents: list[str] = field(default_factory=list)
    flat_warning: str = ""

    def doubts(self) -> list[str]:
        """The warnings as whole sentences. One that ends in a list of flags gets no full stop."""
        warnings = filter(None, [self.flat_warning, *self.warnings])
        sentences = (f"In {self.origin}, {warning}" for warning in warnings)
        return [sentence if "\n" in sentence else f"{sentence}." for sentence in sentences]

    def parent_ids(self) -> list[str]:
        """Every id that some class has for a parent, whether or not it is a class here."""
        parents = (parent for entry in self.entries.values() for parent in entry.parents)
        return list(dict.fromkeys(parents))

    def note_unlisted_parents(self) -> None:
        self.unlisted_parents = [id for id in self.parent_ids() if id not in self.entries]

    def add(self, id: str, parent: str = "", name: str = "") -> Entry:
        """A class may be added many times. A second name becomes a synonym."""
        entry = self.entries.get(id)
        if entry is None:
            check_size(len(self.entries) + 1)
            entry = self.entries[id] = Entry(name, [parent] if parent else [])
            return entry
        if parent and parent not in entry.parents:
            entry.parents.append(parent)
        if name and entry.name and name != entry.name:
            entry.synonyms.append(name)
        entry.name = entry.name or name
        return entry

    def add_path(self, names: Sequence[str], separator: str) -> str:
        """Adds each class on a path, with the path so far as its id. Returns the last id."""
        if len(names) > MAX_DEPTH:
            raise InputError(f"A path has {len(names):,} levels; the limit is {MAX_DEPTH}.")
        id = ""
        for name in names:
            parent = id
            id = f"{parent}{separator}{name}" if parent else name
            self.add(id, parent, name)
        return id

    def add_entry(self, id: str, entry: Entry) -> None:
        """Adds all that is known of a class, which may be here already."""
        merged = self.add(id, name=entry.name)
        merged.parents += [
            parent for parent in entry.parents if parent != id and parent not in merged.parents
        ]
        merged.synonyms += entry.synonyms
        merged.notes += entry.notes
        merged.uri = merged.uri or entry.uri
        merged.notation = merged.notation or entry.notation
        merged.translations = entry.translations | merged.translations
        if entry.replaced_by is not None:
            merged.replaced_by = [*(merged.replaced_by or ()), *entry.replaced_by]

    def rename(self, new_ids: dict[str, str]) -> None:
        """Classes that end up with the same id become one."""
        old_entries = self.entries
        self.entries = {}
        for id, entry in old_entries.items():
            entry.parents = list(dict.fromkeys(new_ids.get(old, old) for old in entry.parents))
            if entry.replaced_by:
                entry.replaced_by = [new_ids.get(old, old) for old in entry.replaced_by]
            self.add_entry(new_ids.get(id, id), entry)


def from_prefixes(codes: Collection[str]) -> TaxonomyBuilder:
    """Puts each code under every prefix that it has, whether or not that is among the codes."""
    builder = TaxonomyBuilder("the prefixes of the codes", layout="prefix")
    for path in prefix_paths(codes):
        parent = ""
        for id in path:
            builder.add(id, parent)
            parent = id
    return builder


def build(builders: Sequence[TaxonomyBuilder], origin: str, break_cycles: bool = False) -> Taxonomy:
    """Joins the sources into one taxonomy, and logs how each was read and its warnings."""
    combined = builders[0]
    for builder in builders:
        builder.origin = builder.origin or origin
        builder.entries.pop("", None)
        if not builder.entries:
            raise InputError(f"There are no classes in {builder.origin}.")
        current = {id for id, entry in builder.entries.items() if entry.replaced_by is None}
        unlisted = set(builder.parent_ids()) - builder.entries.keys()
        builder.classes = len(current | unlisted)
        if builder is not combined:
            _merge_into(combined, builder)

    _warn_of_unlisted_parents(builders)
    for parent in combined.parent_ids():
        combined.add(parent)
    combined.entries.pop("", None)
    if break_cycles and (dropped := drop_back_edges(combined.entries)):
        edges = quote_list((f"{parent} > {child}" for parent, child in dropped), 20)
        combined.warnings.append(f"dropped {plural(len(dropped), 'edge')} to break cycles: {edges}")
    language = next((builder.language for builder in builders if builder.language), "")
    taxonomy = build_taxonomy(combined.entries, language)

    sources = ", and ".join(f"{builder.origin} as {builder.how}" for builder in builders)
    log.info(f"Read {sources}: {_summary(taxonomy)}.")
    warn_of_case_variants(taxonomy, origin)
    for builder in builders:
        builder.entries = {}  # Callers keep the builders through all of training.
        for warning in builder.doubts():
            log.warning(warning)
    return taxonomy


def _merge_into(combined: TaxonomyBuilder, other: TaxonomyBuilder) -> None:
    """Entries with the same id are one class, and so are entries with the same URI."""
    id_of_uri = {entry.uri: id for id, entry in combined.entries.items() if entry.uri}
    same_uri = {
        id: id_of_uri[entry.uri] for id, entry in other.entries.items() if entry.uri in id_of_uri
    }
    other.rename(id_of_uri | same_uri)
    combined.rename(
        {entry.uri: id for id, entry in other.entries.items() if entry.uri and entry.uri != id}
    )

    clashing = [
        id for id, entry in other.entries.items() if _names_clash(combined.entries.get(id), entry)
    ]
    if clashing:
        other.warnings.append(
            f"{plural(len(clashing), 'id')} that an earlier file has under another name joined "
            f"that class: {quote_list(clashing)}. If they are other classes, give them other ids"
        )

    new_ids = other.entries.keys() - combined.entries.keys()
    for id, entry in other.entries.items():
        combined.add_entry(id, entry)
    if other.layout in ("prefix", "flat") and not are_serial_numbers(combined.entries):
        parents = parents_by_prefix(list(combined.entries), by_order=False)
        extending = new_ids & parents.keys()
        # Codes may extend those of a list of any layout, if nearly all of them do.
        if extending and (combined.layout == "prefix" or mostly(len(extending), len(new_ids))):
            other.flat_warning = ""
            for id in extending:
                combined.entries[id].parents = [parents[id]]


def _names_clash(earlier: Entry | None, later: Entry) -> bool:
    if earlier is None or not earlier.name or not later.name:
        return False
    if later.uri and later.uri == earlier.uri:
        return False
    return earlier.name.casefold() != later.name.casefold()


def parents_in_no_source(builders: Sequence[TaxonomyBuilder]) -> list[list[str]]:
    """For each source, its unlisted parents that no other has as an id or a URI."""
    if not any(builder.unlisted_parents for builder in builders):
        return [[] for _ in builders]
    entries = (item for builder in builders for item in builder.entries.items())
    listed = {key for id, entry in entries for key in (id, entry.uri)}
    return [[id for id in builder.unlisted_parents if id not in listed] for builder in builders]


def _warn_of_unlisted_parents(builders: Sequence[TaxonomyBuilder]) -> None:
    for builder, unlisted in zip(builders, parents_in_no_source(builders), strict=True):
        if unlisted:
            builder.warnings.append(
                f"{plural(len(unlisted), 'parent')} with no row of its own became top classes: "
                + quote_list(unlisted)
            )


def _summary(taxonomy: Taxonomy) -> str:
    """Enough of its shape for the user to see at a glance whether it was read rightly."""
    sizes = taxonomy.level_sizes
    levels = plural(len(sizes), "level")
    if len(sizes) > 1:
        shown_sizes = [f"{size:,}" for size in sizes[:_LEVELS_SHOWN]]
        if len(sizes) > _LEVELS_SHOWN:
            shown_sizes.append("...")
        levels += f" ({' + '.join(shown_sizes)})"
    facts = [plural(len(taxonomy), "class", "classes"), f"{sizes[0]:,} at the top", levels]
    if taxonomy.successors:
        facts.append(f"{len(taxonomy.successors):,} more deprecated")
    if not any(taxonomy.names):
        facts.append("no names")
    elif taxonomy.language:
        facts.append(f"names in {taxonomy.language}")

    # As an example, the first top class that has a child, and that child.
    top = next((node for node in range(sizes[0]) if taxonomy.child_lists[node]), 0)
    path = [top, *taxonomy.child_lists[top][:1]]
    example = " > ".join(quote(taxonomy.names[node] or taxonomy.ids[node]) for node in path)
    return f"{', '.join(facts)}; first {example}"


def warn_of_case_variants(taxonomy: Taxonomy, origin: str) -> None:
    """`Turkey` and `turkey` may be two classes or a typing error, and only the user knows."""
    first_spellings: dict[str, str] = {}
    variants = []
    for id in taxonomy:
        first = first_spellings.setdefault(id.casefold(), id)
        if first != id:
            variants += [first, id]
    if variants:
        log.warning(
            f"In {origin}, ids that differ only in letter case are separate classes: "
            f"{quote_list(variants, 6)}."
        )

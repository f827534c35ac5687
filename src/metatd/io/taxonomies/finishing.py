"""From drafts to a Taxonomy, with a line on how each was read, and the doubts about it."""

from collections.abc import Sequence
from itertools import chain

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote_list
from metatd.data.taxonomy import Taxonomy, build_taxonomy, drop_back_edges
from metatd.io.taxonomies.draft import Draft
from metatd.io.taxonomies.prefixes import nest

log = get_logger(__name__)


def _add(whole: Draft, more: Draft) -> None:
    """One id is one class, and so is one URI."""
    ids = {entry.uri: id for id, entry in whole.entries.items() if entry.uri}
    ids |= {id: ids[entry.uri] for id, entry in more.entries.items() if entry.uri in ids}
    more.rename(ids)
    whole.rename({e.uri: id for id, e in more.entries.items() if e.uri and e.uri != id})
    twice = [
        id
        for id, entry in more.entries.items()
        if (first := whole.entries.get(id)) and first.name and entry.name
        if first.name.casefold() != entry.name.casefold()
        and not (entry.uri and entry.uri == first.uri)
    ]
    if twice:
        more.warnings.append(
            f"{plural(len(twice), 'id')} that an earlier file has under another name joined that "
            f"class: {quote_list(twice)}. If they are other classes, give them other ids"
        )
    new = more.entries.keys() - whole.entries.keys()
    for id, entry in more.entries.items():
        whole.absorb(id, entry)
    if whole.layout == "prefix" and more.layout in ("prefix", "flat"):
        for id, parent in nest(list(whole.entries), by_order=False).items():
            if id in new:
                whole.entries[id].parents, more.flat = [parent], ""


def finish(drafts: Sequence[Draft], origin: str, break_cycles: bool = False) -> Taxonomy:
    whole = drafts[0]
    for draft in drafts:
        draft.origin = draft.origin or origin
        draft.entries.pop("", None)
        if not draft.entries:
            raise InputError(f"There are no classes in {draft.origin}.")
        named = {parent for entry in draft.entries.values() for parent in entry.parents}
        in_use = {id for id, entry in draft.entries.items() if entry.replaced_by is None}
        draft.classes = len(in_use | (named - draft.entries.keys()))
        if draft is not whole:
            _add(whole, draft)
    listed = {key for id, entry in whole.entries.items() for key in (id, entry.uri)}
    for draft in drafts:
        if unlisted := [id for id in draft.unlisted if id not in listed]:
            draft.warnings.append(
                f"{plural(len(unlisted), 'parent')} with no row of its own became top classes: "
                + quote_list(unlisted)
            )
    for parent in [parent for entry in whole.entries.values() for parent in entry.parents]:
        whole.add(parent)
    whole.entries.pop("", None)
    if break_cycles and (dropped := drop_back_edges(whole.entries)):
        edges = quote_list((f"{parent} > {child}" for parent, child in dropped), 20)
        whole.warnings.append(f"dropped {plural(len(dropped), 'edge')} to break cycles: {edges}")
    language = next((draft.language for draft in drafts if draft.language), "")
    taxonomy = build_taxonomy(whole.entries, language)
    read = ", and ".join(f"{draft.origin} as {draft.how}" for draft in drafts)
    log.info(f"Read {read}: {_shape(taxonomy)}.")
    warn_of_twins(taxonomy, origin)
    for draft in drafts:
        draft.entries = {}  # Callers keep the drafts for what they say, through all of training.
        for doubt in draft.doubts():
            log.warning(doubt)
    return taxonomy


def _shape(taxonomy: Taxonomy) -> str:
    sizes = taxonomy.level_sizes
    parts = [plural(len(taxonomy), "class", "classes"), f"{sizes[0]:,} at the top"]
    by_level = " + ".join(f"{size:,}" for size in sizes[:8]) + " + ..." * (len(sizes) > 8)
    parts.append(plural(len(sizes), "level") + f" ({by_level})" * (len(sizes) > 1))
    if taxonomy.successors:
        parts.append(f"{len(taxonomy.successors):,} more deprecated")
    if taxonomy.language or not any(taxonomy.names):
        parts.append(f"names in {taxonomy.language}" if any(taxonomy.names) else "no names")
    top = max(range(sizes[0]), key=lambda number: bool(taxonomy.child_lists[number]))
    shown = [taxonomy.names[n] or taxonomy.ids[n] for n in [top, *taxonomy.child_lists[top][:1]]]
    return f"{', '.join(parts)}; first {' > '.join(quote_list([name]) for name in shown)}"


def warn_of_twins(taxonomy: Taxonomy, origin: str) -> None:
    """`Turkey` and `turkey` may be two classes or a slip, and only the user knows."""
    first: dict[str, str] = {}
    twins = [
        (first[key], id) for id in taxonomy if first.setdefault(key := id.casefold(), id) != id
    ]
    if twins:
        log.warning(
            f"In {origin}, ids that differ only in letter case are separate classes: "
            f"{quote_list(chain(*twins), 6)}."
        )

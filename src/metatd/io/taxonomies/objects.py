"""Taxonomies from graphs, and from dicts and lists of plain values."""

from collections.abc import Mapping
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import as_id, as_labels, as_text, is_list
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions
from metatd.io.taxonomies.grid import grid_of
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.prefixes import from_prefixes


def from_graph(graph: Any) -> Draft:
    draft = Draft("a graph whose edges lead from parent to child")
    for node, attributes in graph.nodes(data=True):
        draft.add(as_id(node), name=as_id(attributes.get("name") or attributes.get("label")))
    for parent, child in graph.edges():
        draft.add(as_id(child), as_id(parent))
    return draft


def from_items(origin: str, items: list[Any], hints: TaxonomyOptions) -> Draft:
    """Each is a path, a code or a row."""
    if hints.layout == "prefix":
        return from_prefixes({code for item in items for code in as_labels(item, "")})
    rows = [[as_text(cell) for cell in (item if is_list(item) else [item])] for item in items]
    numbers = [str(number) for number in range(1, max(map(len, rows), default=0) + 1)]
    return read_grid(grid_of(origin, enumerate([numbers, *rows]), hints, has_header=True), hints)


def from_mapping(mapping: Mapping[Any, Any], layout: str | None) -> Draft:
    """Single values are parents. Lists and nested dicts are children, unless `layout` says not."""
    values = [value for value in mapping.values() if value is not None]
    if layout == "parents" or not all(is_list(v) or isinstance(v, Mapping) for v in values):
        draft = Draft("a dict from each class to its parents")
        for child, parents in mapping.items():
            if isinstance(parents, Mapping):
                raise InputError(
                    f"The taxonomy's dict has another dict under {quote(child)}, and plain values "
                    "elsewhere. Give each class a record of its own, with its parent's id."
                )
            draft.add(as_id(child)).parents += as_labels(parents, "")
        return draft

    draft, queue, seen = Draft("a dict from each class to its children"), [("", mapping)], set()
    for parent, below in queue:
        if (parent, identity := id(below)) in seen:
            continue
        seen.add((parent, identity))
        if isinstance(below, Mapping):
            for child, its_own in below.items():
                draft.add(as_id(child), parent)
                queue.append((as_id(child), its_own))
        elif is_list(below):
            queue += [(parent, child) for child in below]
        elif child := as_id(below):
            draft.add(child, parent)
    return draft

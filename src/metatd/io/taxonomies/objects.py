"""Taxonomies from dicts and graphs."""

from collections.abc import Mapping
from typing import Any

from metatd.io.cells import as_id, as_labels, is_list
from metatd.io.taxonomies.draft import Draft


def from_graph(graph: Any) -> Draft:
    draft = Draft("a graph whose edges lead from parent to child")
    for node, attributes in graph.nodes(data=True):
        draft.add(as_id(node), name=as_id(attributes.get("name") or attributes.get("label")))
    for parent, child in graph.edges():
        draft.add(as_id(child), as_id(parent))
    return draft


def from_mapping(mapping: Mapping[Any, Any], layout: str | None) -> Draft:
    """Single values are parents. Lists and nested dicts are children, unless `layout` says not."""
    values = [value for value in mapping.values() if value is not None]
    if layout == "parents" or not all(is_list(v) or isinstance(v, Mapping) for v in values):
        draft = Draft("a dict from each class to its parents")
        for child, parents in mapping.items():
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

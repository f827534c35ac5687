"""Taxonomies from files and Python objects."""

import logging
import os
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from metatd.errors import InputError, counted, some
from metatd.io.cells import as_id, as_labels
from metatd.io.delimited import read_delimited
from metatd.io.files import FilePath, name_of, read_lines
from metatd.taxonomy import Entry, Taxonomy, build_taxonomy, drop_back_edges

log = logging.getLogger(__name__)


def read_taxonomy(
    source: FilePath | Mapping[Any, Any] | Taxonomy, *, break_cycles: bool = False
) -> Taxonomy:
    """Reads an `id,parent,name` table, or a dict from each class to its parent or parents."""
    if isinstance(source, Taxonomy):
        return source
    entries: dict[str, Entry] = {}
    if isinstance(source, str | os.PathLike) and os.fspath(source).endswith(".txt"):
        for line in read_lines(source, None):
            for parent, child in pairwise(line.split()):
                entries.setdefault(child, Entry()).parents.append(parent)
    elif isinstance(source, str | os.PathLike):
        lines = read_lines(source, None)
        table = read_delimited(name_of(source), lines, lambda keys: {"id", "parent"} <= set(keys))
        ids, parents = table.require("id", "a header"), table.require("parent", "a header")
        names = table.find("name")
        for chunk in table.chunks:
            for cells in zip(*chunk.columns, strict=True):
                entry = entries.setdefault(as_id(cells[ids]), Entry())
                entry.name = entry.name or ("" if names is None else as_id(cells[names]))
                entry.parents += as_labels(cells[parents], "")
    else:
        entries = {as_id(id): Entry(parents=list(as_labels(up, ""))) for id, up in source.items()}
    for parent in [parent for entry in entries.values() for parent in entry.parents]:
        entries.setdefault(parent, Entry())
    if not entries:
        raise InputError("The taxonomy has no classes.")
    if break_cycles and (dropped := drop_back_edges(entries)):
        edges = some((f"{parent} > {child}" for parent, child in dropped), 20)
        log.warning(f"Dropped {counted(len(dropped), 'edge')} to break cycles: {edges}.")
    return build_taxonomy(entries)

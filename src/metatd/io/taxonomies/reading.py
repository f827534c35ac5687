"""`read_taxonomy`: from a file or a Python object to a Taxonomy."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from metatd.core.errors import InputError, check_choice
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import is_list
from metatd.io.files import name_of
from metatd.io.python_data import column_names
from metatd.io.taxonomies.draft import LAYOUTS, Draft, TaxonomyOptions
from metatd.io.taxonomies.finishing import finish
from metatd.io.taxonomies.formats import read_file
from metatd.io.taxonomies.grid import grid_of_columns
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.objects import from_graph
from metatd.io.taxonomies.records import from_dict, from_list


def read_taxonomy(
    source: Any,
    *more: Any,
    layout: str | None = None,
    id: str | None = None,
    parent: str | None = None,
    name: str | None = None,
    level: Sequence[str] = (),
    path_separator: str | None = None,
    language: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    break_cycles: bool = False,
) -> Taxonomy:
    """Reads a taxonomy in any layout of docs/code-lists.md. The keywords mirror `--taxonomy-...`.

    Args:
        source: A file; a data frame; a dict from class to parent, or to a list of children; a
            networkx graph from parent to child; or a list of paths or codes.
        more: Further sources, which add to the first. The keywords apply to all.
        layout: parents, paths, levels, outline, prefix or flat. By default it is recognised.
        id, parent, name: The columns that hold these.
        level: The columns of the levels, top first.
        language: Of the names, where the source has several.
        break_cycles: Drop the edges that close cycles, in place of refusing them.
    """
    if isinstance(source, Taxonomy) and not more:
        return source
    levels = [level] if isinstance(level, str) else level
    hints = TaxonomyOptions(
        layout, id, parent, name, levels, path_separator, language, sheet, encoding
    )
    return read_sources([source, *more], hints, break_cycles)[0]


def read_sources(
    sources: Sequence[Any], hints: TaxonomyOptions, break_cycles: bool
) -> tuple[Taxonomy, list[Draft]]:
    """The taxonomy, and how each source was read."""
    check_choice("layout", hints.layout or LAYOUTS[0], LAYOUTS)
    drafts = []
    for source in sources:
        is_file = isinstance(source, str | os.PathLike)
        origin = name_of(source) if is_file else "the taxonomy"
        drafts.append(read_file(source, hints) if is_file else _from_object(source, origin, hints))
        drafts[-1].origin = origin
    origins = " and ".join(dict.fromkeys(draft.origin for draft in drafts))
    return finish(drafts, origins, break_cycles), drafts


def _from_object(source: Any, origin: str, hints: TaxonomyOptions) -> Draft:
    if isinstance(source, Taxonomy):
        return Draft("it was given", source.entries(), language=source.language)
    if hasattr(source, "edges"):
        return from_graph(source)
    if isinstance(source, Mapping):
        return from_dict(origin, source, hints)
    if (names := column_names(source)) is not None:
        return read_grid(grid_of_columns(origin, names, [source[n] for n in names]), hints)
    if not is_list(source):
        raise InputError(f"Cannot read a taxonomy from {type(source).__name__}.")
    return from_list(origin, list(source), hints)

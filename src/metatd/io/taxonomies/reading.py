"""`read_taxonomy`: from a file or a Python object to a Taxonomy."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from metatd.core.errors import InputError, check_choice
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import is_list
from metatd.io.files import name_of
from metatd.io.python_data import column_names
from metatd.io.taxonomies.builder import LAYOUTS, TaxonomyBuilder, TaxonomyOptions, build
from metatd.io.taxonomies.formats import read_file
from metatd.io.taxonomies.recognition import read_table
from metatd.io.taxonomies.records import from_dict, from_graph, from_list
from metatd.io.taxonomies.table import table_from_columns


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
    """Reads a taxonomy in any layout of docs/input.md. The keywords mirror `--taxonomy-...`.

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
    options = TaxonomyOptions(
        layout=layout,
        id=id,
        parent=parent,
        name=name,
        level=[level] if isinstance(level, str) else level,
        path_separator=path_separator,
        language=language,
        sheet=sheet,
        encoding=encoding,
    )
    taxonomy, _ = read_sources([source, *more], options, break_cycles)
    return taxonomy


def read_sources(
    sources: Sequence[Any], options: TaxonomyOptions, break_cycles: bool
) -> tuple[Taxonomy, list[TaxonomyBuilder]]:
    """The taxonomy, and for each source the builder, which says how it was read."""
    if options.layout:
        check_choice("layout", options.layout, LAYOUTS)
    builders = []
    for source in sources:
        if isinstance(source, str | os.PathLike):
            origin = name_of(source)
            builder = read_file(source, options)
        else:
            origin = "the taxonomy"
            builder = _read_object(source, origin, options)
        builder.origin = origin
        builders.append(builder)
    origins = " and ".join(dict.fromkeys(builder.origin for builder in builders))
    return build(builders, origins, break_cycles), builders


def _read_object(source: Any, origin: str, options: TaxonomyOptions) -> TaxonomyBuilder:
    if isinstance(source, Taxonomy):
        return TaxonomyBuilder("it was given", source.entries(), language=source.language)
    if hasattr(source, "edges"):
        return from_graph(source)
    if isinstance(source, Mapping):
        return from_dict(origin, source, options)
    if (names := column_names(source)) is not None:
        columns = [source[name] for name in names]
        return read_table(table_from_columns(origin, names, columns), options)
    if not is_list(source):
        raise InputError(f"Cannot read a taxonomy from {type(source).__name__}.")
    return from_list(origin, list(source), options)

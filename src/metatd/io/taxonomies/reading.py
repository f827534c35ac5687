"""`read_taxonomy`: from a file or a Python object to a Taxonomy."""

import gc
import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from metatd.core.errors import InputError, check_choice
from metatd.core.messages import plural, quote_list, suppress_logs
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import is_list
from metatd.io.files import name_of
from metatd.io.python_data import column_names
from metatd.io.taxonomies.builder import (
    LAYOUTS,
    TaxonomyBuilder,
    TaxonomyOptions,
    build,
    parents_in_no_source,
)
from metatd.io.taxonomies.choices import Choice, UnclearTaxonomyError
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
        level: The columns of the levels, top first. With another layout than levels, the column
            of the paths, that of an outline's depths, or the levels above codes that nest.
        language: Of the names, where the source has several.
        break_cycles: Drop the edges that close cycles, in place of refusing them.

    Raises:
        UnclearTaxonomyError: No reading is clearly right. Its `choices` are the best ones.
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


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Its passes over a long list's million small objects would double the time, and free none."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_garbage_collection()
def read_sources(
    sources: Sequence[Any], options: TaxonomyOptions, break_cycles: bool
) -> tuple[Taxonomy, list[TaxonomyBuilder]]:
    """The taxonomy, and for each source the builder, which says how it was read."""
    if options.layout:
        check_choice("layout", options.layout, LAYOUTS)
    builders = []
    for source in sources:
        try:
            builders.append(_read_source(source, options))
        except UnclearTaxonomyError as error:
            tried = [choice for choice in error.choices if _works(choice, source, options)]
            if not (tried or error.headings):
                doubts = "; ".join(doubt for choice in error.choices for doubt in choice.doubts)
                raise InputError(f"In {error.origin}, {doubts}.") from None
            raise UnclearTaxonomyError(error.origin, tried, error.headings) from None
    if not options.layout:
        _check_for_lost_parents(builders)
    origins = " and ".join(dict.fromkeys(builder.origin for builder in builders))
    return build(builders, origins, break_cycles), builders


def _read_source(source: Any, options: TaxonomyOptions) -> TaxonomyBuilder:
    if isinstance(source, str | os.PathLike):
        builder = read_file(source, options)
        builder.origin = name_of(source)
    else:
        builder = _read_object(source, "the taxonomy", options)
        builder.origin = "the taxonomy"
    if builder.questions and not options.layout:
        flags = TaxonomyOptions(layout=builder.layout)
        choice = Choice.of_builder(builder, flags, builder.questions)
        raise UnclearTaxonomyError(builder.origin, [choice])
    return builder


def _check_for_lost_parents(builders: Sequence[TaxonomyBuilder]) -> None:
    """A list may leave out its whole top level. If it has rows for parents, it must have all.

    Only now is it known that no other source lists them.
    """
    for builder, unlisted in zip(builders, parents_in_no_source(builders), strict=True):
        if not unlisted:
            continue
        parents = (builder.entries.get(id) for id in builder.parent_ids())
        has_own_tops = any(entry and not entry.parents for entry in parents)
        spellings = {id.casefold().lstrip("0") for id in builder.entries}
        if has_own_tops or any(id.casefold().lstrip("0") in spellings for id in unlisted):
            doubt = (
                f"{plural(len(unlisted), 'parent')} with no row would be at the top: "
                f"{quote_list(unlisted)}. Check the spelling, or add the missing rows"
            )
            choice = Choice.of_builder(builder, TaxonomyOptions(layout=builder.layout), [doubt])
            raise UnclearTaxonomyError(builder.origin, [choice])


def _works(choice: Choice, source: Any, options: TaxonomyOptions) -> bool:
    """Whether its flags really give its tree, since they also bear on the format and the header."""
    is_pipe = isinstance(source, str | os.PathLike) and not Path(source).is_file()
    if is_pipe or isinstance(source, Iterator):
        return True  # It cannot be read again.
    try:
        with suppress_logs(logging.ERROR):
            builder = _read_source(source, replace(options, **choice.options))
    except InputError:
        return False
    return choice.has_same_tree(Choice.of_builder(builder, options))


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

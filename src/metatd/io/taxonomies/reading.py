"""`read_taxonomy`: from a file or a Python object to a Taxonomy."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice, pairwise
from typing import Any

from metatd.core.errors import InputError, check_choice, counted, some
from metatd.core.files import FilePath
from metatd.data.taxonomy import Taxonomy, build_taxonomy, drop_back_edges
from metatd.io.cells import as_id, as_labels, as_text, is_list
from metatd.io.files import name_of, read_lines, suffix_of
from metatd.io.python_data import column_names
from metatd.io.tables.delimited import choose_separator, split_rows
from metatd.io.tables.json_lines import read_json, read_objects
from metatd.io.tables.table import HEADER_SEARCH_ROWS, Row
from metatd.io.taxonomies.concepts import RDF_FORMATS, is_jskos, read_jskos, read_skos
from metatd.io.taxonomies.draft import LAYOUTS, Draft, Hints
from metatd.io.taxonomies.grid import Grid, grid_of, looks_like_header, mostly, names_hinted_columns
from metatd.io.taxonomies.layouts import read_grid
from metatd.io.taxonomies.objects import from_graph, from_mapping
from metatd.io.taxonomies.prefixes import from_prefixes

log = logging.getLogger(__name__)

_NUMBERS = re.compile(r"\s*\d+( +\d+)*\s*")
_CODE_AND_NAME = re.compile(r"\s*([^\s,;|]*\d[^\s,;|]*) +(?![-–—]\s.*>)(?:[-–—]\s)?([^\t]+?)\s*")


def read_taxonomy(
    source: Any,
    *,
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
    """Reads a taxonomy in any layout of docs/data.md. The keywords mirror `--taxonomy-...`.

    Args:
        source: A file; a data frame; a dict from class to parent, or to a list of children; a
            networkx graph from parent to child; or a list of paths or codes.
        layout: parents, paths, levels, outline, prefix or flat. By default it is recognised.
        id, parent, name: The columns that hold these.
        level: The columns of the levels, top first.
        language: Of the names, where SKOS has several.
        break_cycles: Drop the edges that close cycles, in place of refusing them.
    """
    if isinstance(source, Taxonomy):
        return source
    check_choice("layout", layout or LAYOUTS[0], LAYOUTS)
    levels = [level] if isinstance(level, str) else level
    hints = Hints(layout, id, parent, name, levels, path_separator, language, sheet, encoding)
    if isinstance(source, str | os.PathLike):
        return finish(_from_file(source, hints), name_of(source), break_cycles)
    return finish(_from_object(source, "the taxonomy", hints), "the taxonomy", break_cycles)


def finish(draft: Draft, origin: str, break_cycles: bool = False) -> Taxonomy:
    for parent in [parent for entry in draft.entries.values() for parent in entry.parents]:
        draft.add(parent)
    draft.entries.pop("", None)
    if not draft.entries:
        raise InputError(f"There are no classes in {origin}.")
    if break_cycles and (dropped := drop_back_edges(draft.entries)):
        edges = some((f"{parent} > {child}" for parent, child in dropped), 20)
        draft.warnings.append(f"dropped {counted(len(dropped), 'edge')} to break cycles: {edges}")
    taxonomy = build_taxonomy(draft.entries)
    warn_of_twins(taxonomy, origin)
    log.info(
        f"Read {origin} as {draft.how}: {counted(len(taxonomy), 'class', 'classes')}, "
        f"{taxonomy.levels.count(1):,} at the top, {counted(max(taxonomy.levels), 'level')}."
    )
    for warning in draft.warnings:
        log.warning(f"In {origin}, {warning}.")
    return taxonomy


def warn_of_twins(taxonomy: Taxonomy, origin: str) -> None:
    """`Turkey` and `turkey` may be two classes or a slip, and only the user knows."""
    first: dict[str, str] = {}
    twins = [
        (first[key], id) for id in taxonomy if first.setdefault(key := id.casefold(), id) != id
    ]
    if twins:
        log.warning(
            f"In {origin}, ids that differ only in letter case are separate classes: "
            f"{some(chain(*twins), 6)}."
        )


def _from_object(source: Any, origin: str, hints: Hints) -> Draft:
    if hasattr(source, "edges"):
        return from_graph(source)
    if isinstance(source, Mapping):
        return from_mapping(source, hints.layout)
    if (names := column_names(source)) is not None:
        return read_grid(_grid_of_columns(origin, names, [source[n] for n in names], hints), hints)
    if not is_list(source):
        raise InputError(f"Cannot read a taxonomy from {type(source).__name__}.")
    items = list(source)
    if any(map(is_jskos, items)):
        return read_jskos(origin, items, hints.language)
    if items and all(isinstance(item, Mapping) for item in items):
        keys = list(dict.fromkeys(key for item in items for key in item))
        if nested := [key for key in keys if any(_holds_records(item.get(key)) for item in items)]:
            raise InputError(
                f"In {origin}, {some(nested)} holds nested records. "
                "Give each class a record of its own, with its parent's id."
            )
        columns = [[item.get(key) for item in items] for key in keys]
        return read_grid(_grid_of_columns(origin, keys, columns, hints), hints)
    if hints.layout == "prefix":
        return from_prefixes({code for item in items for code in as_labels(item, "")})
    rows = [[as_text(cell) for cell in (item if is_list(item) else [item])] for item in items]
    numbers = [str(number) for number in range(1, max(map(len, rows), default=0) + 1)]
    return read_grid(grid_of(origin, enumerate([numbers, *rows]), hints, has_header=True), hints)


def _holds_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, Mapping) for item in value)


def _grid_of_columns(
    origin: str, names: Sequence[Any], columns: Iterable[Any], hints: Hints
) -> Grid:
    cells = [
        ["|".join(as_labels(c, "")) if is_list(c) else as_id(c) for c in column]
        for column in columns
    ]
    rows = [list(map(str, names)), *map(list, zip(*cells, strict=True))]
    return grid_of(origin, enumerate(rows), hints, has_header=True)


def _from_file(path: FilePath, hints: Hints) -> Draft:
    origin, suffix = name_of(path), suffix_of(path)
    if suffix in RDF_FORMATS:
        return read_skos(path, hints.language)
    if suffix == "parquet":
        from metatd.io.tables.parquet import read_parquet

        table = read_parquet(path)
        columns = [chain(*parts) for parts in zip(*(c.columns for c in table.chunks), strict=True)]
        return read_grid(_grid_of_columns(origin, table.header, columns, hints), hints)
    if suffix in ("xlsx", "xlsm", "xls", "ods"):
        from metatd.io.tables.workbook import read_sheets

        sheets = read_sheets(path, hints.sheet, "--taxonomy-sheet")
        sheet, rows = max(sheets.items(), key=lambda item: len(item[1]))
        draft = read_grid(grid_of(origin, rows, hints), hints)
        draft.how += f", on sheet {sheet!r}" * (len(sheets) > 1)
        return draft
    lines = read_lines(path, hints.encoding, "--taxonomy-encoding")
    if suffix == "json":
        return _from_object(read_json(origin, list(lines)), origin, hints)
    if suffix in ("jsonl", "ndjson", "jskos"):
        return _from_object([record for _, record in read_objects(origin, lines)], origin, hints)
    return _from_text(origin, lines, hints)


def _from_text(origin: str, lines: Iterator[str], hints: Hints) -> Draft:
    head = list(islice(lines, 4 * HEADER_SEARCH_ROWS))
    lines, content = chain(head, lines), [line for line in head if line.strip() and line[0] != "#"]
    if content and all(map(_NUMBERS.fullmatch, content)) and any(" " in x.strip() for x in content):
        draft = Draft("ids from parent to child, with spaces between them")
        for number, line in enumerate(lines, 1):
            if line.strip() and line[0] != "#" and not _NUMBERS.fullmatch(line):
                raise InputError(
                    f"{origin}, line {number}: expected numbers with spaces between them."
                )
            for parent, child in pairwise(["", *line.partition("#")[0].split()]):
                draft.add(child, parent)
        return draft

    def is_header(keys: list[str]) -> bool:
        return names_hinted_columns(hints, keys) or (len(keys) > 1 and looks_like_header(keys))

    rows: Iterable[Row]
    separator = choose_separator(head, is_header, within=5 if not hints.columns() else len(head))
    if mostly(sum(bool(_CODE_AND_NAME.fullmatch(line)) for line in content), len(content)):
        matches = ((n, _CODE_AND_NAME.fullmatch(line), line) for n, line in enumerate(lines, 1))
        rows = ((n, list(match.groups()) if match else ["", line]) for n, match, line in matches)
    else:
        rows = split_rows(origin, lines, separator)
    uncommented = (row for row in rows if not "".join(row[1]).startswith("# "))
    return read_grid(grid_of(origin, uncommented, hints), hints)

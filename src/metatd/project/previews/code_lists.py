"""The ways to read an uploaded code list, and its tree."""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from logging.handlers import BufferingHandler
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.data.taxonomy import Taxonomy
from metatd.io.tables.opening import is_workbook
from metatd.io.tables.workbook import sheets_in
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.choices import Choice, UnclearTaxonomyError
from metatd.io.taxonomies.formats import TaxonomyFile
from metatd.io.taxonomies.reading import read_sources
from metatd.io.taxonomies.tabular import table_in
from metatd.project.uploads import Upload
from metatd.project.wording import for_the_page

Options = Mapping[str, Any]  # `train`'s keywords for a code list, such as `taxonomy_sheet`.

_PREFIX = "taxonomy_"
_MOST_CLASSES_SHOWN = 200


@dataclass(frozen=True)
class Reading:
    options: dict[str, Any]  # Those that choose it.
    description: str
    doubts: list[str]
    classes: int
    levels: list[int]


@dataclass
class CodeListPreview:
    readings: list[Reading] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)  # As the options can name them.
    sheets: list[str] = field(default_factory=list)
    problem: str = ""  # Why there is no reading.


@dataclass(frozen=True)
class ShownClass:
    id: str
    name: str
    children: int
    below: int  # On all the levels under it.


@dataclass(frozen=True)
class Branch:
    classes: list[ShownClass]
    more: int  # How many are left out.


def _reader_options(options: Options) -> TaxonomyOptions:
    own = {name.removeprefix(_PREFIX): x for name, x in options.items() if name.startswith(_PREFIX)}
    return TaxonomyOptions(**own)


def _read(upload: Upload, options: Options) -> tuple[Taxonomy, TaxonomyBuilder]:
    break_cycles = options.get("break_cycles", False)
    taxonomy, [builder] = read_sources([upload.path], _reader_options(options), break_cycles)
    return taxonomy, builder


def read_code_list(upload: Upload, options: Options) -> Taxonomy:
    return _read(upload, options)[0]


def preview_code_list(upload: Upload, options: Options) -> tuple[CodeListPreview, Taxonomy | None]:
    """With the taxonomy itself, if there is one clear reading."""

    def worded(message: str) -> str:
        return for_the_page(message).replace(str(upload.path), upload.name)

    def reading_of(choice: Choice) -> Reading:
        chosen = {f"{_PREFIX}{name}": value for name, value in choice.options.items()}
        return Reading(
            options={**options, **chosen},
            description=_sentence(f"Read as {choice.read_as}"),
            doubts=[worded(_sentence(doubt)) for doubt in choice.doubts],
            classes=sum(choice.level_sizes),
            levels=choice.level_sizes,
        )

    preview = CodeListPreview()
    taxonomy = None
    try:
        with _warnings_logged() as warnings:
            taxonomy, builder = _read(upload, options)
    except UnclearTaxonomyError as error:
        preview.readings = list(map(reading_of, error.choices))
        if not error.choices:
            preview.problem = f"It is not clear how to read {upload.name}. Name its columns."
    except InputError as error:
        if "--break-cycles" in str(error) and not options.get("break_cycles"):
            # That reading has a doubt, which lists the links that it drops.
            return preview_code_list(upload, {**options, "break_cycles": True})[0], None
        preview.problem = worded(str(error))
    else:
        reading = Reading(
            options=dict(options),
            description=_sentence(f"Read as {builder.how}"),
            doubts=[worded(warning.getMessage()) for warning in warnings],
            classes=len(taxonomy),
            levels=taxonomy.level_sizes,
        )
        preview.readings = [reading]

    with suppress(InputError):  # The problem has been stated.
        preview.sheets = sheets_in(upload.path) if is_workbook(upload.path) else []
        if table := table_in(TaxonomyFile(upload.path, _reader_options(options))):
            preview.columns = list(map(table.name_of, table.columns))
    return preview, taxonomy


@contextmanager
def _warnings_logged() -> Iterator[list[logging.LogRecord]]:
    handler = BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.WARNING)
    logging.getLogger("metatd").addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.getLogger("metatd").removeHandler(handler)


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def branch_of(taxonomy: Taxonomy, parent: str | None) -> Branch:
    """The classes directly under `parent`, or at the top."""
    if parent is None:
        nodes = [node for node, parents in enumerate(taxonomy.parent_lists) if not parents]
    elif parent in taxonomy:
        nodes = taxonomy.child_lists[taxonomy.number(parent)]
    else:
        raise InputError(f"The code list has no class {quote(parent)}.")
    classes = [
        ShownClass(
            id=taxonomy.ids[node],
            name=taxonomy.names[node],
            children=len(taxonomy.child_lists[node]),
            below=_count_below(taxonomy, node),
        )
        for node in nodes[:_MOST_CLASSES_SHOWN]
    ]
    return Branch(classes, more=len(nodes) - len(classes))


def _count_below(taxonomy: Taxonomy, node: int) -> int:
    """A class with several parents counts once."""
    below: set[int] = set()
    level = {node}
    while level:
        level = {child for parent in level for child in taxonomy.child_lists[parent]} - below
        below |= level
    return len(below)

"""Every format of taxonomy file, and reading a file in the one that it has."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from metatd.core.caching import cached_property
from metatd.core.files import FilePath
from metatd.core.messages import plural
from metatd.core.registry import Registry
from metatd.data.taxonomy import MAX_NODES
from metatd.io.files import name_of, read_lines, suffix_of
from metatd.io.taxonomies.builder import TaxonomyBuilder, TaxonomyOptions, check_size

# A file has the first format that recognises it. Those that go by its name or its first bytes
# come first, since the others read it as text.
FORMATS = Registry(
    {
        "xml": "io.taxonomies.xml_schemes:XML",
        "parquet": "io.taxonomies.tabular:PARQUET",
        "workbook": "io.taxonomies.tabular:WORKBOOK",
        "rdf": "io.taxonomies.rdf:RDF",
        "json": "io.taxonomies.records:JSON",
        "obo": "io.taxonomies.obo:OBO",
        "numbers": "io.taxonomies.text:NUMBERS",
        "tagged": "io.taxonomies.text:TAGGED",
        "families": "io.taxonomies.text:FAMILIES",
        "indented": "io.taxonomies.text:INDENTED",
        "fixed-width": "io.taxonomies.text:FIXED_WIDTH",
        "coded": "io.taxonomies.text:CODED",
        "delimited": "io.taxonomies.tabular:DELIMITED",
    }
)

COLUMN_OPTIONS = ("id", "parent", "name", "level")

# Comments, and the fences and rules that Markdown draws around a list.
NOT_CONTENT = re.compile(r"#+ |#+$|\s*(```|~~~)\w*\s*$|[\s|:+]*[-=]{3}[-=\s|:+]*$")

_HEAD_LINES = 200
_MAX_LINES_PER_CLASS = 30
_MAX_BYTES_PER_CLASS = 50_000  # Above this, most of the file must have gone unused.


@dataclass
class TaxonomyFile:
    """A file whose format is not yet known. Nothing is read until it is asked for."""

    path: FilePath
    options: TaxonomyOptions

    @cached_property
    def origin(self) -> str:
        return name_of(self.path)

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path)

    @cached_property
    def lines(self) -> list[str]:
        """With their line ends."""
        unread = read_lines(self.path, self.options.encoding, "--taxonomy-encoding")
        lines = list(islice(unread, _MAX_LINES_PER_CLASS * (MAX_NODES + 1)))
        check_size(len(lines) // _MAX_LINES_PER_CLASS)
        return lines

    def content(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, comments or decoration, each with its line number."""
        for line_number, line in enumerate(self.lines, 1):
            if line.strip() and not NOT_CONTENT.match(line):
                yield line_number, line.rstrip()

    @cached_property
    def head(self) -> list[str]:
        """The first lines of content, by which most formats are recognised."""
        return [line for _, line in islice(self.content(), _HEAD_LINES)]


@dataclass(frozen=True)
class TaxonomyFormat:
    recognises: Callable[[TaxonomyFile], bool]
    read: Callable[[TaxonomyFile], TaxonomyBuilder]
    unused_options: tuple[str, ...] = ("sheet",)  # Giving one of these earns a warning.


def format_of(file: TaxonomyFile) -> TaxonomyFormat:
    formats: Iterator[TaxonomyFormat] = map(FORMATS.load, FORMATS)
    return next(format for format in formats if format.recognises(file))


def read_file(path: FilePath, options: TaxonomyOptions) -> TaxonomyBuilder:
    file = TaxonomyFile(path, options)
    format = format_of(file)
    builder = format.read(file)

    unused = [f"--taxonomy-{name}" for name in format.unused_options if getattr(options, name)]
    if unused:
        builder.warnings.append(f"there is no use for {', '.join(unused)}")
    if file.suffix == "md" and sum(line.startswith("#") for line in file.lines) > 2:
        builder.questions.append(
            "its headings are left out. If they are classes, make them bullets"
        )
    size = Path(path).stat().st_size if Path(path).is_file() else 0
    if size > _MAX_BYTES_PER_CLASS * max(len(builder.entries), 1):
        builder.questions.append(
            f"{size / 1000:,.0f} kB gave only {plural(len(builder.entries), 'class', 'classes')}, "
            "so most of the file went unused. Save the classes as a table of id, parent and name"
        )
    return builder

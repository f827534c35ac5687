"""Every format of taxonomy file, and reading a file in the one that it has."""

from pathlib import Path

from metatd.core.files import FilePath
from metatd.core.messages import plural
from metatd.core.registry import Registry
from metatd.io.taxonomies.draft import Draft, TaxonomyOptions
from metatd.io.taxonomies.source import Format, Source

_MOST_BYTES_PER_CLASS = 50_000

# A file has the first format that recognises it. Those that go by the suffix alone come first,
# since the others read it as text.
FORMATS = Registry(
    {
        "parquet": "io.taxonomies.tabular:PARQUET",
        "workbook": "io.taxonomies.tabular:WORKBOOK",
        "rdf": "io.taxonomies.skos:RDF",
        "json": "io.taxonomies.records:JSON",
        "obo": "io.taxonomies.obo:OBO",
        "numbers": "io.taxonomies.lines:NUMBERS",
        "tagged": "io.taxonomies.lines:TAGGED",
        "families": "io.taxonomies.lines:FAMILIES",
        "indented": "io.taxonomies.spaced:INDENTED",
        "fixed-width": "io.taxonomies.spaced:FIXED_WIDTH",
        "coded": "io.taxonomies.lines:CODED",
        "delimited": "io.taxonomies.tabular:DELIMITED",
    }
)


def read_file(path: FilePath, hints: TaxonomyOptions) -> Draft:
    source = Source(path, hints)
    format: Format = next(f for f in map(FORMATS.load, FORMATS) if f.recognises(source))
    draft = format.read(source)
    if idle := [name for name in format.ignores if getattr(hints, name)]:
        flags = ", ".join(f"--taxonomy-{name}" for name in idle)
        draft.warnings.append(f"there is no use for {flags}")
    if source.suffix == "md" and sum(line.startswith("#") for line in source.lines) > 2:
        draft.warnings.append("headings were passed over. If they are classes, make them bullets")
    size = Path(path).stat().st_size if Path(path).is_file() else 0
    if size > _MOST_BYTES_PER_CLASS * max(len(draft.entries), 1):
        draft.warnings.append(
            f"{size / 1000:,.0f} kB gave only {plural(len(draft.entries), 'class', 'classes')}, "
            "so most of the file went unused. Save the classes as a table of id, parent and name"
        )
    return draft

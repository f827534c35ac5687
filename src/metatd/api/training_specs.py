"""The groups of settings of the commands that read a taxonomy or train a model."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from metatd.analysis.editions import Editions, editions_of
from metatd.api.command import Spec
from metatd.api.specs import Names, as_names
from metatd.core.errors import InputError
from metatd.core.settings import Setting
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.sources import files_among
from metatd.io.tables.whole import is_path
from metatd.io.taxonomies.builder import LAYOUTS, TaxonomyBuilder, TaxonomyOptions
from metatd.io.taxonomies.reading import read_sources
from metatd.labels.concordances import ConcordanceOptions
from metatd.labels.index_entries import IndexOptions, read_index
from metatd.labels.resolver import LabelResolver
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import OPTIONS
from metatd.training.provenance import Provenance

TaxonomySource = Annotated[
    Any,
    Setting(
        "The code list. Without one, the labels make their own.",
        "FILE",
        repeatable=True,
        is_file=True,
    ),
]
DevelopmentRows = Annotated[Any, Setting("Rows to tune on, in place of a split.", "FILE")]
UNKNOWN_LABELS = Setting(
    "What to do with labels that the code list lacks.", choices=("stop", "skip", "prefix")
)


def given_options(spec: Spec) -> dict[str, Any]:
    """The options of training that the caller gave."""
    return {name: value for name, value in spec.given.items() if name in OPTIONS}


@dataclass(frozen=True, kw_only=True)
class TaxonomySettings(Spec):
    PANEL: ClassVar = "The code list"

    unknown_labels: Annotated[str, UNKNOWN_LABELS] = "stop"
    taxonomy_layout: Annotated[str | None, Setting("Default: recognised.", choices=LAYOUTS)] = None
    taxonomy_id: Annotated[str | None, Setting("The column of ids.", "COLUMN")] = None
    taxonomy_parent: Annotated[str | None, Setting("The column of parents.", "COLUMN")] = None
    taxonomy_name: Annotated[str | None, Setting("The column of names.", "COLUMN")] = None
    taxonomy_level: Annotated[
        Names,
        Setting(
            "A column for each level, top first; or that of the depths or paths.",
            "COLUMN",
            repeatable=True,
        ),
    ] = ()
    taxonomy_language: Annotated[str | None, Setting("Of the names, such as en.", "TAG")] = None
    taxonomy_sheet: Annotated[str | None, Setting("Default: the longest.")] = None
    taxonomy_encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None
    break_cycles: Annotated[bool, Setting("Drop the edges that close cycles.")] = False

    def label_resolver(
        self, taxonomy: Any, columns: Columns, earlier: EarlierModel | None = None
    ) -> tuple[LabelResolver, list[TaxonomyBuilder]]:
        """With how each of the taxonomy's sources was read."""
        earlier = earlier or EarlierModel()
        policy = self.given.get("unknown_labels") or earlier.unknown_labels
        separator = columns.path_separator
        options: dict[str, Any] = {
            name.removeprefix("taxonomy_"): as_names(value) if name == "taxonomy_level" else value
            for name, value in self.given.items()
            if name.startswith("taxonomy_") and value
        }
        if taxonomy is None:
            if options == {"layout": "prefix"}:
                return LabelResolver(None, policy, separator, by_prefix=True), []
            if options:
                raise InputError(f"--taxonomy-{next(iter(options))} needs a --taxonomy file.")
            return LabelResolver(earlier.taxonomy, policy, separator, earlier.by_prefix), []
        if isinstance(taxonomy, Taxonomy):
            return LabelResolver(taxonomy, policy, separator), []
        sources = list(dict.fromkeys(files_among(taxonomy))) or [taxonomy]
        taxonomy_options = TaxonomyOptions(path_separator=separator, **options)
        classes, readings = read_sources(sources, taxonomy_options, self.break_cycles)
        return LabelResolver(classes, policy, separator), readings


@dataclass(frozen=True, kw_only=True)
class IndexSettings(Spec):
    PANEL: ClassVar = "A coding index"

    index: Annotated[Any, Setting("Texts, each with the code that it must get.", "FILE")] = None
    index_text: Annotated[str | None, Setting("The column of entries.", "COLUMN")] = None
    index_label: Annotated[str | None, Setting("The column of their codes.", "COLUMN")] = None
    index_sheet: Annotated[str | None, Setting("Default: the longest.")] = None
    index_encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None

    def read_index(
        self, columns: Columns, resolver: LabelResolver, earlier: EarlierModel, inputs: Provenance
    ) -> Documents | None:
        """The given index, or else the earlier model's. It is noted in `inputs`."""
        options = IndexOptions(
            text=self.index_text,
            label=self.index_label,
            sheet=self.index_sheet,
            encoding=self.index_encoding,
        )
        if self.index is None:
            if options != IndexOptions():
                raise InputError("The settings that describe an index need an --index file.")
            inputs += earlier.inputs_of("index")
            return earlier.index
        entries = read_index(self.index, options, columns, resolver.cut_taxonomy)
        [entries] = inputs.record("index", [entries], self.index if is_path(self.index) else None)
        return entries


@dataclass(frozen=True, kw_only=True)
class EditionSettings(Spec):
    PANEL: ClassVar = "A new edition"

    concordance: Annotated[
        Any, Setting("A table from the rows' old codes to the code list's.", "FILE")
    ] = None
    old_taxonomy: Annotated[Any, Setting("The code list of the old edition.", "FILE")] = None
    concordance_old: Annotated[
        str | None, Setting("The column of old codes. Default: recognised.", "COLUMN")
    ] = None
    concordance_new: Annotated[
        str | None, Setting("The column of new codes. Default: recognised.", "COLUMN")
    ] = None
    concordance_sheet: Annotated[str | None, Setting("Default: the longest.")] = None
    concordance_encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None

    @property
    def concordance_options(self) -> ConcordanceOptions:
        return ConcordanceOptions(
            old=self.concordance_old,
            new=self.concordance_new,
            sheet=self.concordance_sheet,
            encoding=self.concordance_encoding,
        )

    @property
    def names_an_edition(self) -> bool:
        has_files = self.concordance is not None or self.old_taxonomy is not None
        return has_files or self.concordance_options != ConcordanceOptions()

    def read_editions(self, taxonomy: Taxonomy | None, needs_concordance: bool = True) -> Editions:
        return editions_of(
            taxonomy,
            self.concordance,
            self.old_taxonomy,
            self.concordance_options,
            needs_concordance,
        )

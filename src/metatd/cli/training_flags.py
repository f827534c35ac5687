"""The flags of the commands that read a taxonomy or train."""

from collections.abc import Iterable
from dataclasses import dataclass, make_dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from metatd.analysis.editions import Editions, editions_of
from metatd.cli.flags import flag
from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.data.taxonomy import Taxonomy
from metatd.io.taxonomies.draft import LAYOUTS, Draft, TaxonomyOptions
from metatd.io.taxonomies.reading import read_sources
from metatd.labels.concordances import ConcordanceOptions
from metatd.labels.index_entries import IndexOptions
from metatd.labels.resolver import LabelResolver
from metatd.training.declaring import Option
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import OPTIONS

_METHOD = "Method"
_of_taxonomy = partial(flag, panel="Taxonomy file")
_of_index = partial(flag, panel="Coding index")
_of_editions = partial(flag, panel="A new edition")


@dataclass(frozen=True)
class TaxonomyFlags:
    taxonomy: Annotated[
        list[str] | None,
        flag(
            metavar="FILE",
            help="The code list; a second adds to it. Without one, the labels make their own.",
        ),
    ] = None
    unknown_labels: Annotated[
        str | None,
        _of_taxonomy(
            metavar="NAME",
            help="For labels that it lacks: stop (default), skip, prefix.",
            choices=("stop", "skip", "prefix"),
        ),
    ] = None
    taxonomy_layout: Annotated[
        str | None,
        _of_taxonomy(
            metavar="NAME", help=f"{', '.join(LAYOUTS)}. Default: recognised.", choices=LAYOUTS
        ),
    ] = None
    taxonomy_id: Annotated[str | None, _of_taxonomy(metavar="COLUMN", help="The ids.")] = None
    taxonomy_parent: Annotated[str | None, _of_taxonomy(metavar="COLUMN", help="The parents.")] = (
        None
    )
    taxonomy_name: Annotated[str | None, _of_taxonomy(metavar="COLUMN", help="The names.")] = None
    taxonomy_level: Annotated[
        list[str] | None, _of_taxonomy(metavar="COLUMN", help="One for each level, top first.")
    ] = None
    taxonomy_language: Annotated[
        str | None, _of_taxonomy(metavar="TAG", help="Of the names, such as en.")
    ] = None
    taxonomy_sheet: Annotated[
        str | None, _of_taxonomy(metavar="NAME", help="Default: the longest.")
    ] = None
    taxonomy_encoding: Annotated[
        str | None, _of_taxonomy(metavar="NAME", help="Default: UTF-8.")
    ] = None
    break_cycles: Annotated[
        bool, _of_taxonomy("--break-cycles", help="Drop the edges that close cycles.")
    ] = False

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(self.taxonomy or ()))

    def resolver(self, columns: Columns) -> LabelResolver:
        return self.read(columns)[0]

    def read(
        self, columns: Columns, earlier: EarlierModel | None = None
    ) -> tuple[LabelResolver, list[Draft]]:
        """With how each file was read."""
        earlier = earlier or EarlierModel()
        policy = self.unknown_labels or earlier.unknown_labels
        flags = vars(self).items()
        hints = {
            n.removeprefix("taxonomy_"): v for n, v in flags if n.startswith("taxonomy_") and v
        }
        separator = columns.path_separator
        if not self.files:
            if hints and hints != {"layout": "prefix"}:
                raise InputError(f"--taxonomy-{next(iter(hints))} needs a --taxonomy file.")
            known = None if hints else earlier.taxonomy
            return LabelResolver(known, policy, separator, bool(hints) or earlier.by_prefix), []
        taxonomy, drafts = read_sources(
            self.files, TaxonomyOptions(path_separator=separator, **hints), self.break_cycles
        )
        return LabelResolver(taxonomy, policy, separator), drafts


@dataclass(frozen=True)
class IndexFlags:
    index: Annotated[
        str | None, _of_index(metavar="FILE", help="Texts, each with the code that it must get.")
    ] = None
    index_text: Annotated[str | None, _of_index(metavar="COLUMN", help="The entries.")] = None
    index_label: Annotated[str | None, _of_index(metavar="COLUMN", help="Their codes.")] = None
    index_sheet: Annotated[str | None, _of_index(metavar="NAME", help="Default: the longest.")] = (
        None
    )
    index_encoding: Annotated[str | None, _of_index(metavar="NAME", help="Default: UTF-8.")] = None

    @property
    def hints(self) -> IndexOptions:
        hints = IndexOptions(
            self.index_text, self.index_label, self.index_sheet, self.index_encoding
        )
        if self.index is None and hints != IndexOptions():
            raise InputError("The flags that describe an index need an --index file.")
        return hints


@dataclass(frozen=True)
class EditionFlags:
    concordance: Annotated[
        str | None,
        _of_editions(metavar="FILE", help="A table from the rows' old codes to the taxonomy's."),
    ] = None
    old_taxonomy: Annotated[
        str | None, _of_editions(metavar="FILE", help="The code list of the old edition.")
    ] = None
    concordance_old: Annotated[
        str | None, _of_editions(metavar="COLUMN", help="The old codes. Default: recognised.")
    ] = None
    concordance_new: Annotated[
        str | None, _of_editions(metavar="COLUMN", help="The new codes. Default: recognised.")
    ] = None
    concordance_sheet: Annotated[
        str | None, _of_editions(metavar="NAME", help="Default: the longest.")
    ] = None
    concordance_encoding: Annotated[
        str | None, _of_editions(metavar="NAME", help="Default: UTF-8.")
    ] = None

    @property
    def files(self) -> list[str | None]:
        return [self.concordance, self.old_taxonomy]

    @property
    def hints(self) -> ConcordanceOptions:
        return ConcordanceOptions(
            old=self.concordance_old,
            new=self.concordance_new,
            sheet=self.concordance_sheet,
            encoding=self.concordance_encoding,
        )

    def editions(
        self, taxonomy: Taxonomy | None, needs_concordance: bool = True
    ) -> Editions | None:
        if self == EditionFlags():
            return None
        return editions_of(
            taxonomy, self.concordance, self.old_taxonomy, self.hints, needs_concordance
        )


def _option_flag(declared: Option) -> Any:
    """Its annotation for Typer. A flag that is not given is None."""
    names, help = declared.flags or (declared.flag,), declared.help
    if declared.choices:
        choices = (c + " (default)" * (c == declared.default) for c in declared.choices)
        help += f": {', '.join(choices)}"
    if declared.kind is bool:
        names = declared.flags or (f"{declared.flag}/--no-{declared.flag[2:]}",)
    metavar = None if declared.kind is bool else declared.metavar
    kind = str if declared.is_list else declared.kind
    panel = None if declared.name == "method" else _METHOD
    made = flag(*names, help=f"{help}.", metavar=metavar, panel=panel, choices=declared.choices)
    return Annotated[kind | None, made]


def _option_flags(names: Iterable[str]) -> Any:
    return make_dataclass("OptionFlags", [(n, _option_flag(OPTIONS[n]), None) for n in names])


if TYPE_CHECKING:
    OptionFlags = object
    SharedOptionFlags = object
else:
    OptionFlags = _option_flags(OPTIONS)
    SharedOptionFlags = _option_flags(name for name in OPTIONS if name != "method")

Uncodable = Annotated[
    str | None, flag(metavar="LABEL", help="The label of the rows that cannot be coded.")
]
Development = Annotated[
    str | None,
    flag(metavar="FILE", help="Documents to tune on, in place of a split.", panel=_METHOD),
]


def given_options(flags: object) -> dict[str, Any]:
    return {
        name: OPTIONS[name].parsed(value, ",") if OPTIONS[name].is_list else value
        for name, value in vars(flags).items()
        if value is not None
    }

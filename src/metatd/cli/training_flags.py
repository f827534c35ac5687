"""The flags of the commands that read a taxonomy or train."""

from dataclasses import dataclass
from typing import Annotated, Any

from metatd.cli.flags import flag, numbers
from metatd.errors import InputError
from metatd.io.columns import Columns
from metatd.io.labels import Labeller
from metatd.io.taxonomies.draft import LAYOUTS
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.methods.options import CHOICES, Options

_TAXONOMY, _METHOD = "Taxonomy file", "Method"


def _of_taxonomy(*names: str, help: str, metavar: str | None = None) -> Any:
    return flag(*names, help=help, metavar=metavar, panel=_TAXONOMY)


@dataclass(frozen=True)
class TaxonomyFlags:
    taxonomy: Annotated[
        str | None,
        flag(metavar="FILE", help="The code list. Without one, the labels make their own."),
    ] = None
    unknown_labels: Annotated[
        str,
        _of_taxonomy(
            metavar="NAME", help="For labels that it lacks: stop (default), skip, prefix."
        ),
    ] = "stop"
    taxonomy_layout: Annotated[
        str | None, _of_taxonomy(metavar="NAME", help=f"{', '.join(LAYOUTS)}. Default: recognised.")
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
        str | None, _of_taxonomy(metavar="TAG", help="Of the names in SKOS, such as en.")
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

    def labeller(self, columns: Columns) -> Labeller:
        flags = vars(self).items()
        hints = {
            n.removeprefix("taxonomy_"): v for n, v in flags if n.startswith("taxonomy_") and v
        }
        if self.taxonomy is None:
            if hints and hints != {"layout": "prefix"}:
                raise InputError(f"--taxonomy-{next(iter(hints))} needs a --taxonomy file.")
            return Labeller(
                None, self.unknown_labels, columns.path_separator, by_prefix=bool(hints)
            )
        separator = columns.path_separator
        taxonomy = read_taxonomy(
            self.taxonomy, path_separator=separator, break_cycles=self.break_cycles, **hints
        )
        return Labeller(taxonomy, self.unknown_labels, separator)


def _choice(name: str, help: str) -> Any:
    first, *others = CHOICES[name]
    return flag(
        metavar="NAME", help=f"{help}: {first} (default), {', '.join(others)}.", panel=_METHOD
    )


def _setting(*names: str, help: str, metavar: str | None = None) -> Any:
    return flag(*names, help=help, metavar=metavar, panel=_METHOD)


@dataclass(frozen=True)
class MethodFlags:
    features: Annotated[str, _choice("features", "How text becomes numbers")] = Options.features
    language: Annotated[
        str | None, _setting(metavar="NAME", help="Stem words and drop stop words, such as german.")
    ] = None
    text_weights: Annotated[
        str | None, _setting(metavar="W,W,...", help="A weight for each --text column.")
    ] = None
    embeddings: Annotated[
        str | None,
        _setting(metavar="MODEL", help="An ONNX sentence encoder, by Hugging Face name or folder."),
    ] = None
    neighbours: Annotated[
        bool,
        _setting("--neighbours/--no-neighbours", help="Keep an index of the documents' terms."),
    ] = True
    multi_label: Annotated[
        bool | None,
        _setting(
            "--multi-label/--single-label", help="Labels per answer. Default: as in the data."
        ),
    ] = None
    dev: Annotated[
        str | None, _setting(metavar="FILE", help="Documents to tune on, in place of a split.")
    ] = None
    refit: Annotated[
        bool, _setting("--refit/--no-refit", help="End by training on the tuning documents too.")
    ] = True
    seed: Annotated[int, _setting(metavar="N", help="One seed gives one model. Default: 0.")] = 0
    r: Annotated[
        int | None,
        _setting("--r", "-r", metavar="N", help="Children that R-cut follows per parent."),
    ] = None
    beam_width: Annotated[int | None, _setting(metavar="N", help="Nodes kept per level.")] = None
    cost: Annotated[float | None, _setting(metavar="C", help="The base SVMs' C.")] = None
    search_cost: Annotated[
        bool | None,
        _setting("--search-cost/--no-search-cost", help="Search for each parent's best C."),
    ] = None
    flatten: Annotated[
        int | None, _setting(metavar="N", help="Skip levels until a parent has over N children.")
    ] = None
    keep_levels: Annotated[
        str | None, _setting(metavar="N,N,...", help="Keep only these inner levels; the top is 1.")
    ] = None
    loss: Annotated[str, _choice("loss", "The base SVMs' loss")] = Options.loss
    meta_classifier: Annotated[str, _choice("meta_classifier", "For metatd")] = (
        Options.meta_classifier
    )
    scaling: Annotated[str, _choice("scaling", "Of metatd's meta-features")] = Options.scaling

    def options(self, method: str) -> Options:
        lists = {
            "keep_levels": numbers(self.keep_levels, "--keep-levels", int),
            "text_weights": numbers(self.text_weights, "--text-weights", float),
        }
        return Options.from_arguments({**vars(self), **lists, "method": method})

"""Flags that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import typer

from metatd.errors import InputError
from metatd.io.columns import Columns
from metatd.io.document_files import FORMATS, Reading
from metatd.io.labels import Labeller
from metatd.io.taxonomies.draft import LAYOUTS
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.methods.options import CHOICES, Options

Number = TypeVar("Number", int, float)


def flag(*names: str, help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def numbers(listed: str | None, flag: str, kind: Callable[[str], Number]) -> list[Number]:
    try:
        return [kind(number) for number in listed.split(",")] if listed else []
    except ValueError as error:
        raise InputError(f"{flag} takes numbers with commas between them.") from error


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of flags as one argument."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = group = parameter.annotation
            parameters += inspect.signature(group).parameters.values()  # type: ignore[arg-type]
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})  # type: ignore[operator]
        command(**given)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


LARGE_RUNS = "Large runs"
ModelArgument = Annotated[str, typer.Argument(metavar="MODEL", help="A file from `metatd train`.")]
DataArguments = Annotated[
    list[str], typer.Argument(metavar="DATA...", help="Document files; - is standard input.")
]
Threads = Annotated[int | None, flag(metavar="N", help="Default: one per core.")]
EncoderPlace = Annotated[
    str | None, flag("--embeddings", metavar="MODEL", help="The model's encoder, if it has moved.")
]
Scheduler = Annotated[
    str | None, flag(metavar="ADDRESS", help="Run on this Dask cluster.", panel=LARGE_RUNS)
]
Json = Annotated[bool, flag("--json", help="Print JSON.")]
MaxLabels = Annotated[int | None, flag(metavar="N", help="The most labels for one document.")]

_DOCUMENTS, _TAXONOMY, _METHOD = "Document files", "Taxonomy file", "Method"


def _of_documents(*names: str, help: str, metavar: str | None = None) -> Any:
    return flag(*names, help=help, metavar=metavar, panel=_DOCUMENTS)


@dataclass(frozen=True)
class DocumentFlags:
    text: Annotated[
        list[str] | None, flag(metavar="COLUMN", help="The text column. Repeat it for several.")
    ] = None
    id: Annotated[str | None, _of_documents(metavar="COLUMN", help="The documents' own ids.")] = (
        None
    )
    sheet: Annotated[
        str | None, _of_documents(metavar="NAME", help="Default: the one with the columns.")
    ] = None
    encoding: Annotated[str | None, _of_documents(metavar="NAME", help="Default: UTF-8.")] = None
    format: Annotated[
        str | None,
        _of_documents(metavar="NAME", help=f"{', '.join(FORMATS)}. Default: recognised."),
    ] = None
    label_separator: Annotated[
        str | None, _of_documents(metavar="TEXT", help="Between labels in one cell. Default: |")
    ] = None

    def reading(self, remembered: Columns) -> Reading:
        columns = remembered.overridden(
            text=self.text, id=self.id, label_separator=self.label_separator
        )
        return Reading(columns, False, self.format, self.encoding, self.sheet, not self.text)


@dataclass(frozen=True)
class LabelledFlags(DocumentFlags):
    label: Annotated[
        list[str] | None, flag(metavar="COLUMN", help="The label column. Repeat it for several.")
    ] = None
    level: Annotated[
        list[str] | None,
        _of_documents(metavar="COLUMN", help="In place of --label: one for each level, top first."),
    ] = None
    path_separator: Annotated[
        str | None, _of_documents(metavar="TEXT", help="Between the levels of a path. Default: >")
    ] = None
    merge_duplicates: Annotated[
        bool | None,
        _of_documents(
            "--merge-duplicates/--no-merge-duplicates", help="Make rows with one text one document."
        ),
    ] = None

    def reading(self, remembered: Columns) -> Reading:
        plain = super().reading(remembered)
        names = ("label", "level", "path_separator", "merge_duplicates")
        columns = plain.columns.overridden(**{name: getattr(self, name) for name in names})
        return dataclasses.replace(
            plain, columns=columns, labelled=True, labels_remembered=not (self.label or self.level)
        )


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

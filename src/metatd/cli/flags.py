"""Flags that several commands share."""

import dataclasses
import functools
import glob
import inspect
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import typer

from metatd.core.errors import InputError
from metatd.data.columns import Columns
from metatd.io.documents.formats import FORMATS
from metatd.io.documents.reading import ReadOptions
from metatd.io.files import STANDARD_STREAM
from metatd.io.outputs import Output, check_output
from metatd.io.writers import TABLE_WRITERS, OutputTable, table_format, write_table
from metatd.labels.filters import against
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.rules import Rules

Number = TypeVar("Number", int, float)


def flag(
    *names: str,
    help: str,
    metavar: str | None = None,
    panel: str | None = None,
    choices: Iterable[str] = (),
) -> Any:
    """`choices` are for the shell to complete."""
    return typer.Option(
        *names,
        help=help,
        metavar=metavar or "",  # A switch has none, and Typer would show it as taking a <bool>.
        rich_help_panel=panel,
        show_default=False,
        autocompletion=(lambda: list(choices)) if choices else None,
    )


def files_argument(metavar: str, help: str) -> Any:
    def expand(paths: list[str] | None) -> list[str]:
        """Windows's shells leave wildcards to the program."""
        found = []
        for path in paths or ():
            pattern = glob.escape(path).replace("[*]", "*").replace("[?]", "?")
            found += sorted(glob.glob(pattern)) or [path]  # noqa: PTH207
        return found

    return typer.Argument(metavar=metavar, help=help, callback=expand if os.name == "nt" else None)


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
DataArguments = Annotated[list[str], files_argument("DATA", "Document files; - is standard input.")]
Threads = Annotated[int | None, flag(metavar="N", help="Default: one per core.")]
EncoderPlace = Annotated[
    str | None, flag("--embeddings", metavar="MODEL", help="The model's encoder, if it has moved.")
]
Scheduler = Annotated[
    str | None, flag(metavar="ADDRESS", help="Run on this Dask cluster.", panel=LARGE_RUNS)
]
ReportFile = Annotated[
    str | None, flag("--report", metavar="FILE", help="Write an HTML report too.")
]
ModelOutput = Annotated[str, flag("--output", "-o", metavar="MODEL", help="The file to write.")]
Like = Annotated[
    str | None,
    flag(metavar="MODEL", help="Take this model's options, columns and taxonomy, unless given."),
]
Overwrite = Annotated[
    bool, flag("--overwrite", help="Let an output replace a file of another kind, but no ledger.")
]
Json = Annotated[bool, flag("--json", help="Print JSON.")]


@dataclass(frozen=True)
class TableOutputFlags:
    output: Annotated[
        str | None,
        flag("--output", "-o", metavar="FILE", help="A .csv, .jsonl, .parquet or .xlsx file."),
    ] = None
    output_format: Annotated[
        str | None,
        flag(
            metavar="NAME",
            help=f"{', '.join(TABLE_WRITERS)}. Default: the file's, or csv.",
            choices=TABLE_WRITERS,
        ),
    ] = None
    overwrite: Overwrite = False

    @property
    def path(self) -> str | None:
        return None if self.output == STANDARD_STREAM else self.output

    def check(self, kind: Output, inputs: Iterable[str | None], prints_json: bool = False) -> None:
        if prints_json and self.path is None:
            raise InputError(
                "--json prints the summary, so the rows need a file. Name one with -o."
            )
        table_format(self.path, self.output_format)
        if self.path is not None:
            check_output(self.path, kind, inputs, self.overwrite)

    def write(self, sheet: OutputTable) -> None:
        write_table(self.path, sheet, self.output_format)


_ANSWERS = "Answers"


@dataclass(frozen=True)
class RuleFlags:
    rules: Annotated[
        str | None,
        flag(
            metavar="FILE",
            help="A table of pattern and label, which overrules the model.",
            panel=_ANSWERS,
        ),
    ] = None
    rules_sheet: Annotated[
        str | None, flag(metavar="NAME", help="Default: the one with the columns.", panel=_ANSWERS)
    ] = None
    rules_encoding: Annotated[
        str | None, flag(metavar="NAME", help="Default: UTF-8.", panel=_ANSWERS)
    ] = None

    def read(self, pipeline: Pipeline) -> Rules | None:
        return pipeline.read_rules(self.rules, self.rules_encoding, self.rules_sheet)


@dataclass(frozen=True)
class SearchFlags(RuleFlags):
    within: Annotated[
        list[str] | None,
        flag(metavar="ID", help="Search only under this class. Repeatable.", panel=_ANSWERS),
    ] = None
    within_column: Annotated[
        str | None,
        flag(
            metavar="COLUMN",
            help="Search only under the class that each row has here.",
            panel=_ANSWERS,
        ),
    ] = None
    exclude: Annotated[
        list[str] | None,
        flag(metavar="ID", help="Do not search under this class. Repeatable.", panel=_ANSWERS),
    ] = None

    def request(self, pipeline: Pipeline, top: int = PredictOptions.top) -> PredictOptions:
        scope = {
            "within": self.within,
            "exclude": self.exclude,
            "within_column": self.within_column,
        }
        return PredictOptions(top, **scope, rules=self.read(pipeline))  # type: ignore[arg-type]


@dataclass(frozen=True)
class AnswerFlags(SearchFlags):
    precision: Annotated[
        float | None,
        flag(
            metavar="SHARE",
            help="Mark answers auto or review, so that this share of auto is right.",
            panel=_ANSWERS,
        ),
    ] = None
    back_off: Annotated[
        bool,
        flag("--back-off", help="Answer a doubtful document with a safe ancestor.", panel=_ANSWERS),
    ] = False
    max_labels: Annotated[
        int | None, flag(metavar="N", help="The most labels for one document.", panel=_ANSWERS)
    ] = None

    def request(self, pipeline: Pipeline, top: int = PredictOptions.top) -> PredictOptions:
        asked = {
            "max_labels": self.max_labels,
            "precision": self.precision,
            "back_off": self.back_off,
        }
        return dataclasses.replace(super().request(pipeline, top), **asked)  # type: ignore[arg-type]


_of_documents = functools.partial(flag, panel="Document files")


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
        _of_documents(
            metavar="NAME", help=f"{', '.join(FORMATS)}. Default: recognised.", choices=FORMATS
        ),
    ] = None
    label_separator: Annotated[
        str | None, _of_documents(metavar="TEXT", help="Between labels in one cell. Default: |")
    ] = None

    def reading(self, remembered: Columns) -> ReadOptions:
        columns = remembered.overridden(
            text=self.text, id=self.id, label_separator=self.label_separator
        )
        file = self.format, self.encoding, self.sheet
        return ReadOptions(columns, False, *file, not self.text, id_remembered=not self.id)

    def reading_for(self, pipeline: Pipeline, request: PredictOptions) -> ReadOptions:
        reading = against(self.reading(pipeline.training.columns), pipeline.taxonomy)
        return dataclasses.replace(reading, extra_columns=request.extra_columns)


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
    weight: Annotated[
        str | None, _of_documents(metavar="COLUMN", help="How many times each row counts.")
    ] = None
    group: Annotated[
        str | None,
        _of_documents(
            metavar="COLUMN", help="Rows that share a value stay on one side of every split."
        ),
    ] = None

    def reading(self, remembered: Columns) -> ReadOptions:
        plain = super().reading(remembered)
        names = ("label", "level", "path_separator", "merge_duplicates", "weight", "group")
        columns = plain.columns.overridden(**{name: getattr(self, name) for name in names})
        return dataclasses.replace(
            plain,
            columns=columns,
            labelled=True,
            labels_remembered=not (self.label or self.level),
            remembered=tuple(role for role in plain.remembered if not getattr(self, role, None)),
        )


@dataclass(frozen=True)
class TrainingRowFlags(LabelledFlags):
    field: Annotated[
        list[str] | None,
        _of_documents(metavar="COLUMN", help="A category or number beside the text. Repeatable."),
    ] = None

    def reading(self, remembered: Columns) -> ReadOptions:
        return super().reading(remembered.overridden(field=list(dict.fromkeys(self.field or ()))))

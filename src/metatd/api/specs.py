"""The groups of settings that several commands share. A command's spec inherits those it takes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from metatd.api.command import Spec
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.settings import Argument, Setting
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import as_labels
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.documents.formats import FORMATS
from metatd.io.documents.machine_labels import refusing_only_doubtful_rows
from metatd.io.documents.reading import ReadOptions
from metatd.io.files import STANDARD_STREAM
from metatd.io.outputs import Output, check_output
from metatd.io.sources import PythonRows, RowSource, files_among, open_each
from metatd.io.tables.whole import is_path
from metatd.io.writers import TABLE_WRITERS, OutputTable, table_format, write_table
from metatd.labels.filters import merge_if_requested, with_taxonomy
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.rules import Rules
from metatd.storage import file

if TYPE_CHECKING:
    from metatd.api.model import Model

Names = str | Iterable[str]

ModelArgument = Annotated["Model | FilePath", Argument("A model from `metatd train`.", "MODEL")]
DATA = Argument(
    "Document files, or a database's URL. - is standard input.",
    "DATA",
    repeatable=True,
    is_file=True,
    required=True,
)
Threads = Annotated[int | None, Setting("Default: one for each core.", "N")]
Scheduler = Annotated[Any, Setting("Run on this Dask cluster.", "ADDRESS")]
MovedEncoder = Annotated[
    FilePath | None, Setting("Where the model's sentence encoder is, if it has moved.", "MODEL")
]
ReportFile = Annotated[FilePath | None, Setting("Write an HTML report too.", "FILE")]
ModelOutput = Annotated[
    FilePath | None,
    Setting("The model file to write.", "MODEL", flags=("--output", "-o"), required=True),
]
Like = Annotated[
    "Model | FilePath | None",
    Setting("Take this model's options, columns and taxonomy, unless they are given.", "MODEL"),
]
BatchName = Annotated[
    str | None,
    Setting("The batch that the rows belong to, or a new one. Default: recognised by its rows."),
]
NamesLanguage = Annotated[
    str | None, Setting("Give the classes' names in this language, such as de.", "TAG")
]
Overwrite = Annotated[
    bool, Setting("Let an output replace a table, or a file of another kind, but no ledger.")
]
Query = Annotated[str | None, Setting("The rows to read from a database's URL.", "SQL")]
Uris = Annotated[bool, Setting("Give each class's URI too.")]
Json = Annotated[bool, Setting("Print the result as JSON.")]


def as_names(names: Names | None) -> list[str]:
    return list(as_labels(names, ""))


def pipeline_of(model: "Model | FilePath", embeddings: FilePath | None = None) -> Pipeline:
    if isinstance(model, str | PathLike):
        return file.read(model, embeddings).pipeline
    if not hasattr(model, "_pipeline"):
        raise InputError(
            f"The model comes first, as a Model or a file, not {type(model).__name__}."
        )
    pipeline = model._pipeline
    return pipeline if embeddings is None else pipeline.with_encoder_at(str(embeddings))


@dataclass(frozen=True, kw_only=True)
class TableOutputSettings(Spec):
    output: Annotated[
        FilePath | None,
        Setting(
            "A .csv, .jsonl, .parquet or .xlsx file, or a database's URL.",
            "FILE",
            flags=("--output", "-o"),
        ),
    ] = None
    output_format: Annotated[
        str | None, Setting("Default: by the file's suffix, or csv.", choices=tuple(TABLE_WRITERS))
    ] = None
    table: Annotated[str | None, Setting("The table to write, if -o is a URL.")] = None
    overwrite: Overwrite = False

    @property
    def output_file(self) -> FilePath | None:
        """It may be a database."""
        return None if self.output == STANDARD_STREAM else self.output

    def check_output(self, kind: Output, inputs: Iterable[object], json: bool = False) -> None:
        if json and self.output == STANDARD_STREAM:
            raise InputError(
                "--json prints the summary, so the rows need a file. Name one with -o."
            )
        if isinstance(self.output, DatabaseUrl):
            from metatd.io.databases.access import check_target

            if self.output_format:
                raise InputError("--output-format is for a file, and -o is a database.")
            check_target(self.output, inputs, self.overwrite)
            return
        table_format(self.output_file, self.output_format)
        if self.output_file is not None:
            check_output(self.output_file, kind, inputs, self.overwrite)

    def write(self, table: OutputTable) -> None:
        if isinstance(self.output, DatabaseUrl):
            from metatd.io.databases.access import write_to_database

            write_to_database(self.output, table, self.overwrite)
        elif self.output is not None:
            write_table(self.output_file, table, self.output_format)


@dataclass(frozen=True, kw_only=True)
class RuleSettings(Spec):
    PANEL: ClassVar = "Answers"

    rules: Annotated[
        Any, Setting("A table of pattern and label, which overrules the model.", "FILE")
    ] = None
    rules_sheet: Annotated[str | None, Setting("Default: the one with the columns.")] = None
    rules_encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None

    def read_rules(self, pipeline: Pipeline) -> Rules | None:
        if not isinstance(self.rules, Rules):
            return pipeline.read_rules(self.rules, self.rules_encoding, self.rules_sheet)
        if self.rules.taxonomy.ids != pipeline.taxonomy.ids:
            raise InputError("These rules were read for a model with another taxonomy.")
        return self.rules


@dataclass(frozen=True, kw_only=True)
class SearchSettings(RuleSettings):
    PANEL: ClassVar = "Answers"

    within: Annotated[Names, Setting("Search only under this class.", "ID", repeatable=True)] = ()
    within_column: Annotated[
        str | None, Setting("Search only under the class that each row has here.", "COLUMN")
    ] = None
    exclude: Annotated[
        Names, Setting("Do not search under this class.", "ID", repeatable=True)
    ] = ()

    def predict_options(self, pipeline: Pipeline, **more: Any) -> PredictOptions:
        return PredictOptions(
            within=self.within,
            exclude=self.exclude,
            within_column=self.within_column,
            rules=self.read_rules(pipeline),
            **more,
        )


@dataclass(frozen=True, kw_only=True)
class AnswerSettings(SearchSettings):
    PANEL: ClassVar = "Answers"

    precision: Annotated[
        float | None,
        Setting("Mark answers auto or review, so that this share of auto is right.", "SHARE"),
    ] = None
    back_off: Annotated[bool, Setting("Answer a doubtful document with a safe ancestor.")] = False
    max_labels: Annotated[int | None, Setting("The most labels for one document.", "N")] = None

    def predict_options(self, pipeline: Pipeline, **more: Any) -> PredictOptions:
        return super().predict_options(
            pipeline,
            precision=self.precision,
            back_off=self.back_off,
            max_labels=self.max_labels,
            **more,
        )


@dataclass(frozen=True, kw_only=True)
class DocumentSettings(Spec):
    PANEL: ClassVar = "Documents"

    text: Annotated[
        Names, Setting("The text column. Default: the model's, or text.", "COLUMN", repeatable=True)
    ] = ()
    id: Annotated[str | None, Setting("The column of the documents' ids.", "COLUMN")] = None
    query: Query = None
    sheet: Annotated[str | None, Setting("Default: the one with the columns.")] = None
    encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None
    format: Annotated[str | None, Setting("Default: recognised.", choices=tuple(FORMATS))] = None
    label_separator: Annotated[str, Setting("Between the labels in one cell.", "TEXT")] = "|"

    def read_options(self, remembered: Columns) -> ReadOptions:
        """The given columns override those that a model remembers."""
        text = as_names(self.text)
        separator = self.given.get("label_separator")
        return ReadOptions(
            remembered.overridden(text=text, id=self.id, label_separator=separator),
            labelled=False,
            format=self.format,
            encoding=self.encoding,
            sheet=self.sheet,
            text_remembered=not text,
            id_remembered=not self.id,
        )

    def read_options_for(self, pipeline: Pipeline, options: PredictOptions) -> ReadOptions:
        reading = with_taxonomy(self.read_options(pipeline.training.columns), pipeline.taxonomy)
        return replace(reading, extra_columns=options.extra_columns)


@dataclass(frozen=True, kw_only=True)
class LabelSettings(DocumentSettings):
    PANEL: ClassVar = "Documents"

    label: Annotated[
        Names,
        Setting("The label column. Default: the model's, or label.", "COLUMN", repeatable=True),
    ] = ()
    level: Annotated[
        Names,
        Setting(
            "In place of --label: a column for each level, top first.", "COLUMN", repeatable=True
        ),
    ] = ()
    path_separator: Annotated[
        str | None, Setting("Between the levels of a path. Default: >", "TEXT")
    ] = None
    merge_duplicates: Annotated[
        bool,
        Setting(
            "Make the rows with one text one document.",
            flags=("--merge-duplicates/--no-merge-duplicates",),
        ),
    ] = False
    weight: Annotated[Any, Setting("How many times each row counts.", "COLUMN")] = None
    group: Annotated[
        Any, Setting("Rows that share a value here stay on one side of every split.", "COLUMN")
    ] = None

    def read_options(self, remembered: Columns) -> ReadOptions:
        reading = super().read_options(remembered)
        label = as_names(self.label)
        level = as_names(self.level)
        # In Python these two can also be a value for each row.
        named = {
            x: self.given[x] for x in ("weight", "group") if isinstance(self.given.get(x), str)
        }
        columns = reading.columns.overridden(
            label=label,
            level=level,
            path_separator=self.path_separator,
            merge_duplicates=self.given.get("merge_duplicates"),
            **named,
        )
        return replace(
            reading,
            columns=columns,
            labelled=True,
            labels_remembered=not (label or level),
            remembered=tuple(role for role in reading.remembered if role not in named),
        )

    def sources(self, data: Any, labels: Any = None) -> list[RowSource]:
        """The command's main rows: files, or Python data with any values given beside it."""
        weights, groups = (None if isinstance(x, str) else x for x in (self.weight, self.group))
        if not (files := files_among(data)):
            return [PythonRows(data, labels, weights, groups)]
        if labels is not None or weights is not None or groups is not None:
            raise InputError("A file holds its own labels, weights and groups. Name their columns.")
        return list(files)


@dataclass(frozen=True, kw_only=True)
class FieldSettings(LabelSettings):
    PANEL: ClassVar = "Documents"

    field: Annotated[
        Names, Setting("A category or a number beside the text.", "COLUMN", repeatable=True)
    ] = ()

    def read_options(self, remembered: Columns) -> ReadOptions:
        fields = as_names(self.field)
        reading = super().read_options(remembered.overridden(field=fields))
        may_lack = [role for role in reading.remembered if not (role == "field" and fields)]
        return replace(reading, remembered=tuple(may_lack))


def extra_source(rows: Any) -> RowSource:
    """Rows beside the main ones: a file, a table, or a pair of texts and labels."""
    if is_path(rows):
        return rows  # type: ignore[no-any-return]
    return PythonRows(*rows) if isinstance(rows, tuple) else PythonRows(rows)


def batches_in(
    sources: Iterable[RowSource], reading: ReadOptions, is_sample: bool = False
) -> Iterator[Documents]:
    """`is_sample` says that the rows must have been drawn at random."""
    for opened in open_each(sources, reading):
        checked = opened
        if is_sample:
            checked = refusing_only_doubtful_rows(opened, reading.columns.label)
        yield from (documents for documents, _ in checked.batches)


def documents_in(
    sources: Iterable[RowSource], reading: ReadOptions, is_sample: bool = False
) -> Iterator[Documents]:
    """As `batches_in`, with duplicates merged if that is asked for."""
    return merge_if_requested(batches_in(sources, reading, is_sample), reading.columns)

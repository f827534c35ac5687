"""The settings of the `project` commands."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Annotated, Any, ClassVar

from metatd.api.command import Spec
from metatd.api.specs import (
    Json,
    Names,
    NamesLanguage,
    Query,
    RuleSettings,
    TableOutputSettings,
    Threads,
    as_names,
)
from metatd.api.training_specs import IndexSettings, TaxonomySettings, given_options
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import quote, quote_list
from metatd.core.settings import Argument, Setting
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.cells import column_key
from metatd.io.documents.formats import FORMATS
from metatd.io.tables.whole import is_path
from metatd.project.batches import NewBatch
from metatd.project.stored_rules import read_rule_table
from metatd.project.taxonomies import NewTaxonomy, Settings
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import (
    DepthOption,
    MethodOption,
    ModelOptions,
    Options,
    SolverOptions,
)
from metatd.training.provenance import Provenance

Folder = Annotated[FilePath, Argument("The project.", "FOLDER")]
TaxonomyName = Annotated[str, Argument("The code's name, such as industry.", "NAME")]
BatchArgument = Annotated[str, Argument("The batch's name.", "BATCH")]
UnknownLabels = Annotated[
    str,
    Setting("With skip, a row whose label the list lacks is coded.", choices=("stop", "skip")),
]
# By taxonomy. On the command line each is NAME=COLUMN, or with one taxonomy just COLUMN.
ColumnsByTaxonomy = Names | Mapping[str, Names]


@dataclass(frozen=True, kw_only=True)
class ReviewShares(RuleSettings):
    PANEL: ClassVar = "Review"

    precision: Annotated[
        float, Setting("The share of automatic codes that must be right.", "SHARE")
    ] = Settings.precision
    double_share: Annotated[
        float | None, Setting("The share of the rows that two people code.", "SHARE")
    ] = None
    check_share: Annotated[
        float | None,
        Setting(
            "The least share of auto rows to check. 0 is none. Default: 0.02, up to 400.", "SHARE"
        ),
    ] = None

    def given_shares(self) -> dict[str, Any]:
        names = ("precision", "double_share", "check_share")
        return {name: self.given[name] for name in names if self.given.get(name) is not None}


@dataclass(frozen=True)
class AddTaxonomySpec(
    SolverOptions,
    ModelOptions,
    MethodOption,
    IndexSettings,
    DepthOption,
    TaxonomySettings,
    ReviewShares,
):
    """Add a code list: one code to give each record. A new folder becomes a project."""

    MAIN_FLAGS: ClassVar = ("text", "label", "precision", "rules", "effort")
    HIDDEN_PANELS: ClassVar = (SolverOptions.PANEL,)

    folder: Folder
    name: TaxonomyName
    taxonomy: Annotated[Any, Argument("The code list.", "FILE", is_file=True)]
    _: KW_ONLY
    text: Annotated[
        Names, Setting("The batches' text column. Default: text.", "COLUMN", repeatable=True)
    ] = ()
    label: Annotated[
        Names, Setting("Where batches may already have this code.", "COLUMN", repeatable=True)
    ] = ()
    level: Annotated[
        Names,
        Setting(
            "In place of --label: a column for each level, top first.", "COLUMN", repeatable=True
        ),
    ] = ()
    field: Annotated[
        Names, Setting("A category or a number beside the text.", "COLUMN", repeatable=True)
    ] = ()
    group: Annotated[
        str | None,
        Setting("Rows that share a value here stay on one side of every split.", "COLUMN"),
    ] = None
    label_separator: Annotated[str, Setting("Between the labels in one cell.", "TEXT")] = "|"
    path_separator: Annotated[
        str | None, Setting("Between the levels of a path. Default: >", "TEXT")
    ] = None
    unknown_labels: UnknownLabels = "stop"
    threads: Threads = None

    def new_taxonomy(self) -> NewTaxonomy:
        """It reads the code list, the index and the rules."""
        columns = Columns(label=()).overridden(
            text=as_names(self.text),
            label=as_names(self.label),
            level=as_names(self.level),
            field=as_names(self.field),
            group=self.group,
            label_separator=self.given.get("label_separator"),
            path_separator=self.path_separator,
        )
        if both := set(map(column_key, columns.text)) & set(map(column_key, columns.label)):
            raise InputError(
                f"The column {quote_list(both)} cannot be both a --text and a --label."
            )
        options = Options(**given_options(self))
        resolver, _ = self.label_resolver(self.taxonomy, columns)
        if resolver.given_taxonomy is None:
            raise InputError("A project needs a code list.")
        new = NewTaxonomy(
            name=self.name,
            classes=resolver.given_taxonomy,
            columns=columns,
            options=given_options(self),
            settings=Settings(**self.given_shares()),
        )
        resolver = new.resolver(self.unknown_labels)
        index_columns = columns.replace(label=columns.label or Columns.label)
        if index := self.read_index(index_columns, resolver, EarlierModel(), Provenance()):
            new = replace(new, index=Documents.join(resolver.resolve([index], are_rows=False)))
        if self.rules is not None:
            rules = read_rule_table(
                self.rules, resolver, columns, options, self.rules_encoding, self.rules_sheet
            )
            new = replace(new, settings=replace(new.settings, rules=rules))
        return new


@dataclass(frozen=True)
class AddBatchSpec(Spec):
    """Add a file's rows. Labels that it has are kept and learnt, and the other rows are coded.

    `data` is a file or a data frame. `text` and `label` also take a dict, by each code's name.
    """

    MAIN_FLAGS: ClassVar = ("name", "id", "month")

    folder: Folder
    data: Annotated[Any, Argument("A document file, or a database's URL.", "DATA", is_file=True)]
    _: KW_ONLY
    name: Annotated[str | None, Setting("The batch's name. Default: the file's.", "BATCH")] = None
    id: Annotated[
        str | None, Setting("The column of ids. Default: id, or else the rows' numbers.", "COLUMN")
    ] = None
    month: Annotated[
        str | None, Setting("For the overview. Default: that in its name, or today's.", "YYYY-MM")
    ] = None
    taxonomy: Annotated[
        Names, Setting("Give it only this code. Default: all.", "NAME", repeatable=True)
    ] = ()
    text: Annotated[
        ColumnsByTaxonomy,
        Setting(
            "A code's text column, if this file names it otherwise.", "NAME=COLUMN", repeatable=True
        ),
    ] = ()
    label: Annotated[
        ColumnsByTaxonomy, Setting("The same for its label column.", "NAME=COLUMN", repeatable=True)
    ] = ()
    unknown_labels: UnknownLabels = "stop"
    query: Query = None
    sheet: Annotated[str | None, Setting("Default: the one with the columns.")] = None
    encoding: Annotated[str | None, Setting("Default: UTF-8.")] = None
    format: Annotated[str | None, Setting("Default: recognised.", choices=tuple(FORMATS))] = None
    threads: Threads = None

    def new_batch(self, taxonomy_names: list[str]) -> NewBatch:
        if self.name is None and (self.query or not is_path(self.data)):
            raise InputError("Give the batch a --name.")
        only = as_names(self.taxonomy)
        columns: dict[str, dict[str, list[str]]] = {}
        for role, given in (("text", self.text), ("label", self.label)):
            for name, column in _by_taxonomy(role, given, only or taxonomy_names):
                columns.setdefault(name, {}).setdefault(role, []).append(column)
        return NewBatch(
            source=self.data,
            name=Path(self.data).stem if self.name is None else self.name,
            id=self.id,
            month=self.month,
            only=only,
            columns=columns,
            unknown_labels=self.unknown_labels,
            format=self.format,
            encoding=self.encoding,
            sheet=self.sheet,
        )


def _by_taxonomy(role: str, given: ColumnsByTaxonomy, names: list[str]) -> list[tuple[str, str]]:
    if isinstance(given, Mapping):
        return [(name, column) for name in given for column in as_names(given[name])]
    pairs = []
    for item in as_names(given):
        name, _, column = item.partition("=")
        if column and column_key(name) in map(column_key, names):
            pairs.append((name, column))
        elif len(names) == 1:
            pairs.append((names[0], item))
        else:
            raise InputError(
                f"--{role} takes NAME=COLUMN, where NAME is one of {quote_list(names)}, not "
                f"{quote(item)}."
            )
    return pairs


@dataclass(frozen=True)
class TrainSpec(Spec):
    """Train a new version on all given labels and decisions. Unless it is worse, it is used."""

    folder: Folder
    _: KW_ONLY
    taxonomy: Annotated[str | None, Setting("Train only this code. Default: all.")] = None
    threads: Threads = None


@dataclass(frozen=True)
class UseSpec(Spec):
    """Adopt a version, or go back to one."""

    folder: Folder
    name: TaxonomyName
    version: Annotated[int, Argument("Its number.", "VERSION")]
    _: KW_ONLY
    threads: Threads = None


@dataclass(frozen=True)
class ChangeSpec(ReviewShares):
    """Change a code's precision, rules or shares, for new and unfinished batches."""

    folder: Folder
    name: TaxonomyName
    _: KW_ONLY
    no_rules: Annotated[bool, Setting("Do without its rules.")] = False
    threads: Threads = None


@dataclass(frozen=True)
class RemoveSpec(Spec):
    """Take a batch or a code out of use. Its rows and decisions stay in the folder."""

    folder: Folder
    _: KW_ONLY
    batch: Annotated[str | None, Setting("The batch to remove.", "BATCH")] = None
    taxonomy: Annotated[str | None, Setting("The code to remove.")] = None
    threads: Threads = None


@dataclass(frozen=True)
class ExportSpec(TableOutputSettings):
    """Write a batch's own rows and columns, with each code and where it came from.

    Returns that as a data frame.
    """

    folder: Folder
    batch: BatchArgument
    _: KW_ONLY
    names_language: NamesLanguage = None


@dataclass(frozen=True)
class HistorySpec(Spec):
    """Show all that has happened to a record, in order."""

    folder: Folder
    id: Annotated[str, Argument("Its id, or its row's number in a batch without ids.", "ID")]
    _: KW_ONLY
    batch: Annotated[str | None, Setting("Look only in this batch.", "BATCH")] = None
    json: Json = False


@dataclass(frozen=True)
class StatusSpec(Spec):
    """Show the codes with their versions, the batches with their counts, and the jobs."""

    folder: Folder
    _: KW_ONLY
    json: Json = False

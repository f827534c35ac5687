"""`migrate`: coded rows into a new edition of their code list."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any, ClassVar

from metatd.analysis import editions
from metatd.api.command import command, print_json
from metatd.api.specs import (
    DATA,
    FieldSettings,
    Json,
    ReportFile,
    TableOutputSettings,
    Threads,
    documents_in,
    extra_source,
)
from metatd.api.training_specs import (
    EditionSettings,
    IndexSettings,
    TaxonomySettings,
    TaxonomySource,
    given_options,
)
from metatd.core.jobs.choice import executor_for
from metatd.core.settings import Setting
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.frames import as_frame
from metatd.io.outputs import Output
from metatd.io.sources import LabelledTable, files_among
from metatd.io.writers import OutputTable
from metatd.model.predict_options import check_precision
from metatd.report.page import Report
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import MethodOption, ModelOptions, Options, SolverOptions
from metatd.training.provenance import Provenance


@dataclass(frozen=True)
class MigrateSpec(
    SolverOptions,
    ModelOptions,
    MethodOption,
    IndexSettings,
    TaxonomySettings,
    FieldSettings,
    EditionSettings,
    TableOutputSettings,
):
    """Recode rows into a new edition of their code list, by a concordance and by their texts.

    Returns the rows as a data frame, with `predicted_label` in `taxonomy`, the new edition.
    """

    MAIN_FLAGS: ClassVar = ("output", "taxonomy", "concordance", "text", "label", "report")
    HIDDEN_PANELS: ClassVar = (SolverOptions.PANEL,)

    data: Annotated[Any, DATA]
    labels: Any = None
    taxonomy: TaxonomySource = None
    _: KW_ONLY
    coded: Annotated[Any, Setting("Rows that are coded in the new edition already.", "FILE")] = None
    precision: Annotated[
        float, Setting("Mark a split code's rows auto where they are this likely.", "SHARE")
    ] = editions.SURE
    json: Json = False
    report: ReportFile = None
    threads: Threads = None


@command(MigrateSpec)
def migrate(spec: MigrateSpec) -> Any:
    table, _ = run_migrate(spec)
    return as_frame(table, spec.data)


def run_migrate(spec: MigrateSpec) -> tuple[OutputTable, dict[str, Any]]:
    """The recoded rows, and a summary of them."""
    sources = spec.sources(spec.data, spec.labels)
    inputs = [*sources, spec.coded, spec.index, spec.concordance, spec.old_taxonomy]
    inputs += files_among(spec.taxonomy)
    spec.check_output(Output.MIGRATION, inputs, spec.json)
    report = Report(spec.report, [*inputs, spec.output], spec.overwrite) if spec.report else None
    options = Options(**given_options(spec))
    check_precision(spec.precision)

    reading = spec.read_options(Columns())
    columns = reading.columns
    resolver, _ = spec.label_resolver(spec.taxonomy, columns)
    both_editions = spec.read_editions(resolver.given_taxonomy)
    resolver = resolver.with_options(options.uncodable, depth=None)
    index = spec.read_index(columns, resolver, EarlierModel(), Provenance())
    if index:
        index = Documents.join(resolver.resolve([index]))
    coded = None
    if spec.coded is not None:
        coded = Documents.join(resolver.resolve(documents_in([extra_source(spec.coded)], reading)))
    rows = LabelledTable.read(sources, reading)
    with executor_for(spec.threads) as executor:
        result = editions.migrate(
            rows.documents, both_editions, columns, options, executor, index, coded, spec.precision
        )

    table = result.output_table(rows, columns.label_separator)
    table = replace(table, chunks=list(table.chunks))  # It may be both written and returned.
    spec.write(table)
    if report:
        report.write_migration(result)
    summary = result.summary()
    if spec.json:
        print_json(summary)
    return table, summary

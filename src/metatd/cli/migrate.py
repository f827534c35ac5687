"""`metatd migrate`."""

from typing import Annotated

from metatd.analysis import editions
from metatd.cli.console import say_json, say_summary
from metatd.cli.flags import (
    DataArguments,
    Json,
    ReportFile,
    TableOutputFlags,
    Threads,
    TrainingRowFlags,
    flag,
)
from metatd.cli.training_flags import (
    EditionFlags,
    IndexFlags,
    OptionFlags,
    TaxonomyFlags,
    given_options,
)
from metatd.core.jobs.choice import executor_for
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.io.frames import LabelledTable
from metatd.io.outputs import Output
from metatd.labels.filters import documents_in
from metatd.model.predict_options import check_precision
from metatd.report.page import Report
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import Options
from metatd.training.provenance import Provenance


def migrate(
    *,
    data: DataArguments,
    output: TableOutputFlags,
    coded: Annotated[
        str | None, flag(metavar="FILE", help="Rows that are coded in the new edition already.")
    ] = None,
    precision: Annotated[
        float,
        flag(
            metavar="SHARE",
            help="Mark a split code's rows auto where they are this likely. Default: 0.9.",
        ),
    ] = editions.SURE,
    json: Json = False,
    report: ReportFile = None,
    change: EditionFlags,
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    entries: IndexFlags,
    settings: OptionFlags,
    threads: Threads = None,
) -> None:
    """Recode rows into a new edition of their code list, by a concordance and by their texts."""
    output.check(
        Output.MIGRATION,
        sources := [*data, coded, entries.index, *classes.files, *change.files],
        json,
    )
    page, options = (
        Report(report, [*sources, output.path], output.overwrite) if report else None,
        Options(**given_options(settings)),
    )
    check_precision(precision)
    reading = documents.reading(Columns())
    resolver = classes.resolver(columns := reading.columns)
    between = change.editions(resolver.given) or editions.editions_of(resolver.given, None, None)
    resolver = resolver.with_uncodable(options.uncodable)
    index = EarlierModel().index_from(entries.index, entries.hints, columns, resolver, Provenance())
    index = index and Documents.join(resolver.resolve([index]))
    done = Documents.join(resolver.resolve(documents_in([coded], reading))) if coded else None
    rows = LabelledTable.read(tuple(data), reading)
    with executor_for(threads) as executor:
        result = editions.migrate(
            rows.documents, between, columns, options, executor, index, done, precision
        )
    output.write(result.sheet(rows, columns.label_separator))
    if page:
        page.write_migration(result)
    titles = {"splits": "Codes that were split", "missing": "Codes with no successor in the table"}
    if output.path is not None:
        say_json(result.summary()) if json else say_summary(result.summary(), titles)

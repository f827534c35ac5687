"""`metatd totals`."""

from typing import Annotated

from metatd.analysis.totals import rows_to_count
from metatd.analysis.totals import totals as totals_of
from metatd.cli.flags import (
    DataArguments,
    EncoderPlace,
    LabelledFlags,
    ModelArgument,
    ReportFile,
    SearchFlags,
    TableOutputFlags,
    Threads,
    flag,
)
from metatd.core.jobs.choice import executor_for
from metatd.io.outputs import Output
from metatd.io.writers import OutputTable
from metatd.labels.filters import documents_in
from metatd.report.page import Report
from metatd.storage import file
from metatd.training.provenance import refuse_if_trained_on


def totals(
    *,
    model: ModelArgument,
    data: DataArguments,
    depth: Annotated[int, flag(metavar="N", help="Of the classes. Default: 1, the top.")] = 1,
    sample: Annotated[
        str | None,
        flag(
            metavar="FILE",
            help="A random sample of the rows, coded by people, to correct the model's bias.",
        ),
    ] = None,
    output: TableOutputFlags,
    report: ReportFile = None,
    asked: SearchFlags,
    documents: LabelledFlags,
    threads: Threads = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Estimate each class's count or weighted sum, with a 95% interval."""
    output.check(Output.TOTALS, sources := [model, *data, sample, asked.rules])
    page, pipeline = (
        Report(report, [*sources, output.path], output.overwrite) if report else None,
        file.read(model, embeddings).pipeline,
    )
    refuse_if_trained_on(
        pipeline, filter(None, [sample]), "The sample must be rows that it has not seen."
    )
    reading = documents.reading_for(pipeline, request := asked.request(pipeline))
    rows = rows_to_count(data, reading)
    coded = documents_in([sample], reading) if sample else None
    with executor_for(threads) as executor:
        result = totals_of(pipeline, rows, coded, depth, request, executor)
    output.write(OutputTable.of_records(result.classes))
    if page:
        page.write_totals(result)

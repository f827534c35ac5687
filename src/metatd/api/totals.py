"""`totals`: each class's count or weighted sum."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

from metatd.analysis import totals as analysis
from metatd.api.command import command
from metatd.api.specs import (
    DATA,
    BatchName,
    LabelSettings,
    ModelArgument,
    MovedEncoder,
    ReportFile,
    SearchSettings,
    TableOutputSettings,
    Threads,
    documents_in,
    extra_source,
    pipeline_of,
)
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.core.settings import Setting
from metatd.io.frames import as_frame
from metatd.io.outputs import Output
from metatd.io.sources import files_among
from metatd.io.writers import OutputTable
from metatd.report.page import Report
from metatd.review.review_sample import reviewed_rows
from metatd.training.provenance import refuse_if_trained_on


@dataclass(frozen=True)
class TotalsSpec(LabelSettings, SearchSettings, TableOutputSettings):
    """Estimate each class's count or weighted sum, with a 95% interval.

    Returns a data frame of `id`, `name`, `estimate`, `low` and `high`. `sample` can be a pair of
    texts and labels.
    """

    MAIN_FLAGS: ClassVar = ("output", "depth", "sample", "ledger", "weight", "report")

    model: ModelArgument
    data: Annotated[Any, DATA]
    _: KW_ONLY
    depth: Annotated[int, Setting("The level of the classes. The top is 1.", "N")] = 1
    sample: Annotated[
        Any,
        Setting("A random sample of the rows, coded by people.", "FILE"),
    ] = None
    ledger: Annotated[
        FilePath | None,
        Setting(
            "The review of a coded file. Its decisions and spot checks are the sample.", "FILE"
        ),
    ] = None
    batch: BatchName = None
    report: ReportFile = None
    threads: Threads = None
    embeddings: MovedEncoder = None


@command(TotalsSpec)
def totals(spec: TotalsSpec) -> Any:
    return as_frame(run_totals(spec), spec.data, extends=False)


def run_totals(spec: TotalsSpec) -> OutputTable:
    sources = spec.sources(spec.data)
    inputs = [spec.model, *sources, spec.sample, spec.ledger, spec.rules]
    if spec.ledger is None and spec.batch is not None:
        raise InputError("--batch needs a --ledger.")
    if spec.ledger is not None and (spec.sample is not None or len(sources) > 1):
        raise InputError("--ledger takes one coded file, and no --sample.")
    spec.check_output(Output.TOTALS, inputs)
    report = Report(spec.report, [*inputs, spec.output], spec.overwrite) if spec.report else None

    pipeline = pipeline_of(spec.model, spec.embeddings)
    advice = "The sample must be rows that it has not seen."
    refuse_if_trained_on(pipeline, files_among(spec.sample), advice)
    options = spec.predict_options(pipeline)
    reading = spec.read_options_for(pipeline, options)
    with executor_for(spec.threads) as executor:
        if spec.ledger is not None:
            reviewed = reviewed_rows(sources[0], reading, spec.ledger, pipeline, spec.batch)
            result = analysis.reviewed_totals(pipeline, reviewed, spec.depth, options, executor)
        else:
            rows = analysis.rows_to_count(sources, reading)
            sample = None
            if spec.sample is not None:
                sample = documents_in([extra_source(spec.sample)], reading, is_sample=True)
            result = analysis.totals(pipeline, rows, sample, spec.depth, options, executor)

    table = OutputTable.of_records(result.classes)
    spec.write(table)
    if report:
        report.write_totals(result)
    return table

"""`metatd calibrate`."""

from metatd.cli.flags import (
    DataArguments,
    EncoderPlace,
    LabelledFlags,
    ModelArgument,
    ModelOutput,
    Overwrite,
    SearchFlags,
    Threads,
)
from metatd.core.jobs.choice import executor_for
from metatd.core.messages import get_logger
from metatd.evaluation.evaluator import PRECISIONS
from metatd.io.documents.formats import rows_in
from metatd.io.outputs import Output, check_output
from metatd.labels.filters import merged
from metatd.storage import file
from metatd.training import recalibration
from metatd.training.provenance import Provenance

log = get_logger(__name__)


def calibrate(
    *,
    model: ModelArgument,
    data: DataArguments,
    output: ModelOutput,
    overwrite: Overwrite = False,
    asked: SearchFlags,
    documents: LabelledFlags,
    threads: Threads = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Renew a model's probabilities and promise from a random sample of real, coded rows."""
    check_output(output, Output.MODEL, [model, *data, asked.rules], overwrite)
    pipeline, inputs = file.read(model, embeddings).pipeline, Provenance()
    reading = documents.reading_for(pipeline, request := asked.request(pipeline))
    settings = {  # For train --like to calibrate in the same way.
        "format": reading.format,
        "encoding": reading.encoding,
        "sheet": reading.sheet,
        "columns": reading.columns.fields(),
        "within": request.within,
        "exclude": request.exclude,
        "within_column": request.within_column,
        "rules_encoding": asked.rules_encoding,
        "rules_sheet": asked.rules_sheet,
    }
    if asked.rules:
        inputs.add_table("calibration rules", asked.rules, 0)
    rows = (
        batch
        for path in data
        for batch in inputs.record("calibration", rows_in([path], reading), path, settings)
    )
    with executor_for(threads) as executor:
        renewed = recalibration.calibrate(
            pipeline, merged(rows, reading.columns), request, inputs, executor
        )
    file.write(renewed, output)
    assert renewed.held_out is not None
    shares = (f"{renewed.held_out.promise(p, False).share:.0%} at {p:g}" for p in PRECISIONS[:5])
    log.info(f"Wrote {output}. Expect to be automatic, by precision: {', '.join(shares)}.")

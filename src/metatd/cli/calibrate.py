"""`metatd calibrate`."""

import logging

from metatd.cli.flags import (
    DataArguments,
    EncoderPlace,
    LabelledFlags,
    ModelArgument,
    ModelOutput,
    SearchFlags,
    Threads,
)
from metatd.core.files import check_output
from metatd.core.jobs.choice import executor_for
from metatd.io.documents.formats import rows_in
from metatd.labelling.rows import merged
from metatd.model.marking import PRECISIONS
from metatd.office import calibrating
from metatd.storage import file
from metatd.training.inputs import Inputs

log = logging.getLogger(__name__)


def calibrate(
    *,
    model: ModelArgument,
    data: DataArguments,
    output: ModelOutput,
    asked: SearchFlags,
    documents: LabelledFlags,
    threads: Threads = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Renew a model's probabilities and promise from a random sample of real, coded rows."""
    check_output(output, [model, *data, asked.rules])
    pipeline, inputs = file.read(model, embeddings).pipeline, Inputs()
    reading = documents.reading_for(pipeline, request := asked.request(pipeline))
    rows = (
        batch
        for path in data
        for batch in inputs.watch("calibration", rows_in([path], reading), path)
    )
    with executor_for(threads) as executor:
        renewed = calibrating.calibrate(
            pipeline, merged(rows, reading.columns), request, inputs, executor
        )
    file.write(renewed, output)
    assert renewed.record is not None
    shares = (f"{renewed.record.promise(p, False).share:.0%} at {p:g}" for p in PRECISIONS[:5])
    log.info(f"Wrote {output}. Expect to be automatic, by precision: {', '.join(shares)}.")

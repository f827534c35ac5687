"""`calibrate`: new probabilities and a new promise, from a sample of real rows."""

from dataclasses import KW_ONLY, dataclass
from itertools import chain
from os import PathLike
from typing import Annotated, Any, ClassVar

from metatd.api.command import command
from metatd.api.model import Model
from metatd.api.specs import (
    DATA,
    LabelSettings,
    ModelArgument,
    ModelOutput,
    MovedEncoder,
    Overwrite,
    SearchSettings,
    Threads,
    batches_in,
    pipeline_of,
)
from metatd.core.jobs.choice import executor_for
from metatd.core.messages import get_logger
from metatd.evaluation.by_precision import PRECISIONS
from metatd.io.outputs import Output, check_output
from metatd.labels.filters import merge_if_requested
from metatd.model.pipeline import Pipeline
from metatd.storage import file
from metatd.training import recalibration
from metatd.training.provenance import Provenance

log = get_logger(__name__)


@dataclass(frozen=True)
class CalibrateSpec(LabelSettings, SearchSettings):
    """Renew a model's probabilities and promise from a random sample of real, coded rows.

    Returns the new `Model`. `texts` and `labels` are as for `metatd.train`.
    """

    MAIN_FLAGS: ClassVar = ("output", "text", "label", "rules")

    model: ModelArgument
    texts: Annotated[Any, DATA]
    labels: Any = None
    _: KW_ONLY
    output: ModelOutput = None
    overwrite: Overwrite = False
    threads: Threads = None
    embeddings: MovedEncoder = None


@command(CalibrateSpec)
def calibrate(spec: CalibrateSpec) -> Model:
    return Model(run_calibrate(spec))


def run_calibrate(spec: CalibrateSpec) -> Pipeline:
    sources = spec.sources(spec.texts, spec.labels)
    if spec.output is not None:
        check_output(spec.output, Output.MODEL, [spec.model, *sources, spec.rules], spec.overwrite)
    pipeline = pipeline_of(spec.model, spec.embeddings)
    options = spec.predict_options(pipeline)
    reading = spec.read_options_for(pipeline, options)

    settings = {  # For train --like to calibrate in the same way.
        "format": reading.format,
        "encoding": reading.encoding,
        "sheet": reading.sheet,
        "columns": reading.columns.fields(),
        "within": options.within,
        "exclude": options.exclude,
        "within_column": options.within_column,
        "rules_encoding": spec.rules_encoding,
        "rules_sheet": spec.rules_sheet,
    }
    inputs = Provenance()
    if spec.rules is not None:
        inputs.add_table("calibration rules", spec.rules, 0)
    parts = (
        inputs.record(
            "calibration",
            batches_in([source], reading, is_sample=True),
            source if isinstance(source, str | PathLike) else None,
            settings,
        )
        for source in sources
    )
    batches = merge_if_requested(chain.from_iterable(parts), reading.columns)
    with executor_for(spec.threads) as executor:
        renewed = recalibration.calibrate(pipeline, batches, options, inputs, executor)

    if spec.output is not None:
        file.write(renewed, spec.output)
        assert renewed.held_out is not None
        shares = [
            f"{renewed.held_out.promise(precision, False).share:.0%} at {precision:g}"
            for precision in PRECISIONS[:5]
        ]
        log.info(f"Wrote {spec.output}. Expect to be automatic, by precision: {', '.join(shares)}.")
    return renewed

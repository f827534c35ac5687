"""`metatd train`."""

import time
from pathlib import Path
from typing import Annotated

from metatd.api.retraining import (
    RowSource,
    TrainingSources,
    check_same_meanings,
    with_earlier_sources,
    without_inputs,
)
from metatd.api.training_job import Training
from metatd.cli.flags import (
    LARGE_RUNS,
    Like,
    ModelOutput,
    Overwrite,
    Scheduler,
    Threads,
    TrainingRowFlags,
    files_argument,
    flag,
)
from metatd.cli.training_flags import (
    Development,
    EditionFlags,
    IndexFlags,
    OptionFlags,
    TaxonomyFlags,
    given_options,
)
from metatd.core.jobs.choice import executor_for
from metatd.core.messages import get_logger, plural
from metatd.io.outputs import Output, check_output
from metatd.labels.filters import against
from metatd.model.info import describe
from metatd.storage import file
from metatd.training.earlier_model import EarlierModel
from metatd.training.provenance import Provenance

log = get_logger(__name__)


def train(
    *,
    data: Annotated[
        list[str] | None,
        files_argument(
            "DATA",
            "Document files; - is standard input. With none, --like's, or else the names.",
        ),
    ] = None,
    output: ModelOutput,
    overwrite: Overwrite = False,
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    entries: IndexFlags,
    change: EditionFlags,
    like: Like = None,
    forget: Annotated[
        list[str] | None,
        flag(metavar="FILE", help="Do without this file, which --like's model learnt from."),
    ] = None,
    corrections: Annotated[
        list[str] | None, flag(metavar="FILE", help="A ledger or CSV file of decisions.")
    ] = None,
    threads: Threads = None,
    settings: OptionFlags,
    dev: Development = None,
    scheduler: Scheduler = None,
    checkpoint: Annotated[
        str | None,
        flag(metavar="DIR", help="Keep finished jobs here, to resume.", panel=LARGE_RUNS),
    ] = None,
) -> None:
    """Train a model on labelled documents."""
    start = time.perf_counter()
    sources = TrainingSources(
        data=[RowSource(path) for path in data or ()],
        dev=None if dev is None else RowSource(dev),
        corrections=[RowSource(path) for path in corrections or ()],
        concordance=change.concordance,
        old_taxonomy=change.old_taxonomy,
        concordance_hints=change.hints,
    )
    other_files = [*classes.files, entries.index]
    check_output(output, Output.MODEL, [*sources.paths(), *other_files], overwrite)
    earlier = EarlierModel() if like is None else EarlierModel.of(file.read(like).pipeline)
    earlier = without_inputs(earlier, forget or ())
    options = earlier.options.overridden(given_options(settings))
    reading = documents.reading(earlier.columns)
    resolver, drafts = classes.read(reading.columns, earlier)
    resolver = resolver.with_uncodable(options.uncodable)
    reading = against(reading, resolver.given)
    if like is not None:
        check_same_meanings(earlier, resolver.given, sources, entries.index is not None)
        sources = with_earlier_sources(sources, earlier, [Path(), Path(like).parent])
        check_output(output, Output.MODEL, sources.paths(), overwrite)

    inputs = Provenance()
    if drafts and resolver.given:
        for path, draft in zip(classes.files, drafts, strict=True):
            inputs.add_taxonomy(resolver.given, path, draft.classes)
    elif resolver.given:
        inputs += earlier.inputs_of("taxonomy")
    index = earlier.index_from(entries.index, entries.hints, reading.columns, resolver, inputs)
    with executor_for(threads, scheduler, checkpoint) as executor:
        pipeline = Training(sources, reading, resolver, options, index, earlier, inputs).run(
            executor
        )
    file.write(pipeline, output)
    facts = describe(pipeline, file.FORMAT)
    log.info(
        f"Wrote {output}: {facts['method']}, {plural(facts['documents'], 'document')}, "
        + (f"{plural(len(index), 'index entry', 'index entries')}, " if index else "")
        + f"{plural(facts['known_classes'], 'class', 'classes')}, "
        f"{time.perf_counter() - start:.1f} s."
    )

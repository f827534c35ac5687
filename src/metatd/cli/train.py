"""`metatd train`."""

import logging
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from metatd.cli.flags import (
    LARGE_RUNS,
    Like,
    ModelOutput,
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
from metatd.core.errors import counted
from metatd.core.files import check_output
from metatd.core.jobs.choice import executor_for
from metatd.data.documents import Documents
from metatd.io.documents.formats import rows_in
from metatd.labelling.corrections import Corrections
from metatd.labelling.rows import against, merged
from metatd.model.describing import describe
from metatd.office.editions import in_new_edition
from metatd.office.standing import decided_rows
from metatd.storage import file
from metatd.training.fitting import train_on
from metatd.training.inputs import Inputs
from metatd.training.precedent import Precedent

log = logging.getLogger(__name__)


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
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    entries: IndexFlags,
    change: EditionFlags,
    like: Like = None,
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
    check_output(
        output,
        [*(data or ()), *(corrections or ()), *classes.files, dev, entries.index, *change.files],
    )
    earlier, inputs = Precedent(), Inputs()
    if like is not None:
        earlier = Precedent.of(file.read(like).pipeline)
        earlier.warn_unless_given(dev=dev, corrections=corrections, concordance=change.concordance)
        if change.concordance:
            earlier = earlier.for_new_edition(bool(entries.index))
        if not data:
            data = earlier.data_files([Path(), Path(like).parent])
            check_output(output, data)
    options = earlier.options.overridden(given_options(settings))
    reading = documents.reading(earlier.columns)
    columns = reading.columns
    labeller, drafts = classes.read(columns, earlier)
    labeller = labeller.with_uncodable(options.uncodable)
    reading = against(reading, labeller.given)
    if drafts and labeller.given:
        for path, draft in zip(classes.files, drafts, strict=True):
            inputs.add_taxonomy(labeller.given, path, draft.classes)
    elif labeller.given:
        inputs += earlier.inputs_of("taxonomy")
    index = earlier.index_from(entries.index, entries.hints, columns, labeller, inputs)

    def read(role: str, paths: list[str]) -> Iterator[Documents]:
        for path in paths:
            rows = (
                decided_rows(path, columns, labeller.uncodable)
                if role == "corrections"
                else rows_in([path], reading)
            )
            yield from inputs.watch(role, rows, path)

    editions = change.editions(labeller.given)
    with executor_for(threads, scheduler, checkpoint) as executor:
        rows = read("data", data or [])
        if editions:
            rows = in_new_edition(rows, editions, columns, options, executor, index, inputs)
        if corrections:
            rows = Corrections.of(read("corrections", corrections)).applied_to(
                rows, len(columns.text)
            )
        batches = merged(rows, columns) if data or corrections else None
        development = None if dev is None else merged(read("dev", [dev]), columns)
        pipeline = train_on(
            batches, development, labeller, columns, options, executor, inputs, index
        )
    file.write(pipeline, output)
    facts = describe(pipeline, file.FORMAT)
    log.info(
        f"Wrote {output}: {facts['method']}, {counted(facts['documents'], 'document')}, "
        + (f"{counted(len(index), 'index entry', 'index entries')}, " if index else "")
        + f"{counted(facts['known_classes'], 'class', 'classes')}, "
        f"{time.perf_counter() - start:.1f} s."
    )

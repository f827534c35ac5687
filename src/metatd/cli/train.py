"""`metatd train`."""

import logging
import time
from dataclasses import replace
from typing import Annotated

import typer

from metatd.cli.flags import LARGE_RUNS, LabelledFlags, Scheduler, Threads, flag
from metatd.cli.training_flags import MethodFlags, TaxonomyFlags
from metatd.errors import counted
from metatd.io.columns import Columns
from metatd.io.corrections import Corrections
from metatd.io.document_files import documents_in, rows_in
from metatd.io.files import check_output
from metatd.io.labels import merged
from metatd.jobs.choice import executor_for
from metatd.methods.options import Options
from metatd.methods.recipes import RECIPES
from metatd.training import train_on

log = logging.getLogger(__name__)


def train(
    *,
    data: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DATA]...",
            help="Document files; - is standard input. With none, names are learnt.",
        ),
    ] = None,
    output: Annotated[str, flag("--output", "-o", metavar="MODEL", help="The file to write.")],
    documents: LabelledFlags,
    classes: TaxonomyFlags,
    method: Annotated[
        str,
        flag(
            metavar="NAME", help=f"{', '.join(RECIPES)}. Default: {Options.method}.", panel="Method"
        ),
    ] = Options.method,
    corrections: Annotated[
        list[str] | None, flag(metavar="FILE", help="Decisions from metatd serve --review.")
    ] = None,
    calibrate: Annotated[
        bool,
        flag("--calibrate", help="Make scores probabilities, as meta-plus's are.", panel="Method"),
    ] = False,
    keep_examples: Annotated[
        bool,
        flag("--keep-examples", help="Store the texts, to show beside answers.", panel="Method"),
    ] = False,
    threads: Threads = None,
    settings: MethodFlags,
    scheduler: Scheduler = None,
    checkpoint: Annotated[
        str | None,
        flag(metavar="DIR", help="Keep finished jobs here, to resume.", panel=LARGE_RUNS),
    ] = None,
) -> None:
    """Train a model on labelled documents."""
    start = time.perf_counter()
    check_output(output, [*(data or ()), *(corrections or ()), classes.taxonomy, settings.dev])
    reading = documents.reading(Columns())
    columns, rows = reading.columns, rows_in(data or (), reading)
    if corrections:
        rows = Corrections.read(corrections, columns).applied_to(rows, len(columns.text))
    with executor_for(threads, scheduler, checkpoint) as executor:
        model = train_on(
            merged(rows, columns) if data or corrections else None,
            None if settings.dev is None else documents_in([settings.dev], reading),
            classes.labeller(columns),
            columns,
            replace(settings.options(method), calibrate=calibrate, keep_examples=keep_examples),
            executor,
        )
    model.save(output)
    facts = model.info()
    log.info(
        f"Wrote {output}: {facts['method']}, {counted(facts['documents'], 'document')}, "
        f"{counted(facts['known_classes'], 'class', 'classes')}, "
        f"{time.perf_counter() - start:.1f} s."
    )

"""`metatd audit`."""

from dataclasses import replace
from typing import Annotated

from metatd.analysis import auditing
from metatd.cli.console import say_json, say_summary
from metatd.cli.flags import (
    DataArguments,
    Json,
    Like,
    ReportFile,
    TableOutputFlags,
    Threads,
    TrainingRowFlags,
    flag,
)
from metatd.cli.training_flags import IndexFlags, OptionFlags, TaxonomyFlags, given_options
from metatd.core.errors import InputError
from metatd.core.jobs.choice import executor_for
from metatd.io.frames import LabelledTable
from metatd.io.outputs import Output
from metatd.labels.filters import against
from metatd.report.page import Report
from metatd.storage import file
from metatd.training.earlier_model import EarlierModel
from metatd.training.provenance import Provenance, refuse_if_trained_on


def audit(
    *,
    data: DataArguments,
    output: TableOutputFlags,
    model: Annotated[
        str | None,
        flag("--model", metavar="MODEL", help="Judge by this model, which has not seen the rows."),
    ] = None,
    like: Like = None,
    json: Json = False,
    report: ReportFile = None,
    documents: TrainingRowFlags,
    classes: TaxonomyFlags,
    entries: IndexFlags,
    settings: OptionFlags,
    threads: Threads = None,
) -> None:
    """Score each coded row by how likely it is to be miscoded, and suggest its label."""
    output.check(Output.AUDIT, sources := [*data, model, like, entries.index, *classes.files], json)
    page, given = (
        Report(report, [*sources, output.path], output.overwrite) if report else None,
        given_options(settings),
    )
    encoder = given.pop("embeddings", None) if model else None
    if model and (like or given or classes.files or entries.index):
        raise InputError(
            "With --model nothing is trained, so the taxonomy and the options are its own."
        )
    pipeline = file.read(model or like or "", encoder).pipeline if model or like else None
    earlier = EarlierModel.of(pipeline) if pipeline else EarlierModel()
    if pipeline and model:
        refuse_if_trained_on(
            pipeline, data, "Leave out --model, or use --like, to audit those rows out of fold."
        )
        earlier = replace(earlier, taxonomy=pipeline.taxonomy)
    options, reading = earlier.options.overridden(given), documents.reading(earlier.columns)
    resolver, _ = classes.read(reading.columns, replace(earlier, unknown_labels="skip"))
    resolver = resolver.with_uncodable(options.uncodable)
    rows = LabelledTable.read(tuple(data), against(reading, resolver.given))
    with executor_for(threads) as executor:
        if pipeline and model:
            scoring = auditing.by_model(pipeline, executor)
        else:
            index = earlier.index_from(
                entries.index, entries.hints, reading.columns, resolver, Provenance()
            )
            scoring = auditing.out_of_fold(resolver, reading.columns, options, index, executor)
        result = auditing.audit(rows, resolver, reading.columns, scoring)
    output.write(result.sheet())
    if page:
        page.write_audit(result)
    titles = {
        "conflicts": "Identical texts with different labels",
        "confusions": "Classes that are confused both ways",
    }
    if output.path is not None:
        say_json(result.summary()) if json else say_summary(result.summary(), titles)

"""`metatd evaluate`."""

from typing import Annotated, Any

from metatd.analysis.cross_validation import cross_validate
from metatd.cli.console import say, say_json, say_records, say_table
from metatd.cli.flags import (
    AnswerFlags,
    DataArguments,
    EncoderPlace,
    Json,
    LabelledFlags,
    ModelArgument,
    Overwrite,
    ReportFile,
    Threads,
    flag,
)
from metatd.core.jobs.choice import executor_for
from metatd.evaluation.evaluating import EvaluateOptions, evaluate_on
from metatd.evaluation.measures import RANKS
from metatd.io.files import STANDARD_STREAM
from metatd.io.outputs import Output, check_output
from metatd.io.writers import OutputTable, table_format, write_table
from metatd.labels.filters import documents_in
from metatd.model.predictor import Predictor
from metatd.report.page import Report
from metatd.storage.file import read as read_model


def evaluate(
    *,
    model: ModelArgument,
    data: DataArguments,
    json: Json = False,
    report: ReportFile = None,
    per_class: Annotated[
        str | None,
        flag(metavar="FILE", help="Write each class's measures to a table; - shows them."),
    ] = None,
    by_precision: Annotated[
        bool, flag("--by-precision", help="Show the share that is automatic at each precision.")
    ] = False,
    folds: Annotated[
        int | None,
        flag(
            metavar="K",
            help="Train like the model K times, each without a part of DATA, and measure on that.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    asked: AnswerFlags,
    documents: LabelledFlags,
    threads: Threads = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Measure a model on labelled documents that it has not seen."""
    table = None if per_class == STANDARD_STREAM else per_class
    inputs = [model, *data, asked.rules]
    page = None if report is None else Report(report, [*inputs, table], overwrite)
    if table:
        check_output(table, Output.PER_CLASS, inputs, overwrite)
        table_format(table)
    pipeline = read_model(model, embeddings).pipeline
    request = asked.request(pipeline, max(RANKS))
    batches = documents_in(data, documents.reading_for(pipeline, request))
    extras = EvaluateOptions(page.write if page else None, bool(per_class), by_precision)
    with executor_for(threads) as executor:
        if folds is None:
            measures = evaluate_on(Predictor(pipeline, request), batches, executor, extras)
        else:
            measures = cross_validate(pipeline, batches, folds, request, executor, extras)
    if table:
        write_table(table, OutputTable.of_records(measures.pop("per_class")))
    say_json(measures) if json else _say_measures(measures)


def _say_seen_and_unseen(measures: dict[str, Any]) -> None:
    """A model is nearly always right about its training rows, so those are shown apart."""
    names = ("documents", "accuracy", "micro_f1", "macro_f1")
    titles = {"unseen": "new to the model", "seen": "in its training data"}
    rows = [
        (title, *(measures[part][name] if measures[part] else None for name in names))
        for part, title in titles.items()
    ]
    say_table([("texts", "documents", "accuracy", "micro-F1", "macro-F1"), *rows])
    if measures["unseen"]:
        say("\nBoth together:")
    else:
        say("\nThe model has seen every text, so no figure here says how it does on new ones.")
        say("Give other rows, or use --folds.\n")


def _say_measures(measures: dict[str, Any]) -> None:
    if "seen" in measures:
        _say_seen_and_unseen(measures)
    names = ("documents", "accuracy", "accuracy_by_level", "tree_error", "macro_f1_harmonic")
    # What follows `unknown_labels` was asked for: figures about a promised precision, and tables.
    asked = list(measures)[list(measures).index("unknown_labels") + 1 :]
    tables = {name: measures[name] for name in asked if isinstance(measures[name], list | dict)}
    say_table(
        (name.replace("_", " "), measures[name])
        for name in (*names, "calibration_error", *asked)
        if name not in tables
    )
    say()
    kinds = ("precision", "recall", "f1")
    averages = ("micro", "macro", "example", "hierarchical")
    rows = [(name, *(measures[f"{name}_{kind}"] for kind in kinds)) for name in averages]
    say_table([("", "precision", "recall", "F1"), *rows])
    say()
    kinds = ("precision", "recall", "ndcg")
    rows = [(f"top {k}", *(measures[f"{kind}_at_{k}"] for kind in kinds)) for k in RANKS]
    say_table([("", "precision", "recall", "nDCG"), *rows])
    for name, table in tables.items():
        if table:
            say(f"\n{name.replace('_', ' ').capitalize()}:")
            say_records(
                [{"source": k} | own for k, own in table.items()] if name == "sources" else table
            )

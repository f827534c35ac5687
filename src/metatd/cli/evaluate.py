"""`metatd evaluate`."""

from typing import Annotated, Any

from metatd.cli.console import say, say_json, say_table
from metatd.cli.flags import (
    AnswerFlags,
    DataArguments,
    EncoderPlace,
    Json,
    LabelledFlags,
    ModelArgument,
    Threads,
    flag,
)
from metatd.core.files import check_output
from metatd.core.jobs.choice import executor_for
from metatd.labelling.rows import against, documents_in
from metatd.metrics.evaluation import RANKS
from metatd.model.answering import Answerer
from metatd.model.evaluating import evaluate_on
from metatd.report.page import Report
from metatd.storage.file import read as read_model


def evaluate(
    *,
    model: ModelArgument,
    data: DataArguments,
    json: Json = False,
    report: Annotated[str | None, flag(metavar="FILE", help="Write an HTML report too.")] = None,
    asked: AnswerFlags,
    documents: LabelledFlags,
    threads: Threads = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Measure a model on labelled documents that it has not seen."""
    if report is not None:
        check_output(report, [model, *data])
    pipeline = read_model(model, embeddings).pipeline
    reading = against(documents.reading(pipeline.training.columns), pipeline.taxonomy)
    batches = documents_in(data, reading)
    answerer = Answerer(pipeline, asked.request(max(RANKS)))
    page = None if report is None else Report(report).write
    with executor_for(threads) as executor:
        measures = evaluate_on(answerer, batches, executor, page)
    if json:
        say_json(measures)
    else:
        _say_measures(measures)


def _say_measures(measures: dict[str, Any]) -> None:
    names = ("documents", "accuracy", "accuracy_by_level", "tree_error", "macro_f1_harmonic")
    # What follows `unknown_labels` is about a promised precision.
    promised = list(measures)[list(measures).index("unknown_labels") + 1 :]
    say_table(
        (name.replace("_", " "), measures[name])
        for name in (*names, "calibration_error", *promised)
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

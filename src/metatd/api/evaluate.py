"""`evaluate`: a model's measures on labelled documents."""

from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from metatd.analysis.cross_validation import cross_validate
from metatd.api.command import command, print_json
from metatd.api.evaluate_against import run_against
from metatd.api.specs import (
    DATA,
    AnswerSettings,
    Json,
    LabelSettings,
    ModelArgument,
    MovedEncoder,
    Overwrite,
    ReportFile,
    Threads,
    documents_in,
    pipeline_of,
)
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.core.settings import Setting
from metatd.evaluation.evaluator import EvaluateOptions, evaluate_on
from metatd.evaluation.measures import RANKS
from metatd.io.files import STANDARD_STREAM
from metatd.io.outputs import Output, check_output
from metatd.io.writers import OutputTable, table_format, write_table
from metatd.model.predictor import Predictor
from metatd.report.page import Report

if TYPE_CHECKING:
    from metatd.api.model import Model


@dataclass(frozen=True)
class EvaluateSpec(LabelSettings, AnswerSettings):
    """Measure a model on labelled documents that it has not seen.

    Returns the measures of docs/predicting.md. `texts` and `labels` are as for `metatd.train`.
    `per_class=True` puts each class's measures among them. With `against`, it returns the
    difference between the two models instead.
    """

    MAIN_FLAGS: ClassVar = ("text", "label", "precision", "against", "report", "json")

    model: ModelArgument
    texts: Annotated[Any, DATA]
    labels: Any = None
    _: KW_ONLY
    against: Annotated[
        "Model | FilePath | None",
        Setting("Compare with this earlier model.", "MODEL"),
    ] = None
    output: Annotated[
        FilePath | None,
        Setting("With --against: write the rows that change.", "FILE", flags=("--output", "-o")),
    ] = None
    json: Json = False
    report: ReportFile = None
    per_class: Annotated[
        bool | FilePath, Setting("Write each class's measures to a table. - shows them.", "FILE")
    ] = False
    by_precision: Annotated[bool, Setting("Show the automatic share at each precision.")] = False
    folds: Annotated[
        int | None,
        Setting(
            "Cross-validate: train K models like this one on the data, and measure those.", "K"
        ),
    ] = None
    overwrite: Overwrite = False
    threads: Threads = None
    embeddings: MovedEncoder = None


@command(EvaluateSpec)
def evaluate(spec: EvaluateSpec) -> dict[str, Any]:
    return run_evaluate(spec)


def run_evaluate(spec: EvaluateSpec) -> dict[str, Any]:
    measures = _measure(spec) if spec.against is None else run_against(spec)
    if spec.json:
        print_json(measures)
    return measures


def _measure(spec: EvaluateSpec) -> dict[str, Any]:
    if spec.output is not None:
        raise InputError(
            "--output is for the rows that change, and needs --against. The measures can be saved "
            "with --report or --per-class."
        )
    sources = spec.sources(spec.texts, spec.labels)
    inputs = [spec.model, *sources, spec.rules]
    class_table = None
    if isinstance(spec.per_class, str | PathLike) and spec.per_class != STANDARD_STREAM:
        class_table = spec.per_class
        check_output(class_table, Output.PER_CLASS, inputs, spec.overwrite)
        table_format(class_table)
    report = Report(spec.report, [*inputs, class_table], spec.overwrite) if spec.report else None

    pipeline = pipeline_of(spec.model, spec.embeddings)
    options = spec.predict_options(pipeline, top=max(RANKS))
    options = replace(options, with_profiles=bool(report or spec.by_precision))
    batches = documents_in(sources, spec.read_options_for(pipeline, options))
    extras = EvaluateOptions(
        report.write_evaluation if report else None, bool(spec.per_class), spec.by_precision
    )
    with executor_for(spec.threads) as executor:
        if spec.folds is None:
            measures = evaluate_on(Predictor(pipeline, options), batches, executor, extras)
        else:
            measures = cross_validate(pipeline, batches, spec.folds, options, executor, extras)

    if class_table:
        write_table(class_table, OutputTable.of_records(measures.pop("per_class")))
    return measures

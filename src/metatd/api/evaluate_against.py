"""`evaluate --against`: reading two models and their rows, and writing the rows that change."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from metatd.api.specs import TableOutputSettings, pipeline_of
from metatd.core.errors import InputError
from metatd.core.jobs.choice import executor_for
from metatd.core.messages import get_logger
from metatd.data.documents import Documents
from metatd.evaluation.against import ComparedModel, Comparison, compare
from metatd.io.documents.reading import ReadOptions
from metatd.io.files import STANDARD_STREAM
from metatd.io.outputs import Output
from metatd.io.predictions_table import CHANGES_SCHEMA
from metatd.io.sources import LabelledTable, RowSource, files_among, open_each
from metatd.io.tables.table import Chunk
from metatd.io.writers import OutputTable
from metatd.model.pipeline import Pipeline
from metatd.model.predictor import Predictor
from metatd.training.provenance import refuse_if_trained_on

if TYPE_CHECKING:
    from metatd.api.evaluate import EvaluateSpec

log = get_logger(__name__)


def model_names(spec: "EvaluateSpec") -> tuple[str, str]:
    """What to call the model of --against, and the main one."""

    def name_of(model: object, otherwise: str) -> str:
        return str(model) if isinstance(model, str | PathLike) else otherwise

    return name_of(spec.against, "the other model"), name_of(spec.model, "the first model")


def run_against(spec: "EvaluateSpec") -> dict[str, Any]:
    _refuse_settings_of_one_model(spec)
    sources = spec.sources(spec.texts, spec.labels)
    output = TableOutputSettings(output=spec.output, overwrite=spec.overwrite)
    output.check_output(Output.CHANGES, [spec.model, spec.against, *sources, spec.rules], spec.json)
    old_name, new_name = model_names(spec)
    old, new = _pipelines(spec)
    old_predictor = _predictor_of(spec, old, old_name)
    new_predictor = _predictor_of(spec, new, new_name)

    reading = spec.read_options_for(new, new_predictor.options)
    table = LabelledTable.read(sources, reading, is_sample=True)
    old_reading = spec.read_options_for(old, old_predictor.options)
    old_documents = table.documents
    if _columns_read(old_reading) != _columns_read(reading):
        old_documents = _read_again(sources, old_reading, table.documents)
    before = ComparedModel(old_name, old_predictor, old_documents)
    after = ComparedModel(new_name, new_predictor, table.documents)
    with executor_for(spec.threads) as executor:
        comparison = compare(before, after, reading.columns.merge_duplicates, executor)
    output.write(_changed_rows(table, comparison, reading.columns.label_separator or "|"))
    return comparison.measures


def _refuse_settings_of_one_model(spec: "EvaluateSpec") -> None:
    settings = {
        "--folds": spec.folds is not None,
        "--report": spec.report,
        "--per-class": spec.per_class,
        "--by-precision": spec.by_precision,
        "--back-off": spec.back_off,
    }
    for flag, is_given in settings.items():
        if is_given:
            raise InputError(f"{flag} is for one model, and does not go with --against.")


def _pipelines(spec: "EvaluateSpec") -> list[Pipeline]:
    assert spec.against is not None
    if not isinstance(spec.against, str | PathLike) and not hasattr(spec.against, "_pipeline"):
        raise InputError(f"--against is a Model or a file, not {type(spec.against).__name__}.")
    pipelines = [pipeline_of(spec.against), pipeline_of(spec.model)]
    if spec.embeddings is None:
        return pipelines
    if not any(pipeline.has_encoder for pipeline in pipelines):
        raise InputError("Both models were trained without embeddings.")
    return [x.with_encoder_at(str(spec.embeddings)) if x.has_encoder else x for x in pipelines]


def _predictor_of(spec: "EvaluateSpec", pipeline: Pipeline, name: str) -> Predictor:
    try:
        if pipeline.seen is None:
            refuse_if_trained_on(
                pipeline, files_among(spec.texts), "Give rows that it has not seen."
            )
        predictor = Predictor(pipeline, spec.predict_options(pipeline))
    except InputError as error:
        raise InputError(f"With {name}: {error}") from error
    if pipeline.seen is None:
        log.warning(
            f"There is no telling which rows {name} learnt from, since it is from an earlier "
            "release or was trained with --min-rows. Any such rows here make it look better "
            "than it is."
        )
    return predictor


def _columns_read(reading: ReadOptions) -> object:
    return reading.columns.text, reading.columns.field, reading.extra_columns


def _read_again(sources: Sequence[RowSource], reading: ReadOptions, first: Documents) -> Documents:
    """The same rows as `first`, from other columns."""
    if any(isinstance(source, str) and source == STANDARD_STREAM for source in sources):
        raise InputError("The models read different columns, so the rows must come from a file.")
    opened = open_each(sources, replace(reading, labelled=False))
    again = Documents.join(batch for file in opened for batch, _ in file.batches if len(batch))
    if list(again.rows) != list(first.rows):
        raise InputError(
            f"The two models' columns are in different tables of {first.origin}. Save one table "
            "that has them all."
        )
    return again


def _changed_rows(table: LabelledTable, comparison: Comparison, separator: str) -> OutputTable:
    def cells_of(labels: Sequence[str]) -> list[str]:
        return [separator.join(labels), separator.join(comparison.names[id] for id in labels)]

    def chunks() -> Iterator[tuple[Chunk, list[list[str]]]]:
        start = 0
        for chunk in table.chunks:
            kept = [row for row in range(len(chunk.rows)) if start + row in comparison.changes]
            changes = [comparison.changes[start + row] for row in kept]
            own = [[column[row] for row in kept] for column in chunk.columns]
            added = [[*cells_of(x.before), *cells_of(x.after), x.verdict] for x in changes]
            yield Chunk([chunk.rows[row] for row in kept], own), added
            start += len(chunk.rows)

    return OutputTable.extending(table.table, CHANGES_SCHEMA, chunks())

"""`predict`: the labels of many documents."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np

from metatd.api.command import command
from metatd.api.specs import (
    AnswerSettings,
    DocumentSettings,
    ModelArgument,
    MovedEncoder,
    NamesLanguage,
    Scheduler,
    TableOutputSettings,
    Threads,
    Uris,
    pipeline_of,
)
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural, quote
from metatd.core.settings import Argument, Setting
from metatd.data.documents import Content, Documents
from metatd.io.databases.urls import DatabaseUrl
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.files import STANDARD_STREAM, files_in
from metatd.io.outputs import Output, check_output
from metatd.io.python_data import as_content
from metatd.io.sources import open_rows
from metatd.io.tables.table import Chunk
from metatd.io.tables.whole import is_path
from metatd.io.writers import WORKSHEET_ROWS, table_format
from metatd.io.writers import output as open_output
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_columns import PredictionColumns
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor, even_batches
from metatd.model.results import MARC_FORMATS, OUTPUT_FORMATS, Results

if TYPE_CHECKING:
    from metatd.api.model import Model

log = get_logger(__name__)

_WORTH_THREADS = 64  # Documents.
_SUGGESTIONS_AT_ONCE = 2**18
_DATABASE = "database"  # In place of an output format.


@dataclass(frozen=True)
class PredictSpec(DocumentSettings, AnswerSettings, TableOutputSettings):
    """Label each document of a file.

    Returns a `Prediction` for each text, in order. A text with no known term gets no labels.
    `texts` is a file, or data in any form that `metatd.train` takes.
    """

    MAIN_FLAGS: ClassVar = ("output", "precision", "text", "top", "rules")

    model: ModelArgument
    texts: Annotated[
        Any,
        Argument(
            "A document file, or a database's URL. - is standard input.", "DATA", is_file=True
        ),
    ]
    _: KW_ONLY
    top: Annotated[
        int, Setting("Suggestions for each document. A table has them only if this is given.", "K")
    ] = 5
    names_language: NamesLanguage = None
    uris: Uris = False
    marc_field: Annotated[
        str | None,
        Setting("Where MARC output gets the labels, such as 650:gnd or 082:23.", "TAG:SOURCE"),
    ] = None
    output_format: Annotated[
        str | None, Setting("Default: by the file's suffix, or csv.", choices=OUTPUT_FORMATS)
    ] = None
    threads: Threads = None
    scheduler: Scheduler = None
    embeddings: MovedEncoder = None


@command(PredictSpec, method_of="Model")
def predict(spec: PredictSpec) -> list[Prediction]:
    if type(spec.texts) is str and spec.texts != STANDARD_STREAM and not _exists(spec.texts):
        raise InputError(
            "The texts must be a list or a column, or a file that exists, not "
            f"{quote(spec.texts)}. For one text, use classify."
        )
    predictions: list[Prediction] = []
    run_predict(spec, predictions.extend)
    return predictions


def _exists(path: str) -> bool:
    try:
        return Path(path).exists()
    except OSError:  # It is too long to be a name.
        return False


def predictor_for(
    model: "Model | FilePath", pipeline: Pipeline, options: PredictOptions
) -> Predictor:
    """A `Model` keeps its predictors, since making one takes longer than answering a text."""
    if isinstance(model, str | PathLike) or model._pipeline is not pipeline:
        return Predictor(pipeline, options)
    return model._predictor(options)


def run_predict(spec: PredictSpec, keep: Callable[[list[Prediction]], None] | None = None) -> None:
    """Writes any output. Each batch's predictions go to `keep` too, so that a file can stream."""
    pipeline = pipeline_of(spec.model, spec.embeddings)
    options = spec.predict_options(pipeline, top=spec.top, names_language=spec.names_language)
    if keep and spec.output is None and not is_path(spec.texts):
        predictor = predictor_for(spec.model, pipeline, options)
        columns = pipeline.training.columns
        if spec.text:
            columns = spec.read_options(columns).columns
        # With no output, the data's other columns need not be read.
        content = as_content(spec.texts, columns, list(dict(options.extra_columns)))
        keep(predict_in_memory(predictor, content, spec.threads, spec.scheduler))
        return

    format = _checked_format(spec, pipeline)
    reading = spec.read_options_for(pipeline, options)
    suggestion_columns = min(spec.given.get("top", 0), len(pipeline.taxonomy))
    write_marc = None
    if format in MARC_FORMATS:
        from metatd.api.marc_output import marc_writer, with_every_score

        write_marc = marc_writer(spec.texts, reading, spec.marc_field, pipeline, format)
        options = with_every_score(options, pipeline)
    elif spec.marc_field:
        raise InputError("--marc-field needs MARC output. Give -o a .mrc or .xml file.")
    elif format != "jsonl":  # A table shows the best score, even with no suggestions.
        options = replace(options, top=max(options.top if keep else suggestion_columns, 1))
    predictor = predictor_for(spec.model, pipeline, options)
    separator = reading.columns.label_separator
    added = PredictionColumns.of(predictor, suggestion_columns, separator, spec.uris)
    source = (_open_for_worksheet if format == "xlsx" else open_rows)(spec.texts, reading)
    table = source.table
    log.info(f"Reading {table.origin}: {table.form}.")
    id_column = table.find(reading.columns.id) if reading.columns.id else None

    with executor_for(spec.threads, spec.scheduler) as executor:
        parts = _in_parts(source.batches, min(options.top, len(pipeline.taxonomy)))
        shows_progress = spec.output != STANDARD_STREAM
        batches = _predictions(predictor, parts, executor, shows_progress, keep)
        results = Results(
            table, batches, source.id_column if id_column is None else id_column, added
        )
        if spec.output is None:
            for _ in batches:
                pass
        elif format == _DATABASE:
            spec.write(results.output_table())
        else:
            with open_output(spec.output_file) as file:
                if write_marc:
                    write_marc(file, results)
                else:
                    results.write(file, format)


def predict_in_memory(
    predictor: Predictor, content: Content, threads: int | None, scheduler: Any
) -> list[Prediction]:
    if len(content) < _WORTH_THREADS:
        return predictions_of(predictor.answer_now(content), predictor)
    predictions = []
    with executor_for(threads, scheduler) as executor:
        shares = ((share, None) for share in even_batches(content, executor))
        for _, batch in predictor.answer_each(shares, executor):
            predictions += predictions_of(batch, predictor)
    return predictions


def _checked_format(spec: PredictSpec, pipeline: Pipeline) -> str:
    """It also refuses an output that cannot or must not be written."""
    from metatd.training.provenance import refuse_if_trained_on

    if isinstance(spec.output, DatabaseUrl):
        spec.check_output(Output.PREDICTIONS, [spec.texts])
        return _DATABASE
    format = table_format(spec.output_file, spec.output_format, OUTPUT_FORMATS)
    if spec.output_file is None:
        return format
    inputs = [spec.model, spec.texts, spec.rules]
    if is_path(spec.texts) and Path(spec.texts).is_dir():
        inputs += files_in(spec.texts, "**/*")
    check_output(spec.output_file, Output.PREDICTIONS, inputs, spec.overwrite)
    if not spec.overwrite:  # An earlier output may have been trained on since.
        advice = "Choose another name, or add --overwrite."
        refuse_if_trained_on(pipeline, [spec.output_file], advice)
    return format


def _open_for_worksheet(data: Any, reading: ReadOptions) -> DocumentFile:
    """Counts the rows first, so that too many are refused before any work is done."""
    source = open_rows(data, reading)
    can_be_read_twice = is_path(data) and Path(data).is_file()
    rows = 0
    kept = []
    for documents, chunk in source.batches:
        rows += len(documents)
        if rows > WORKSHEET_ROWS:
            raise InputError(
                f"{source.table.origin} has more than the {WORKSHEET_ROWS:,} rows that a worksheet "
                "holds. Write CSV or Parquet."
            )
        if not can_be_read_twice:
            kept.append((documents, chunk))
    return open_rows(data, reading) if can_be_read_twice else replace(source, batches=iter(kept))


def _in_parts(
    batches: Iterable[tuple[Documents, Chunk]], top: int
) -> Iterator[tuple[Content, Chunk]]:
    """Fewer rows at a time where each has very many suggestions."""
    size = max(1, _SUGGESTIONS_AT_ONCE // max(top, 1))
    for documents, chunk in batches:
        for start in range(0, len(documents), size):
            rows = slice(start, min(start + size, len(documents)))
            part = Chunk(chunk.rows[rows], [column[rows] for column in chunk.columns])
            yield documents.content.slice_rows(rows.start, rows.stop), part


def _predictions(
    predictor: Predictor,
    contents: Iterable[tuple[Content, Chunk]],
    executor: Executor,
    shows_progress: bool,
    keep: Callable[[list[Prediction]], None] | None,
) -> Iterator[tuple[Chunk, list[Prediction]]]:
    statuses = Counter[str | None]()
    unanswered = 0
    with progress("Predicting" if shows_progress else "") as advance:
        for chunk, batch in predictor.answer_each(contents, executor, advance):
            predictions = predictions_of(batch, predictor)
            if keep:
                keep(predictions)
            yield chunk, predictions
            statuses.update(prediction.status for prediction in predictions)
            unanswered += int(np.count_nonzero(batch.ranked.sizes[batch.by_model()] == 0))
    if unanswered:
        rows = f"{unanswered:,} of the {plural(statuses.total(), 'row')}"
        if 2 * unanswered > statuses.total():
            log.warning(f"The model knows no term of {rows}. Is --text the right column?")
        else:
            log.info(f"The model knows no term of {rows}, so those have no label.")
    if predictor.options.precision is not None and statuses:
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info(f"Answered {plural(statuses.total(), 'row')}: {counts}.")

"""`metatd predict`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from metatd.cli.flags import (
    AnswerFlags,
    DocumentFlags,
    EncoderPlace,
    ModelArgument,
    Overwrite,
    Scheduler,
    Threads,
    flag,
)
from metatd.core.errors import InputError
from metatd.core.jobs.choice import executor_for
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural
from metatd.data.documents import Content, Documents
from metatd.io.documents.formats import open_documents
from metatd.io.documents.reading import DocumentFile, ReadOptions
from metatd.io.files import STANDARD_STREAM, files_in
from metatd.io.outputs import Output, check_output
from metatd.io.tables.table import Chunk
from metatd.io.writers import WORKSHEET_ROWS, table_format
from metatd.io.writers import output as open_output
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import Prediction, predictions_of, verdict_fields
from metatd.model.predictor import Predictor
from metatd.model.results import OUTPUT_FORMATS, Results
from metatd.storage.file import read as read_model
from metatd.training.provenance import refuse_if_trained_on

log = get_logger(__name__)

_SUGGESTIONS_AT_ONCE = 2**18


def predict(
    *,
    model: ModelArgument,
    data: Annotated[
        str, typer.Argument(metavar="DATA", help="A document file; - is standard input.")
    ],
    output: Annotated[
        str | None,
        flag("--output", "-o", metavar="FILE", help="A .csv, .jsonl, .parquet or .xlsx file."),
    ] = None,
    output_format: Annotated[
        str | None,
        flag(
            metavar="NAME",
            help=f"{', '.join(OUTPUT_FORMATS)}. Default: the file's, or csv.",
            choices=OUTPUT_FORMATS,
        ),
    ] = None,
    top: Annotated[
        int | None, flag(metavar="K", help="Suggestions per document. Default: 5 in JSON, else 0.")
    ] = None,
    overwrite: Overwrite = False,
    asked: AnswerFlags,
    documents: DocumentFlags,
    threads: Threads = None,
    scheduler: Scheduler = None,
    embeddings: EncoderPlace = None,
) -> None:
    """Label each document of a file."""
    output = None if output == STANDARD_STREAM else output
    format = table_format(output, output_format, OUTPUT_FORMATS)
    if output is not None:
        in_folder = files_in(data, "**/*") if Path(data).is_dir() else ()
        check_output(output, Output.PREDICTIONS, [model, data, asked.rules, *in_folder], overwrite)
    pipeline = read_model(model, embeddings).pipeline
    if output is not None and not overwrite:  # An earlier output may have been trained on since.
        refuse_if_trained_on(pipeline, [output], "Choose another name, or add --overwrite.")
    request = asked.request(pipeline, PredictOptions.top if top is None else top)
    if format != "jsonl":
        request = replace(request, top=max(top or 0, 1))
    predictor = Predictor(
        pipeline, request
    )  # Refuses what cannot be met before anything is written.
    reading = documents.reading_for(pipeline, request)
    source = (
        _open_for_worksheet(data, reading) if format == "xlsx" else open_documents(data, reading)
    )
    table, columns = source.table, reading.columns
    log.info(f"Reading {table.origin}: {table.form}.")
    ids = table.find(columns.id) if columns.id else None
    ids = source.id_column if ids is None else ids
    shown = min(top or 0, len(pipeline.taxonomy))
    with executor_for(threads, scheduler) as executor, open_output(output) as file:
        parts = _in_parts(source.batches, min(request.top, len(pipeline.taxonomy)))
        batches = _predictions(predictor, parts, executor, output is not None)
        results = Results(
            table,
            batches,
            pipeline.taxonomy,
            ids,
            shown,
            columns.label_separator,
            verdict_fields(pipeline, request),
            side_columns=list(dict(request.extra_columns)),
        )
        results.write(file, format)


def _open_for_worksheet(path: str, reading: ReadOptions) -> DocumentFile:
    """Counts the rows first, so that too many are refused before any work is done."""
    source, rows, kept = open_documents(path, reading), 0, []
    rereadable = Path(path).is_file()
    for batch in source.batches:
        rows += len(batch[0])
        if rows > WORKSHEET_ROWS:
            raise InputError(
                f"{source.table.origin} has more than the {WORKSHEET_ROWS:,} rows that a worksheet "
                "holds. Write CSV or Parquet."
            )
        kept += [] if rereadable else [batch]
    return open_documents(path, reading) if rereadable else replace(source, batches=iter(kept))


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
) -> Iterator[tuple[Chunk, list[Prediction]]]:
    statuses = Counter[str | None]()
    with progress("Predicting" if shows_progress else "") as advance:
        for chunk, answers in predictor.answer_each(contents, executor):
            yield chunk, (predictions := predictions_of(answers, predictor))
            statuses.update(prediction.status for prediction in predictions)
            advance(len(chunk.rows))
    if predictor.request.precision is not None and statuses:
        shown = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        log.info(f"Answered {plural(statuses.total(), 'row')}: {shown}.")

"""`Model.predict_frame`: the table that `predict` writes, as the caller's kind of data frame."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Annotated, Any

from metatd.api.command import command
from metatd.api.predict import predict_in_memory, predictor_for
from metatd.api.specs import (
    AnswerSettings,
    ModelArgument,
    MovedEncoder,
    Names,
    NamesLanguage,
    Scheduler,
    Threads,
    Uris,
    as_names,
    pipeline_of,
)
from metatd.core.errors import InputError
from metatd.core.settings import Argument, Setting
from metatd.data.columns import Columns
from metatd.io.frames import as_own_frame, with_added_columns
from metatd.io.python_data import as_content
from metatd.io.tables.whole import is_path
from metatd.model.prediction_columns import PredictionColumns
from metatd.model.predictor import Predictor


@dataclass(frozen=True)
class PredictFrameSpec(AnswerSettings):
    """Label each row of a pandas, Polars or Arrow table.

    Returns the same kind of table, with its columns and index as they were, and then the columns
    that `predict` writes. A list or a dict gives a Polars frame.
    """

    model: ModelArgument
    data: Annotated[Any, Argument("The rows.", "DATA")]
    _: KW_ONLY
    text: Annotated[Names, Setting("The text columns. Default: the model's.", "COLUMN")] = ()
    top: Annotated[int, Setting("Suggestions that get columns of their own.", "K")] = 0
    label_separator: Annotated[
        str | None, Setting("Between the labels in one cell. Default: the model's.", "TEXT")
    ] = None
    names_language: NamesLanguage = None
    uris: Uris = False
    threads: Threads = None
    scheduler: Scheduler = None
    embeddings: MovedEncoder = None

    def prepared(self) -> tuple[Predictor, Columns, PredictionColumns]:
        """The predictor, the columns to read, and the columns to add."""
        pipeline = pipeline_of(self.model, self.embeddings)
        options = self.predict_options(pipeline, top=self.top, names_language=self.names_language)
        options = replace(options, top=max(self.top, 1))  # For the best score.
        predictor = predictor_for(self.model, pipeline, options)
        columns = pipeline.training.columns.overridden(
            text=as_names(self.text), label_separator=self.label_separator
        )
        added = PredictionColumns.of(predictor, self.top, columns.label_separator, self.uris)
        return predictor, columns, added


@command(PredictFrameSpec, method_of="Model")
def predict_frame(spec: PredictFrameSpec) -> Any:
    if is_path(spec.data):
        raise InputError("This takes a data frame. For a file, use predict with -o.")
    predictor, columns, added = spec.prepared()
    content = as_content(spec.data, columns, list(dict(predictor.options.extra_columns)))
    predictions = predict_in_memory(predictor, content, spec.threads, spec.scheduler)
    frame = as_own_frame(spec.data, content, columns.text)
    return with_added_columns(frame, added.schema, list(map(added.cells, predictions)))

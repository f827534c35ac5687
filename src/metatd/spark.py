"""Coding a Spark data frame on its executors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from metatd.api.keyword_messages import with_keyword_messages
from metatd.api.model import Model
from metatd.api.predict_frame import PredictFrameSpec
from metatd.confidence.profiles import PROFILE
from metatd.confidence.verdict import Verdict
from metatd.core.errors import InputError, import_extra
from metatd.core.files import FilePath
from metatd.core.settings import settings_of
from metatd.data.columns import Columns
from metatd.data.documents import Content
from metatd.io.python_data import as_content
from metatd.io.writers import renamed_beside
from metatd.model import promise_messages
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_columns import PredictionColumns
from metatd.model.predictions import predictions_of
from metatd.model.predictor import Predictor

__all__ = ["predict"]

_SPARK_TYPES = {str: "string", float: "double", bool: "boolean"}
_ARROW_TYPES = {str: "string", float: "float64", bool: "bool"}


@dataclass(frozen=True)
class _Coder:
    """It is broadcast, and so each Python process unpickles it once."""

    model: Model
    options: PredictOptions
    columns: Columns
    added: PredictionColumns
    names: list[str]  # Of the frame's columns.

    @property
    def predictor(self) -> Predictor:
        return self.model._predictor(self.options)

    def content_of(self, batch: Any) -> Content:
        import pyarrow

        extra_columns = list(dict(self.options.extra_columns))
        table = pyarrow.table(batch.columns, names=self.names)
        return as_content(table, self.columns, extra_columns)

    def profiles(self, batches: Iterator[Any]) -> Iterator[Any]:
        import pyarrow

        for batch in filter(len, batches):
            profiles = self.predictor.answer(self.content_of(batch)).profiles_or_blanks()
            yield pyarrow.RecordBatch.from_pydict({"profiles": [profiles.tobytes()]})

    def coded(self, batches: Iterator[Any], verdict: Verdict | None) -> Iterator[Any]:
        import pyarrow

        for batch in filter(len, batches):
            answers = self.predictor.answer(self.content_of(batch))
            if verdict:
                answers = answers.under(verdict)
            rows = map(self.added.cells, predictions_of(answers, self.predictor))
            columns = zip(self.added.schema.items(), zip(*rows, strict=True), strict=True)
            for (name, kind), cells in columns:
                batch = batch.append_column(name, pyarrow.array(cells, _ARROW_TYPES[kind]))
            yield batch


def predict(model: Model | FilePath, frame: Any, **settings: Any) -> Any:
    """Returns `frame` with the columns that `predict` writes. It takes `predict_frame`'s settings.

    With a `precision`, the whole frame is answered once now, to judge it as one batch. So it must
    give the same rows each time that it is read: cache it if it does not.
    """
    return with_keyword_messages(_predict, settings_of(PredictFrameSpec))(model, frame, settings)


def _predict(model: Model | FilePath, frame: Any, settings: dict[str, Any]) -> Any:
    sql = import_extra("pyspark.sql", "spark")
    import_extra("pyarrow", "spark")
    if not isinstance(frame, sql.DataFrame):
        raise InputError(f"This takes a Spark data frame, not {type(frame).__name__}.")
    if type(frame).__module__.startswith("pyspark.sql.connect"):
        raise InputError("Spark Connect cannot broadcast a model. Use a classic session.")
    if unused := settings.keys() & {"threads", "scheduler"}:
        raise InputError(f"Spark divides the work itself, so leave out {min(unused)}=.")
    predictor, columns, added = PredictFrameSpec(model, frame, **settings).prepared()
    coder = _Coder(Model(predictor.pipeline), predictor.options, columns, added, frame.columns)

    # A missing column should stop the caller, and not each executor.
    extra_columns = list(dict(predictor.options.extra_columns))
    as_content({name: [""] for name in frame.columns}, columns, extra_columns)
    if len(set(frame.columns)) < len(frame.columns):
        raise InputError("Several of the frame's columns have the same name.")

    # mapInArrow would take a dot in a name for the way into a struct.
    numbered = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
    context = frame.sparkSession.sparkContext
    shared = context.broadcast(coder)
    verdict = None
    if predictor.promise:
        if frame.isStreaming:
            raise InputError("A stream has no end to judge it at. Code it in foreachBatch.")
        parts = numbered.mapInArrow(
            lambda batches: shared.value.profiles(batches), "profiles binary"
        )
        profiles = np.frombuffer(b"".join(row.profiles for row in parts.collect()), PROFILE)
        verdict = predictor.judge(profiles)
        promise_messages.log_expectations(predictor.pipeline, predictor.promise)
        promise_messages.log_verdict(verdict, profiles)
    shared_verdict = context.broadcast(verdict)

    schema = sql.types.StructType(list(numbered.schema.fields))
    for name, kind in added.schema.items():
        schema.add(name, _SPARK_TYPES[kind])
    coded = numbered.mapInArrow(
        lambda batches: shared.value.coded(batches, shared_verdict.value), schema
    )
    return coded.toDF(*renamed_beside(frame.columns, added.schema), *added.schema)

"""The model as users hold it."""

import os
from collections.abc import Iterator
from typing import Any

from metatd.documents import BATCH_SIZE, Content
from metatd.io.files import FilePath
from metatd.io.python_data import as_content
from metatd.jobs.choice import executor_for
from metatd.jobs.executor import Executor
from metatd.model import file
from metatd.model.pipeline import Pipeline, Request
from metatd.model.predictions import Prediction, predictions_of
from metatd.taxonomy import Taxonomy

_WORTH_THREADS = 64


class Model:
    """A trained classifier, from `metatd.train` or `metatd.load`. Threads may share one."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def __repr__(self) -> str:
        return f"<Model: {self._pipeline.training.method}, {len(self.taxonomy):,} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_bytes, (b"".join(file.pieces(self._pipeline)),)

    @property
    def taxonomy(self) -> Taxonomy:
        return self._pipeline.taxonomy

    def predict(
        self,
        texts: Any,
        *,
        top: int = 5,
        max_labels: int | None = None,
        threads: int | None = None,
        scheduler: Any = None,
    ) -> list[Prediction]:
        """One prediction per text, in order, each with up to `top` suggestions.

        `texts` takes the forms that `metatd.train` takes. A text with no known term gets no labels.
        """
        pipeline, request = self._pipeline, Request(top, max_labels)
        content = as_content(texts, pipeline.training.columns.text)
        if len(content) < _WORTH_THREADS:
            return predictions_of(pipeline.answer(content, request), pipeline.taxonomy, top)
        with executor_for(threads, scheduler) as executor:
            parts = executor.map_with(request.answer, pipeline, shares_of(content, executor))
            return [p for answers in parts for p in predictions_of(answers, pipeline.taxonomy, top)]

    def info(self) -> dict[str, Any]:
        """What `metatd info` shows."""
        pipeline, training = self._pipeline, self._pipeline.training
        return {
            "format": file.FORMAT,
            "method": training.method,
            "multi_label": training.multi_label,
            "calibrated": False,
            "documents": training.documents,
            "classes": len(self.taxonomy),
            "known_classes": int(pipeline.known_classes().sum()),
            "levels": max(self.taxonomy.levels),
            "features": pipeline.featurizer.scheme.description,
            "terms": pipeline.featurizer.width,
            "evidence": [evidence.kind for evidence in pipeline.evidence()],
            "text_columns": list(training.columns.text),
            "label_columns": list(training.columns.label),
            "id_column": training.columns.id,
        }

    def save(self, path: FilePath) -> None:
        """Writes one file. If that fails, any file at `path` stays as it was."""
        file.write(self._pipeline, path)


def shares_of(content: Content, executor: Executor) -> Iterator[Content]:
    """Batches of one size, as many as keep every thread busy to the end."""
    rounds = -(-len(content) // (BATCH_SIZE * executor.threads))
    size = -(-len(content) // (rounds * executor.threads))
    return (content.section(start, start + size) for start in range(0, len(content), size))


def load(path: FilePath, *, embeddings: FilePath | None = None) -> Model:
    """Opens a model by memory map. `embeddings` says where its encoder is, if that has moved."""
    pipeline = file.read(path, Pipeline)
    return Model(
        pipeline if embeddings is None else pipeline.with_encoder_at(os.fspath(embeddings))
    )


def _from_bytes(stored: bytes) -> Model:
    return Model(file.parse(stored, Pipeline, "The pickle"))

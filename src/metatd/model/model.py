"""The model as users hold it."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from metatd.documents import BATCH_SIZE, Content
from metatd.errors import InputError
from metatd.io.files import FilePath
from metatd.io.python_data import as_content
from metatd.jobs.choice import executor_for
from metatd.jobs.executor import Executor
from metatd.model import file
from metatd.model.explaining import explain
from metatd.model.pipeline import Pipeline
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.request import Request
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
        precision: float | None = None,
        back_off: bool = False,
        within: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        threads: int | None = None,
        scheduler: Any = None,
    ) -> list[Prediction]:
        """One prediction per text, in order. A text with no known term gets no labels.

        Args:
            texts: In any form that `metatd.train` takes.
            top: The most suggestions for each.
            precision: Mark answers "auto" or "review", so that this share of the first is right.
            back_off: Give a doubtful text the deepest ancestor that reaches `precision`.
            within, exclude: Classes whose subtrees the search keeps to, or out of.
        """
        pipeline, request = self._pipeline, Request.from_arguments(locals())
        content = as_content(texts, pipeline.training.columns.text)
        if len(content) < _WORTH_THREADS:
            return predictions_of(pipeline.answer_now(content, request), pipeline, top)
        with executor_for(threads, scheduler) as executor:
            shares = ((share, None) for share in shares_of(content, executor))
            parts = pipeline.answer_each(shares, request, executor)
            return [p for _, answers in parts for p in predictions_of(answers, pipeline, top)]

    def explain(
        self,
        text: Any,
        *,
        top: int = 1,
        within: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
    ) -> list[dict[str, Any]]:
        """The reasons for each of one text's `top` suggestions. See docs/answers.md.

        `text` is a string, a dict of its columns, or a matrix of one row.
        """
        pipeline, request = self._pipeline, Request.from_arguments(locals())
        if isinstance(text, Mapping):
            text = {name: [cell] for name, cell in text.items()}
        texts = text if hasattr(text, "shape") or isinstance(text, dict) else [text]
        if len(content := as_content(texts, pipeline.training.columns.text)) != 1:
            raise InputError(f"explain takes one document, not {len(content):,}.")
        return [asdict(explanation) for explanation in explain(pipeline, content, request)]

    def info(self) -> dict[str, Any]:
        """What `metatd info` shows."""
        pipeline, training = self._pipeline, self._pipeline.training
        return {
            "format": file.FORMAT,
            "method": training.method,
            "multi_label": training.multi_label,
            "calibrated": pipeline.record is not None,
            "documents": training.documents,
            "classes": len(self.taxonomy),
            "known_classes": int(pipeline.known_classes().sum()),
            "levels": max(self.taxonomy.levels),
            "features": pipeline.featurizer.scheme.description,
            "terms": pipeline.featurizer.width,
            "evidence": [evidence.kind for evidence in pipeline.evidence()],
            "keeps_examples": pipeline.examples is not None,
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

"""The functions and the model that Python users hold. docs/reference.md describes them."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Any

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.data.columns import Columns
from metatd.data.taxonomy import Taxonomy
from metatd.io.python_data import as_content, as_documents, column_names, unnamed_columns
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.labelling.corrections import Corrections, correction_rows
from metatd.labelling.labeller import Labeller
from metatd.labelling.rows import merged
from metatd.metrics.evaluation import RANKS
from metatd.model.answering import Answerer, shares_of
from metatd.model.describing import describe
from metatd.model.evaluating import evaluate_on
from metatd.model.explaining import explain
from metatd.model.pipeline import Pipeline
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.request import Request
from metatd.report.page import Report
from metatd.storage import file
from metatd.training.fitting import train_on
from metatd.training.inputs import Inputs
from metatd.training.options import takes_options
from metatd.training.precedent import Precedent

_WORTH_THREADS = 64


class Model:
    """A trained classifier, from `metatd.train` or `metatd.load`. Threads may share one."""

    def __init__(self, pipeline: Pipeline, format: int = file.FORMAT) -> None:
        self._pipeline, self._format = pipeline, format
        self._answerer = lru_cache(maxsize=16)(partial(Answerer, pipeline))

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
        answerer = self._answerer(Request(top, max_labels, precision, back_off, within, exclude))
        pipeline = self._pipeline
        content = as_content(texts, pipeline.training.columns)
        if len(content) < _WORTH_THREADS:
            return predictions_of(answerer.answer_now(content), pipeline, top)
        with executor_for(threads, scheduler) as executor:
            shares = ((share, None) for share in shares_of(content, executor))
            parts = answerer.answer_each(shares, executor)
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
        answerer = self._answerer(Request(top, within=within, exclude=exclude))
        if isinstance(text, Mapping):
            text = {name: [cell] for name, cell in text.items()}
        texts = text if hasattr(text, "shape") or isinstance(text, dict) else [text]
        if len(content := as_content(texts, self._pipeline.training.columns)) != 1:
            raise InputError(f"explain takes one document, not {len(content):,}.")
        return [asdict(explanation) for explanation in explain(answerer, content)]

    def info(self) -> dict[str, Any]:
        """What `metatd info` shows."""
        return describe(self._pipeline, self._format)

    def save(self, path: FilePath) -> None:
        """Writes one file. If that fails, any file at `path` stays as it was."""
        file.write(self._pipeline, path)


def load(path: FilePath, *, embeddings: FilePath | None = None) -> Model:
    """Opens a model by memory map. `embeddings` says where its encoder is, if that has moved."""
    return Model(*file.read(path, embeddings))


def _from_bytes(stored: bytes) -> Model:
    return Model(*file.parse(stored, "The pickle"))


@takes_options
def train(
    texts: Any = (),
    labels: Any = (),
    taxonomy: Any = None,
    *,
    like: Model | FilePath | None = None,
    corrections: FilePath | None = None,
    label_separator: str = Columns.label_separator,
    path_separator: str | None = None,
    merge_duplicates: bool = False,
    unknown_labels: str = "stop",
    dev: tuple[Any, Any] | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    checkpoint: FilePath | None = None,
    **options: Any,
) -> Model:
    """Trains a model. The keywords mirror the flags of `metatd train`; see docs/reference.md.

    Args:
        texts: A list or column of strings; a data frame or dict of text columns; or a matrix.
        labels: For each text a class id, a list of ids, or None to skip the text.
        taxonomy: What `read_taxonomy` returns or takes. Without one, the classes are flat.
        like: A model or its file, whose options, columns and taxonomy stand unless they are given.
        corrections: A file from `metatd serve --review`. Its rows are matched by their text.
        dev: Development texts and labels, in place of a split of the training documents.
        scheduler: A Dask scheduler's address, or a Dask client.
    """
    earlier, inputs = Precedent(), Inputs()
    if like is not None:
        earlier = Precedent.of((like if isinstance(like, Model) else load(like))._pipeline)
        earlier.warn_unless_given(dev=dev, corrections=corrections)
    chosen = earlier.options.overridden(options)
    names = list(map(str, column_names(texts) or ()))
    columns = earlier.columns.overridden(
        text=None if like is not None and set(earlier.columns.text) <= set(names) else names,
        label_separator=None if label_separator == Columns.label_separator else label_separator,
        merge_duplicates=merge_duplicates or None,
    ).overridden(path_separator=path_separator)

    documents = as_documents(texts, labels, columns)
    columns = columns.changed(unnamed=unnamed_columns(texts, documents.content))
    given = inputs.watch("data", documents.batches())
    if corrections is not None:
        decided = inputs.watch("corrections", correction_rows(corrections, columns), corrections)
        given = Corrections.of(decided).applied_to(given, len(columns.text))
    batches = merged(given, columns) if len(documents) or corrections else None
    development = None
    if dev is not None:
        development = merged(inputs.watch("dev", as_documents(*dev, columns).batches()), columns)

    if taxonomy is None:
        known = earlier.taxonomy
        inputs += earlier.inputs_of("taxonomy")
    else:
        known = read_taxonomy(taxonomy, path_separator=columns.path_separator)
        inputs.add_taxonomy(known, taxonomy if isinstance(taxonomy, str | os.PathLike) else None)
    policy = earlier.unknown_labels if unknown_labels == "stop" else unknown_labels
    labeller = Labeller(known, policy, columns.path_separator, earlier.by_prefix)
    with executor_for(threads, scheduler, checkpoint) as executor:
        return Model(train_on(batches, development, labeller, columns, chosen, executor, inputs))


def evaluate(
    model: Model,
    texts: Any,
    labels: Any,
    *,
    max_labels: int | None = None,
    precision: float | None = None,
    back_off: bool = False,
    within: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    report: FilePath | None = None,
    threads: int | None = None,
) -> dict[str, Any]:
    """The measures of docs/measures.md. `report` names an HTML page to write as well."""
    request = Request(max(RANKS), max_labels, precision, back_off, within, exclude)
    answerer = model._answerer(request)
    columns = answerer.pipeline.training.columns
    page = None if report is None else Report(report).write
    batches = merged(as_documents(texts, labels, columns).batches(), columns)
    with executor_for(threads) as executor:
        return evaluate_on(answerer, batches, executor, page)

"""The functions and the model that Python users hold. docs/reference.md describes them."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from metatd.analysis.cross_validation import cross_validate
from metatd.api import _from_bytes
from metatd.api.retraining import (
    RowSource,
    TrainingSources,
    check_same_meanings,
    with_earlier_sources,
    without_inputs,
)
from metatd.api.training_job import Training
from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.choice import executor_for
from metatd.data.columns import Columns
from metatd.data.documents import Content
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.evaluating import EvaluateOptions, evaluate_on
from metatd.evaluation.measures import RANKS
from metatd.io.cells import as_labels, column_key
from metatd.io.documents.reading import ReadOptions
from metatd.io.outputs import Output, check_output
from metatd.io.python_data import as_content, as_documents, column_names, unnamed_columns
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.labels.filters import merged
from metatd.labels.index_entries import IndexOptions
from metatd.labels.resolver import LabelResolver
from metatd.model.explanations import explain
from metatd.model.info import describe
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictions import Prediction, predictions_of
from metatd.model.predictor import Predictor, shares_of
from metatd.model.rules import Rules
from metatd.report.page import Report
from metatd.storage import file
from metatd.training import recalibration
from metatd.training.earlier_model import EarlierModel
from metatd.training.options import takes_options
from metatd.training.provenance import Provenance

_WORTH_THREADS = 64


def _one(text: Any, predictor: Predictor, caller: str) -> Content:
    if isinstance(text, Mapping):
        text = {name: [cell] for name, cell in text.items()}
    texts = text if hasattr(text, "shape") or isinstance(text, dict) else [text]
    extra_columns = list(dict(predictor.request.extra_columns))
    if len(content := as_content(texts, predictor.pipeline.training.columns, extra_columns)) != 1:
        raise InputError(f"{caller} takes one document, not {len(content):,}.")
    return content


class Model:
    """A trained classifier, from `metatd.train` or `metatd.load`. Threads may share one."""

    def __init__(self, pipeline: Pipeline, format: int = file.FORMAT) -> None:
        self._pipeline, self._format = pipeline, format
        self._predictor = lru_cache(maxsize=16)(partial(Predictor, pipeline))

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
        within_column: str | None = None,
        rules: Any = None,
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
            within_column: A column of `texts` that names such a class for each row.
            rules: A file or table of `pattern` and `label`, or what `read_rules` made of one.
        """
        scope = within, exclude, within_column, self.read_rules(rules)
        predictor = self._predictor(
            request := PredictOptions(top, max_labels, precision, back_off, *scope)
        )
        content = as_content(
            texts, self._pipeline.training.columns, list(dict(request.extra_columns))
        )
        if len(content) < _WORTH_THREADS:
            return predictions_of(predictor.answer_now(content), predictor)
        with executor_for(threads, scheduler) as executor:
            shares = ((share, None) for share in shares_of(content, executor))
            parts = predictor.answer_each(shares, executor)
            return [p for _, answers in parts for p in predictions_of(answers, predictor)]

    def classify(
        self,
        text: Any,
        *,
        top: int = 5,
        max_labels: int | None = None,
        precision: float | None = None,
        back_off: bool = False,
        within: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        within_column: str | None = None,
        rules: Any = None,
    ) -> Prediction:
        """As `predict`, for one text: a string, a dict of its columns, or a matrix of one row."""
        scope = within, exclude, within_column, self.read_rules(rules)
        predictor = self._predictor(PredictOptions(top, max_labels, precision, back_off, *scope))
        return predictions_of(predictor.answer_now(_one(text, predictor, "classify")), predictor)[0]

    def read_rules(self, rules: Any) -> Any:
        """Reads and checks rules once, for many calls of this model's `predict`."""
        if not isinstance(rules, Rules):
            return self._pipeline.read_rules(rules)
        if rules.taxonomy.ids != self.taxonomy.ids:
            raise InputError("These rules were read for a model with another taxonomy.")
        return rules

    def explain(
        self,
        text: Any,
        *,
        top: int = 1,
        within: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        within_column: str | None = None,
    ) -> list[dict[str, Any]]:
        """The reasons for each of one text's `top` suggestions. See docs/answers.md.

        `text` is a string, a dict of its columns, or a matrix of one row.
        """
        predictor = self._predictor(
            PredictOptions(top, within=within, exclude=exclude, within_column=within_column)
        )
        content = _one(text, predictor, "explain")
        return [explanation.to_dict() for explanation in explain(predictor, content)]

    def info(self) -> dict[str, Any]:
        """What `metatd info` shows."""
        return describe(self._pipeline, self._format)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Writes one file. If that fails, any file at `path` stays as it was.

        It replaces an earlier model. A file of another kind needs `overwrite`.
        """
        check_output(path, Output.MODEL, overwrite=overwrite)
        file.write(self._pipeline, path)


def load(path: FilePath, *, embeddings: FilePath | None = None) -> Model:
    """Opens a model file. `embeddings` says where its encoder is, if that has moved."""
    return Model(*file.read(path, embeddings))


@takes_options
def train(
    texts: Any = (),
    labels: Any = (),
    taxonomy: Any = None,
    *,
    like: Model | FilePath | None = None,
    forget: str | Iterable[str] = (),
    corrections: FilePath | Iterable[FilePath] | None = None,
    concordance: Any = None,
    old_taxonomy: Any = None,
    index: Any = None,
    index_text: str | None = None,
    index_label: str | None = None,
    field: str | Iterable[str] = (),
    weight: Any = None,
    group: Any = None,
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
            The other files that it learnt from are found again, unless `forget` names them.
        corrections: One or more ledgers or CSV files of decisions.
        concordance: A file or table from the labels, which are of `old_taxonomy`, to `taxonomy`.
        index: A coding index: a file, a table of `text` and `label`, or a dict from text to label.
        field: Columns of `texts` that hold a category or a number, and no text.
        weight, group: A column of `texts`, or a value for each row.
        dev: Development texts and labels, in place of a split of the training documents.
        scheduler: A Dask scheduler's address, or a Dask client.
    """
    earlier, inputs = EarlierModel(), Provenance()
    if like is not None:
        earlier = EarlierModel.of((like if isinstance(like, Model) else load(like))._pipeline)
    earlier = without_inputs(earlier, as_labels(forget, ""))
    chosen = earlier.options.overridden(options)
    fields = list(as_labels(field, ""))
    named = {role: x for role, x in (("weight", weight), ("group", group)) if isinstance(x, str)}
    beside = set(map(column_key, [*fields, *named.values()]))
    names = [str(name) for name in column_names(texts) or () if column_key(name) not in beside]
    columns = earlier.columns.overridden(
        text=None if like is not None and set(earlier.columns.text) <= set(names) else names,
        field=fields,
        **named,
        label_separator=None if label_separator == Columns.label_separator else label_separator,
        merge_duplicates=merge_duplicates or None,
    ).overridden(path_separator=path_separator)

    documents = as_documents(texts, labels, columns, fields, weight, group)
    columns = columns.replace(unnamed=unnamed_columns(texts, documents.content))
    if taxonomy is None:
        known = earlier.taxonomy
        inputs += earlier.inputs_of("taxonomy")
    else:
        known = read_taxonomy(taxonomy, path_separator=columns.path_separator)
        inputs.add_taxonomy(known, taxonomy if isinstance(taxonomy, str | os.PathLike) else None)
    policy = earlier.unknown_labels if unknown_labels == "stop" else unknown_labels
    resolver = LabelResolver(known, policy, columns.path_separator, earlier.by_prefix)
    resolver = resolver.with_uncodable(chosen.uncodable)
    entries = earlier.index_from(
        index, IndexOptions(index_text, index_label), columns, resolver, inputs
    )
    paths = [corrections] if isinstance(corrections, str | os.PathLike) else corrections or ()
    sources = TrainingSources(
        data=[RowSource(documents)] if len(documents) else [],
        dev=None if dev is None else RowSource(as_documents(dev[0], dev[1], columns)),
        corrections=[RowSource(path) for path in paths],
        concordance=concordance,
        old_taxonomy=old_taxonomy,
    )
    if like is not None:
        check_same_meanings(earlier, resolver.given, sources, index is not None)
        folders = [Path()] if isinstance(like, Model) else [Path(), Path(like).parent]
        sources = with_earlier_sources(sources, earlier, folders)
    reading = ReadOptions(columns, text_remembered=True, labels_remembered=True)
    training = Training(sources, reading, resolver, chosen, entries, earlier, inputs)
    with executor_for(threads, scheduler, checkpoint) as executor:
        return Model(training.run(executor))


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
    within_column: str | None = None,
    rules: Any = None,
    weight: Any = None,
    group: Any = None,
    folds: int | None = None,
    per_class: bool = False,
    by_precision: bool = False,
    report: FilePath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
) -> dict[str, Any]:
    """The measures of docs/measures.md. `report` names an HTML page to write as well.

    With `folds`, they are those of so many models like this one, each on the rows that it missed.
    """
    scope = within, exclude, within_column, model.read_rules(rules)
    request, pipeline = (
        PredictOptions(max(RANKS), max_labels, precision, back_off, *scope),
        model._pipeline,
    )
    columns = pipeline.training.columns
    page = None if report is None else Report(report, [rules], overwrite)
    extras = EvaluateOptions(page.write if page else None, per_class, by_precision)
    documents = as_documents(
        texts, labels, columns, list(dict(request.extra_columns)), weight, group
    )
    batches = merged(documents.batches(), columns)
    with executor_for(threads) as executor:
        if folds is not None:
            return cross_validate(pipeline, batches, folds, request, executor, extras)
        return evaluate_on(model._predictor(request), batches, executor, extras)


def calibrate(
    model: Model,
    texts: Any,
    labels: Any,
    *,
    within: str | Iterable[str] = (),
    exclude: str | Iterable[str] = (),
    within_column: str | None = None,
    rules: Any = None,
    weight: Any = None,
    group: Any = None,
    threads: int | None = None,
) -> Model:
    """A model with new probabilities and a new promise, from a random sample of coded rows."""
    request = PredictOptions(
        within=within, exclude=exclude, within_column=within_column, rules=model.read_rules(rules)
    )
    columns, inputs = model._pipeline.training.columns, Provenance()
    documents = as_documents(
        texts, labels, columns, list(dict(request.extra_columns)), weight, group
    )
    batches = merged(inputs.record("calibration", documents.batches()), columns)
    with executor_for(threads) as executor:
        return Model(recalibration.calibrate(model._pipeline, batches, request, inputs, executor))

"""Training a model, from Python objects or from a stream of documents."""

from collections.abc import Iterable, Sequence
from typing import Any

from metatd.candidates.evidence.neighbours import Neighbours, document_postings
from metatd.documents import Documents
from metatd.errors import InputError
from metatd.io.columns import Columns
from metatd.io.corrections import Corrections
from metatd.io.files import FilePath
from metatd.io.labels import Labeller, merged
from metatd.io.python_data import as_documents, column_names
from metatd.io.taxonomies.reading import read_taxonomy
from metatd.jobs.choice import executor_for
from metatd.jobs.executor import Executor
from metatd.methods.calibrating import LEAST_TEXTS, calibrated, can_calibrate
from metatd.methods.corpus import read_corpus
from metatd.methods.options import Options
from metatd.methods.recipes import learns_from_names, recipe
from metatd.methods.task import Task
from metatd.model.examples import Examples
from metatd.model.model import Model


def train(
    texts: Any = (),
    labels: Any = (),
    taxonomy: Any = None,
    *,
    method: str = Options.method,
    features: str = Options.features,
    language: str | None = None,
    text_weights: Sequence[float] | None = None,
    embeddings: FilePath | None = None,
    neighbours: bool = True,
    keep_examples: bool = False,
    calibrate: bool = False,
    corrections: FilePath | None = None,
    multi_label: bool | None = None,
    label_separator: str = Columns.label_separator,
    path_separator: str | None = None,
    merge_duplicates: bool = False,
    unknown_labels: str = "stop",
    dev: tuple[Any, Any] | None = None,
    threads: int | None = None,
    scheduler: Any = None,
    checkpoint: FilePath | None = None,
    seed: int = Options.seed,
    r: int | None = None,
    beam_width: int | None = None,
    cost: float | None = None,
    search_cost: bool | None = None,
    flatten: int | None = None,
    keep_levels: Sequence[int] | None = None,
    loss: str = Options.loss,
    refit: bool = True,
    meta_classifier: str = Options.meta_classifier,
    scaling: str = Options.scaling,
) -> Model:
    """Trains a model. The keywords mirror the flags of `metatd train`; see docs/reference.md.

    Args:
        texts: A list or column of strings; a data frame or dict of text columns; or a matrix.
        labels: For each text a class id, a list of ids, or None to skip the text.
        taxonomy: What `read_taxonomy` returns or takes. Without one, the classes are flat.
        corrections: A file from `metatd serve --review`. Its rows are matched by their text.
        dev: Development texts and labels, in place of a split of the training documents.
        scheduler: A Dask scheduler's address, or a Dask client.
    """
    options = Options.from_arguments(locals())
    names = tuple(map(str, column_names(texts) or ()))
    columns = Columns(
        names or Columns.text, label_separator=label_separator, merge_duplicates=merge_duplicates
    )
    columns = columns.overridden(path_separator=path_separator)
    documents = as_documents(texts, labels, columns)
    given = documents.batches()
    if corrections is not None:
        given = Corrections.read([corrections], columns).applied_to(given, len(columns.text))
    batches = merged(given, columns) if len(documents) or corrections else None
    development = None if dev is None else merged(as_documents(*dev, columns).batches(), columns)
    known = None if taxonomy is None else read_taxonomy(taxonomy, path_separator=path_separator)
    labeller = Labeller(known, unknown_labels, path_separator)
    with executor_for(threads, scheduler, checkpoint) as executor:
        return train_on(batches, development, labeller, columns, options, executor)


def train_on(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    labeller: Labeller,
    columns: Columns,
    options: Options,
    executor: Executor,
) -> Model:
    cook = recipe(options.method)
    if options.embeddings and options.method != "meta-plus":
        raise InputError("Only meta-plus can use embeddings.")
    corpus = read_corpus(
        batches,
        development,
        labeller,
        columns,
        options,
        executor,
        learns_from_names(options.method),
    )
    model = cook(task := Task(corpus, options, executor))
    if options.calibrate and model._pipeline.record is None:
        if not can_calibrate(task):
            raise InputError(f"Calibrating needs {LEAST_TEXTS} distinct texts, in several classes.")
        model = calibrated(task, cook, model)
    return _with_examples(model, task) if corpus.excerpts else model


def _with_examples(model: Model, task: Task) -> Model:
    pipeline, corpus, rows = model._pipeline, task.corpus, task.final_rows
    shared = [found.postings for found in pipeline.evidence() if isinstance(found, Neighbours)]
    [postings] = shared or [document_postings(corpus.featurizer.damped(corpus.matrix), rows)]
    texts = [corpus.excerpts[row] for row in rows.tolist()]
    return Model(pipeline.changed(examples=Examples.of(texts, corpus.labels.take(rows), postings)))

"""From a stream of documents to a model, by any method."""

import logging
from collections.abc import Iterable
from importlib.metadata import version

from metatd.core.errors import InputError
from metatd.core.jobs.cores import blas_within
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.evidence.neighbours import Neighbours, document_postings
from metatd.labelling.labeller import Labeller
from metatd.model.examples import Examples
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Recipe
from metatd.training.corpus import read_corpus
from metatd.training.cross_fitting import LEAST_TEXTS, calibrated, can_calibrate
from metatd.training.inputs import Inputs
from metatd.training.methods import METHODS
from metatd.training.options import Options
from metatd.training.run import TrainingRun

log = logging.getLogger(__name__)


def train_on(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    labeller: Labeller,
    columns: Columns,
    options: Options,
    executor: Executor,
    inputs: Inputs,
) -> Pipeline:
    """`inputs` fills up as the batches are read."""
    if options.embeddings and options.method != "meta-plus":
        raise InputError("Only meta-plus can use embeddings.")
    if options.embeddings_prefix is not None and not options.embeddings:
        log.warning("--embeddings-prefix does not apply without --embeddings, and is ignored.")
    options.warn_of_idle([options.method])
    corpus = read_corpus(batches, development, labeller, columns, options, executor)
    recipe = Recipe(
        version("metatd"),
        vars(options) | {"embeddings": corpus.encoder and corpus.encoder.pinned},
        "given" if labeller.given else "prefixes" if labeller.by_prefix else "labels",
        labeller.policy,
        tuple(inputs),
    )
    return fit(TrainingRun(corpus, options, executor)).changed(recipe=recipe)


def fit(run: TrainingRun) -> Pipeline:
    method, corpus = METHODS.load(run.options.method), run.corpus
    # Again, since the papers' methods load SciPy's own BLAS.
    with blas_within(run.executor.threads):
        pipeline: Pipeline = method(run)
    if run.options.calibrate and pipeline.record is None:
        if not can_calibrate(run):
            raise InputError(f"Calibrating needs {LEAST_TEXTS} distinct texts, in several classes.")
        pipeline = calibrated(run, method, pipeline)
    if not corpus.excerpts:
        return pipeline
    rows = run.splits.final_rows
    shared = [found.postings for found in pipeline.evidence() if isinstance(found, Neighbours)]
    [postings] = shared or [document_postings(corpus.featurizer.damped(corpus.matrix), rows)]
    texts = [corpus.excerpts[row] for row in rows.tolist()]
    return pipeline.changed(examples=Examples.of(texts, corpus.labels.take(rows), postings))

"""From a stream of documents to a model, by any method."""

from collections.abc import Iterable
from importlib.metadata import version

import numpy as np

from metatd.confidence.held_out import LEAST_GROUPS, LEAST_INDEPENDENT
from metatd.core.errors import InputError
from metatd.core.jobs.cores import blas_within
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, plural, quote
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.evidence.neighbours import Neighbours, document_postings
from metatd.features.alphabet import installed_alphabet
from metatd.features.copies import fingerprints_of
from metatd.labels.resolver import LabelResolver
from metatd.model.examples import Examples
from metatd.model.index import ExactMatchTable, Index, Uncodable, keys_of
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Recipe
from metatd.training.corpus import Corpus, read_corpus
from metatd.training.cross_fitting import calibrated, can_calibrate
from metatd.training.methods import METHODS
from metatd.training.options import Options
from metatd.training.provenance import Provenance
from metatd.training.run import TrainingRun

log = get_logger(__name__)

_AGREED = 0.8


def train_on(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    executor: Executor,
    inputs: Provenance,
    index: Documents | None = None,
) -> Pipeline:
    """`inputs` fills up as the batches are read."""
    if (options.embeddings or options.fine_tune) and options.method != "meta-plus":
        raise InputError("Only meta-plus can use embeddings.")
    if options.embeddings_prefix is not None and not (options.embeddings or options.fine_tune):
        log.warning("--embeddings-prefix does not apply without --embeddings, and is ignored.")
    if options.fine_tune_epochs != Options.fine_tune_epochs and not options.fine_tune:
        log.warning("--fine-tune-epochs does not apply without --fine-tune, and is ignored.")
    options.warn_of_idle([options.method])
    corpus = read_corpus(batches, development, resolver, columns, options, executor, index)
    recipe = Recipe(
        version("metatd"),
        vars(options)
        | {"embeddings": corpus.encoded and corpus.encoded.encoder.pinned}
        | {"fine_tune": corpus.tuner and corpus.tuner.encoder.pinned},
        "given" if resolver.given else "prefixes" if resolver.by_prefix else "labels",
        resolver.policy,
        tuple(inputs),
    )
    return fit(TrainingRun(corpus, options, executor)).replace(recipe=recipe)


def fit(run: TrainingRun) -> Pipeline:
    method, corpus = METHODS.load(run.options.method), run.corpus
    # Again, since the papers' methods load SciPy's own BLAS.
    with blas_within(run.executor.threads):
        pipeline: Pipeline = method(run).replace(seen=corpus.seen)
    if run.options.calibrate and pipeline.held_out is None:
        if not can_calibrate(run):
            raise InputError(
                f"Calibrating needs {LEAST_INDEPENDENT} distinct texts, in several classes."
            )
        pipeline = calibrated(run, method, pipeline)
    if corpus.fields and pipeline.training.method != "meta-plus":
        log.warning(f"--field does not apply to {pipeline.training.method}, and is ignored.")
        columns = corpus.columns.replace(field=())
        pipeline = pipeline.replace(training=pipeline.training.replace(columns=columns))
    if pipeline.held_out and pipeline.held_out.has_too_few_groups:
        log.warning(
            "No precision can be promised: the rows come in "
            f"{plural(pipeline.held_out.groups or 0, 'group')}, "
            f"and it takes {LEAST_GROUPS} to tell how a new one will fare."
        )
    if corpus.entries is not None:
        pipeline = pipeline.replace(
            index=Index.of(corpus.entries, corpus.taxonomy, run.multi_label)
        )
    if corpus.uncodable is not None:
        pipeline = pipeline.replace(uncodable=_uncodable(corpus, corpus.uncodable))
    if not corpus.excerpts:
        return pipeline
    rows = run.splits.final_rows
    shared = [found.postings for found in pipeline.evidence() if isinstance(found, Neighbours)]
    [postings] = shared or [document_postings(corpus.featurizer.sqrt_tf(corpus.matrix), rows)]
    texts = [corpus.excerpts[row] for row in rows.tolist()]
    return pipeline.replace(examples=Examples.of(texts, corpus.labels.take(rows), postings))


def _uncodable(corpus: Corpus, number: int) -> Uncodable:
    """It remembers each text that nearly all of its rows call uncodable."""
    if not corpus.labels.column_sizes()[number]:
        log.warning(f"No row has the label {quote(corpus.taxonomy.ids[number])} of --uncodable.")
    rows = np.array(list(corpus.uncodable_texts), np.int64)
    texts = np.unique(fingerprints_of(corpus.matrix), return_inverse=True)[1]
    weights = np.ones(len(texts)) if corpus.row_weights is None else corpus.row_weights
    shares = np.bincount(texts[rows], weights[rows], texts.max() + 1) / np.bincount(texts, weights)
    agreed = [corpus.uncodable_texts[row] for row in rows[shares[texts[rows]] >= _AGREED].tolist()]
    alphabet = installed_alphabet()
    return Uncodable(
        number, ExactMatchTable(alphabet, np.unique(keys_of(alphabet.plain(tuple(agreed)))))
    )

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
from metatd.evidence.pruning import Pruning
from metatd.features.alphabet import installed_alphabet
from metatd.features.copies import fingerprints_of
from metatd.labels.resolver import LabelResolver
from metatd.model.exact_match import ExactMatchTable, keys_of
from metatd.model.examples import Examples
from metatd.model.index import Index
from metatd.model.pipeline import Pipeline
from metatd.model.recipe import Recipe
from metatd.model.uncodable import Uncodable
from metatd.training.corpus import Corpus, read_corpus
from metatd.training.held_out_results import calibrated, can_calibrate
from metatd.training.methods import METHODS, methods_that
from metatd.training.options import Options
from metatd.training.provenance import Provenance
from metatd.training.reuse import Reusable
from metatd.training.run import TrainingRun

log = get_logger(__name__)

# If this share of the rows with a given text are labelled uncodable, that text always is.
_UNCODABLE_SHARE = 0.8


def train_on(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    executor: Executor,
    inputs: Provenance,
    index: Documents | None = None,
    reusable: Reusable | None = None,
) -> Pipeline:
    """`inputs` fills up as the batches are read."""
    _check_options(options)
    corpus = read_corpus(batches, development, resolver, columns, options, executor, index)
    recipe = _recipe(corpus, resolver, options, inputs)
    return fit(TrainingRun(corpus, options, executor, reusable=reusable)).replace(recipe=recipe)


def fit(run: TrainingRun) -> Pipeline:
    """Runs the method, and adds what is the same for every method."""
    name = run.options.method
    method = METHODS[name]
    train = method.load()
    # The limit is set again, since loading the papers' methods loads SciPy's own BLAS.
    with blas_within(run.executor.threads):
        pipeline: Pipeline = train(run)
    if run.options.calibrate and pipeline.held_out is None:
        if not can_calibrate(run):
            raise InputError(
                f"Calibrating needs {LEAST_INDEPENDENT} distinct texts, in several classes."
            )
        pipeline = calibrated(run, pipeline)
    if run.corpus.fields and not method.uses_fields:
        log.warning(f"--field does not apply to {name}, and is ignored.")
        columns = run.corpus.columns.replace(field=())
        pipeline = pipeline.replace(training=pipeline.training.replace(columns=columns))
    if pipeline.held_out and pipeline.held_out.has_too_few_groups:
        log.warning(
            "No precision can be promised: the rows come in "
            f"{plural(pipeline.held_out.groups or 0, 'group')}, "
            f"and it takes {LEAST_GROUPS} to tell how a new one will fare."
        )
    return _with_lookups(run, pipeline)


def _check_options(options: Options) -> None:
    has_encoder = options.embeddings or options.fine_tune
    if has_encoder and not METHODS[options.method].uses_encoders:
        able = methods_that(lambda method: method.uses_encoders)
        raise InputError(f"Only {able} can use embeddings.")
    if options.embeddings_prefix is not None and not has_encoder:
        log.warning("--embeddings-prefix does not apply without --embeddings, and is ignored.")
    if options.fine_tune_epochs != Options.fine_tune_epochs and not options.fine_tune:
        log.warning("--fine-tune-epochs does not apply without --fine-tune, and is ignored.")
    if options.embeddings_pooling and not options.embeddings:
        log.warning("--embeddings-pooling does not apply without --embeddings, and is ignored.")
    if options.time_limit and not options.chooses_encoders:
        log.warning("--time-limit applies only where --effort best chooses the encoder.")
    options.warn_of_idle([options.method])


def _recipe(
    corpus: Corpus, resolver: LabelResolver, options: Options, inputs: Provenance
) -> Recipe:
    if resolver.given_taxonomy:
        taxonomy_source = "given"
    elif resolver.by_prefix:
        taxonomy_source = "prefixes"
    else:
        taxonomy_source = "labels"
    pinned_encoders = {
        "embeddings": corpus.encoded.encoder.pinned if corpus.encoded else None,
        "fine_tune": corpus.tuner.encoder.pinned if corpus.tuner else None,
    }
    if options.chooses_encoders:  # It will choose again, for the data that it then has.
        pinned_encoders = {}
    return Recipe(
        version=version("metatd"),
        options=vars(options) | pinned_encoders,
        taxonomy=taxonomy_source,
        unknown_labels=resolver.policy,
        inputs=tuple(inputs),
    )


def _with_lookups(run: TrainingRun, pipeline: Pipeline) -> Pipeline:
    corpus = run.corpus
    lookups = corpus.lookups
    index = None
    if lookups.index_entries is not None:
        index = Index.of(lookups.index_entries, corpus.taxonomy, run.multi_label)
    uncodable = None
    if lookups.uncodable_class is not None:
        uncodable = _uncodable(corpus, lookups.uncodable_class)
    examples = _examples(run, pipeline) if lookups.excerpts else None
    return pipeline.replace(index=index, uncodable=uncodable, examples=examples, seen=lookups.seen)


def _uncodable(corpus: Corpus, uncodable_class: int) -> Uncodable:
    if not corpus.labels.column_sizes()[uncodable_class]:
        label = corpus.taxonomy.ids[uncodable_class]
        log.warning(f"No row has the label {quote(label)} of --uncodable.")
    texts_by_row = corpus.lookups.uncodable_texts
    rows = np.array(list(texts_by_row), np.int64)
    _, text_of_row = np.unique(fingerprints_of(corpus.matrix), return_inverse=True)
    weights = np.ones(len(text_of_row)) if corpus.row_weights is None else corpus.row_weights
    totals = np.bincount(text_of_row, weights)
    shares = np.bincount(text_of_row[rows], weights[rows], len(totals)) / totals
    agreed_rows = rows[shares[text_of_row[rows]] >= _UNCODABLE_SHARE]
    texts = tuple(texts_by_row[row] for row in agreed_rows.tolist())
    alphabet = installed_alphabet()
    keys = np.unique(keys_of(alphabet.plain(texts)))
    return Uncodable(uncodable_class, ExactMatchTable(alphabet, keys))


def _examples(run: TrainingRun, pipeline: Pipeline) -> Examples:
    """They share the index of neighbours, if the model has one."""
    corpus = run.corpus
    rows = run.splits.final_rows
    neighbours = [evidence for evidence in pipeline.evidence() if isinstance(evidence, Neighbours)]
    if neighbours:
        postings = neighbours[0].postings
    else:
        postings = document_postings(corpus.featurizer.sqrt_tf(corpus.matrix), rows, Pruning())
    texts = [corpus.lookups.excerpts[row] for row in rows.tolist()]
    return Examples.of(texts, corpus.labels.take(rows), postings)

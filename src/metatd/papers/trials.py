"""Training and testing several methods on one split."""

import importlib
import math
import time
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, quote
from metatd.core.sparse import CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE, Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.evaluator import EvaluateOptions, evaluate_on
from metatd.labels.resolver import LabelResolver
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.storage import file
from metatd.training.corpus import Corpus, read_corpus
from metatd.training.fitting import fit
from metatd.training.methods import METHODS
from metatd.training.options import OPTIONS, Options
from metatd.training.run import FitCache, TrainingRun
from metatd.tree.candidates import Query

log = get_logger(__name__)

MEASURES = ("accuracy", "micro_f1", "macro_f1", "ndcg_at_5")


@dataclass(frozen=True)
class Split:
    training: Documents
    test: Documents
    development: Documents | None = None


def parse_variant(variant: str, options: Options) -> Options:
    """A method with settings of its own, such as `metatd:r=3:scaling=platt`."""
    method, *settings = variant.split(":")
    changes = {}
    for setting in settings:
        name, _, value = setting.partition("=")
        name = name.replace("-", "_")
        if name not in OPTIONS or name == "method":
            names = ", ".join(OPTIONS[other].flag[2:] for other in OPTIONS if other != "method")
            raise InputError(
                f"Cannot read the setting {quote(setting)}. Write name=value, with one of: {names}."
            )
        changes[name] = OPTIONS[name].parsed(value, "+")
    options = options.overridden({**changes, "method": method})
    options.warn_of_idle([method], changes)
    return options


def run_trials(
    split: Split,
    taxonomy: Taxonomy,
    variants: dict[str, Options],
    columns: Columns,
    executor: Executor,
) -> Iterator[dict[str, Any]]:
    """One row per variant. Making the features is common to all, and is timed for none."""
    importlib.import_module("sklearn.svm")  # Or the first method to need it would pay for it.
    corpora: dict[str, Corpus] = {}
    fits: dict[str, dict[Hashable, tuple[Any, float]]] = {}  # Those made on each corpus.
    for name, options in variants.items():
        # All the methods that use names keep the encoders, so that they can share one corpus.
        if not METHODS[options.method].uses_encoders:
            options = replace(options, embeddings=None, fine_tune=None)
        key = _corpus_key(options)
        if key not in corpora:
            corpora[key] = corpus_of(split, taxonomy, options, columns, executor)
            fits[key] = {}
        log.info(f"Training {name}.")
        run = TrainingRun(corpora[key], options, executor, FitCache(fits[key]))
        yield {"method": name, **_trial(run, split.test)}


def corpus_of(
    split: Split, taxonomy: Taxonomy, options: Options, columns: Columns, executor: Executor
) -> Corpus:
    return read_corpus(
        batches=split.training.batches(),
        development=None if split.development is None else split.development.batches(),
        resolver=LabelResolver(taxonomy, uncodable=options.uncodable, depth=options.depth),
        columns=columns,
        options=options,
        executor=executor,
    )


def _corpus_key(options: Options) -> str:
    """Equal for variants that train on one corpus."""
    shaping = [getattr(options, name) for name in OPTIONS if not OPTIONS[name].shares_corpus]
    method = METHODS[options.method]
    return repr([method.uses_names, method.uses_phrases, *shaping])


def _trial(run: TrainingRun, test: Documents) -> dict[str, Any]:
    executor = run.executor
    start = time.perf_counter()
    pipeline = fit(run)
    train_seconds = time.perf_counter() - start + run.cache.reused_seconds

    predictor = Predictor(pipeline, PredictOptions())
    measures = evaluate_on(predictor, test.batches(), executor, EvaluateOptions(quiet=True))

    # Every thread gets a batch, however small the test set.
    batches = list(test.batches(min(BATCH_SIZE, math.ceil(len(test) / executor.threads))))
    queries = list(executor.map(lambda batch: pipeline.query(batch.content), batches))
    start = time.perf_counter()
    list(executor.map(predictor.answer_query, queries))
    predict_seconds = time.perf_counter() - start
    return {
        "classes": int(np.count_nonzero(pipeline.training.class_sizes)),
        "multi_label": run.multi_label,
        **{measure: measures[measure] for measure in MEASURES},
        "candidate_recall": _candidate_recall(pipeline, batches, queries, executor),
        "train_seconds": train_seconds,
        "predict_microseconds": predict_seconds / len(test) * 1e6,
        "model_megabytes": sum(map(len, file.pieces(pipeline))) / 1e6,
    }


def _candidate_recall(
    pipeline: Pipeline, batches: list[Documents], queries: list[Query], executor: Executor
) -> float:
    """The share of the true labels that are among the candidates."""
    numbers = pipeline.taxonomy.numbers

    def count_recalled(pair: tuple[Documents, Query]) -> int:
        batch, query = pair
        truth = [[numbers[id] for id in set(ids) if id in numbers] for ids in batch.labels]
        candidates = pipeline.candidate_generator.find(query).classes
        return int(CsrPattern.of(truth, len(numbers)).within(candidates).sum())

    recalled = sum(executor.map(count_recalled, zip(batches, queries, strict=True)))
    return recalled / sum(len(set(ids)) for batch in batches for ids in batch.labels)

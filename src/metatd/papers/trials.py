"""Training and testing several methods on one split."""

import importlib
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger, quote
from metatd.core.sparse import CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.evaluation.evaluating import EvaluateOptions, evaluate_on
from metatd.labels.resolver import LabelResolver
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.storage import file
from metatd.training.corpus import Corpus, read_corpus
from metatd.training.fit_cache import FitCache
from metatd.training.fitting import fit
from metatd.training.methods import LEARN_FROM_NAMES
from metatd.training.options import OPTIONS, Options
from metatd.training.run import TrainingRun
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
        if (name := name.replace("-", "_")) not in OPTIONS or name == "method":
            names = ", ".join(OPTIONS[name].flag[2:] for name in OPTIONS if name != "method")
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
    corpora: dict[str, tuple[Corpus, dict[Any, Any]]] = {}
    for name, options in variants.items():
        if options.method not in LEARN_FROM_NAMES:
            options = replace(options, embeddings=None, fine_tune=None)
        shaping = [getattr(options, n) for n in OPTIONS if not OPTIONS[n].shares_corpus]
        if (key := repr([options.method in LEARN_FROM_NAMES, *shaping])) not in corpora:
            development = None if split.development is None else split.development.batches()
            reading = (
                split.training.batches(),
                development,
                LabelResolver(taxonomy, uncodable=options.uncodable),
                columns,
            )
            corpora[key] = read_corpus(*reading, options, executor), {}
        log.info(f"Training {name}.")
        corpus, done = corpora[key]
        run, start = TrainingRun(corpus, options, executor, FitCache(done)), time.perf_counter()
        pipeline = fit(run)
        seconds = time.perf_counter() - start + run.shared.borrowed_seconds
        predictor = Predictor(pipeline, PredictOptions())
        measures = evaluate_on(
            predictor, split.test.batches(), executor, EvaluateOptions(quiet=True)
        )
        recall, microseconds = _recall_and_time(predictor, split.test, executor)
        yield {
            "method": name,
            "classes": int(np.count_nonzero(pipeline.training.class_sizes)),
            "multi_label": run.multi_label,
            **{measure: measures[measure] for measure in MEASURES},
            "candidate_recall": recall,
            "train_seconds": seconds,
            "predict_microseconds": microseconds,
            "model_megabytes": sum(map(len, file.pieces(pipeline))) / 1e6,
        }


def _recall_and_time(
    predictor: Predictor, test: Documents, executor: Executor
) -> tuple[float, float]:
    """The share of true labels among the candidates, and the time to answer a document."""
    pipeline = predictor.pipeline
    batches = list(test.batches(min(4096, -(-len(test) // executor.threads))))
    queries = list(executor.map(lambda batch: pipeline.query(batch.content), batches))
    start = time.perf_counter()
    list(executor.map(predictor.answer_query, queries))
    microseconds = (time.perf_counter() - start) / len(test) * 1e6

    def found(pair: tuple[Documents, Query]) -> int:
        numbers = pipeline.taxonomy.numbers
        truth = [[numbers[id] for id in set(ids) if id in numbers] for ids in pair[0].labels]
        candidates = pipeline.candidate_generator.find(pair[1]).classes
        return int(CsrPattern.of(truth, len(numbers)).within(candidates).sum())

    recalled = sum(executor.map(found, zip(batches, queries, strict=True)))
    return recalled / sum(len(set(ids)) for ids in test.labels), microseconds

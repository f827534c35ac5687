"""Training and testing several methods on one split."""

import importlib
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metatd.arrays import Lists
from metatd.candidates.candidates import Query
from metatd.documents import Documents
from metatd.errors import InputError, quote
from metatd.evaluating import evaluate_on
from metatd.io.columns import Columns
from metatd.io.labels import Labeller
from metatd.jobs.executor import Executor
from metatd.methods.corpus import Corpus, read_corpus
from metatd.methods.options import Options
from metatd.methods.recipes import learns_from_names, recipe
from metatd.methods.task import Task
from metatd.model import file
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request
from metatd.taxonomy import Taxonomy

log = logging.getLogger(__name__)

MEASURES = ("accuracy", "micro_f1", "macro_f1", "ndcg_at_5")
_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("r", "beam_width", "flatten"), int),
    **dict.fromkeys(("loss", "meta_classifier", "scaling"), str),
    "cost": float,
    "search_cost": {"yes": True, "no": False}.__getitem__,
    "keep_levels": lambda levels: [int(level) for level in levels.split("+")],
}


@dataclass(frozen=True)
class Split:
    training: Documents
    test: Documents
    development: Documents | None = None


def parse_variant(variant: str, options: Options) -> Options:
    """A method with settings of its own, such as `metatd:r=3:scaling=platt`."""
    method, *settings = variant.split(":")
    recipe(method)
    changes = {}
    for setting in settings:
        name, _, value = setting.partition("=")
        try:
            changes[name.replace("-", "_")] = _SETTINGS[name.replace("-", "_")](value)
        except (KeyError, ValueError) as error:
            names = ", ".join(name.replace("_", "-") for name in _SETTINGS)
            raise InputError(
                f"Cannot read the setting {quote(setting)}. Write name=value, with one of: {names}."
            ) from error
    return replace(options, method=method, **changes)


def run_trials(
    split: Split,
    taxonomy: Taxonomy,
    variants: dict[str, Options],
    columns: Columns,
    executor: Executor,
) -> Iterator[dict[str, Any]]:
    """One row per variant. Making the features is common to all, and is timed for none."""
    importlib.import_module("sklearn.svm")  # Or the first method to need it would pay for it.
    corpora: dict[bool, tuple[Corpus, dict[Any, Any]]] = {}
    for name, options in variants.items():
        if (with_names := learns_from_names(options.method)) not in corpora:
            development = None if split.development is None else split.development.batches()
            reading = split.training.batches(), development, Labeller(taxonomy), columns
            common = options if with_names else replace(options, embeddings=None)
            corpora[with_names] = read_corpus(*reading, common, executor, with_names), {}
        log.info(f"Training {name}.")
        corpus, shared = corpora[with_names]
        task, start = Task(corpus, options, executor, shared), time.perf_counter()
        pipeline = recipe(options.method)(task)._pipeline
        seconds = time.perf_counter() - start + task.borrowed_seconds
        measures = evaluate_on(pipeline, split.test.batches(), Request(), executor, quiet=True)
        recall, microseconds = _search_costs(pipeline, split.test, executor)
        yield {
            "method": name,
            "classes": int(np.count_nonzero(pipeline.training.class_sizes)),
            "multi_label": task.multi_label,
            **{measure: measures[measure] for measure in MEASURES},
            "candidate_recall": recall,
            "train_seconds": seconds,
            "predict_microseconds": microseconds,
            "model_megabytes": sum(map(len, file.pieces(pipeline))) / 1e6,
        }


def _search_costs(pipeline: Pipeline, test: Documents, executor: Executor) -> tuple[float, float]:
    """The share of true labels among the candidates, and the time to answer a document."""
    batches = list(test.batches(min(4096, -(-len(test) // executor.threads))))
    queries = list(executor.map(lambda batch: pipeline.query(batch.content), batches))
    start = time.perf_counter()
    list(executor.map(lambda query: pipeline.answer_query(query, Request()), queries))
    microseconds = (time.perf_counter() - start) / len(test) * 1e6

    def found(pair: tuple[Documents, Query]) -> int:
        numbers = pipeline.taxonomy.numbers
        truth = [[numbers[id] for id in set(ids) if id in numbers] for ids in pair[0].labels]
        candidates = pipeline.finder.find(pair[1]).classes
        return int(Lists.of(truth, len(numbers)).within(candidates).sum())

    recalled = sum(executor.map(found, zip(batches, queries, strict=True)))
    return recalled / sum(len(set(ids)) for ids in test.labels), microseconds

"""What `predict` would have accepted of the same documents, at each of several precisions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metatd.confidence.profiles import Profiles
from metatd.confidence.verdict import judge
from metatd.core.ndarrays import Bools, Doubles
from metatd.core.sparse import CsrMatrix
from metatd.evaluation.coverage import AcceptedLabels
from metatd.evaluation.measures import ratio
from metatd.model.pipeline import Pipeline

PRECISIONS = (0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 0.99)


@dataclass(frozen=True)
class ModelLabels:
    """The labels that the model gave a batch. A document with an override has none."""

    labels: CsrMatrix
    is_right: Bools  # By label, as is the next.
    weights: Doubles
    profiles: Profiles


class ByPrecision:
    """It keeps every label, since the documents that one model answered are judged together."""

    def __init__(self) -> None:
        self._accepted = {precision: AcceptedLabels() for precision in PRECISIONS}
        self._pipeline: Pipeline | None = None
        self._pending: list[ModelLabels] = []

    def add(self, batch: ModelLabels, pipeline: Pipeline) -> None:
        if pipeline is not self._pipeline:  # In cross-validation, each fold has another.
            self._judge_pending()
            self._pipeline = pipeline
        self._pending.append(batch)

    def _judge_pending(self) -> None:
        pipeline = self._pipeline
        batches = self._pending
        self._pending = []
        if not batches or pipeline is None or pipeline.held_out is None:
            return
        profiles = np.concatenate([batch.profiles for batch in batches])
        for precision, totals in self._accepted.items():
            promise = pipeline.held_out.promise(precision, back_off=False)
            verdict = judge(pipeline.held_out, promise, profiles)
            for batch in batches:
                labels = batch.labels
                acceptance = promise.accept(
                    labels, labels.sizes, batch.profiles, pipeline.taxonomy, pipeline.pooling
                )
                acceptance = verdict.apply(acceptance, labels, batch.profiles)
                is_accepted = labels.ranks() < labels.per_entry(acceptance.accepted)
                totals.add(batch.weights[is_accepted], batch.is_right[is_accepted])

    def rows(self, total_weight: float) -> list[dict[str, Any]]:
        self._judge_pending()
        return [
            {
                "precision": precision,
                "auto_answers": accepted.count,
                "auto_share": ratio(accepted.weight, total_weight),
                "auto_precision": accepted.precision,
            }
            for precision, accepted in self._accepted.items()
        ]

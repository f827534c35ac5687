"""Answers in the user's own ids."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from metatd.confidence.held_out import Acceptance
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor


class Suggestion(NamedTuple):
    """A class, with a score from 0 to 1."""

    id: str
    name: str
    score: float


@dataclass(slots=True)
class Prediction:
    """`labels` is the decision, best first; `suggestions` is the ranking behind it.

    Under a precision, `status` is "auto" or "review". With several labels, `labels` then holds
    the safe ones and `review` the rest. `backed_off` says whether the label is only an ancestor.
    The status "uncodable" comes with no label. With rules or an index, `source` is "rule", "index"
    or "model".
    """

    labels: list[str]
    suggestions: list[Suggestion]
    status: str | None = None
    review: list[str] | None = None
    backed_off: bool | None = None
    source: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The prediction as the command line writes it in JSON."""
        asked = {"status": self.status, "review": self.review, "backed_off": self.backed_off}
        asked["source"] = self.source
        return {
            "labels": self.labels,
            "suggestions": [suggestion._asdict() for suggestion in self.suggestions],
            **{name: value for name, value in asked.items() if value is not None},
        }


def verdict_fields(pipeline: Pipeline, request: PredictOptions) -> list[str]:
    """Which of a prediction's optional fields a request fills."""
    promised, rules = request.precision is not None, request.rules
    return [
        *["status"] * bool(promised or pipeline.uncodable or (rules and rules.has_statuses)),
        *["review"] * (promised and pipeline.training.multi_label),
        *["backed_off"] * request.back_off,
        *["source"] * bool(rules or pipeline.index),
    ]


def predictions_of(
    answers: PredictionBatch, predictor: Predictor, top: int | None = None
) -> list[Prediction]:
    """`top` is the request's, unless it is given."""
    pipeline, request = predictor.pipeline, predictor.request
    top, uncodable = request.top if top is None else top, pipeline.uncodable_id
    predictions = _as_ranked(answers, pipeline, top + bool(uncodable))
    fields = verdict_fields(pipeline, request)
    if answers.rulings is not None:
        for prediction, ruling in zip(predictions, answers.rulings, strict=True):
            if "source" in fields:
                prediction.source = ruling.source if ruling else "model"
            if ruling and "status" in fields:
                prediction.status = ruling.status
    for prediction in predictions if uncodable else ():
        given, doubted = prediction.labels, prediction.review
        if (given or doubted or [])[:1] == [uncodable]:
            # Under a precision, a person looks at a text that is only likely to be uncodable.
            sure = prediction.status != "review" or (doubted is not None and bool(given))
            prediction.status, given = "uncodable" if sure else "review", []
        prediction.labels = [id for id in given if id != uncodable]
        prediction.review = doubted and [id for id in doubted if id != uncodable]
        prediction.suggestions = [s for s in prediction.suggestions if s.id != uncodable][:top]
    return predictions


def _as_ranked(answers: PredictionBatch, pipeline: Pipeline, top: int) -> list[Prediction]:
    ranked, counts, taxonomy = answers.ranked, answers.label_counts, pipeline.taxonomy
    top = min(top, len(taxonomy))
    if len(ranked) > 1:
        ranked = ranked.where(ranked.ranks() < np.repeat(np.maximum(counts, top), ranked.sizes))
    # One text has no need of that, but its further classes would cost more than all else here.
    end = None if len(ranked) != 1 else max(int(counts[0]), top)
    classes = ranked.indices[:end].tolist()
    ids = [taxonomy.ids[number] for number in classes]
    names = [taxonomy.names[number] for number in classes]
    scores = ranked.values[:end].astype(float).round(6).tolist()
    suggestions = list(map(tuple.__new__, repeat(Suggestion), zip(ids, names, scores, strict=True)))
    offsets = ranked.offsets.tolist()
    predictions = [
        Prediction(ids[start : start + count], suggestions[start : min(end, start + top)])
        for start, end, count in zip(offsets, offsets[1:], counts.tolist(), strict=False)
    ]
    if answers.verdicts:
        _mark(predictions, answers.verdicts, pipeline, top)
    return predictions


def _mark(
    predictions: list[Prediction], verdicts: Acceptance, pipeline: Pipeline, top: int
) -> None:
    ancestors, taxonomy, several = (
        verdicts.ancestors,
        pipeline.taxonomy,
        pipeline.training.multi_label,
    )
    for prediction, accepted in zip(predictions, verdicts.accepted.tolist(), strict=True):
        labels = prediction.labels
        prediction.status = "auto" if 0 < accepted == len(labels) else "review"
        prediction.backed_off = None if ancestors is None else False
        if several:
            prediction.labels, prediction.review = labels[:accepted], labels[accepted:]
    if ancestors is None:
        return
    for row, node, score in zip(
        ancestors.row_numbers(), ancestors.indices, ancestors.values, strict=True
    ):
        safe = Suggestion(taxonomy.ids[node], taxonomy.names[node], round(float(score), 6))
        suggestions = [safe, *(s for s in predictions[row].suggestions if s.id != safe.id)][:top]
        predictions[row] = Prediction([safe.id], suggestions, "auto", [] if several else None, True)

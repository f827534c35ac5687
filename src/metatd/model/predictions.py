"""Answers as users see them: with ids, names and a status."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from metatd.confidence.promise import Acceptance, ReviewReason
from metatd.core.sparse import CsrMatrix
from metatd.data.taxonomy import Taxonomy
from metatd.model.override import Override
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.predictor import Predictor
from metatd.model.uncodable import hidden_class_count

_REASON_NAMES = [reason.name.lower() for reason in ReviewReason]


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
    or "model". `reason` says why a text is for review: "score", "shift", "repeated" or "rule".
    """

    labels: list[str]
    suggestions: list[Suggestion]
    status: str | None = None
    review: list[str] | None = None
    backed_off: bool | None = None
    source: str | None = None
    reason: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """The prediction as the command line writes it in JSON."""
        result: dict[str, Any] = {
            "labels": self.labels,
            "suggestions": [suggestion._asdict() for suggestion in self.suggestions],
        }
        for name in ("status", "review", "backed_off", "source", "reason"):
            value = getattr(self, name)
            if value is not None:
                result[name] = value
        return result


def optional_fields(pipeline: Pipeline, options: PredictOptions) -> list[str]:
    """Which of a prediction's optional fields are filled, with this model and these options."""
    is_promised = options.precision is not None
    rules = options.rules
    fields = []
    if is_promised or pipeline.uncodable or (rules and rules.has_statuses):
        fields.append("status")
    if is_promised and pipeline.training.multi_label:
        fields.append("review")
    if options.back_off:
        fields.append("backed_off")
    if rules or pipeline.index:
        fields.append("source")
    if is_promised:
        fields.append("reason")
    return fields


def predictions_of(
    answers: PredictionBatch, predictor: Predictor, top: int | None = None
) -> list[Prediction]:
    """Each has up to `top` suggestions: by default, as many as the predictor's options say."""
    pipeline = predictor.pipeline
    taxonomy = predictor.shown_taxonomy
    if top is None:
        top = predictor.options.top
    length = min(top + hidden_class_count(pipeline.uncodable), len(taxonomy))

    predictions = _with_ids(answers, taxonomy, length)
    if answers.acceptance:
        multi_label = pipeline.training.multi_label
        _mark_accepted(predictions, answers.acceptance, multi_label)
        if answers.acceptance.ancestors is not None:
            _back_off(predictions, answers.acceptance.ancestors, taxonomy, multi_label, length)
    if answers.overrides is not None:
        _mark_overrides(
            predictions, answers.overrides, optional_fields(pipeline, predictor.options)
        )
    if pipeline.uncodable:
        pipeline.uncodable.hide_in(predictions, taxonomy, top)
    if answers.acceptance:
        for prediction, reason in zip(
            predictions, answers.acceptance.reasons.tolist(), strict=True
        ):
            if prediction.status == "review":
                prediction.reason = _REASON_NAMES[reason]
    return predictions


def _with_ids(answers: PredictionBatch, taxonomy: Taxonomy, top: int) -> list[Prediction]:
    """Predictions with only their labels and suggestions."""
    ranked = answers.ranked
    label_counts = answers.label_counts
    # Classes that are neither labels nor suggestions would cost more than all else here.
    used = slice(None)
    if len(ranked) == 1:  # For one text, a slice is quicker than a mask.
        used = slice(max(int(label_counts[0]), top))
    elif len(ranked) > 1:
        ranked = ranked.where(ranked.ranks() < ranked.per_entry(np.maximum(label_counts, top)))

    classes = ranked.indices[used].tolist()
    ids = [taxonomy.ids[number] for number in classes]
    names = [taxonomy.names[number] for number in classes]
    scores = ranked.values[used].astype(float).round(6).tolist()
    # This is Suggestion(id, name, score), without a call of Python code for each one.
    suggestions = list(map(tuple.__new__, repeat(Suggestion), zip(ids, names, scores, strict=True)))
    offsets = ranked.offsets.tolist()
    return [
        Prediction(ids[start : start + count], suggestions[start : min(end, start + top)])
        for start, end, count in zip(offsets, offsets[1:], label_counts.tolist(), strict=False)
    ]


def _mark_accepted(
    predictions: list[Prediction], acceptance: Acceptance, multi_label: bool
) -> None:
    backed_off = None if acceptance.ancestors is None else False
    for prediction, accepted in zip(predictions, acceptance.accepted.tolist(), strict=True):
        labels = prediction.labels
        prediction.status = "auto" if 0 < accepted == len(labels) else "review"
        prediction.backed_off = backed_off
        if multi_label:
            prediction.labels = labels[:accepted]
            prediction.review = labels[accepted:]


def _back_off(
    predictions: list[Prediction],
    ancestors: CsrMatrix,
    taxonomy: Taxonomy,
    multi_label: bool,
    top: int,
) -> None:
    """Replaces the prediction of each row that has an accepted ancestor."""
    rows = ancestors.row_numbers()
    for row, node, score in zip(rows, ancestors.indices, ancestors.values, strict=True):
        ancestor = Suggestion(taxonomy.ids[node], taxonomy.names[node], round(float(score), 6))
        others = [other for other in predictions[row].suggestions if other.id != ancestor.id]
        predictions[row] = Prediction(
            labels=[ancestor.id],
            suggestions=[ancestor, *others][:top],
            status="auto",
            review=[] if multi_label else None,
            backed_off=True,
        )


def _mark_overrides(
    predictions: list[Prediction], overrides: Sequence[Override | None], fields: list[str]
) -> None:
    for prediction, override in zip(predictions, overrides, strict=True):
        if "source" in fields:
            prediction.source = override.source if override else "model"
        if override and "status" in fields:
            prediction.status = override.status

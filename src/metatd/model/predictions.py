"""Answers in the user's own ids."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from metatd.model.pipeline import Answers
from metatd.taxonomy import Taxonomy


class Suggestion(NamedTuple):
    """A class, with a score from 0 to 1."""

    id: str
    name: str
    score: float


@dataclass(slots=True)
class Prediction:
    """`labels` is the decision, best first; `suggestions` is the ranking behind it."""

    labels: list[str]
    suggestions: list[Suggestion]

    def to_dict(self) -> dict[str, Any]:
        """The prediction as the command line writes it in JSON."""
        return {"labels": self.labels, "suggestions": [s._asdict() for s in self.suggestions]}


def predictions_of(answers: Answers, taxonomy: Taxonomy, top: int) -> list[Prediction]:
    ranked, counts = answers.ranked, answers.label_counts
    if len(ranked) > 1:
        ranked = ranked.where(ranked.places() < np.repeat(np.maximum(counts, top), ranked.sizes))
    classes = ranked.indices.tolist()
    ids = [taxonomy.ids[number] for number in classes]
    names = [taxonomy.names[number] for number in classes]
    scores = ranked.values.astype(float).round(6).tolist()
    suggestions = list(map(Suggestion._make, zip(ids, names, scores, strict=True)))
    offsets = ranked.offsets.tolist()
    return [
        Prediction(ids[start : start + count], suggestions[start : min(end, start + top)])
        for start, end, count in zip(offsets, offsets[1:], counts.tolist(), strict=False)
    ]

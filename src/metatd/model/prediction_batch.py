"""A batch's answers, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metatd.confidence.held_out import Acceptance
from metatd.core.ndarrays import Bools, Doubles, Integers, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.model.rules import Override


@dataclass(frozen=True)
class PredictionBatch:
    ranked: CsrMatrix  # Each document's classes with their scores, best first.
    label_counts: Offsets  # How many of them are its labels.
    verdicts: Acceptance | None = None  # Under a promised precision.
    # The next three are of the documents that the model answered.
    terms: int = 0
    known_terms: int = 0
    drift_features: Doubles | None = (
        None  # Under a promised precision, or if asked. See `looks_of`.
    )
    rulings: Sequence[Override | None] | None = None  # By document, where any could have applied.

    @classmethod
    def gathered(cls, parts: Sequence[tuple[Integers, "PredictionBatch"]]) -> "PredictionBatch":
        """From the answers to some of the documents, each with their places among all."""
        order = np.argsort(np.concatenate([places for places, _ in parts]))
        each = [answers for _, answers in parts]
        verdicts = None
        if judged := [answers.verdicts for answers in each if answers.verdicts]:
            above = [one.ancestors for one in judged if one.ancestors is not None]
            accepted = np.concatenate([one.accepted for one in judged])[order]
            verdicts = Acceptance(accepted, CsrMatrix.stack(above).take(order) if above else None)
        drift_features = [
            answers.drift_features for answers in each if answers.drift_features is not None
        ]
        return cls(
            CsrMatrix.stack(answers.ranked for answers in each).take(order),
            np.concatenate([answers.label_counts for answers in each])[order],
            verdicts,
            sum(answers.terms for answers in each),
            sum(answers.known_terms for answers in each),
            np.concatenate(drift_features, axis=1) if drift_features else None,
        )

    def unruled(self) -> Bools:
        """By document: whether the answer is the model's own."""
        if self.rulings is None:
            return np.ones(len(self.ranked), bool)
        return np.array([ruling is None for ruling in self.rulings], bool)

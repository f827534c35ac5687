"""The answers to a batch of documents, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metatd.confidence.held_out import Acceptance
from metatd.core.ndarrays import Bools, Doubles, Integers, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.model.override import Override


@dataclass(frozen=True)
class PredictionBatch:
    ranked: CsrMatrix  # Each document's classes with their scores, best first.
    label_counts: Offsets  # How many of those classes are its labels.
    acceptance: Acceptance | None = None  # Only under a promised precision.

    # For detecting drift. These cover only the documents that the model answered.
    terms: int = 0
    known_terms: int = 0
    drift_features: Doubles | None = None  # Under a promised precision, or if asked for.

    overrides: Sequence[Override | None] | None = None  # By document. None if none could apply.

    @classmethod
    def merge(cls, parts: Sequence[tuple[Integers, "PredictionBatch"]]) -> "PredictionBatch":
        """Puts a batch together again. A part is some of its rows, with the answers to them."""
        order = np.argsort(np.concatenate([rows for rows, _ in parts]))
        batches = [batch for _, batch in parts]

        acceptance = None
        if acceptances := [batch.acceptance for batch in batches if batch.acceptance]:
            ancestors = [part.ancestors for part in acceptances if part.ancestors is not None]
            acceptance = Acceptance(
                accepted=np.concatenate([part.accepted for part in acceptances])[order],
                ancestors=CsrMatrix.stack(ancestors).take(order) if ancestors else None,
            )
        drift = [batch.drift_features for batch in batches if batch.drift_features is not None]
        return cls(
            ranked=CsrMatrix.stack(batch.ranked for batch in batches).take(order),
            label_counts=np.concatenate([batch.label_counts for batch in batches])[order],
            acceptance=acceptance,
            terms=sum(batch.terms for batch in batches),
            known_terms=sum(batch.known_terms for batch in batches),
            drift_features=np.concatenate(drift, axis=1) if drift else None,
        )

    def by_model(self) -> Bools:
        """By document: whether the model answered it, with no override."""
        if self.overrides is None:
            return np.ones(len(self.ranked), bool)
        return np.array([override is None for override in self.overrides], bool)

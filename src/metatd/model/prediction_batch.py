"""The answers to a batch of documents, as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metatd.confidence.profiles import PROFILE, Profiles
from metatd.confidence.promise import Acceptance
from metatd.confidence.verdict import Verdict
from metatd.core.ndarrays import Bools, Integers, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.model.override import Override


@dataclass(frozen=True)
class PredictionBatch:
    ranked: CsrMatrix  # Each document's classes with their scores, best first.
    label_counts: Offsets  # How many of those classes are its labels.
    acceptance: Acceptance | None = None  # Only under a promised precision.
    profiles: Profiles | None = None  # Likewise, or if asked for.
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
                reasons=np.concatenate([part.reasons for part in acceptances])[order],
                ancestors=CsrMatrix.stack(ancestors).take(order) if ancestors else None,
            )
        profiles = None
        if acceptance or any(batch.profiles is not None for batch in batches):
            profiles = np.concatenate([batch.profiles_or_blanks() for batch in batches])[order]
        return cls(
            ranked=CsrMatrix.stack(batch.ranked for batch in batches).take(order),
            label_counts=np.concatenate([batch.label_counts for batch in batches])[order],
            acceptance=acceptance,
            profiles=profiles,
        )

    def profiles_or_blanks(self) -> Profiles:
        return np.zeros(len(self.ranked), PROFILE) if self.profiles is None else self.profiles

    def under(self, verdict: Verdict) -> "PredictionBatch":
        """With only what the verdict on its whole batch leaves accepted."""
        assert self.acceptance is not None
        acceptance = verdict.apply(self.acceptance, self.ranked, self.profiles_or_blanks())
        return self if acceptance is self.acceptance else replace(self, acceptance=acceptance)

    def by_model(self) -> Bools:
        """By document: whether the model answered it, with no override."""
        if self.overrides is None:
            return np.ones(len(self.ranked), bool)
        return np.array([override is None for override in self.overrides], bool)

"""The thresholds for one wanted precision, and applying them to answers."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.back_off import Pooling, ancestor_chains
from metatd.confidence.outcomes import Threshold
from metatd.confidence.profiles import Profiles
from metatd.core.ndarrays import Doubles, Offsets
from metatd.core.sparse import SUM, CsrMatrix
from metatd.data.taxonomy import Taxonomy


class ReviewReason(IntEnum):
    """Why a document is for review. Users see the name, in lower case."""

    SCORE = 0
    SHIFT = 1
    REPEATED = 2
    RULE = 3


class RepeatEstimate(NamedTuple):
    """What to expect of texts that repeat a training row."""

    share: float  # Of their labels, how many are accepted.
    precision: float | None  # None if none is.


@dataclass(frozen=True)
class Acceptance:
    """What a promise accepts of some documents."""

    accepted: Offsets  # By document, how many of its labels, from the best down.
    reasons: NDArray[np.int8]  # By document, the `ReviewReason` for any labels that are left.
    # By document, the ancestor that it backs off to, if any. None without --back-off.
    ancestors: CsrMatrix | None


@dataclass(frozen=True)
class Promise:
    """For documents like the held-out ones. verdict.py holds it to the batch in hand."""

    precision: float
    labels: Threshold
    seen: Threshold  # For a text that a training row has.
    ancestors: Threshold | None  # None without --back-off.
    share: float  # The share of the labels that should be accepted.
    backed_off_share: float  # The share of the documents that should back off.
    negligible: float  # As in `HeldOutResults`.
    repeats: RepeatEstimate | None

    def thresholds(self, profiles: Profiles) -> Doubles:
        """By document, the lowest score to accept."""
        return np.where(profiles["is_seen"], self.seen.threshold, self.labels.threshold)

    def accept(
        self,
        ranked: CsrMatrix,
        label_counts: Offsets,
        profiles: Profiles,
        taxonomy: Taxonomy,
        pooling: Pooling,
    ) -> Acceptance:
        if self.seen is self.labels:
            is_safe = ranked.values >= self.labels.threshold
        else:
            is_safe = ranked.values >= ranked.per_entry(self.thresholds(profiles))
        accepted = np.minimum(ranked.reduce(is_safe, SUM).astype(np.int64), label_counts)
        reasons = np.zeros(len(accepted), np.int8)  # ReviewReason.SCORE
        if self.ancestors is None:
            return Acceptance(accepted, reasons, ancestors=None)
        # A document with no accepted label backs off to its deepest ancestor that is safe.
        doubtful = ranked.where(ranked.per_entry(accepted == 0))
        chains = ancestor_chains(doubtful, taxonomy, pooling, self.negligible)
        safe = chains.where(chains.values >= self.ancestors.threshold)
        return Acceptance(accepted, reasons, ancestors=safe.where(safe.ranks() == 0))

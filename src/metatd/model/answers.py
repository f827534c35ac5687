"""A batch's answers, as arrays."""

from dataclasses import dataclass

from metatd.core.arrays import Offsets, Rows
from metatd.scoring.track_record import Verdicts


@dataclass(frozen=True)
class Answers:
    ranked: Rows  # Each document's classes with their scores, best first.
    label_counts: Offsets  # How many of them are its labels.
    verdicts: Verdicts | None = None  # Under a promised precision.
    terms: int = 0  # Of all the documents together.
    known_terms: int = 0

"""The stage that gives each candidate a score between 0 and 1."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metatd.core.arrays import Doubles, Reals, Rows
from metatd.core.kernels import native
from metatd.core.parts import Part
from metatd.tree.candidates import Candidates, Finder, Query


@dataclass(frozen=True)
class Reason:
    """One input of a meta-classifier, and what it added to a candidate's log-odds."""

    kind: str
    name: str
    value: float | None
    contribution: float


class Scorer(Part):
    reranks: ClassVar[bool] = True

    @abstractmethod
    def score(self, candidates: Candidates) -> Reals: ...

    def check_fits(self, finder: Finder) -> None:
        """Raises ValueError unless it can score what `finder` finds."""

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """For one of a single document's candidates. There are none without a meta-classifier."""
        return []


class PathScorer(Scorer):
    """No meta-classifier: the search's own score stands."""

    reranks: ClassVar[bool] = False

    def score(self, candidates: Candidates) -> Reals:
        return np.exp(candidates.classes.values)


def probabilities(outputs: Rows, exclusive: bool) -> Doubles:
    """If `exclusive`, a document's candidates compete with each other and with "none of them"."""
    return native.probabilities(outputs.offsets, outputs.values, exclusive)


def log_odds(score: float) -> float:
    return float(np.log(max(score, 1e-300)) - np.log(max(1 - score, 1e-16)))


def rank(finder: Finder, scorer: Scorer, query: Query, most: int | None) -> Rows:
    """Each document's classes with their scores, best first; at least `most` if there are."""
    candidates = finder.find(query, None if scorer.reranks else most)
    scored = candidates.classes.with_values(scorer.score(candidates))
    return scored.ranked() if scorer.reranks else scored

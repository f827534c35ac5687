"""The stage that gives each candidate a score between 0 and 1."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metatd.core.component import Component
from metatd.core.kernels import native
from metatd.core.ndarrays import Doubles, Reals
from metatd.core.sparse import CsrMatrix
from metatd.tree.candidates import CandidateGenerator, Candidates, Query


@dataclass(frozen=True)
class Reason:
    """One input of a meta-classifier, and what it added to a candidate's log-odds."""

    kind: str
    name: str
    value: float | None
    contribution: float


class Scorer(Component):
    reranks: ClassVar[bool] = True

    @abstractmethod
    def score(self, candidates: Candidates) -> Reals: ...

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        """Raises ValueError unless it can score what `candidate_generator` finds."""

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """For one of a single document's candidates. There are none without a meta-classifier."""
        return []


class PathScorer(Scorer):
    """No meta-classifier: a candidate's score is its path's."""

    reranks: ClassVar[bool] = False

    def score(self, candidates: Candidates) -> Reals:
        return np.exp(candidates.classes.values)


def probabilities(outputs: CsrMatrix, exclusive: bool) -> Doubles:
    """If `exclusive`, a document's candidates compete with each other and with "none of them"."""
    return native.probabilities(outputs.offsets, outputs.values, exclusive)


def log_odds(score: float) -> float:
    return float(np.log(max(score, 1e-300)) - np.log(max(1 - score, 1e-16)))


def rank(
    candidate_generator: CandidateGenerator, scorer: Scorer, query: Query, most: int | None
) -> CsrMatrix:
    """Each document's classes with their scores, best first. A reranker ignores `most`."""
    candidates = candidate_generator.find(query, None if scorer.reranks else most)
    scored = candidates.classes.with_values(scorer.score(candidates))
    return scored.ranked() if scorer.reranks else scored

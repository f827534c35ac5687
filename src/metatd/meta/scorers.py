"""The stage that gives each candidate a score between 0 and 1."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from metatd.arrays import Reals, Rows
from metatd.candidates.candidates import Candidates, Finder, Query
from metatd.parts import Part


class Scorer(Part):
    reranks: ClassVar[bool] = True

    @abstractmethod
    def score(self, candidates: Candidates) -> Reals: ...

    def check_fits(self, finder: Finder) -> None:
        """Raises ValueError unless it can score what `finder` finds."""


class PathScorer(Scorer, kind="path scorer"):
    """No meta-classifier: the search's own score stands."""

    reranks: ClassVar[bool] = False

    def score(self, candidates: Candidates) -> Reals:
        return np.exp(candidates.classes.values)


def rank(finder: Finder, scorer: Scorer, query: Query, most: int) -> Rows:
    """Each document's classes with their scores, best first; at least `most` if there are."""
    candidates = finder.find(query, None if scorer.reranks else most)
    scored = candidates.classes.with_values(scorer.score(candidates))
    return scored.ranked() if scorer.reranks else scored

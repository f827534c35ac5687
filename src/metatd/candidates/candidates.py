"""What a search is asked, and what it finds."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metatd.arrays import Bools, Floats, Indices, Rows
from metatd.parts import Part


@dataclass(frozen=True)
class Query:
    matrix: Rows
    allowed: Bools | None = None  # By class.


@dataclass(frozen=True)
class Paths:
    """The way from the root to each candidate."""

    edges: Rows  # With the base classifiers' scores.
    ranks: Indices  # Of each step among its siblings, from 0.
    gaps: Floats  # Each step's lead over the best other sibling.


@dataclass(frozen=True)
class Candidates:
    classes: Rows  # By document, best first, with the logarithm of the path's score.
    paths: Paths | None = None

    @classmethod
    def stack(cls, parts: Sequence["Candidates"]) -> "Candidates":
        paths = [part.paths for part in parts if part.paths is not None]
        ranks = np.concatenate([part.ranks for part in paths])
        gaps = np.concatenate([part.gaps for part in paths])
        edges = Rows.stack(part.edges for part in paths)
        return cls(Rows.stack(part.classes for part in parts), Paths(edges, ranks, gaps))


class Finder(Part):
    """The stage that picks a few classes for each document."""

    @abstractmethod
    def find(self, query: Query, most: int | None = None) -> Candidates:
        """The `most` best by path score; or, for a scorer to rank anew, all with their paths."""

    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """The numbers of features, classes and edges that it works with."""

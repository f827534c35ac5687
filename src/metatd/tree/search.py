"""R-cut, S-cut and beam search (the paper's Fig. 2), as settings of one walk down the tree."""

from dataclasses import replace

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Floats, flags_of, offsets_of
from metatd.core.sparse import MAXIMUM, MINIMUM, SUM, CsrMatrix, CsrPattern
from metatd.tree.candidates import CandidateGenerator, Candidates, Paths, Query
from metatd.tree.classifiers import Classifiers

EVERY_CHILD = 2**31 - 1
MOST_KEPT = 100_000
_NO_THRESHOLDS = np.zeros(0, np.float32)


class TreeSearch(CandidateGenerator):
    """cpp/tree/tree_search.hpp describes the settings."""

    classifiers: Classifiers
    path_score: str = "product"
    per_parent: int = EVERY_CHILD
    width: int = 64  # It bounds R-cut too, which would reach r ** depth nodes.
    keep: int = 64
    thresholds: Floats | None = None
    chained: bool = False
    widens: bool = True  # Whether it can pad a ranking beyond its beam. Format 1 could not.
    margin: float | None = None

    def __post_init__(self) -> None:
        ensure(self.path_score in native.PathScore.__members__, "an unknown path score")
        ensure(0 < self.per_parent <= EVERY_CHILD, "a bad number of children per parent")
        ensure(0 < self.width <= MOST_KEPT and 0 < self.keep <= MOST_KEPT, "a bad search width")
        ensure(self.margin is None or self.margin >= 0, "a bad search margin")
        edges = self.classifiers.tree.edge_count
        ensure(self.thresholds is None or len(self.thresholds) == edges, "missing thresholds")

    @cached_property
    def _path_score(self) -> native.PathScore:
        return native.PathScore[self.path_score]

    def base(self) -> Classifiers:
        return self.classifiers

    def find(
        self, query: Query, most: int | None = None, wanted: CsrPattern | None = None
    ) -> Candidates:
        """`wanted` lists classes that each document must reach as well."""
        tree = self.classifiers.tree
        if wanted is None:
            wanted = query.wanted
        wanted_nodes = None
        if wanted is not None:
            # A class with no leaf maps to the root, which takes no step to reach.
            nodes = np.maximum(tree.leaf_of_class[wanted.indices], 0)
            wanted_nodes = CsrPattern(wanted.offsets, nodes, len(tree)).pattern
        open_nodes = None
        if query.allowed is not None:
            open_nodes = np.zeros(len(tree), bool)
            open_nodes[tree.ancestry.take(np.flatnonzero(query.allowed)).indices] = True
        (offsets, leaves, scores), steps, ranks, gaps = native.search(
            self.classifiers.kernel,
            query.matrix.matrix,
            np.arange(len(query.matrix), dtype=np.int32),
            self._path_score,
            self.per_parent,
            self.width,
            min(most or self.keep, MOST_KEPT),
            np.inf if self.margin is None else self.margin,
            _NO_THRESHOLDS if self.thresholds is None else self.thresholds,
            self.chained,
            flags_of(open_nodes),
            wanted_nodes,
            most is None,  # Whether to return the paths.
            stop_flag.get(),
        )
        classes = CsrMatrix(offsets, tree.classes[leaves], tree.class_count, scores)
        paths = None if most else Paths(CsrMatrix.from_kernel(steps, tree.edge_count), ranks, gaps)
        return Candidates(classes, paths)

    def padded(self, ranked: CsrMatrix, query: Query, count: int) -> CsrMatrix:
        """Pads each ranking that is not empty to `count` classes, in the order of a wider search.

        A search that cuts children by rank or threshold reaches only what its method says.
        """
        if not self.widens or self.per_parent != EVERY_CHILD or self.thresholds is not None:
            return ranked
        reachable = self.classifiers.tree.leaf_of_class >= 0
        if query.allowed is not None:
            reachable &= query.allowed
        count = min(count, MOST_KEPT, int(reachable.sum()))
        short_rows = np.flatnonzero((ranked.sizes > 0) & (ranked.sizes < count))
        if not len(short_rows):
            return ranked

        head = ranked.take(short_rows)
        wider_search = self.replace(width=max(self.width, count), margin=None)
        short_query = replace(query, matrix=query.matrix.take(short_rows), wanted=None)
        tail = wider_search.find(short_query, count).classes
        tail = tail.where(~tail.within(head))
        tail = tail.where(tail.ranks() < tail.per_entry(count - head.sizes))

        sizes = ranked.sizes.copy()
        sizes[short_rows] += tail.sizes
        row_ends = ranked.offsets[1:][short_rows].repeat(tail.sizes)
        classes = np.insert(ranked.indices, row_ends, tail.indices)
        scores = np.insert(ranked.values, row_ends, _padding_scores(head, tail))
        return CsrMatrix(offsets_of(sizes), classes, ranked.width, scores)


def _padding_scores(head: CsrMatrix, tail: CsrMatrix) -> Floats:
    """The `tail` shares half of the `head`'s lowest score, so that the head keeps its place."""
    odds = np.exp(tail.values - tail.per_entry(tail.reduce(tail.values, MAXIMUM)))
    # Probabilities that exclude each other must still add up to 1 at the most.
    unused = 1 - head.reduce(head.values, SUM)
    room = np.where(unused < -1e-5, 1, unused.clip(0))
    mass = np.minimum(head.reduce(head.values, MINIMUM), room)
    scores: Floats = odds * tail.per_entry(mass / 2 / tail.reduce(odds, SUM).clip(1))
    return scores

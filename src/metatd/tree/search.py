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
    width: int = 64  # R-cut would reach r ** depth nodes; the lowest path scores give way.
    keep: int = 64
    thresholds: Floats | None = None
    chained: bool = False
    widens: bool = True  # For a long ranking. Format 1 gave only what its beam reached.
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
        tree, wanted = self.classifiers.tree, query.wanted if wanted is None else wanted
        if wanted is not None:
            # The root stands in for a class with no leaf, and needs no step to reach.
            wanted = CsrPattern(
                wanted.offsets, np.maximum(tree.leaf_of_class[wanted.indices], 0), len(tree)
            )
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
            None if wanted is None else wanted.pattern,
            most is None,
            stop_flag.get(),
        )
        classes = CsrMatrix(offsets, tree.classes[leaves], tree.class_count, scores)
        paths = None if most else Paths(CsrMatrix.from_kernel(steps, tree.edge_count), ranks, gaps)
        return Candidates(classes, paths)

    def lengthened(self, ranked: CsrMatrix, query: Query, count: int) -> CsrMatrix:
        """Up to `count` classes for each document that has any, in the order of a wider search.

        The new ones share half of the last score, so that the ranking's start stays as it was.
        A search that cuts children by rank or threshold reaches only what its method says.
        """
        if not self.widens or self.per_parent != EVERY_CHILD or self.thresholds is not None:
            return ranked
        known = self.classifiers.tree.leaf_of_class >= 0
        count = min(
            count, MOST_KEPT, int(np.sum(known if query.allowed is None else known & query.allowed))
        )
        short = np.flatnonzero((ranked.sizes > 0) & (ranked.sizes < count))
        if not len(short):
            return ranked
        head, wide = ranked.take(short), self.replace(width=max(self.width, count), margin=None)
        tail = wide.find(
            replace(query, matrix=query.matrix.take(short), wanted=None), count
        ).classes
        tail = tail.where(~tail.within(head))
        tail = tail.where(tail.ranks() < tail.per_entry(count - head.sizes))
        odds = np.exp(tail.values - tail.per_entry(tail.reduce(tail.values, MAXIMUM)))
        # Probabilities that exclude each other must still add up to 1 at the most.
        room = 1 - head.reduce(head.values, SUM)
        mass = np.minimum(
            head.reduce(head.values, MINIMUM), np.where(room < -1e-5, 1, room.clip(0))
        )
        scores = odds * tail.per_entry(mass / 2 / tail.reduce(odds, SUM).clip(1))
        sizes = ranked.sizes.copy()
        sizes[short] += tail.sizes
        ends = ranked.offsets[1:][short].repeat(tail.sizes)
        classes = np.insert(ranked.indices, ends, tail.indices)
        return CsrMatrix(
            offsets_of(sizes), classes, ranked.width, np.insert(ranked.values, ends, scores)
        )

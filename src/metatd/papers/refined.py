"""Refined experts (Bennett and Nguyen, 2009): a second tree reads the first one's scores."""

from dataclasses import dataclass, replace

import numpy as np

from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import offsets_of, sigmoid
from metatd.core.sparse import CsrMatrix
from metatd.tree.candidates import CandidateGenerator, Candidates, Query
from metatd.tree.classifiers import Classifiers
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import SvmJobs


def edge_probabilities(first: TreeSearch, query: Query) -> CsrMatrix:
    """By document, the first tree's probability for each edge on its best paths."""
    candidates = first.find(query)
    assert candidates.paths is not None
    steps = candidates.paths.edges
    by_document = CsrMatrix(
        steps.offsets[candidates.classes.offsets], steps.indices, steps.width, steps.values
    )
    is_first = np.zeros(len(steps.indices), bool)  # A document's paths share their upper edges.
    is_first[np.unique(by_document.keys(), return_index=True)[1]] = True
    log_odds = by_document.where(is_first)
    return log_odds.with_values(sigmoid(log_odds.values))


def hstack(left: CsrMatrix, right: CsrMatrix) -> CsrMatrix:
    """As SciPy's, which predicting must not import."""
    order = np.argsort(np.concatenate([left.row_numbers(), right.row_numbers()]), kind="stable")
    return CsrMatrix(
        offsets_of(left.sizes + right.sizes),
        np.concatenate([left.indices, right.indices + np.int32(left.width)])[order],
        left.width + right.width,
        np.concatenate([left.values, right.values])[order],
    )


@dataclass(frozen=True)
class RefinedJobs(SvmJobs):
    """The matrix ends in a column per edge. A parent sees only those to its grandchildren."""

    def select(self, solver: native.Solver, node: int) -> None:
        children = self.tree.children
        rows = self.matrix.take(self.members[node])
        edges = rows.indices - (self.matrix.width - self.tree.edge_count)  # Negative for terms.
        edge_parents = np.searchsorted(children.offsets, edges, "right") - 1
        rows = rows.where((edges < 0) | np.isin(edge_parents, children[node]))
        solver.select(rows.matrix, np.arange(len(rows), dtype=np.int32), self.members[node])


class RefinedSearch(CandidateGenerator):
    first: TreeSearch
    second: TreeSearch

    def __post_init__(self) -> None:
        first = self.first.classifiers
        second = self.second.classifiers
        ensure(
            second.feature_count == first.feature_count + first.tree.edge_count,
            "the two trees differ",
        )
        ensure(second.tree.class_count == first.tree.class_count, "the two trees differ")

    def base(self) -> Classifiers:
        return self.first.classifiers

    def find(self, query: Query, most: int | None = None) -> Candidates:
        _, matrix = self.path_classifiers(query)
        return self.second.find(replace(query, matrix=matrix), most)

    def path_classifiers(self, query: Query) -> tuple[Classifiers, CsrMatrix]:
        return self.second.classifiers, hstack(query.matrix, edge_probabilities(self.first, query))

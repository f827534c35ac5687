"""Refined experts (Bennett and Nguyen, 2009): a second tree that hears what the first one said."""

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


def opinions(first: TreeSearch, query: Query) -> CsrMatrix:
    """By document, the first tree's probability for each edge on its best paths."""
    found = first.find(query)
    assert found.paths is not None
    steps = found.paths.edges
    by_document = CsrMatrix(
        steps.offsets[found.classes.offsets], steps.indices, steps.width, steps.values
    )
    distinct = np.zeros(len(steps.indices), bool)
    distinct[np.unique(by_document.keys(), return_index=True)[1]] = True
    heard = by_document.where(distinct)
    return heard.with_values(sigmoid(heard.values))


def beside(left: CsrMatrix, right: CsrMatrix) -> CsrMatrix:
    order = np.argsort(np.concatenate([left.row_numbers(), right.row_numbers()]), kind="stable")
    return CsrMatrix(
        offsets_of(left.sizes + right.sizes),
        np.concatenate([left.indices, right.indices + np.int32(left.width)])[order],
        left.width + right.width,
        np.concatenate([left.values, right.values])[order],
    )


@dataclass(frozen=True)
class RefinedJobs(SvmJobs):
    """The matrix ends in a column per edge. A parent hears only of its grandchildren's."""

    def select(self, solver: native.Solver, node: int) -> None:
        local, children = self.matrix.take(self.members[node]), self.tree.children
        edges = local.indices - (self.matrix.width - self.tree.edge_count)
        sources = np.searchsorted(children.offsets, edges, "right") - 1
        local = local.where((edges < 0) | np.isin(sources, children[node]))
        solver.select(local.matrix, np.arange(len(local), dtype=np.int32), self.members[node])


class RefinedSearch(CandidateGenerator):
    first: TreeSearch
    second: TreeSearch

    def __post_init__(self) -> None:
        first, second = self.first.classifiers, self.second.classifiers
        ensure(
            second.feature_count == first.feature_count + first.tree.edge_count,
            "the two trees differ",
        )
        ensure(second.tree.class_count == first.tree.class_count, "the two trees differ")

    def base(self) -> Classifiers:
        return self.first.classifiers

    def find(self, query: Query, most: int | None = None) -> Candidates:
        return self.second.find(replace(query, matrix=self.deciders(query)[1]), most)

    def deciders(self, query: Query) -> tuple[Classifiers, CsrMatrix]:
        return self.second.classifiers, beside(query.matrix, opinions(self.first, query))

"""How the base classifiers score held-out documents at the nodes where those belong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Floats, Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.tree.classifiers import Classifiers, NodeScorer

Result = TypeVar("Result")

_MOST_DOCUMENTS = 50_000  # At one parent: plenty to tune on, and a bound on memory.
_PARENTS_PER_TASK = 64


@dataclass(frozen=True)
class ValidationScores:
    classifiers: Classifiers
    matrix: CsrMatrix
    members: CsrPattern  # By node: its held-out documents.

    def each_parent(
        self,
        measure: Callable[[int, Iterator[tuple[slice, Floats, Bools]]], Result],
        executor: Executor,
    ) -> list[Result]:
        """Calls `measure` for each parent that has documents.

        It gets the parent, and for each panel the edges, the scores and whether they should pass.
        """
        parents = self.classifiers.tree.parents
        parents = parents[self.members.sizes[parents] > 0].tolist()

        def measure_some(start: int) -> list[Result]:
            scorer = NodeScorer(self.classifiers, self.matrix)
            nodes = parents[start : start + _PARENTS_PER_TASK]
            return [measure(node, self._panels(scorer, node)) for node in nodes]

        starts = range(0, len(parents), _PARENTS_PER_TASK)
        return [result for results in executor.map(measure_some, starts) for result in results]

    def _panels(self, scorer: NodeScorer, node: int) -> Iterator[tuple[slice, Floats, Bools]]:
        documents = self.members[node]
        documents = np.ascontiguousarray(documents[:: 1 + len(documents) // _MOST_DOCUMENTS])
        for edges, scores in scorer.panels(node, documents):
            yield (
                edges,
                scores,
                self._truth(documents, self.classifiers.tree.children.indices[edges]),
            )

    def _truth(self, documents: Indices, children: Indices) -> Bools:
        under = self.members.take(children)
        rows = np.minimum(np.searchsorted(documents, under.indices), len(documents) - 1)
        present = documents[rows] == under.indices
        truth = np.zeros((len(documents), len(children)), bool)
        truth[rows[present], under.row_numbers()[present]] = True
        return truth

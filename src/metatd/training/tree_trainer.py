"""Training the SVMs of one tree, and tuning them on the development rows.

They are trained twice. The holdout fit leaves the development rows out, so that thresholds and
costs can be tuned on its scores for those. The final fit is the one that a model keeps.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.ndarrays import Bools, Doubles, Floats, Indices, Offsets
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.training.run import TrainingRun
from metatd.tree.builder import TreeBuilder, tree_above
from metatd.tree.classifiers import Classifiers, NodeScorer
from metatd.tree.flatten import flatten, keep_levels
from metatd.tree.svm_jobs import SvmJobs, SvmSettings, train_classifiers
from metatd.tree.tree import Tree

Result = TypeVar("Result")
# Some of one parent's edges; and by document and edge, the score and whether it should pass.
Panel = tuple[slice, Floats, Bools]

HARDEST_PRUNING = 0.16  # Against 0.1 it halves a model, for under half a point of accuracy.
# Weights multiply with the data, and would outgrow it. So the least weight kept grows too.
_PRUNING_PER_ENTRY = 0.02 / 15_000_000

_MOST_DOCUMENTS = 50_000  # At one parent: plenty to tune on, and a bound on memory.
_PARENTS_PER_TASK = 64

_UNSEARCHED_COST = 1.0
_COST_GRID = (1.0, 3.0, 0.3, 10.0, 0.1, 0.03)  # Of values that tie, the first wins.
# The paper's C is SVM-multiclass's: 100 n times ours, for n documents at the parent.
_COST_FLOOR = 5000 / 100
_FINAL_COST_FACTOR = 1.2


@dataclass
class TreeTrainer:
    run: TrainingRun
    tree: Tree
    svm: SvmSettings
    searches_costs: bool = False
    # A weight of a term that n rows have is pruned below `svm.prune` * (1 + this / n), since it
    # moves few texts' scores. Such a model also keeps its weights in 8 bits.
    rare_term_pruning: float = 0.0

    def cached(self, name: str, make: Callable[[], Result]) -> Result:
        """Made once for all trainers of the same tree and settings."""
        tree = self.tree
        arrays = (tree.children.offsets, tree.children.indices, tree.classes)
        shape = tuple(array.tobytes() for array in arrays)
        return self.run.cache.get(
            (name, shape, self.svm, self.searches_costs, self.rare_term_pruning), make
        )

    def members(self, rows: Indices) -> CsrPattern:
        """By node, those of `rows` that lie under it."""
        return self.tree.members(self.run.corpus.labels, rows)

    def jobs(self, rows: Indices, costs: Floats | None = None) -> SvmJobs:
        corpus = self.run.corpus
        return SvmJobs(
            matrix=corpus.matrix,
            tree=self.tree,
            members=self.members(corpus.with_names(rows)),
            svm=self.svm,
            seed=self.run.options.seed,
            node_costs=costs,
            weights=corpus.row_weights,
            least_weights=self._least_weights(rows) if self.rare_term_pruning else None,
        )

    def _least_weights(self, rows: Indices) -> Floats:
        frequencies = self.run.corpus.frequencies_among(rows).clip(1)
        return np.asarray(self.svm.prune * (1 + self.rare_term_pruning / frequencies), np.float32)

    def train(self, rows: Indices, costs: Floats | None = None) -> Classifiers:
        classifiers = train_classifiers(self.jobs(rows, costs), self.run.executor)
        return classifiers.quantised(self.svm.prune / 2) if self.rare_term_pruning else classifiers

    def holdout_fit(self) -> Classifiers:
        costs = self.holdout_costs()
        return self.cached(
            "holdout fit", lambda: self.train(self.run.splits.holdout_fit_rows, costs)
        )

    def final_fit(self) -> Classifiers:
        if not self.run.options.refit:
            return self.holdout_fit()
        costs = self.final_costs()
        return self.cached("final fit", lambda: self.train(self.run.splits.final_rows, costs))

    def validation_scores(self, classifiers: Classifiers) -> "ValidationScores":
        members = self.members(self.run.splits.development_rows)
        return ValidationScores(classifiers, self.run.corpus.matrix, members)

    def holdout_costs(self) -> Floats | None:
        """By node, its C, if that is searched for."""
        if not self.searches_costs:
            return None
        rows = self.run.splits.holdout_fit_rows

        def validate(costs: Floats) -> ValidationScores:
            return self.validation_scores(self.train(rows, costs))

        return self.cached(
            "costs", lambda: search_costs(validate, self.members(rows).sizes, self.run.executor)
        )

    def final_costs(self) -> Floats | None:
        costs = self.holdout_costs()
        if costs is None:
            return None
        holdout_sizes = self.members(self.run.splits.holdout_fit_rows).sizes
        final_sizes = self.members(self.run.splits.final_rows).sizes
        return costs_for_final_fit(costs, holdout_sizes, final_sizes)


def tree_shape(
    run: TrainingRun, reshape: Callable[[TreeBuilder], TreeBuilder] | None = None
) -> TreeBuilder:
    """The taxonomy as the user's flags reshape it, or else as the method's `reshape` does."""
    options = run.options
    shape = tree_above(run.corpus.taxonomy, run.classes)
    if options.keep_levels:
        return keep_levels(shape, options.keep_levels)
    if options.flatten is not None:
        return flatten(shape, options.flatten)
    return reshape(shape) if reshape else shape


def trainer_for(
    run: TrainingRun,
    shape: TreeBuilder | None = None,
    svm: SvmSettings | None = None,
    search_cost: bool = False,
) -> TreeTrainer:
    """The arguments are the method's choices. The user's options override them."""
    options = run.options
    svm = svm or SvmSettings()
    pruning_by_size = min(_PRUNING_PER_ENTRY * len(run.corpus.matrix.indices), HARDEST_PRUNING)
    svm = replace(
        svm,
        loss=svm.loss if svm.loss == "multiclass" else options.loss,
        cost=float(options.cost or svm.cost),
        prune=max(svm.prune, pruning_by_size),
    )
    if options.search_cost is not None or options.cost is not None:
        search_cost = bool(options.search_cost)
    return TreeTrainer(run, Tree.of(shape or tree_shape(run)), svm, search_cost)


@dataclass(frozen=True)
class ValidationScores:
    """How the classifiers score held-out documents, at the nodes where those belong."""

    classifiers: Classifiers
    matrix: CsrMatrix
    members: CsrPattern  # By node: its held-out documents.

    def each_parent(
        self, measure: Callable[[int, Iterator[Panel]], Result], executor: Executor
    ) -> list[Result]:
        """Calls `measure` with each parent that has documents, and with its panels."""
        parents = self.classifiers.tree.parents
        parents = parents[self.members.sizes[parents] > 0].tolist()

        def measure_some(start: int) -> list[Result]:
            scorer = NodeScorer(self.classifiers, self.matrix)
            nodes = parents[start : start + _PARENTS_PER_TASK]
            return [measure(node, self._panels(scorer, node)) for node in nodes]

        starts = range(0, len(parents), _PARENTS_PER_TASK)
        return [result for results in executor.map(measure_some, starts) for result in results]

    def _panels(self, scorer: NodeScorer, node: int) -> Iterator[Panel]:
        documents = self.members[node]
        documents = np.ascontiguousarray(documents[:: 1 + len(documents) // _MOST_DOCUMENTS])
        for edges, scores in scorer.panels(node, documents):
            children = self.classifiers.tree.children.indices[edges]
            yield edges, scores, self._truth(documents, children)

    def _truth(self, documents: Indices, children: Indices) -> Bools:
        """By document and child: whether the one lies under the other."""
        under = self.members.take(children)
        rows = np.minimum(np.searchsorted(documents, under.indices), len(documents) - 1)
        present = documents[rows] == under.indices
        truth = np.zeros((len(documents), len(children)), bool)
        truth[rows[present], under.row_numbers()[present]] = True
        return truth


def search_costs(
    validate: Callable[[Floats], ValidationScores], documents: Offsets, executor: Executor
) -> Floats:
    """By node, the C that sends most development documents to a right child.

    This is section 1.2 of the hierarchical SVMs paper. `validate` trains with a C per node, and
    `documents` counts each node's training documents.
    """
    floors = np.minimum(_COST_FLOOR / np.maximum(documents, 1), max(_COST_GRID))
    grid = [np.maximum(floors, cost).astype(np.float32) for cost in _COST_GRID]

    def try_costs(costs: Floats) -> list[tuple[int, int]]:
        return validate(costs).each_parent(_count_right, executor)

    # One wide parent is often most of a fit, and would keep just one thread busy.
    results = executor.map(try_costs, grid) if executor.is_local else map(try_costs, grid)
    best = np.full(len(documents), _UNSEARCHED_COST, np.float32)
    most_right = np.full(len(documents), -1)
    for costs, counts in zip(grid, results, strict=True):
        for node, right in counts:
            if right > most_right[node]:
                best[node] = costs[node]
                most_right[node] = right
    return best


def _count_right(node: int, panels: Iterator[Panel]) -> tuple[int, int]:
    """The node, and how many of its documents have a right child as their best."""
    best_scores = []
    best_is_right = []
    for _, scores, truth in panels:
        best_scores.append(scores.max(axis=1))
        best_is_right.append(truth[np.arange(len(scores)), scores.argmax(axis=1)])
    best_panels = np.argmax(best_scores, axis=0)
    return node, int(np.take_along_axis(np.array(best_is_right), best_panels[None], axis=0).sum())


def costs_for_final_fit(searched: Floats, documents: Offsets, all_documents: Offsets) -> Floats:
    """C times 1.2 in the paper's units, at each node that the development documents add to."""
    grown = all_documents > documents
    factors: Doubles = _FINAL_COST_FACTOR * np.maximum(documents, 1) / np.maximum(all_documents, 1)
    return np.where(grown, searched * factors, searched).astype(np.float32)

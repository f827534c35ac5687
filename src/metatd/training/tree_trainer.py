"""The base classifiers of one tree, trained twice: a pilot to tune with, and the final ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrPattern
from metatd.training.cost_search import final_costs, search_costs
from metatd.training.run import TrainingRun
from metatd.training.validation_scores import ValidationScores
from metatd.tree.builder import TreeBuilder, outline_of
from metatd.tree.classifiers import Classifiers
from metatd.tree.flatten import flatten, keep_levels
from metatd.tree.svm_jobs import SvmJobs, SvmSettings, train_classifiers
from metatd.tree.tree import Tree

Result = TypeVar("Result")

HARDEST_PRUNING = 0.16  # Against 0.1 it halves a model, for under half a point of accuracy.
# Weights multiply with the data, and would outgrow it. So the least weight kept grows too.
_PRUNING_PER_ENTRY = 0.02 / 15_000_000


@dataclass
class TreeTrainer:
    run: TrainingRun
    tree: Tree
    svm: SvmSettings
    searches_costs: bool = False

    def shared(self, name: str, make: Callable[[], Result]) -> Result:
        """Made once for all trainers of the same tree and settings."""
        arrays = self.tree.children.offsets, self.tree.children.indices, self.tree.classes
        key = name, *(array.tobytes() for array in arrays), self.svm, self.searches_costs
        return self.run.shared.get(key, make)

    def members(self, rows: Indices) -> CsrPattern:
        return self.tree.members(self.run.corpus.labels, rows)

    def jobs(self, rows: Indices, costs: Floats | None = None) -> SvmJobs:
        matrix, seed = self.run.corpus.matrix, self.run.options.seed
        members = self.members(self.run.corpus.with_names(rows))
        return SvmJobs(
            matrix, self.tree, members, self.svm, seed, costs, self.run.corpus.row_weights
        )

    def train(self, rows: Indices, costs: Floats | None = None) -> Classifiers:
        return train_classifiers(self.jobs(rows, costs), self.run.executor)

    def development(self, classifiers: Classifiers) -> ValidationScores:
        members = self.members(self.run.splits.development_rows)
        return ValidationScores(classifiers, self.run.corpus.matrix, members)

    def pilot_costs(self) -> Floats | None:
        def search() -> Floats:
            rows = self.run.splits.pilot_rows
            return search_costs(
                lambda costs: self.development(self.train(rows, costs)),
                self.members(rows).sizes,
                self.run.executor,
            )

        return self.shared("costs", search) if self.searches_costs else None

    def final_costs(self) -> Floats | None:
        if (costs := self.pilot_costs()) is None:
            return None
        before, after = (
            self.members(self.run.splits.pilot_rows),
            self.members(self.run.splits.final_rows),
        )
        return final_costs(costs, before.sizes, after.sizes)

    def pilot(self) -> Classifiers:
        """Trained without the development documents, so that its scores on those are honest."""
        costs = self.pilot_costs()
        return self.shared("pilot", lambda: self.train(self.run.splits.pilot_rows, costs))

    def final(self) -> Classifiers:
        if not self.run.options.refit:
            return self.pilot()
        costs = self.final_costs()
        return self.shared("final", lambda: self.train(self.run.splits.final_rows, costs))


def outline_for(
    run: TrainingRun, reshape: Callable[[TreeBuilder], TreeBuilder] | None = None
) -> TreeBuilder:
    """The taxonomy as the user's flags reshape it, or else as the method does."""
    options, outline = run.options, outline_of(run.corpus.taxonomy, run.classes)
    if options.keep_levels:
        return keep_levels(outline, options.keep_levels)
    if options.flatten is not None:
        return flatten(outline, options.flatten)
    return reshape(outline) if reshape else outline


def trainer_for(
    run: TrainingRun,
    outline: TreeBuilder | None = None,
    svm: SvmSettings | None = None,
    search_cost: bool = False,
) -> TreeTrainer:
    """A method's own tree and SVMs, as far as the user has not chosen otherwise."""
    options, svm = run.options, svm or SvmSettings()
    loss = svm.loss if svm.loss == "multiclass" else options.loss
    by_size = min(_PRUNING_PER_ENTRY * len(run.corpus.matrix.indices), HARDEST_PRUNING)
    cost, prune = float(options.cost or svm.cost), max(svm.prune, by_size)
    svm = replace(svm, loss=loss, cost=cost, prune=prune)
    if options.search_cost is not None or options.cost is not None:
        search_cost = bool(options.search_cost)
    return TreeTrainer(run, Tree.of(outline or outline_for(run)), svm, search_cost)

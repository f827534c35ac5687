"""The base classifiers of one tree, trained twice: a pilot to tune with, and the final ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from metatd.arrays import Doubles, Floats, Indices, Lists
from metatd.base.classifiers import Classifiers
from metatd.base.costs import final_costs, search_costs
from metatd.base.development import Development
from metatd.base.probabilities import fit_probabilities
from metatd.base.thresholds import tune_thresholds
from metatd.base.training import Problem, Solver, train_classifiers
from metatd.caching import cached_property
from metatd.methods.task import Task
from metatd.tree.flatten import flatten, keep_levels
from metatd.tree.outline import Outline, outline_of
from metatd.tree.tree import Tree

Result = TypeVar("Result")

HARDEST_PRUNING = 0.16  # Against 0.1 it halves a model, for under half a point of accuracy.
# Weights multiply with the data, and would outgrow it. So the least weight kept grows too.
_PRUNING_PER_ENTRY = 0.02 / 15_000_000


@dataclass
class Cascade:
    task: Task
    tree: Tree
    solver: Solver
    searches_costs: bool = False

    @cached_property
    def _identity(self) -> tuple[object, ...]:
        arrays = self.tree.children.offsets, self.tree.children.indices, self.tree.classes
        return *(array.tobytes() for array in arrays), self.solver, self.searches_costs

    def _share(self, name: str, make: Callable[[], Result]) -> Result:
        return self.task.share((name, self._identity), make)

    def members(self, rows: Indices) -> Lists:
        return self.tree.members(self.task.corpus.labels, rows)

    def problem(self, rows: Indices, costs: Floats | None = None) -> Problem:
        matrix, seed = self.task.corpus.matrix, self.task.options.seed
        members = self.members(self.task.with_names(rows))
        return Problem(matrix, self.tree, members, self.solver, seed, costs)

    def train(self, rows: Indices, costs: Floats | None = None) -> Classifiers:
        return train_classifiers(self.problem(rows, costs), self.task.executor)

    def development(self, classifiers: Classifiers) -> Development:
        members = self.members(self.task.development_rows)
        return Development(classifiers, self.task.corpus.matrix, members)

    def pilot_costs(self) -> Floats | None:
        rows = self.task.pilot_rows

        def search() -> Floats:
            return search_costs(
                lambda costs: self.development(self.train(rows, costs)),
                self.members(rows).sizes,
                self.task.executor,
            )

        return self._share("costs", search) if self.searches_costs else None

    def final_costs(self) -> Floats | None:
        if (costs := self.pilot_costs()) is None:
            return None
        before, after = self.members(self.task.pilot_rows), self.members(self.task.final_rows)
        return final_costs(costs, before.sizes, after.sizes)

    def pilot(self) -> Classifiers:
        """Trained without the development documents, so that its scores on those are honest."""
        costs = self.pilot_costs()
        return self._share("pilot", lambda: self.train(self.task.pilot_rows, costs))

    def final(self) -> Classifiers:
        if not self.task.options.refit:
            return self.pilot()
        costs = self.final_costs()
        return self._share("final", lambda: self.train(self.task.final_rows, costs))

    def thresholds(self) -> Floats:
        pilot, executor = self.pilot(), self.task.executor
        return self._share("thresholds", lambda: tune_thresholds(self.development(pilot), executor))

    def sigmoids(self) -> tuple[Doubles, Doubles]:
        """What `Classifiers.rescaled` needs to turn scores into log-odds."""
        pilot, executor = self.pilot(), self.task.executor
        return self._share("sigmoids", lambda: fit_probabilities(self.development(pilot), executor))


def outline_for(task: Task, reshape: Callable[[Outline], Outline] | None = None) -> Outline:
    """The taxonomy as the user's flags reshape it, or else as the method does."""
    options, outline = task.options, outline_of(task.corpus.taxonomy, task.classes)
    if options.keep_levels:
        return keep_levels(outline, options.keep_levels)
    if options.flatten is not None:
        return flatten(outline, options.flatten)
    return reshape(outline) if reshape else outline


def cascade_of(
    task: Task,
    outline: Outline | None = None,
    solver: Solver | None = None,
    search_cost: bool = False,
) -> Cascade:
    """A method's own tree and solver, as far as the user has not chosen otherwise."""
    options, solver = task.options, solver or Solver()
    loss = solver.loss if solver.loss == "multiclass" else options.loss
    by_size = min(_PRUNING_PER_ENTRY * len(task.corpus.matrix.indices), HARDEST_PRUNING)
    cost, prune = float(options.cost or solver.cost), max(solver.prune, by_size)
    solver = replace(solver, loss=loss, cost=cost, prune=prune)
    if options.search_cost is not None or options.cost is not None:
        search_cost = bool(options.search_cost)
    return Cascade(task, Tree.of(outline or outline_for(task)), solver, search_cost)

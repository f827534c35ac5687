"""The base classifiers of one tree, trained twice: a pilot to tune with, and the final ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

from metatd.arrays import Floats, Indices
from metatd.base.classifiers import Classifiers
from metatd.base.development import Development
from metatd.base.thresholds import tune_thresholds
from metatd.base.training import Problem, Solver, train_classifiers
from metatd.kernels import native
from metatd.methods.task import Task
from metatd.tree.outline import Outline, outline_of
from metatd.tree.tree import Tree

Result = TypeVar("Result")


@dataclass
class Cascade:
    task: Task
    tree: Tree
    solver: Solver

    @cached_property
    def _identity(self) -> tuple[bytes, bytes, Solver]:
        links = native.fingerprints(self.tree.children.pattern)
        return links.tobytes(), self.tree.classes.tobytes(), self.solver

    def _share(self, name: str, make: Callable[[], Result]) -> Result:
        return self.task.share((name, self._identity), make)

    def train(self, rows: Indices) -> Classifiers:
        corpus, seed = self.task.corpus, self.task.options.seed
        members = self.tree.members(corpus.labels, rows)
        problem = Problem(corpus.matrix, self.tree, members, self.solver, seed)
        return train_classifiers(problem, self.task.executor)

    def pilot(self) -> Classifiers:
        """Trained without the development documents, so that its scores on those are honest."""
        return self._share("pilot", lambda: self.train(self.task.pilot_rows))

    def final(self) -> Classifiers:
        if not self.task.options.refit:
            return self.pilot()
        return self._share("final", lambda: self.train(self.task.final_rows))

    def development(self, classifiers: Classifiers) -> Development:
        corpus = self.task.corpus
        members = self.tree.members(corpus.labels, self.task.development_rows)
        return Development(classifiers, corpus.matrix, members)

    def thresholds(self) -> Floats:
        pilot, executor = self.pilot(), self.task.executor
        return self._share("thresholds", lambda: tune_thresholds(self.development(pilot), executor))


def given_outline(task: Task) -> Outline:
    return outline_of(task.corpus.taxonomy, task.classes)


def cascade_of(task: Task, outline: Outline | None = None, solver: Solver | None = None) -> Cascade:
    """A method's own tree and solver, as far as the user has not chosen otherwise."""
    options, solver = task.options, solver or Solver()
    solver = replace(solver, loss=options.loss, cost=float(options.cost or solver.cost))
    return Cascade(task, Tree.of(outline or given_outline(task)), solver)

"""Beam search with no meta-classifier: the fastest method."""

from metatd.base.classifiers import Classifiers
from metatd.base.training import Solver
from metatd.candidates.tree_search import TreeSearch
from metatd.methods.cascade import cascade_of
from metatd.methods.task import Task
from metatd.model.model import Model

_WIDTH = 10


def beam(task: Task) -> Model:
    cascade = cascade_of(task, solver=Solver(max_passes=4, prune=0.1))

    def search(classifiers: Classifiers) -> TreeSearch:
        return TreeSearch(classifiers, "hinge", width=task.options.beam_width or _WIDTH)

    return task.model(search(cascade.final()), task.tuned_cut(lambda: search(cascade.pilot())))

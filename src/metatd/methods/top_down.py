"""The plain methods: R-cut and S-cut (section 2.1 of the paper), and one-vs-rest."""

from metatd.candidates.candidates import Finder
from metatd.candidates.tree_search import TreeSearch
from metatd.decision.cut import Cut
from metatd.methods.cascade import Cascade, cascade_of
from metatd.methods.task import Task
from metatd.model.model import Model
from metatd.tree.outline import one_level


def model_of_leaves_reached(task: Task, search: Finder) -> Model:
    """Every leaf that the search reaches is a label, or the best of them if one is wanted."""
    return task.model(search, Cut(TreeSearch.keep) if task.multi_label else Cut())


def rcut_search(cascade: Cascade) -> TreeSearch:
    return TreeSearch(cascade.final(), per_parent=cascade.task.options.r or 1)


def scut_search(cascade: Cascade) -> TreeSearch:
    return TreeSearch(cascade.final(), thresholds=cascade.thresholds())


def rcut(task: Task) -> Model:
    return model_of_leaves_reached(task, rcut_search(cascade_of(task)))


def scut(task: Task) -> Model:
    return model_of_leaves_reached(task, scut_search(cascade_of(task)))


def one_vs_rest(task: Task) -> Model:
    cascade = cascade_of(task, one_level(len(task.corpus.taxonomy), task.classes))
    cut = task.tuned_cut(lambda: TreeSearch(cascade.pilot()))
    return task.model(TreeSearch(cascade.final()), cut)

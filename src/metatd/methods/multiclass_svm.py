"""Improved hierarchical SVMs: a flattened tree, and one multiclass SVM per parent."""

import numpy as np

from metatd.base.training import Solver
from metatd.errors import InputError
from metatd.methods.cascade import cascade_of, outline_for
from metatd.methods.task import Task
from metatd.methods.top_down import model_of_leaves_reached, rcut_search
from metatd.model.model import Model
from metatd.tree.flatten import flatten

_DESCENDANTS = 100
_MOST_NUMBERS = 2**31  # That one parent's solver holds at once: 8 GB.


def multiclass_svm(task: Task) -> Model:
    if task.multi_label or task.corpus.labels.sizes.max() > 1:
        raise InputError(
            "multiclass-svm is single-label, and this task has several labels per document. "
            "Choose another method, such as metatd."
        )
    outline = outline_for(task, lambda given: flatten(given, _DESCENDANTS))
    solver = Solver("multiclass", bias=0.0, prune=0.01)
    cascade = cascade_of(task, outline, solver, search_cost=True)

    matrix, children = task.corpus.matrix, cascade.tree.children.sizes
    documents = cascade.members(task.final_rows).sizes
    features = np.minimum(documents * matrix.sizes.mean(), matrix.width)
    if (numbers := children * (features + documents)).max() > _MOST_NUMBERS:
        raise InputError(
            f"One multiclass SVM over {children[numbers.argmax()]:,} siblings would need about "
            f"{numbers.max() * 4 / 1e9:.0f} GB. Flatten less, or choose another method."
        )
    return model_of_leaves_reached(task, rcut_search(cascade))

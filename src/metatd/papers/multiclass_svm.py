"""Improved hierarchical SVMs: a flattened tree, and one multiclass SVM per parent."""

from dataclasses import replace

import numpy as np

from metatd.core.errors import InputError
from metatd.model.pipeline import Pipeline
from metatd.papers.top_down import leaves_reached, rcut_search
from metatd.training.run import TrainingRun
from metatd.training.tree_trainer import TreeTrainer, trainer_for, tree_shape
from metatd.tree.flatten import flatten
from metatd.tree.svm_jobs import SvmSettings

_DESCENDANTS = 100  # Levels are skipped until a parent has more children than this.
_PASSES_IF_LARGE = 8
_MOST_NUMBERS = 2**31  # That one parent's solver holds at once: 8 GB.


def multiclass_svm(run: TrainingRun) -> Pipeline:
    if run.multi_label or run.corpus.labels.sizes.max() > 1:
        raise InputError(
            "multiclass-svm is single-label, and this task has several labels per document. "
            "Choose another method, such as metatd."
        )
    shape = tree_shape(run, lambda whole: flatten(whole, _DESCENDANTS))
    svm = SvmSettings("multiclass", bias=0.0, prune=0.01)
    if run.corpus.is_large:
        svm = replace(svm, max_passes=_PASSES_IF_LARGE)
    trainer = trainer_for(run, shape, svm, search_cost=True)
    _check_memory(trainer)
    return leaves_reached(run, rcut_search(trainer))


def _check_memory(trainer: TreeTrainer) -> None:
    """For each child, a solver holds a weight per feature and a dual variable per document."""
    matrix = trainer.run.corpus.matrix
    children = trainer.tree.children.sizes
    documents = trainer.members(trainer.run.splits.final_rows).sizes
    features = np.minimum(documents * matrix.sizes.mean(), matrix.width)
    numbers = children * (features + documents)
    if numbers.max() > _MOST_NUMBERS:
        raise InputError(
            f"One multiclass SVM over {children[numbers.argmax()]:,} siblings would need about "
            f"{numbers.max() * 4 / 1e9:.0f} GB. Flatten less, or choose another method."
        )

"""MetaTD (section 2.2 of the paper)."""

import logging

from metatd.candidates.candidates import Candidates
from metatd.candidates.tree_search import TreeSearch
from metatd.meta.linear_training import fit_linear_scorer, fit_metasampler
from metatd.methods.cascade import cascade_of
from metatd.methods.task import Task
from metatd.model.model import Model

log = logging.getLogger(__name__)


def meta_top_down(task: Task) -> Model:
    options, cascade = task.options, cascade_of(task)
    r = options.r or 2
    pilot = TreeSearch(cascade.pilot(), per_parent=r)
    found = Candidates.stack(task.each_batch(task.tuning_rows, pilot.find))
    truth = task.corpus.labels.take(task.tuning_rows)
    right = found.classes.within(truth)
    if right.all() or not right.any():
        log.warning(
            "There are too few development documents to train the meta-classifier, "
            "so candidates are ranked by their paths' scores."
        )
        return task.model(TreeSearch(cascade.final(), per_parent=r), task.tuned_cut(lambda: pilot))

    assert found.paths is not None
    sampler = fit_metasampler(found.paths, right, cascade.thresholds(), options.scaling)
    scorer = fit_linear_scorer(sampler, found.paths, right, options.meta_classifier, options.seed)
    cut = task.cut_for(found.classes.with_values(scorer.score(found)).ranked(), truth)
    return task.model(TreeSearch(cascade.final(), per_parent=r), cut, scorer)

"""MetaTD (section 2.2 of the paper)."""

from metatd.core.messages import get_logger
from metatd.model.pipeline import Pipeline
from metatd.papers.edge_thresholds import pilot_thresholds
from metatd.papers.linear_training import fit_linear_scorer, fit_metasampler
from metatd.training.label_cuts import cut_for_paths, cut_for_scores
from metatd.training.run import TrainingRun, assemble
from metatd.training.tree_trainer import trainer_for
from metatd.tree.candidates import Candidates
from metatd.tree.search import TreeSearch

log = get_logger(__name__)


def meta_top_down(run: TrainingRun) -> Pipeline:
    options, trainer = run.options, trainer_for(run)
    r = options.r or 2
    pilot = TreeSearch(trainer.pilot(), per_parent=r)
    found = Candidates.stack(
        run.corpus.each_batch(run.splits.tuning_rows, pilot.find, run.executor)
    )
    truth = run.corpus.labels.take(run.splits.tuning_rows)
    right = found.classes.within(truth)
    if right.all() or not right.any():
        log.warning(
            "There are too few development documents to train the meta-classifier, "
            "so candidates are ranked by their paths' scores."
        )
        return assemble(
            run, TreeSearch(trainer.final(), per_parent=r), cut_for_paths(run, lambda: pilot)
        )

    assert found.paths is not None
    sampler = fit_metasampler(found.paths, right, pilot_thresholds(trainer), options.scaling)
    scorer = fit_linear_scorer(sampler, found.paths, right, options.meta_classifier, options.seed)
    cut = cut_for_scores(run, found.classes.with_values(scorer.score(found)).ranked(), truth)
    return assemble(run, TreeSearch(trainer.final(), per_parent=r), cut, scorer)

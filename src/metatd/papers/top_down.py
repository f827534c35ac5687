"""The plain methods: R-cut and S-cut (section 2.1 of the paper), and one-vs-rest."""

from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.model.pipeline import Pipeline
from metatd.papers.thresholds import scut_thresholds
from metatd.ranking.label_selection import LabelSelector
from metatd.training.run import TrainingRun, assemble, selector_for_paths
from metatd.training.tree_trainer import TreeTrainer, trainer_for
from metatd.tree.builder import one_level
from metatd.tree.candidates import CandidateGenerator, Candidates, Paths
from metatd.tree.search import TreeSearch


def rcut(run: TrainingRun) -> Pipeline:
    return leaves_reached(run, rcut_search(trainer_for(run)))


def scut(run: TrainingRun) -> Pipeline:
    return leaves_reached(run, scut_search(trainer_for(run)))


def one_vs_rest(run: TrainingRun) -> Pipeline:
    trainer = trainer_for(run, one_level(len(run.corpus.taxonomy), run.classes))
    selector = selector_for_paths(run, lambda: TreeSearch(trainer.holdout_fit()))
    return assemble(run, TreeSearch(trainer.final_fit()), selector)


def rcut_search(trainer: TreeTrainer) -> TreeSearch:
    """It follows the best r children of each parent."""
    return TreeSearch(trainer.final_fit(), per_parent=trainer.run.options.r or 1)


def scut_search(trainer: TreeTrainer) -> TreeSearch:
    """It follows each child whose score passes that child's threshold."""
    return TreeSearch(trainer.final_fit(), thresholds=scut_thresholds(trainer))


def leaves_reached(run: TrainingRun, search: CandidateGenerator) -> Pipeline:
    """Every leaf that the search reaches is a label, or the best of them if one is wanted."""
    selector = LabelSelector(TreeSearch.keep) if run.multi_label else LabelSelector()
    return assemble(run, search, selector)


def tuning_candidates(run: TrainingRun, search: TreeSearch) -> tuple[CsrMatrix, Paths, CsrPattern]:
    """For the tuning rows: the classes that `search` finds, their paths, and the true classes."""
    rows = run.splits.tuning_rows
    candidates = Candidates.stack(run.corpus.each_batch(rows, search.find, run.executor))
    assert candidates.paths is not None
    return candidates.classes, candidates.paths, run.corpus.labels.take(rows)

"""The plain methods: R-cut and S-cut (section 2.1 of the paper), and one-vs-rest."""

from metatd.model.pipeline import Pipeline
from metatd.papers.edge_thresholds import pilot_thresholds
from metatd.ranking.label_selection import LabelSelector
from metatd.training.label_cuts import cut_for_paths
from metatd.training.run import TrainingRun, assemble
from metatd.training.tree_trainer import TreeTrainer, trainer_for
from metatd.tree.builder import one_level
from metatd.tree.candidates import CandidateGenerator
from metatd.tree.search import TreeSearch


def leaves_reached(run: TrainingRun, search: CandidateGenerator) -> Pipeline:
    """Every leaf that the search reaches is a label, or the best of them if one is wanted."""
    return assemble(
        run, search, LabelSelector(TreeSearch.keep) if run.multi_label else LabelSelector()
    )


def rcut_search(trainer: TreeTrainer) -> TreeSearch:
    return TreeSearch(trainer.final(), per_parent=trainer.run.options.r or 1)


def scut_search(trainer: TreeTrainer) -> TreeSearch:
    return TreeSearch(trainer.final(), thresholds=pilot_thresholds(trainer))


def rcut(run: TrainingRun) -> Pipeline:
    return leaves_reached(run, rcut_search(trainer_for(run)))


def scut(run: TrainingRun) -> Pipeline:
    return leaves_reached(run, scut_search(trainer_for(run)))


def one_vs_rest(run: TrainingRun) -> Pipeline:
    trainer = trainer_for(run, one_level(len(run.corpus.taxonomy), run.classes))
    cut = cut_for_paths(run, lambda: TreeSearch(trainer.pilot()))
    return assemble(run, TreeSearch(trainer.final()), cut)

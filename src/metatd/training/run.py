"""What every method starts from, and the pipeline that it ends with."""

from dataclasses import dataclass, field

import numpy as np

from metatd.confidence.held_out import HeldOutResults
from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import quote
from metatd.model.pipeline import Pipeline, TrainingFacts
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import PathScorer, Scorer
from metatd.training.corpus import Corpus
from metatd.training.fit_cache import FitCache
from metatd.training.options import Options
from metatd.training.splits import Splits
from metatd.tree.candidates import CandidateGenerator


@dataclass
class TrainingRun:
    corpus: Corpus
    options: Options
    executor: Executor
    shared: FitCache = field(default_factory=FitCache)
    # Whether probabilities near zero must be told apart, which takes longer to learn than the best.
    weighs_the_unlikely: bool = False

    def __post_init__(self) -> None:
        self.splits = Splits(
            self.corpus, self.options.seed, self.options.refit, self.options.effort
        )
        labels = self.corpus.labels
        # One row beside a code list is a start. Several with one class are likely a mistake.
        rows = self.corpus.documents if self.corpus.documents > 1 else len(labels)
        given = labels.slice_rows(0, rows).indices
        if given.min() == given.max() or len(self.classes) == 1:
            only = quote(self.corpus.taxonomy.ids[given[0]])
            raise InputError(
                f"Every document has the one class {only}. Training needs two or more."
            )

    @cached_property
    def classes(self) -> list[int]:
        """The classes that have documents, or a name that stands in for them."""
        labels = self.corpus.labels.take(self.corpus.with_names(self.splits.final_rows))
        return np.flatnonzero(labels.column_sizes()).tolist()

    @cached_property
    def multi_label(self) -> bool:
        if self.options.multi_label is None:
            return bool(self.corpus.labels.sizes.max(initial=0) > 1)
        return self.options.multi_label


def assemble(
    run: TrainingRun,
    candidate_generator: CandidateGenerator,
    cut: LabelSelector,
    scorer: Scorer | None = None,
    record: HeldOutResults | None = None,
) -> Pipeline:
    corpus, rows = run.corpus, run.splits.final_rows
    sizes = corpus.labels.take(rows).column_sizes().astype(np.int32)
    entries = np.count_nonzero((rows >= corpus.entry_rows.start) & (rows < corpus.entry_rows.stop))
    documents = len(rows) - int(entries)
    facts = TrainingFacts(run.options.method, run.multi_label, documents, sizes, corpus.columns)
    stages = corpus.featurizer, candidate_generator, scorer or PathScorer(), cut
    return Pipeline(corpus.taxonomy, *stages, facts, record)

"""What every method starts from, and how it ends: with a label selector, and then a pipeline."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from metatd.confidence.held_out import HeldOutResults
from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import quote
from metatd.core.ndarrays import Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.pruning import QUICK, Pruning, pruning_for
from metatd.features.configs import are_long
from metatd.model.pipeline import Pipeline, TrainingFacts
from metatd.ranking.label_selection import LabelSelector, tune_label_selector
from metatd.ranking.scorers import PathScorer, Scorer, rank
from metatd.training.corpus import Corpus
from metatd.training.options import Options
from metatd.training.row_roles import is_in
from metatd.training.splits import Splits
from metatd.tree.candidates import CandidateGenerator

if TYPE_CHECKING:
    from metatd.training.reuse import Reusable

Result = TypeVar("Result")

_DOCUMENTS_FOR_A_THRESHOLD = 5000
_LEAST_LABEL_ROOM = 10
_FEW_ROWS = 2000  # Fewer need every candidate and all the evidence, and take little time anyway.


@dataclass
class FitCache:
    """Fits that are made once. `compare` gives several methods the same `done`.

    A method that reuses another's fit is still charged the time that the fit took.
    """

    done: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)  # With the seconds.
    reused_seconds: float = 0.0
    _used: set[Hashable] = field(default_factory=set)

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make` must not use the cache itself, or that time would be charged twice."""
        if key not in self.done:
            start = time.perf_counter()
            fitted = make()
            self.done[key] = (fitted, time.perf_counter() - start)
        elif key not in self._used:
            self.reused_seconds += self.done[key][1]
        self._used.add(key)
        result: Result = self.done[key][0]
        return result


@dataclass
class TrainingRun:
    corpus: Corpus
    options: Options
    executor: Executor
    cache: FitCache = field(default_factory=FitCache)
    # Whether the meta-classifier trains for all its epochs. An audit must tell probabilities near
    # zero apart, which takes longer to learn than which class is best.
    full_epochs: bool = False
    reusable: "Reusable | None" = None

    def __post_init__(self) -> None:
        options = self.options
        self.splits = Splits(
            self.corpus, options.seed, options.refit, options.is_thorough, self.is_quick
        )
        self._check_classes()

    @property
    def has_few_rows(self) -> bool:
        return self.corpus.documents < _FEW_ROWS

    @cached_property
    def pruning(self) -> Pruning:
        """What meta-plus leaves out. Beside an encoder, the saving would not show."""
        corpus = self.corpus
        if self.options.is_thorough or corpus.encoded or corpus.tuner or self.has_few_rows:
            return Pruning()
        if self.options.effort == "quick":
            return QUICK
        texts = corpus.sample.texts
        entries = len(corpus.matrix.indices)
        return pruning_for(corpus.documents, entries, texts is not None and are_long(texts))

    @property
    def is_quick(self) -> bool:
        """Whether meta-plus does without most of its evidence, and with few folds."""
        return self.pruning is QUICK

    def _check_classes(self) -> None:
        corpus = self.corpus
        # One row beside a taxonomy is a start. Several with one class are likely a mistake.
        rows = corpus.documents if corpus.documents > 1 else len(corpus.labels)
        labels = corpus.labels.slice_rows(0, rows).indices
        if labels.min() == labels.max() or len(self.classes) == 1:
            only = quote(corpus.taxonomy.ids[labels[0]])
            raise InputError(
                f"Every document has the one class {only}. Training needs two or more."
            )

    @cached_property
    def classes(self) -> list[int]:
        """The classes that can be predicted: those with documents, or with a name to learn from."""
        labels = self.corpus.labels.take(self.corpus.with_names(self.splits.final_rows))
        return np.flatnonzero(labels.column_sizes()).tolist()

    @cached_property
    def multi_label(self) -> bool:
        if self.options.multi_label is None:
            return bool(self.corpus.labels.sizes.max(initial=0) > 1)
        return self.options.multi_label

    @property
    def labels_per_text(self) -> Integers:
        """Of the coded rows, if any. Names and index entries have one each, whatever texts have."""
        roles = self.corpus.roles
        typical_rows = roles.coded or roles.documents or roles.names
        return self.corpus.labels.sizes[: len(typical_rows)]


def untuned_selector(run: TrainingRun) -> LabelSelector:
    return LabelSelector(_most_labels(run), 0.5) if run.multi_label else LabelSelector()


def selector_for_scores(run: TrainingRun, ranked: CsrMatrix, truth: CsrPattern) -> LabelSelector:
    """Tuned on the scores of held-out documents."""
    return (
        tune_label_selector(ranked, truth, _most_labels(run))
        if run.multi_label
        else LabelSelector()
    )


def selector_for_paths(
    run: TrainingRun, holdout_fit: Callable[[], CandidateGenerator]
) -> LabelSelector:
    """For a model that ranks by path score. Only several labels need the holdout fit to be made."""
    if not run.multi_label or not len(run.splits.development_rows):
        return untuned_selector(run)
    most = _most_labels(run)
    generator = holdout_fit()
    rows = run.splits.development_rows
    rows = rows[:: 1 + len(rows) // _DOCUMENTS_FOR_A_THRESHOLD]
    batches = run.corpus.each_batch(
        rows, lambda query: rank(generator, PathScorer(), query, most), run.executor
    )
    return tune_label_selector(CsrMatrix.stack(batches), run.corpus.labels.take(rows), most)


def _most_labels(run: TrainingRun) -> int:
    return max(_LEAST_LABEL_ROOM, int(np.quantile(run.labels_per_text, 0.99)))


def assemble(
    run: TrainingRun,
    candidate_generator: CandidateGenerator,
    label_selector: LabelSelector,
    scorer: Scorer | None = None,
    held_out: HeldOutResults | None = None,
) -> Pipeline:
    corpus = run.corpus
    rows = run.splits.final_rows
    facts = TrainingFacts(
        method=run.options.method,
        multi_label=run.multi_label,
        documents=int(np.count_nonzero(~is_in(rows, corpus.roles.index))),
        class_sizes=corpus.labels.take(rows).column_sizes().astype(np.int32),
        columns=corpus.columns,
    )
    return Pipeline(
        taxonomy=corpus.taxonomy,
        featurizer=corpus.featurizer,
        candidate_generator=candidate_generator,
        scorer=scorer or PathScorer(),
        label_selector=label_selector,
        training=facts,
        held_out=held_out,
    )

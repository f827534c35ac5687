"""What every recipe starts from."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from metatd.arrays import Bools, Hashes, Indices, Lists, Offsets, Rows
from metatd.caching import cached_property
from metatd.candidates.candidates import Finder, Query
from metatd.decision.ancestors import Pooling
from metatd.decision.cut import Cut, tune_cut
from metatd.decision.track_record import TrackRecord, track_record
from metatd.documents import BATCH_SIZE
from metatd.errors import InputError, quote
from metatd.jobs.executor import Executor
from metatd.kernels import native
from metatd.meta.scorers import PathScorer, Scorer, rank
from metatd.methods.corpus import Corpus
from metatd.methods.options import Options
from metatd.methods.splits import deal, deal_by_class
from metatd.model.model import Model
from metatd.model.pipeline import Pipeline, Training

Result = TypeVar("Result")

_MOST_TUNING_DOCUMENTS = 50_000
_DOCUMENTS_FOR_A_CUT = 5000
_LEAST_LABEL_ROOM = 10
_FOLDS = 5
HELD_OUT = 20_000


@dataclass
class Task:
    corpus: Corpus
    options: Options
    executor: Executor
    # Methods that are compared share their work. Each is still charged the time that it took.
    shared: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)
    borrowed_seconds: float = 0.0
    _used: set[Hashable] = field(default_factory=set)

    def __post_init__(self) -> None:
        labels = self.corpus.labels
        given = labels.section(0, self.corpus.documents or len(labels)).indices
        if given.min() == given.max() or len(self.classes) == 1:
            only = quote(self.corpus.taxonomy.ids[given[0]])
            raise InputError(
                f"Every document has the one class {only}. Training needs two or more."
            )

    def share(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make` must not share anything itself, or that time would be charged twice."""
        if key not in self.shared:
            start = time.perf_counter()
            self.shared[key] = make(), time.perf_counter() - start
        elif key not in self._used:
            self.borrowed_seconds += self.shared[key][1]
        self._used.add(key)
        result: Result = self.shared[key][0]
        return result

    @cached_property
    def classes(self) -> list[int]:
        """The classes that have documents, or a name that stands in for them."""
        labels = self.corpus.labels.take(self.with_names(self.final_rows))
        return np.flatnonzero(labels.column_sizes()).tolist()

    def with_names(self, rows: Indices) -> Indices:
        return np.concatenate([rows, self.corpus.name_rows])

    @cached_property
    def multi_label(self) -> bool:
        if self.options.multi_label is None:
            return bool(self.corpus.labels.sizes.max(initial=0) > 1)
        return bool(self.options.multi_label)

    @cached_property
    def fingerprints(self) -> Hashes:
        return native.fingerprints(self.corpus.matrix.pattern)

    @cached_property
    def _held_out(self) -> Bools:
        corpus, count = self.corpus, self.corpus.documents
        if corpus.development_size:
            return np.arange(count) >= count - corpus.development_size
        if not count:
            return np.zeros(0, bool)
        # Every third text of a class, so that a class of one or two keeps them for training.
        return np.equal(
            deal_by_class(
                self.fingerprints[:count], corpus.labels.section(0, count), self.options.seed
            )
            % 3,
            2,
        )

    @cached_property
    def pilot_rows(self) -> Indices:
        return np.flatnonzero(~self._held_out).astype(np.int32)

    @cached_property
    def development_rows(self) -> Indices:
        return np.flatnonzero(self._held_out).astype(np.int32)

    @cached_property
    def final_rows(self) -> Indices:
        everything = np.arange(self.corpus.documents, dtype=np.int32)
        return everything if self.options.refit else self.pilot_rows

    @cached_property
    def tuning_rows(self) -> Indices:
        """The development documents, or as many as a meta-classifier or a threshold has use for."""
        rows = self.development_rows
        return rows[:: 1 + len(rows) // _MOST_TUNING_DOCUMENTS]

    @cached_property
    def distinct_texts(self) -> int:
        """Among the documents that `folds` draws on."""
        return len(np.unique(self.fingerprints[self.corpus.sample_rows]))

    @cached_property
    def folds(self) -> list[Indices]:
        """Fifths of the documents, until there are enough; or the user's development set."""
        rows = self.corpus.sample_rows
        if self.corpus.development_size or not len(rows):
            return [rows]
        size = min(self.corpus.documents / _FOLDS, len(rows))
        places = deal(self.fingerprints[rows], self.options.seed)
        folds = places * len(rows) / (places.max() + 1) // size
        return [rows[folds == fold] for fold in range(min(_FOLDS, max(1, round(HELD_OUT / size))))]

    def rows_unlike(self, fold: Indices) -> Indices:
        """The training documents, less every one whose text is in `fold`."""
        prints = self.fingerprints
        return self.final_rows[~np.isin(prints[self.final_rows], prints[fold])]

    def track_record(self, ranked: Rows, cut: Cut) -> TrackRecord:
        """`ranked` holds the out-of-fold probabilities of the documents of `folds`."""
        corpus, rows, prints = self.corpus, np.concatenate(self.folds), np.sort(self.fingerprints)
        held_out, own = corpus.matrix.take(rows), self.fingerprints[rows]
        # A term that only this text has would be unknown if the text were new.
        copies = held_out.spread(prints.searchsorted(own, "right") - prints.searchsorted(own))
        known = np.sum(self.term_documents[held_out.indices] > copies) / max(len(copies), 1)
        pooling: Pooling = "independent" if self.multi_label else "exclusive"
        truth = corpus.labels.take(rows)
        return track_record(ranked, truth, cut, corpus.taxonomy, pooling, float(known))

    def each_batch(self, rows: Indices, work: Callable[[Query], Result]) -> list[Result]:
        # The batches are the same on any number of threads, and so are sums over them.
        parts = np.array_split(rows, 2 * (1 + len(rows) // BATCH_SIZE))
        return list(self.executor.map(lambda part: work(self.corpus.query(part)), parts))

    def as_new(self, fold: Indices, work: Callable[[Query], Result]) -> list[Result]:
        """`each_batch`, less the terms that only this fold has. New texts have such terms too."""
        corpus = self.corpus
        every = np.arange(corpus.documents, dtype=np.int32)
        unseen = np.setdiff1d(every, self.rows_unlike(fold), assume_unique=True)
        known = self.term_documents > corpus.matrix.take(unseen).column_sizes()
        return self.each_batch(
            fold, lambda q: work(replace(q, matrix=q.matrix.where(known[q.matrix.indices])))
        )

    @cached_property
    def term_documents(self) -> Offsets:
        return self.corpus.matrix.column_sizes()

    @cached_property
    def label_room(self) -> int:
        """The most labels that a document may be given."""
        if not self.multi_label:
            return 1
        return max(_LEAST_LABEL_ROOM, int(np.quantile(self.corpus.labels.sizes, 0.99)))

    def cut_for(self, ranked: Rows, truth: Lists) -> Cut:
        return tune_cut(ranked, truth, self.label_room) if self.multi_label else Cut()

    def tuned_cut(self, pilot: Callable[[], Finder]) -> Cut:
        """The decision for path scores. Only several labels need the pilot to be trained."""
        if not self.multi_label:
            return Cut()
        if not len(rows := self.development_rows):
            return Cut(self.label_room, 0.5)
        finder, rows = pilot(), rows[:: 1 + len(rows) // _DOCUMENTS_FOR_A_CUT]
        parts = self.each_batch(
            rows, lambda query: rank(finder, PathScorer(), query, self.label_room)
        )
        return self.cut_for(Rows.stack(parts), self.corpus.labels.take(rows))

    def model(
        self,
        finder: Finder,
        cut: Cut,
        scorer: Scorer | None = None,
        record: TrackRecord | None = None,
    ) -> Model:
        corpus = self.corpus
        sizes = corpus.labels.take(self.final_rows).column_sizes().astype(np.int32)
        documents = len(self.final_rows)
        training = Training(self.options.method, self.multi_label, documents, sizes, corpus.columns)
        stages = corpus.featurizer, finder, scorer or PathScorer(), cut
        return Model(Pipeline(corpus.taxonomy, *stages, training, record))

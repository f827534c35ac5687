"""The stages that a document goes through, joined up and checked against each other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import TypeVar

import numpy as np

from metatd.arrays import Bools, Indices
from metatd.caching import cached_property
from metatd.candidates.candidates import Finder, Query
from metatd.candidates.evidence.embeddings import Embeddings
from metatd.candidates.evidence.evidence import Evidence
from metatd.candidates.gatherer import Gatherer
from metatd.decision.ancestors import Pooling
from metatd.decision.cut import Cut
from metatd.decision.track_record import Promise, TrackRecord
from metatd.documents import Content, Texts
from metatd.errors import InputError
from metatd.features.featurizer import Featurizer
from metatd.io.columns import Columns
from metatd.jobs.executor import Executor
from metatd.meta.scorers import Scorer, rank
from metatd.model.answers import Answers
from metatd.model.examples import Examples
from metatd.model.request import Request
from metatd.model.watch import Watch
from metatd.parts import Part, ensure
from metatd.taxonomy import Taxonomy

Tag = TypeVar("Tag")


class Training(Part, kind="training"):
    """What a model remembers of its making."""

    method: str
    multi_label: bool
    documents: int
    class_sizes: Indices
    columns: Columns


class Pipeline(Part, kind="pipeline"):
    taxonomy: Taxonomy
    featurizer: Featurizer
    finder: Finder
    scorer: Scorer
    cut: Cut
    training: Training
    record: TrackRecord | None = None  # A model has one if its scores are probabilities.
    examples: Examples | None = None

    def __post_init__(self) -> None:
        features, classes = self.finder.base().feature_count, self.finder.base().tree.class_count
        ensure(features == self.featurizer.width, "the classifiers have other features")
        ensure(classes == len(self.taxonomy), "the classifiers have other classes")
        ensure(classes == len(self.training.class_sizes), "a class has no size")
        self.scorer.check_fits(self.finder)
        if self.examples:
            self.examples.check_fits(features, classes)

    @property
    def pooling(self) -> Pooling:
        if self.record is None:
            return "best"
        return "independent" if self.training.multi_label else "exclusive"

    def known_classes(self) -> Bools:
        """By class: whether it can be predicted."""
        return self.finder.base().tree.leaf_of_class >= 0

    def evidence(self) -> tuple[Evidence, ...]:
        return self.finder.evidence if isinstance(self.finder, Gatherer) else ()

    def with_encoder_at(self, source: str) -> "Pipeline":
        """For an encoder that has moved. Its hash is checked when it is first used."""
        if not any(isinstance(evidence, Embeddings) for evidence in self.evidence()):
            raise InputError("This model was trained without embeddings.")
        moved = [
            e.changed(encoder=e.encoder.changed(source=source)) if isinstance(e, Embeddings) else e
            for e in self.evidence()
        ]
        return self.changed(finder=self.finder.changed(evidence=tuple(moved)))

    def _prepare(self, request: Request) -> tuple[Bools | None, Promise | None]:
        allowed = request.allowed(self.taxonomy, self.known_classes())
        if request.precision is None:
            return allowed, None
        if self.record is None:
            raise InputError(
                "A precision can be promised only by a calibrated model, and this one is not. "
                "Train it on more documents with meta-plus, or with --calibrate."
            )
        return allowed, self.record.promise(request.precision, request.back_off)

    @cached_property
    def prepared(self) -> Callable[[Request], tuple[Bools | None, Promise | None]]:
        """The classes that a request allows, and its promise. Raises if it cannot be met."""
        return lru_cache(maxsize=16)(self._prepare)

    def query(self, content: Content, request: Request | None = None) -> Query:
        matrix, terms = self.featurizer.read(content)
        allowed = self.prepared(request)[0] if request else None
        return Query(matrix, content, allowed, None, self.featurizer, terms)

    def readable(self, query: Query) -> Bools:
        """With no known term only the intercepts would speak, unless an encoder reads the text."""
        readable = query.matrix.sizes > 0
        encodes = any(isinstance(evidence, Embeddings) for evidence in self.evidence())
        if encodes and isinstance(query.content, Texts):
            readable |= np.array([any(map(str.isalnum, t)) for t in query.content.joined()], bool)
        return readable

    def answer(self, content: Content, request: Request) -> Answers:
        return self.answer_query(self.query(content, request), request)

    def answer_query(self, query: Query, request: Request) -> Answers:
        ranked = rank(self.finder, self.scorer, query, max(request.top, self.cut.most))
        if 0 in query.matrix.sizes:
            ranked = ranked.where(np.repeat(self.readable(query), ranked.sizes))
        counts = np.minimum(self.cut.counts(ranked), min(request.max_labels or 2**31, 2**31))
        promise = self.prepared(request)[1]
        verdicts = promise.judge(ranked, counts, self.taxonomy, self.pooling) if promise else None
        return Answers(ranked, counts, verdicts, query.terms, len(query.matrix.indices))

    def watch(self, request: Request) -> Watch | None:
        promise = self.prepared(request)[1]
        if promise is None or self.record is None or request.precision is None:
            return None
        return Watch(self.record, promise, request.precision, self.training.multi_label)

    def answer_now(self, content: Content, request: Request) -> Answers:
        """For a few documents, in the calling thread."""
        answers = self.answer(content, request)
        if watch := self.watch(request):
            watch.announce()
            watch.add(answers)
            watch.conclude()
        return answers

    def answer_each(
        self, batches: Iterable[tuple[Content, Tag]], request: Request, executor: Executor
    ) -> Iterator[tuple[Tag, Answers]]:
        """A stream of answers, each with whatever came with its documents."""
        waiting: deque[Tag] = deque()

        def contents() -> Iterator[Content]:
            for content, tag in batches:
                waiting.append(tag)
                yield content

        if watch := self.watch(request):
            watch.announce()
        work = partial(Pipeline.answer, request=request)
        for answers in executor.map_with(work, self, contents()):
            if watch:
                watch.add(answers)
            yield waiting.popleft(), answers
        if watch:
            watch.conclude()

"""Answering documents as one request asks."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.data.documents import BATCH_SIZE, Content
from metatd.model.answers import Answers
from metatd.model.pipeline import Pipeline
from metatd.model.request import Request
from metatd.model.watch import Watch
from metatd.scoring.scorers import rank
from metatd.scoring.track_record import Promise
from metatd.tree.candidates import Query

Tag = TypeVar("Tag")


class Answerer:
    """Making one refuses a request that the model cannot meet. Threads may share it."""

    def __init__(self, pipeline: Pipeline, request: Request) -> None:
        self.pipeline, self.request = pipeline, request
        self.allowed = request.allowed(pipeline.taxonomy, pipeline.known_classes())
        self.promise: Promise | None = None
        if request.precision is not None:
            if pipeline.record is None:
                raise InputError(
                    "A precision can be promised only by a calibrated model, and this one is not. "
                    "Train it on more documents with meta-plus, or with --calibrate."
                )
            self.promise = pipeline.record.promise(request.precision, request.back_off)

    def answer(self, content: Content) -> Answers:
        return self.answer_query(self.pipeline.query(content, self.allowed))

    def answer_query(self, query: Query) -> Answers:
        pipeline, request, cut = self.pipeline, self.request, self.pipeline.cut
        ranked = rank(pipeline.finder, pipeline.scorer, query, max(request.top, cut.most))
        if 0 in query.matrix.sizes:
            ranked = ranked.where(np.repeat(pipeline.readable(query), ranked.sizes))
        counts = np.minimum(cut.counts(ranked), min(request.max_labels or 2**31, 2**31))
        verdicts = None
        if self.promise:
            verdicts = self.promise.judge(ranked, counts, pipeline.taxonomy, pipeline.pooling)
        return Answers(ranked, counts, verdicts, query.terms, len(query.matrix.indices))

    def watch(self) -> Watch | None:
        record, precision = self.pipeline.record, self.request.precision
        if self.promise is None or record is None or precision is None:
            return None
        return Watch(record, self.promise, precision, self.pipeline.training.multi_label)

    def answer_now(self, content: Content) -> Answers:
        """For a few documents, in the calling thread."""
        answers = self.answer(content)
        if watch := self.watch():
            watch.announce()
            watch.add(answers)
            watch.conclude()
        return answers

    def answer_each(
        self, batches: Iterable[tuple[Content, Tag]], executor: Executor
    ) -> Iterator[tuple[Tag, Answers]]:
        """A stream of answers, each with whatever came with its documents."""
        waiting: deque[Tag] = deque()

        def contents() -> Iterator[Content]:
            for content, tag in batches:
                waiting.append(tag)
                yield content

        if watch := self.watch():
            watch.announce()
        for answers in executor.map_with(Answerer.answer, self, contents()):
            if watch:
                watch.add(answers)
            yield waiting.popleft(), answers
        if watch:
            watch.conclude()


def shares_of(content: Content, executor: Executor) -> Iterator[Content]:
    """Batches of one size, as many as keep every thread busy to the end."""
    rounds = -(-len(content) // (BATCH_SIZE * executor.threads))
    size = -(-len(content) // (rounds * executor.threads))
    return (content.section(start, start + size) for start in range(0, len(content), size))

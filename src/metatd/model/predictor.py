"""Answering documents as one request asks."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from metatd.confidence.held_out import LEAST_INDEPENDENT, Acceptance, Promise, looks_of
from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import quote
from metatd.core.ndarrays import Bools, Offsets
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import BATCH_SIZE, Content, Texts
from metatd.labels.matcher import LabelMatcher
from metatd.model.pipeline import Pipeline
from metatd.model.precision_monitor import PrecisionMonitor
from metatd.model.predict_options import PredictOptions, subtrees
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.rules import Override
from metatd.ranking.scorers import rank
from metatd.tree.candidates import Query

Tag = TypeVar("Tag")


class Predictor:
    """Making one refuses a request that the model cannot meet. Threads may share it."""

    def __init__(self, pipeline: Pipeline, request: PredictOptions) -> None:
        self.pipeline, self.request = pipeline, request
        self.allowed = request.allowed(pipeline.taxonomy, pipeline.known_classes())
        if self.allowed is not None and pipeline.uncodable:
            self.allowed[pipeline.uncodable.number] = True
        self.promise: Promise | None = None
        if request.precision is not None:
            if pipeline.held_out is None:
                raise InputError(
                    "No precision can be promised, since this model is not calibrated. Train it "
                    f"with meta-plus or --calibrate, on {LEAST_INDEPENDENT} rows or more that are "
                    "not "
                    "near copies of each other, or give it coded rows with metatd calibrate."
                )
            self.promise = pipeline.held_out.promise(request.precision, request.back_off)

    def answer(self, content: Content) -> PredictionBatch:
        """By the first rule that fits, or else by the index, or else by the model."""
        pipeline, request = self.pipeline, self.request
        if not (request.rules or request.within_column or pipeline.index or pipeline.uncodable):
            return self.answer_query(pipeline.query(content, self.allowed))
        if not isinstance(content, Texts):
            if request.rules or request.within_column:
                raise InputError("Rules and --within-column need text, not numbered features.")
            return self.answer_query(pipeline.query(content, self.allowed))
        cells = content.extra_column(request.within_column or "")
        scopes = {cell: self.scope(cell) for cell in dict.fromkeys(cells)}
        rulings = self._rulings(content, [scopes[cell] for cell in cells])
        settled, asked = [], dict[tuple[str, bool], list[int]]()
        for row, (cell, ruling) in enumerate(zip(cells, rulings, strict=True)):
            if ruling is None or ruling.asks_model:
                asked.setdefault((cell, ruling is None), []).append(row)
            else:
                settled.append(row)
        parts = [
            (
                np.array(settled, np.int64),
                self._as_ruled([r for r in rulings if r and not r.asks_model]),
            )
        ]
        for (cell, may_accept), rows in asked.items():
            some = content if len(rows) == len(content) else content.take(np.array(rows))
            answers = self.answer_query(pipeline.query(some, scopes[cell]))
            if not may_accept:
                verdicts = self._without_ancestors(np.zeros(len(rows), np.int64))
                answers = PredictionBatch(answers.ranked, answers.label_counts, verdicts)
            parts.append((np.array(rows), answers))
        return replace(PredictionBatch.gathered(parts), rulings=rulings)

    @cached_property
    def _matcher(self) -> LabelMatcher:
        return LabelMatcher(self.pipeline.taxonomy, self.pipeline.training.columns.path_separator)

    def scope(self, cell: str) -> Bools | None:
        """By class: whether a row that has this in `within_column` may get it."""
        if not cell or self._matcher.is_blank(cell):
            return self.allowed
        if (top := self._matcher.match(cell)) is None:
            raise InputError(
                f"The column {quote(self.request.within_column)} names a class that the taxonomy "
                f"lacks: {self._matcher.advice(cell)}. An empty cell leaves a row's search open."
            )
        tops = top, *filter(None, [self.pipeline.uncodable_id])
        inside = subtrees(tops, self.pipeline.taxonomy)
        return inside if self.allowed is None else inside & self.allowed

    def _rulings(self, texts: Texts, scopes: list[Bools | None]) -> list[Override | None]:
        rules, index, uncodable = self.request.rules, self.pipeline.index, self.pipeline.uncodable
        rulings: list[Override | None] = rules.apply(texts) if rules else [None] * len(texts)
        if index:
            places = index.exact_matches.find(texts)
            rows = np.flatnonzero(places >= 0)
            codes = index.labels.take(index.entries[places[rows]]).tolists()
            for row, labels in zip(rows.tolist(), codes, strict=True):
                if rulings[row] is None and ((scope := scopes[row]) is None or scope[labels].all()):
                    lost = uncodable and labels == [uncodable.number]
                    rulings[row] = Override("index", tuple(labels), "uncodable" if lost else "auto")
        if uncodable:
            for row in np.flatnonzero(uncodable.exact_matches.find(texts) >= 0).tolist():
                rulings[row] = rulings[row] or Override("model", (uncodable.number,), "uncodable")
        return rulings

    def _as_ruled(self, rulings: list[Override]) -> PredictionBatch:
        labels = CsrPattern.of([ruling.labels for ruling in rulings], len(self.pipeline.taxonomy))
        ranked = labels.as_rows()
        counts = np.minimum(labels.sizes, min(self.request.max_labels or 2**31, 2**31))
        taken = np.array([ruling.status != "review" for ruling in rulings], bool)
        return PredictionBatch(ranked, counts, self._without_ancestors(counts * taken))

    def _without_ancestors(self, accepted: Offsets) -> Acceptance | None:
        if self.promise is None:
            return None
        offsets, width = np.zeros(len(accepted) + 1, np.int64), len(self.pipeline.taxonomy)
        none = CsrMatrix(offsets, np.zeros(0, np.int32), width, np.zeros(0, np.float32))
        return Acceptance(accepted, none if self.request.back_off else None)

    def answer_query(self, query: Query) -> PredictionBatch:
        pipeline, request, cut = self.pipeline, self.request, self.pipeline.label_selector
        most = max(request.top, cut.most) + bool(pipeline.uncodable)  # That class is never shown.
        ranked = rank(pipeline.candidate_generator, pipeline.scorer, query, most)
        if query.matrix.shortest() == 0:
            ranked = ranked.where(np.repeat(pipeline.readable(query), ranked.sizes))
        counts = cut.counts(ranked)
        if request.max_labels:
            counts = np.minimum(counts, min(request.max_labels, 2**31))
        verdicts = drift_features = None
        if self.promise:
            promised = self._promised(ranked, query)
            verdicts = self.promise.judge(promised, counts, pipeline.taxonomy, pipeline.pooling)
        if self.promise or request.with_drift_features:
            drift_features = looks_of(query.matrix, ranked)
        wanted = request.top + bool(pipeline.uncodable)
        if request.lengthens and ranked.shortest() < wanted:
            ranked = pipeline.candidate_generator.lengthened(ranked, query, wanted)
        return PredictionBatch(
            ranked, counts, verdicts, query.terms, len(query.matrix.indices), drift_features
        )

    def _promised(self, ranked: CsrMatrix, query: Query) -> CsrMatrix:
        """The answers that the promise is about. It was measured on rows with all their fields."""
        record = self.pipeline.held_out
        if not (record and record.field_columns and isinstance(query.content, Texts)):
            return ranked
        return ranked.where(ranked.per_entry(~query.content.came_without(record.field_columns)))

    def watch(self) -> PrecisionMonitor | None:
        record, precision = self.pipeline.held_out, self.request.precision
        if self.promise is None or record is None or precision is None:
            return None
        return PrecisionMonitor(record, self.promise, precision, self.pipeline.training.multi_label)

    def answer_now(self, content: Content) -> PredictionBatch:
        """For a few documents, in the calling thread."""
        answers = self.answer(content)
        if watch := self.watch():
            watch.announce()
            watch.add(answers)
            watch.conclude()
        return answers

    def answer_each(
        self, batches: Iterable[tuple[Content, Tag]], executor: Executor
    ) -> Iterator[tuple[Tag, PredictionBatch]]:
        """A stream of answers, each with whatever came with its documents."""
        waiting: deque[Tag] = deque()

        def contents() -> Iterator[Content]:
            for content, tag in batches:
                waiting.append(tag)
                yield content

        if watch := self.watch():
            watch.announce()
        for answers in executor.map_with(Predictor.answer, self, contents()):
            if watch:
                watch.add(answers)
            yield waiting.popleft(), answers
        if watch:
            watch.conclude()


def shares_of(content: Content, executor: Executor) -> Iterator[Content]:
    """Batches of one size, as many as keep every thread busy to the end."""
    rounds = -(-len(content) // (BATCH_SIZE * executor.threads))
    size = -(-len(content) // (rounds * executor.threads))
    return (content.slice_rows(start, start + size) for start in range(0, len(content), size))

"""The way from a text to its label.

`Predictor.answer` takes a batch of documents through these stages:

1. Rules. The first of the user's rules that fits a text settles its answer.
2. Index. So does an entry of the coding index, or a text that training found uncodable.
3. Model. Any other text becomes a vector of terms. The candidate generator picks a few classes for
   it, and the scorer ranks them.
4. Label selection. The best class becomes its label; with several labels, the best few do.
5. The promise. Under `--precision`, a label is accepted if its score reaches a threshold that was
   measured on held-out documents. The rest go to review, or back off to an ancestor.

`answer_now` and `answer_each` then judge all the documents together, and send more to review if
they are unlike the held-out ones. That changes statuses, and never a label or a score.

The answers are arrays of class numbers. predictions.py turns them into the user's ids.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from metatd.confidence.held_out import LEAST_INDEPENDENT
from metatd.confidence.profiles import PROFILE, Profiles, add_answers, profiles_of
from metatd.confidence.promise import Acceptance, Promise, ReviewReason
from metatd.confidence.verdict import Verdict, judge
from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import quote
from metatd.core.ndarrays import Bools, Integers, Offsets, positions_in
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.core.spool import spooled
from metatd.data.documents import BATCH_SIZE, Content, Texts, texts_of
from metatd.labels.matcher import LabelMatcher
from metatd.model import promise_messages
from metatd.model.override import Override
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import MAX_COUNT, PredictOptions, subtrees
from metatd.model.prediction_batch import PredictionBatch
from metatd.model.uncodable import hidden_class_count
from metatd.tree.candidates import Query

Tag = TypeVar("Tag")

_BATCHES_IN_MEMORY = 8  # While they await the verdict.


class Predictor:
    """A model with the options to predict by. Threads may share it.

    Making one raises an error if the model cannot meet the options.
    """

    def __init__(self, pipeline: Pipeline, options: PredictOptions) -> None:
        self.pipeline = pipeline
        self.options = options
        # By class: whether --within and --exclude allow it. None allows all.
        self.allowed = options.allowed_classes(pipeline.taxonomy, pipeline.known_classes())
        if self.allowed is not None and pipeline.uncodable:
            pipeline.uncodable.allow_in(self.allowed)
        self.shown_taxonomy = pipeline.taxonomy.in_language(options.names_language)
        self.promise = _promise_for(pipeline, options)
        self._hidden_classes = hidden_class_count(pipeline.uncodable)

    def answer(self, content: Content) -> PredictionBatch:
        """All the stages, for one batch. What it accepts still awaits a verdict."""
        pipeline = self.pipeline
        options = self.options
        texts = texts_of(content)
        needs_texts = options.rules or options.within_column
        if texts is None and needs_texts:
            raise InputError("Rules and --within-column need text, not numbered features.")
        if texts is None or not (needs_texts or pipeline.index or pipeline.uncodable):
            # Nothing can override the model, and all rows have the same scope.
            return self.answer_query(pipeline.query(content, self.allowed))

        within_cells = texts.extra_column(options.within_column or "")
        scopes = {cell: self.scope(cell) for cell in dict.fromkeys(within_cells)}
        overrides = self._find_overrides(texts, [scopes[cell] for cell in within_cells])
        parts = [
            self._answer_by_overrides(overrides),
            *self._answer_by_model(texts, overrides, within_cells, scopes),
        ]
        return replace(PredictionBatch.merge(parts), overrides=overrides)

    # Stages 1 and 2: rules and the index.

    def _find_overrides(self, texts: Texts, scopes: list[Bools | None]) -> list[Override | None]:
        """By row. Each step fills only the rows that the steps before it left open."""
        rules = self.options.rules
        index = self.pipeline.index
        uncodable = self.pipeline.uncodable
        overrides: list[Override | None] = rules.apply(texts) if rules else [None] * len(texts)
        if index:
            index.fill_overrides(overrides, texts, scopes, uncodable)
        if uncodable:
            uncodable.fill_overrides(overrides, texts)
        return overrides

    def _answer_by_overrides(
        self, overrides: list[Override | None]
    ) -> tuple[Integers, PredictionBatch]:
        """The rows that an override settles, with their answers. Each label scores 1."""
        settled = {
            row: override
            for row, override in enumerate(overrides)
            if override and not override.asks_model
        }
        labels = CsrPattern.of(
            [override.labels for override in settled.values()], len(self.pipeline.taxonomy)
        )
        label_counts = self._limit_labels(labels.sizes)
        is_accepted = np.array([override.status != "review" for override in settled.values()], bool)
        acceptance = self._fixed_acceptance(label_counts * is_accepted)
        rows = np.array(list(settled), np.int64)
        return rows, PredictionBatch(labels.as_rows(), label_counts, acceptance)

    # Stages 3 to 5: the model, label selection and the promise.

    def _answer_by_model(
        self,
        texts: Texts,
        overrides: list[Override | None],
        within_cells: tuple[str, ...],
        scopes: dict[str, Bools | None],
    ) -> Iterator[tuple[Integers, PredictionBatch]]:
        """The other rows with their answers, in groups, since a query has only one scope."""
        groups: dict[tuple[str, bool], list[int]] = {}
        for row, (cell, override) in enumerate(zip(within_cells, overrides, strict=True)):
            if override is None or override.asks_model:
                groups.setdefault((cell, override is not None), []).append(row)

        for (cell, is_sent_to_review), row_list in groups.items():
            rows = np.array(row_list)
            group = texts if len(rows) == len(texts) else texts.take(rows)
            answers = self.answer_query(self.pipeline.query(group, scopes[cell]))
            if is_sent_to_review:  # A rule has said so, whatever the scores are.
                none_accepted = self._fixed_acceptance(np.zeros(len(rows), np.int64))
                answers = PredictionBatch(answers.ranked, answers.label_counts, none_accepted)
            yield rows, answers

    def answer_query(self, query: Query) -> PredictionBatch:
        """The model's answers, for documents that are already vectors."""
        pipeline = self.pipeline
        options = self.options
        ranked = self._rank(query)
        label_counts = self._limit_labels(pipeline.label_selector.counts(ranked))
        profiles = None
        acceptance = None
        if self.promise or options.with_profiles:
            profiles = self._profiles(query, ranked)
            if self.promise:
                acceptance = self.promise.accept(
                    ranked, label_counts, profiles, pipeline.taxonomy, pipeline.pooling
                )
        # This comes last, since the classes that pad a ranking must decide nothing.
        length = options.top + self._hidden_classes
        if options.pads_ranking and ranked.shortest() < length:
            ranked = pipeline.candidate_generator.padded(ranked, query, length)
        return PredictionBatch(ranked, label_counts, acceptance, profiles)

    def _rank(self, query: Query) -> CsrMatrix:
        """Each document's classes with their scores, best first. An unreadable one gets none."""
        pipeline = self.pipeline
        length = max(self.options.top, pipeline.label_selector.most) + self._hidden_classes
        ranked = pipeline.rank(query, length)
        if query.matrix.shortest() == 0:
            ranked = ranked.where(ranked.per_entry(pipeline.readable(query)))
        return ranked

    def _limit_labels(self, label_counts: Offsets) -> Offsets:
        if not self.options.max_labels:
            return label_counts
        return np.minimum(label_counts, min(self.options.max_labels, MAX_COUNT))

    def _profiles(self, query: Query, ranked: CsrMatrix) -> Profiles:
        pipeline = self.pipeline
        profiles = profiles_of(query.matrix)
        add_answers(profiles, ranked)
        if pipeline.seen:
            positions = positions_in(pipeline.seen.fingerprints, profiles["fingerprint"])
            profiles["is_seen"] = positions >= 0
        fields = pipeline.held_out.field_columns if pipeline.held_out else ()
        texts = texts_of(query.content)
        if fields and texts is not None:
            profiles["lacks_fields"] = texts.came_without(fields)
        return profiles

    def _fixed_acceptance(self, accepted: Offsets) -> Acceptance | None:
        """For rows where an override says what is accepted. They never back off."""
        if self.promise is None:
            return None
        reasons = np.full(len(accepted), ReviewReason.RULE, np.int8)
        if not self.options.back_off:
            return Acceptance(accepted, reasons, ancestors=None)
        no_ancestors = CsrMatrix(
            offsets=np.zeros(len(accepted) + 1, np.int64),
            indices=np.zeros(0, np.int32),
            width=len(self.pipeline.taxonomy),
            values=np.zeros(0, np.float32),
        )
        return Acceptance(accepted, reasons, no_ancestors)

    # Confining the search, row by row.

    def scope(self, cell: str) -> Bools | None:
        """By class: whether a row with this cell in --within-column may get it. None allows all."""
        if not cell or self._matcher.is_blank(cell):
            return self.allowed
        top = self._matcher.match(cell)
        if top is None:
            raise InputError(
                f"The column {quote(self.options.within_column)} names a class that the taxonomy "
                f"lacks: {self._matcher.advice(cell)}. An empty cell leaves a row's search open."
            )
        inside = subtrees((top,), self.pipeline.taxonomy)
        if self.pipeline.uncodable_id:
            inside |= subtrees((self.pipeline.uncodable_id,), self.pipeline.taxonomy)
        return inside if self.allowed is None else inside & self.allowed

    @cached_property
    def _matcher(self) -> LabelMatcher:
        return LabelMatcher(self.pipeline.taxonomy, self.pipeline.training.columns.path_separator)

    # Whole runs. They also log what to expect of the promise, and the verdict.

    def judge(self, profiles: Profiles) -> Verdict:
        assert self.pipeline.held_out is not None
        assert self.promise is not None
        return judge(self.pipeline.held_out, self.promise, profiles)

    def answer_now(self, content: Content) -> PredictionBatch:
        """For a few documents, in the calling thread."""
        answers = self.answer(content)
        if self.promise is None:
            return answers
        promise_messages.log_expectations(self.pipeline, self.promise)
        profiles = answers.profiles_or_blanks()
        verdict = self.judge(profiles)
        promise_messages.log_verdict(verdict, profiles)
        return answers.under(verdict)

    def answer_each(
        self,
        batches: Iterable[tuple[Content, Tag]],
        executor: Executor,
        advance: Callable[[int], object] | None = None,
    ) -> Iterator[tuple[Tag, PredictionBatch]]:
        """For a stream of batches, in parallel. Each batch's tag comes back with its answers.

        Under a precision nothing comes back until the stream has ended, since it is judged whole.
        So `advance` is told how many documents have been read, for a progress bar.
        """
        tags: deque[Tag] = deque()
        parts = [np.zeros(0, PROFILE)]

        def contents() -> Iterator[Content]:
            for content, tag in batches:
                tags.append(tag)
                yield content
                if advance:
                    advance(len(content))

        def answered() -> Iterator[tuple[Tag, PredictionBatch]]:
            for answers in executor.map_with(Predictor.answer, self, contents()):
                if self.promise:
                    parts.append(answers.profiles_or_blanks())
                yield tags.popleft(), answers

        if self.promise is None:
            yield from answered()
            return
        promise_messages.log_expectations(self.pipeline, self.promise)
        with spooled(answered(), _BATCHES_IN_MEMORY) as held_back:
            profiles = np.concatenate(parts)
            verdict = self.judge(profiles)
            promise_messages.log_verdict(verdict, profiles)
            for tag, answers in held_back:
                yield tag, answers.under(verdict)


def _promise_for(pipeline: Pipeline, options: PredictOptions) -> Promise | None:
    if options.precision is None:
        return None
    if pipeline.held_out is None:
        raise InputError(
            "No precision can be promised, since this model is not calibrated. Train it with "
            f"meta-plus or --calibrate, on {LEAST_INDEPENDENT} rows or more that are not near "
            "copies of each other, or give it coded rows with metatd calibrate."
        )
    return pipeline.held_out.promise(options.precision, options.back_off)


def even_batches(content: Content, executor: Executor) -> Iterator[Content]:
    """Batches of one size, as many as keep every thread busy to the end."""
    rounds = math.ceil(len(content) / (BATCH_SIZE * executor.threads))
    size = math.ceil(len(content) / (rounds * executor.threads))
    return (content.slice_rows(start, start + size) for start in range(0, len(content), size))

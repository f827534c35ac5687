"""The stages that a document goes through, joined up and checked against each other."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

# The model file can build only the parts that have been imported.
from metatd.arrays import Bools, Indices, Offsets, Rows
from metatd.candidates.candidates import Finder, Query
from metatd.candidates.evidence.embeddings import Embeddings
from metatd.candidates.evidence.evidence import Evidence
from metatd.candidates.gatherer import Gatherer
from metatd.decision.cut import Cut
from metatd.documents import Content, Documents, Texts
from metatd.errors import InputError
from metatd.features.featurizer import Featurizer
from metatd.io.columns import Columns
from metatd.jobs.executor import Executor
from metatd.meta.scorers import Scorer, rank
from metatd.parts import Part, ensure
from metatd.taxonomy import Taxonomy

Tag = TypeVar("Tag")


@dataclass(frozen=True)
class Request:
    """What is asked of a prediction."""

    top: int = 5
    max_labels: int | None = None

    def __post_init__(self) -> None:
        if self.top < 0:
            raise InputError(f"top must be 0 or more, not {self.top}.")
        if self.max_labels is not None and self.max_labels < 1:
            raise InputError(f"max_labels must be 1 or more, not {self.max_labels}.")

    def answer(self, pipeline: "Pipeline", content: Content) -> "Answers":
        return pipeline.answer(content, self)


@dataclass(frozen=True)
class Answers:
    ranked: Rows  # Each document's classes with their scores, best first.
    label_counts: Offsets  # How many of them are its labels.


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

    def __post_init__(self) -> None:
        features, classes = self.finder.base().feature_count, self.finder.base().tree.class_count
        ensure(features == self.featurizer.width, "the classifiers have other features")
        ensure(classes == len(self.taxonomy), "the classifiers have other classes")
        ensure(classes == len(self.training.class_sizes), "a class has no size")
        self.scorer.check_fits(self.finder)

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

    def query(self, content: Content) -> Query:
        return Query(self.featurizer.transform(content), content, featurizer=self.featurizer)

    def answer(self, content: Content, request: Request) -> Answers:
        return self.answer_query(self.query(content), request)

    def answer_query(self, query: Query, request: Request) -> Answers:
        matrix = query.matrix
        ranked = rank(self.finder, self.scorer, query, max(request.top, self.cut.most))
        if 0 in matrix.sizes:
            # With no known term only the intercepts would speak, unless an encoder reads the text.
            readable = matrix.sizes > 0
            if isinstance(query.content, Texts) and any(
                isinstance(e, Embeddings) for e in self.evidence()
            ):
                readable |= np.array([any(map(str.isalnum, t)) for t in query.content.joined()])
            ranked = ranked.where(np.repeat(readable, ranked.sizes))
        counts = self.cut.counts(ranked)
        return Answers(ranked, np.minimum(counts, min(request.max_labels or 2**31, 2**31)))

    def answer_each(
        self, batches: Iterable[tuple[Documents, Tag]], request: Request, executor: Executor
    ) -> Iterator[tuple[Tag, Answers]]:
        """A stream of answers, each with whatever came with its documents."""
        waiting: deque[Tag] = deque()

        def contents() -> Iterator[Content]:
            for documents, tag in batches:
                waiting.append(tag)
                yield documents.content

        for answers in executor.map_with(request.answer, self, contents()):
            yield waiting.popleft(), answers

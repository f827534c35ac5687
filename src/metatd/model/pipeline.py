"""The stages that a document goes through, joined up and checked against each other."""

from dataclasses import dataclass

import numpy as np

# The model file can build only the parts that have been imported.
import metatd.candidates.refined
import metatd.meta.metasamples  # noqa: F401
from metatd.arrays import Bools, Indices, Offsets, Rows
from metatd.candidates.candidates import Finder, Query
from metatd.decision.cut import Cut
from metatd.documents import Content
from metatd.errors import InputError
from metatd.features.featurizer import Featurizer
from metatd.io.columns import Columns
from metatd.meta.scorers import Scorer, rank
from metatd.parts import Part, ensure
from metatd.taxonomy import Taxonomy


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
        features, classes, _ = self.finder.shape()
        ensure(features == self.featurizer.width, "the classifiers have other features")
        ensure(classes == len(self.taxonomy), "the classifiers have other classes")
        ensure(classes == len(self.training.class_sizes), "a class has no size")
        self.scorer.check_fits(self.finder)

    def known_classes(self) -> Bools:
        """By class: whether it can be predicted."""
        return self.training.class_sizes > 0

    def query(self, content: Content) -> Query:
        return Query(self.featurizer.transform(content))

    def answer(self, content: Content, request: Request) -> Answers:
        return self.answer_query(self.query(content), request)

    def answer_query(self, query: Query, request: Request) -> Answers:
        matrix = query.matrix
        ranked = rank(self.finder, self.scorer, query, max(request.top, self.cut.most))
        if not matrix.sizes.all():
            # With no known term, only the intercepts would speak.
            ranked = ranked.where(np.repeat(matrix.sizes > 0, ranked.sizes))
        counts = self.cut.counts(ranked)
        return Answers(ranked, np.minimum(counts, min(request.max_labels or 2**31, 2**31)))

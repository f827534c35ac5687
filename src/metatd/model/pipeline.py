"""A trained model: its components, checked against each other. predictor.py runs them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from metatd.confidence.back_off import Pooling
from metatd.confidence.held_out import HeldOutResults
from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError
from metatd.core.ndarrays import Bools, Indices
from metatd.core.sparse import CsrMatrix
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, texts_of
from metatd.data.taxonomy import Taxonomy
from metatd.encoders.files import split_revision
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.evidence.embeddings import Embeddings
from metatd.evidence.interface import Evidence
from metatd.features.featurizer import Featurizer
from metatd.model.examples import Examples
from metatd.model.first_stage import FirstStage, without_encoders
from metatd.model.index import Index
from metatd.model.recipe import Recipe
from metatd.model.rules import Rules, read_rules
from metatd.model.seen_rows import SeenRows
from metatd.model.uncodable import Uncodable, uncodable_labels
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import Scorer, rank
from metatd.tree.candidates import CandidateGenerator, Query


class TrainingFacts(Component):
    """What a model remembers of its training data."""

    method: str
    multi_label: bool
    documents: int
    class_sizes: Indices  # By class, its number of training documents.
    columns: Columns


class Pipeline(Component):
    taxonomy: Taxonomy
    featurizer: Featurizer  # From a text to a vector of terms.
    candidate_generator: CandidateGenerator  # From that vector to a few classes.
    scorer: Scorer  # Scores those classes.
    label_selector: LabelSelector  # Says how many of the best become labels.
    training: TrainingFacts
    held_out: HeldOutResults | None = None  # A model has one if its scores are probabilities.
    examples: Examples | None = None
    recipe: Recipe | None = None  # Format 1 stored none.
    index: Index | None = None
    uncodable: Uncodable | None = None
    seen: SeenRows | None = None  # None before format 3, and under --min-rows.
    first_stage: FirstStage | None = None  # Only beside an encoder.

    def __post_init__(self) -> None:
        classifiers = self.candidate_generator.base()
        features = classifiers.feature_count
        classes = classifiers.tree.class_count
        ensure(features == self.featurizer.width, "the classifiers have other features")
        ensure(classes == len(self.taxonomy), "the classifiers have other classes")
        ensure(classes == len(self.training.class_sizes), "a class has no size")
        self.scorer.check_fits(self.candidate_generator)
        if self.first_stage:
            ensure(self.has_encoder, "there is a first stage, and no second")
            self.first_stage.scorer.check_fits(self._first_generator)
        if self.examples:
            self.examples.check_fits(features, classes)
        if self.index:
            self.index.labels.check(len(self.index.labels), classes)
        if self.uncodable:
            ensure(0 <= self.uncodable.number < classes, "a class is missing")

    @property
    def pooling(self) -> Pooling:
        """How the scores of classes combine into that of their ancestor."""
        if self.held_out is None:
            return "best"
        return "independent" if self.training.multi_label else "exclusive"

    @property
    def uncodable_id(self) -> str | None:
        return self.uncodable.id_in(self.taxonomy) if self.uncodable else None

    def read_rules(
        self, source: Any, encoding: str | None = None, sheet: str | None = None
    ) -> Rules | None:
        if source is None:
            return None
        return read_rules(
            source,
            taxonomy=self.taxonomy,
            columns=self.training.columns,
            multi_label=self.training.multi_label,
            uncodable=self.uncodable,
            encoding=encoding,
            sheet=sheet,
        )

    def known_classes(self) -> Bools:
        """By class: whether it can be predicted."""
        return self.candidate_generator.base().tree.leaf_of_class >= 0

    @property
    def real_classes(self) -> Bools:
        """By class: False for the one that stands for "uncodable", which users never see."""
        is_real = np.ones(len(self.taxonomy), bool)
        is_real[list(uncodable_labels(self.uncodable))] = False
        return is_real

    def real_labels(self, ids: Iterable[str]) -> list[str]:
        """Without the class that stands for "uncodable"."""
        return [id for id in ids if id != self.uncodable_id]

    def has_seen(self, documents: Documents) -> Bools:
        """By row: whether the model learnt from its text, as far as it can tell."""
        return self.seen.contains(documents) if self.seen else np.zeros(len(documents), bool)

    def evidence(self) -> tuple[Evidence, ...]:
        if isinstance(self.candidate_generator, CandidateFeaturizer):
            return self.candidate_generator.evidence
        return ()

    @property
    def has_encoder(self) -> bool:
        return any(isinstance(evidence, Embeddings) for evidence in self.evidence())

    def with_encoder_at(self, source: str) -> "Pipeline":
        """For an encoder that has moved. Its hash is checked when it is first used."""
        if not self.has_encoder:
            raise InputError("This model was trained without embeddings.")
        name, revision = split_revision(source)
        moved = []
        for evidence in self.evidence():
            if isinstance(evidence, Embeddings):
                encoder = evidence.encoder.replace(source=name, revision=revision)
                evidence = evidence.replace(encoder=encoder)
            moved.append(evidence)
        generator = self.candidate_generator.replace(evidence=tuple(moved))
        return self.replace(candidate_generator=generator)

    def query(self, content: Content, allowed: Bools | None = None) -> Query:
        """The documents as vectors, ready for the candidate generator."""
        matrix = self.featurizer.transform(content)
        return Query(matrix, content, allowed, featurizer=self.featurizer)

    @cached_property
    def _first_generator(self) -> CandidateGenerator:
        return without_encoders(self.candidate_generator)

    def rank(self, query: Query, most: int | None) -> CsrMatrix:
        """Each document's classes with their scores, best first."""
        if self.first_stage is None:
            return rank(self.candidate_generator, self.scorer, query, most)
        first = rank(self._first_generator, self.first_stage.scorer, query, most)
        unsure = np.flatnonzero(~self.first_stage.is_sure(first))
        if not len(unsure):
            return first
        full = rank(self.candidate_generator, self.scorer, query.take(unsure), most)
        positions = np.arange(len(first))
        positions[unsure] = len(first) + np.arange(len(unsure))
        return CsrMatrix.stack([first, full]).take(positions)

    def stage_for(self, query: Query) -> tuple[CandidateGenerator, Scorer]:
        """Those that `rank` takes the answer to a single document from."""
        if stage := self.first_stage:
            first = rank(self._first_generator, stage.scorer, query, None)
            if stage.is_sure(first).all():
                return self._first_generator, stage.scorer
        return self.candidate_generator, self.scorer

    def readable(self, query: Query) -> Bools:
        """By document: whether it has a known term, or anything for an encoder to read.

        Without either, the intercepts alone would choose its class.
        """
        readable = query.matrix.sizes > 0
        texts = texts_of(query.content)
        if texts is not None and self.has_encoder:
            readable |= np.array([any(map(str.isalnum, text)) for text in texts.joined()], bool)
        return readable

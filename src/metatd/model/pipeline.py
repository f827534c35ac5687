"""The stages that a document goes through, joined up and checked against each other."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from metatd.confidence.back_off import Pooling
from metatd.confidence.held_out import HeldOutResults
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError
from metatd.core.ndarrays import Bools, Indices
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.encoders.files import split_revision
from metatd.evidence.candidate_featurizer import CandidateFeaturizer
from metatd.evidence.embeddings import Embeddings
from metatd.evidence.interface import Evidence
from metatd.features.featurizer import Featurizer
from metatd.model.examples import Examples
from metatd.model.index import Index, Uncodable
from metatd.model.recipe import Recipe
from metatd.model.rules import Rules, read_rules
from metatd.model.seen_rows import SeenRows
from metatd.ranking.label_selection import LabelSelector
from metatd.ranking.scorers import Scorer
from metatd.tree.candidates import CandidateGenerator, Query


class TrainingFacts(Component):
    """What a model remembers of its training data."""

    method: str
    multi_label: bool
    documents: int
    class_sizes: Indices
    columns: Columns


class Pipeline(Component):
    taxonomy: Taxonomy
    featurizer: Featurizer
    candidate_generator: CandidateGenerator
    scorer: Scorer
    label_selector: LabelSelector
    training: TrainingFacts
    held_out: HeldOutResults | None = None  # A model has one if its scores are probabilities.
    examples: Examples | None = None
    recipe: Recipe | None = None  # Format 1 stored none.
    index: Index | None = None
    uncodable: Uncodable | None = None
    seen: SeenRows | None = None  # None before format 3, and under --min-rows.

    def __post_init__(self) -> None:
        features, classes = (
            self.candidate_generator.base().feature_count,
            self.candidate_generator.base().tree.class_count,
        )
        ensure(features == self.featurizer.width, "the classifiers have other features")
        ensure(classes == len(self.taxonomy), "the classifiers have other classes")
        ensure(classes == len(self.training.class_sizes), "a class has no size")
        self.scorer.check_fits(self.candidate_generator)
        if self.examples:
            self.examples.check_fits(features, classes)
        if self.index:
            self.index.labels.check(len(self.index.labels), classes)
        ensure(not self.uncodable or 0 <= self.uncodable.number < classes, "a class is missing")

    @property
    def pooling(self) -> Pooling:
        if self.held_out is None:
            return "best"
        return "independent" if self.training.multi_label else "exclusive"

    @property
    def uncodable_id(self) -> str | None:
        return self.taxonomy.ids[self.uncodable.number] if self.uncodable else None

    def read_rules(
        self, source: Any, encoding: str | None = None, sheet: str | None = None
    ) -> Rules | None:
        if source is None:
            return None
        own = self.taxonomy, self.training.columns, self.training.multi_label
        return read_rules(
            source, *own, self.uncodable.number if self.uncodable else None, encoding, sheet
        )

    def known_classes(self) -> Bools:
        """By class: whether it can be predicted."""
        return self.candidate_generator.base().tree.leaf_of_class >= 0

    @property
    def real_classes(self) -> Bools:
        """By class: False for the one that stands for "uncodable", which users never see."""
        is_real = np.ones(len(self.taxonomy), bool)
        if self.uncodable:
            is_real[self.uncodable.number] = False
        return is_real

    def real_labels(self, ids: Iterable[str]) -> list[str]:
        """Without the class that stands for "uncodable"."""
        return [id for id in ids if id != self.uncodable_id]

    def has_seen(self, documents: Documents) -> Bools:
        """By row: whether the model learnt from its text, as far as it can tell."""
        return self.seen.contains(documents) if self.seen else np.zeros(len(documents), bool)

    def evidence(self) -> tuple[Evidence, ...]:
        return (
            self.candidate_generator.evidence
            if isinstance(self.candidate_generator, CandidateFeaturizer)
            else ()
        )

    def with_encoder_at(self, source: str) -> "Pipeline":
        """For an encoder that has moved. Its hash is checked when it is first used."""
        if not any(isinstance(evidence, Embeddings) for evidence in self.evidence()):
            raise InputError("This model was trained without embeddings.")
        name, revision = split_revision(source)
        moved = [
            e.replace(encoder=e.encoder.replace(source=name, revision=revision))
            if isinstance(e, Embeddings)
            else e
            for e in self.evidence()
        ]
        return self.replace(
            candidate_generator=self.candidate_generator.replace(evidence=tuple(moved))
        )

    def query(self, content: Content, allowed: Bools | None = None) -> Query:
        matrix, terms = self.featurizer.read(content)
        return Query(matrix, content, allowed, None, self.featurizer, terms)

    def readable(self, query: Query) -> Bools:
        """With no known term only the intercepts would speak, unless an encoder reads the text."""
        readable = query.matrix.sizes > 0
        encodes = any(isinstance(evidence, Embeddings) for evidence in self.evidence())
        if encodes and isinstance(query.content, Texts):
            readable |= np.array([any(map(str.isalnum, t)) for t in query.content.joined()], bool)
        return readable

"""How well a class's name, or one of its synonyms, matches the text."""

from itertools import chain
from typing import ClassVar, Self

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats, Indices, offsets_of
from metatd.core.sparse import SUM, CsrMatrix, CsrPattern
from metatd.data.documents import Texts
from metatd.evidence.interface import (
    Evidence,
    EvidenceBatch,
    TrainingData,
    check_counts,
    names_with_relative,
)
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.analysers import TextAnalyser
from metatd.features.configs import config_for_names
from metatd.features.featurizer import Featurizer
from metatd.features.name_parts import phrases_of
from metatd.features.vocabulary import fit_featurizer
from metatd.tree.candidates import Query

_IDF_SAMPLE_SIZE = 4000


class Names(Evidence):
    """A phrase is a class's whole name, a part of it, or a synonym."""

    featurizer: Featurizer  # Knows only the names' terms, so that long texts can afford n-grams.
    phrases: PackedRows  # Phrases by terms.
    postings: PackedRows | None  # None for long texts, where key phrases propose names faster.
    class_phrases: CsrPattern  # Classes by phrases.
    idf_masses: Floats  # For each phrase, how much rare wording it has.
    title: int | None  # A text column that is also matched alone.
    proposals: int = 12
    min_relative_weight: float = 0.0  # See `nearest`.

    uses_labels: ClassVar[bool] = False

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        taxonomy = data.taxonomy
        phrases_by_class = [
            phrases_of(name, synonyms) if is_predictable else []
            for name, synonyms, is_predictable in zip(
                taxonomy.names, taxonomy.synonyms, data.known, strict=True
            )
        ]
        phrases = Texts((tuple(chain.from_iterable(phrases_by_class)),))
        analyser = data.featurizer.config.analyser
        if not isinstance(analyser, TextAnalyser) or not len(phrases):
            return None

        sample = data.sample or phrases
        featurizer = _fit_name_featurizer(phrases, sample)
        vectors = featurizer.transform(phrases)
        squared_idfs = featurizer.factors[vectors.indices] ** 2
        offsets = offsets_of([len(class_phrases) for class_phrases in phrases_by_class])
        pruning = data.pruning
        postings = None
        if pruning.names_propose or not data.phrases:
            postings = postings_of(
                vectors, pruning.name_postings, None, pruning.name_term_share, pruning.bits
            )
        return cls(
            featurizer=featurizer,
            phrases=PackedRows.of(vectors, pruning.bits),
            postings=postings,
            class_phrases=CsrPattern(
                offsets, np.arange(len(phrases), dtype=np.int32), len(phrases)
            ),
            idf_masses=np.log1p(vectors.reduce(squared_idfs, SUM) / 50),
            title=analyser.title_column if analyser.columns > 1 else None,
            min_relative_weight=pruning.name_product_share,
        )

    def check_fits(self, features: int, classes: int) -> None:
        self.class_phrases.check(classes, len(self.phrases))
        self.phrases.check(len(self.class_phrases.indices), self.featurizer.width)
        if self.postings is not None:
            self.postings.check(self.featurizer.width, len(self.phrases))
        ensure(len(self.idf_masses) == len(self.phrases), "a phrase has no mass")
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        names = [
            *names_with_relative("name cosine", "name found", "rare wording found"),
            "name near the start",
            "name near the end",
            "name's words found",
            "name's word pairs found",
            "name's n-grams found",
            "whole name cosine",
            "whole name found",
            *names_with_relative("text found in the name"),
        ]
        if self.title is None:
            return names
        return names + [f"{name}, in the title" for name in names]

    @cached_property
    def _phrase_classes(self) -> Indices:
        return self.class_phrases.row_numbers().astype(np.int32)

    def compute(self, query: Query) -> EvidenceBatch:
        texts = query.texts
        views = [self.featurizer.transform(texts)]
        column_count = len(texts.columns)
        if self.title is not None and column_count > 1 and self.title < column_count:
            views.append(self.featurizer.transform(texts.column(self.title)))
        kernels = [
            native.name_findings(
                view.matrix,
                self.phrases.kernel,
                self.class_phrases.pattern,
                self.idf_masses,
                self.featurizer.groups,
            )
            for view in views
        ]
        if self.title is not None and len(kernels) == 1:
            kernels.append(kernels[0])  # A text that came without a title serves as its title too.
        if self.postings is None:
            return EvidenceBatch(kernels=kernels)

        allowed = None if query.allowed is None else query.allowed[self._phrase_classes]
        proposals = []
        for view in views:
            phrases = nearest(
                view, self.postings, self.proposals, allowed, self.min_relative_weight
            )
            classes = self._phrase_classes[phrases.indices]
            proposals.append(
                CsrMatrix(phrases.offsets, classes, len(self.class_phrases), phrases.values)
            )
        return EvidenceBatch(kernels=kernels, proposals=proposals)


def _fit_name_featurizer(phrases: Texts, sample: Texts) -> Featurizer:
    """Each term's IDF is the mean of those among the names and among the documents.

    A name that is an everyday word in the documents says little, however rare it is among names.
    """
    config = config_for_names(phrases)
    among_names, _ = fit_featurizer(config, [phrases], Executor(1))
    documents = sample.take(np.arange(0, len(sample), 1 + len(sample) // _IDF_SAMPLE_SIZE))
    frequencies = np.append(among_names.transform(documents).column_sizes(), 0)
    factors = (among_names.factors + config.factors(frequencies, len(documents))) / 2
    return Featurizer(config, among_names.hashes, factors)

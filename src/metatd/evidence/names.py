"""How well a class's name, or one of its synonyms, matches the text."""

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
    Findings,
    TrainingData,
    check_counts,
    names_with_context,
)
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.analysers import TextAnalyser
from metatd.features.configs import are_long, scheme_for_names
from metatd.features.featurizer import Featurizer
from metatd.features.name_parts import phrases_of
from metatd.features.vocabulary import fit_featurizer
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 100
_SLIGHT = 0.05
_SAMPLE = 4000


class Names(Evidence):
    featurizer: Featurizer  # Of the names' own terms, so that long texts can afford n-grams.
    phrases: PackedRows
    postings: PackedRows | None  # In a long text, key phrases find the names more quickly.
    class_phrases: CsrPattern
    idf_masses: Floats  # Of each phrase: how much rare wording it has.
    title: int | None  # A text column that is also matched alone.
    proposals: int = 12
    min_relative_weight: float = 0.0  # See `nearest`.

    uses_labels: ClassVar[bool] = False

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        taxonomy, sample = data.taxonomy, data.sample
        phrases = [
            phrases_of(name, synonyms) if known else []
            for name, synonyms, known in zip(
                taxonomy.names, taxonomy.synonyms, data.known, strict=True
            )
        ]
        texts = Texts((tuple(phrase for own in phrases for phrase in own),))
        analyser = data.featurizer.config.analyser
        if not isinstance(analyser, TextAnalyser) or not len(texts):
            return None
        config = scheme_for_names(texts)
        named, _ = fit_featurizer(config, [texts], Executor(1))
        sample = sample or texts
        # Rarity counts among the documents too: a name that is an everyday word says little.
        some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _SAMPLE))
        frequencies = np.append(named.transform(some).column_sizes(), 0)
        factors = (named.factors + config.factors(frequencies, len(some))) / 2
        featurizer = Featurizer(config, named.hashes, factors)
        vectors = featurizer.transform(texts)
        idf_masses = np.log1p(vectors.reduce(factors[vectors.indices] ** 2, SUM) / 50)
        offsets = offsets_of([len(own) for own in phrases])
        class_phrases = CsrPattern(offsets, np.arange(len(texts), dtype=np.int32), len(texts))
        by_phrases = data.is_sparing and data.phrases and are_long(sample)
        postings = None if by_phrases else postings_of(vectors, _LONGEST_POSTINGS)
        title = analyser.title_column if analyser.columns > 1 else None
        return cls(
            featurizer,
            PackedRows.of(vectors),
            postings,
            class_phrases,
            idf_masses,
            title,
            min_relative_weight=_SLIGHT * data.is_sparing,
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
            *names_with_context("name cosine", "name found", "rare wording found"),
            *(f"name near the {end}" for end in ("start", "end")),
            *(f"name's {terms} found" for terms in ("words", "word pairs", "n-grams")),
            *("whole name cosine", "whole name found"),
            *names_with_context("text found in the name"),
        ]
        return names if self.title is None else names + [f"{n}, in the title" for n in names]

    @cached_property
    def _classes(self) -> Indices:
        return self.class_phrases.row_numbers().astype(np.int32)

    def compute(self, query: Query) -> Findings:
        assert isinstance(query.content, Texts)
        views = [self.featurizer.transform(query.content)]
        if self.title is not None and self.title < len(query.content.columns) > 1:
            views.append(self.featurizer.transform(query.content.column(self.title)))
        own = (
            self.phrases.kernel,
            self.class_phrases.pattern,
            self.idf_masses,
            self.featurizer.groups,
        )
        found = [native.name_findings(view.matrix, *own) for view in views]
        if self.title is not None and len(found) == 1:
            found *= 2
        if self.postings is None:
            return Findings(found)
        allowed = None if query.allowed is None else query.allowed[self._classes]
        near = (
            nearest(v, self.postings, self.proposals, allowed, self.min_relative_weight)
            for v in views
        )
        classes = len(self.class_phrases)
        return Findings(
            found, [CsrMatrix(n.offsets, self._classes[n.indices], classes, n.values) for n in near]
        )

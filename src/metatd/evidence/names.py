"""How well a class's name, or one of its synonyms, matches the text."""

from typing import ClassVar, Self

import numpy as np

from metatd.core.arrays import FIRST, MAXIMUM, SUM, Floats, Indices, Lists, Rows, offsets_of
from metatd.core.caching import cached_property
from metatd.core.jobs.executor import Executor
from metatd.core.parts import ensure
from metatd.data.documents import Texts
from metatd.evidence.interface import (
    Evidence,
    Findings,
    Signals,
    TrainingData,
    check_counts,
    names_with_context,
    with_context,
)
from metatd.evidence.postings import nearest, overlaps, postings_of
from metatd.features.analysers import TextAnalyser
from metatd.features.featurizer import Featurizer, fit_featurizer
from metatd.features.name_parts import phrases_of
from metatd.features.schemes import WORDS, scheme_for_names
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 100
_GROUPS = 3
_SAMPLE = 4000


class Names(Evidence):
    featurizer: Featurizer  # Of the names' own terms, so that long texts can afford n-grams.
    phrases: Rows
    postings: Rows
    class_phrases: Lists
    masses: Floats  # Of each phrase: how much rare wording it has.
    title: int | None  # A text column that is also matched alone.
    proposals: int = 12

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
        analyser = data.featurizer.scheme.analyser
        if not isinstance(analyser, TextAnalyser) or not len(texts):
            return None
        scheme = scheme_for_names(texts)
        named, _ = fit_featurizer(scheme, [texts], Executor(1))
        sample = sample or texts
        # Rarity counts among the documents too: a name that is an everyday word says little.
        some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _SAMPLE))
        frequencies = np.append(named.transform(some).column_sizes(), 0)
        factors = (named.factors + scheme.factors(frequencies, len(some))) / 2
        featurizer = Featurizer(scheme, named.hashes, factors)
        vectors = featurizer.transform(texts)
        masses = np.log1p(vectors.reduce(factors[vectors.indices] ** 2, SUM) / 50)
        offsets = offsets_of([len(own) for own in phrases])
        class_phrases = Lists(offsets, np.arange(len(texts), dtype=np.int32), len(texts))
        postings = postings_of(vectors, _LONGEST_POSTINGS)
        title = analyser.lead if analyser.columns > 1 else None
        return cls(featurizer, vectors, postings, class_phrases, masses, title)

    def check_fits(self, features: int, classes: int) -> None:
        self.class_phrases.check(classes, len(self.phrases))
        self.phrases.check(len(self.class_phrases.indices), self.featurizer.width)
        self.postings.check(self.featurizer.width, len(self.phrases))
        ensure(len(self.masses) == len(self.phrases), "a phrase has no mass")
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
        return self.class_phrases.owners().astype(np.int32)

    def examine(self, query: Query) -> Findings:
        assert isinstance(query.content, Texts)
        columns, views = query.content.columns, [self.featurizer.transform(query.content)]
        if self.title is not None and self.title < len(columns) > 1:
            views.append(self.featurizer.transform(Texts((columns[self.title],))))
        allowed = None if query.allowed is None else query.allowed[self._classes]
        found = [nearest(view, self.postings, self.proposals, allowed) for view in views]
        proposals = [
            Lists(f.offsets, self._classes[f.indices], len(self.class_phrases)) for f in found
        ]

        def signals(candidates: Rows) -> Signals:
            own = self.class_phrases.take(candidates.indices)
            each = [self._signals(view, candidates, own) for view in views]
            if self.title is None:
                return each[0]
            return each[0] | {f"{name}, in the title": values for name, values in each[-1].items()}

        return Findings(proposals, signals)

    def _signals(self, view: Rows, candidates: Rows, own: Lists) -> Signals:
        pairs, groups = (
            Lists(own.offsets[candidates.offsets], own.indices, own.width),
            self.featurizer.groups,
        )
        found = overlaps(view, pairs, self.phrases, groups, _GROUPS)
        cosine, share = found.totals[:2]
        place = found.places[WORDS]
        words = pairs.spread(view.reduce(groups[view.indices] == WORDS, SUM))
        sure = (place > 0) * share**2
        by_phrase = [
            cosine,
            share,
            share**3 * self.masses[own.indices],
            sure / np.sqrt(np.maximum(place, 1)),
            sure / (1 + np.maximum(words - place, 0)),
            *found.item_masses,
        ]
        best = own.reduce(np.array(by_phrase), MAXIMUM)
        whole = own.reduce(found.totals[:3], FIRST)  # A class's first phrase is its whole name.
        return {
            **with_context("name cosine", best[0], candidates),
            **with_context("name found", best[1], candidates),
            **with_context("rare wording found", best[2], candidates),
            "name near the start": best[3],
            "name near the end": best[4],
            "name's words found": best[5],
            "name's word pairs found": best[6],
            "name's n-grams found": best[7],
            "whole name cosine": whole[0],
            "whole name found": whole[1],
            **with_context("text found in the name", whole[2], candidates),
        }

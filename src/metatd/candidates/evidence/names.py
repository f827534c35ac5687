"""How well a class's name, or one of its synonyms, matches the text."""

import re
from functools import cached_property

import numpy as np

from metatd.arrays import Floats, Indices, Lists, Rows, offsets_of
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.evidence import Evidence, Findings, Material, Signals, with_context
from metatd.candidates.evidence.index import nearest, overlaps, postings_of
from metatd.documents import Texts
from metatd.features.analysers import TextAnalyser
from metatd.features.featurizer import Featurizer, fit_featurizer
from metatd.features.schemes import scheme_for_names
from metatd.jobs.executor import Executor
from metatd.parts import ensure

_LONGEST_POSTINGS = 100
_PROPOSALS = 12
_GROUPS = 3
_SAMPLE = 4000
_PHRASE_BREAK = re.compile(r"--|[,;:()\[\]<>/、，；：．（）［］〈〉]| - ")


def phrases_of(name: str, synonyms: str) -> list[str]:
    pieces = [piece.strip() for piece in _PHRASE_BREAK.split(name)]
    return list(dict.fromkeys(filter(None, [name, *pieces, *synonyms.splitlines()])))


class Names(Evidence, kind="names"):
    featurizer: Featurizer  # Of the names' own terms, so that long texts can afford n-grams.
    phrases: Rows
    postings: Rows
    class_phrases: Lists
    masses: Floats  # Of each phrase: how much rare wording it has.
    title: int | None  # A text column that is also matched alone.

    def check_fits(self, features: int, classes: int) -> None:
        self.class_phrases.check(classes, len(self.phrases))
        self.phrases.check(len(self.class_phrases.indices), self.featurizer.width)
        self.postings.check(self.featurizer.width, len(self.phrases))
        ensure(len(self.masses) == len(self.phrases), "a phrase has no mass")

    @cached_property
    def _classes(self) -> Indices:
        return self.class_phrases.owners().astype(np.int32)

    def examine(self, query: Query) -> Findings:
        assert isinstance(query.content, Texts)
        views = {"": self.featurizer.transform(query.content)}
        if self.title is not None:
            title = Texts(
                query.content.columns[self.title : self.title + 1] or query.content.columns
            )
            views[", in the title"] = (
                self.featurizer.transform(title) if len(query.content.columns) > 1 else views[""]
            )
        allowed = None if query.allowed is None else query.allowed[self._classes]
        found = [nearest(view, self.postings, _PROPOSALS, allowed) for view in views.values()]
        width = len(self.class_phrases)
        keys = np.concatenate([f.owners() * width + self._classes[f.indices] for f in found])

        def signals(candidates: Rows) -> Signals:
            return {
                f"{signal}{where}": values
                for where, view in views.items()
                for signal, values in self._signals(view, candidates).items()
            }

        return Findings(Lists.from_keys(keys, len(query.matrix), width), signals)

    def _signals(self, view: Rows, candidates: Rows) -> Signals:
        own = self.class_phrases.take(candidates.indices)
        pairs = Lists(own.offsets[candidates.offsets], own.indices, own.width)
        found = overlaps(view, pairs, self.phrases, self.featurizer.groups, _GROUPS)

        def best(values: Floats) -> Floats:
            return Rows(own.offsets, own.indices, own.width, values).reduce(np.maximum)

        def whole(values: Floats) -> Floats:
            return np.where(own.sizes > 0, np.append(values, 0)[own.offsets[:-1]], 0)

        cosine, share = found.dots.sum(axis=0), found.item_masses.sum(axis=0)
        words = np.repeat(
            view.with_values((self.featurizer.groups[view.indices] == 0).astype(np.float32)).reduce(
                np.add
            ),
            pairs.sizes,
        )
        sure = (found.places[0] > 0) * share**2
        return {
            **with_context("name cosine", best(cosine), candidates),
            **with_context("name found", best(share), candidates),
            **with_context(
                "rare wording found", best(share**3 * self.masses[own.indices]), candidates
            ),
            "whole name cosine": whole(cosine),
            "whole name found": whole(share),
            "name's words found": best(found.item_masses[0]),
            "name's word pairs found": best(found.item_masses[1]),
            "name's n-grams found": best(found.item_masses[2]),
            **with_context(
                "text found in the name", whole(found.query_masses.sum(axis=0)), candidates
            ),
            "name near the start": best(sure / np.sqrt(np.maximum(found.places[0], 1))),
            "name near the end": best(sure / (1 + np.maximum(words - found.places[0], 0))),
        }


def learn_names(material: Material) -> Names | None:
    taxonomy, sample = material.taxonomy, material.sample
    phrases = [
        phrases_of(name, synonyms) if known else []
        for name, synonyms, known in zip(
            taxonomy.names, taxonomy.synonyms, material.known, strict=True
        )
    ]
    texts = Texts((tuple(phrase for own in phrases for phrase in own),))
    if sample is None or not len(texts):
        return None
    scheme = scheme_for_names(texts)
    named, _ = fit_featurizer(scheme, [texts], Executor(1))
    # A term's rarity counts among the documents too: a name that is an everyday word says little.
    some = sample.take(np.arange(0, len(sample), 1 + len(sample) // _SAMPLE))
    frequencies = np.append(named.transform(some).column_sizes(), 0)
    factors = (named.factors + scheme.factors(frequencies, len(some))) / 2
    featurizer = Featurizer(scheme, named.hashes, factors)
    vectors = featurizer.transform(texts)
    masses = np.log1p(vectors.with_values(factors[vectors.indices] ** 2).reduce(np.add) / 50)
    offsets = offsets_of([len(own) for own in phrases])
    class_phrases = Lists(offsets, np.arange(len(texts), dtype=np.int32), len(texts))
    postings = postings_of(vectors, _LONGEST_POSTINGS)
    analyser = material.featurizer.scheme.analyser
    title = analyser.lead if isinstance(analyser, TextAnalyser) and analyser.columns > 1 else None
    return Names(featurizer, vectors, postings, class_phrases, masses, title)

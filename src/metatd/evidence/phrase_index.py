"""Phrases that can be found in a text, each with the classes that it points to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Indices, ranges
from metatd.core.sparse import CsrMatrix, CsrPattern

_PLACED = ("in all its places", "in the title", "near the start", "outside longer ones")


class Matches(NamedTuple):
    forms: CsrPattern  # By text.
    firsts: Indices  # The places of each one's first and last word.
    lasts: Indices


class Phrases(Component):
    """cpp/evidence/phrases.hpp describes the fields, and the forms that a phrase can be found in."""

    words: CsrPattern
    anchors: NDArray[np.uint8]
    reaches: NDArray[np.uint8]

    @cached_property
    def candidate_generator(self) -> native.PhraseFinder:
        return native.PhraseFinder(self.words.pattern, self.anchors, self.reaches)

    def find(self, texts: CsrPattern) -> Matches:
        offsets, forms, firsts, lasts = self.candidate_generator.find(
            texts.pattern, stop_flag.get()
        )
        return Matches(CsrPattern(offsets, forms, 2 * len(self.words)), firsts, lasts)


class PhraseIndex(Component):
    source: str  # "learnt" or "given".
    phrases: Phrases
    links: CsrPattern  # By form: classes.
    # For each link, one strength of each kind, from 0 to 255. The first is the root of the share
    # of the texts with that form that have the class.
    strengths: NDArray[np.uint8]
    kinds: tuple[str, ...]

    def check_fits(self, classes: int) -> None:
        _ = self.phrases.candidate_generator
        self.links.check(2 * len(self.phrases.words), classes)
        whole = len(self.strengths) == len(self.links.indices) * len(self.kinds)
        ensure(whole and self.kinds, "a phrase has no strength")

    def precisions(self, forms: Indices) -> CsrMatrix:
        """For each form, its classes, with the share of its texts that has each."""
        places = ranges(self.links.offsets[forms], (own := self.links.take(forms)).sizes)
        return own.as_rows((self.strengths[places * len(self.kinds)] / np.float32(255)) ** 2)

    def signal_names(self) -> list[str]:
        return [f"{self.source} phrase, {kind}" for kind in (*self.kinds, *_PLACED)]

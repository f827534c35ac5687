"""Phrases that can be found in a text, each with the classes that it points to.

A phrase has two *forms*. Form 2p is phrase p with its words in a row, and form 2p + 1 is the same
words merely near each other.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Indices, ranges
from metatd.core.sparse import CsrMatrix, CsrPattern

_POSITION_SIGNALS = ("in all its places", "in the title", "near the start", "outside longer ones")


class Matches(NamedTuple):
    forms: CsrPattern  # By text.
    firsts: Indices  # The positions of each match's first and last word.
    lasts: Indices


class Phrases(Component):
    """cpp/evidence/phrases.hpp describes the search."""

    words: CsrPattern
    anchors: NDArray[np.uint8]  # The position of each phrase's rarest word, by which it is found.
    reaches: NDArray[np.uint8]  # How far from that its other words may be, when not in a row.

    @cached_property
    def kernel(self) -> native.PhraseFinder:
        return native.PhraseFinder(self.words.pattern, self.anchors, self.reaches)

    def find(self, texts: CsrPattern) -> Matches:
        offsets, forms, firsts, lasts = self.kernel.find(texts.pattern, stop_flag.get())
        return Matches(CsrPattern(offsets, forms, 2 * len(self.words)), firsts, lasts)


class PhraseIndex(Component):
    source: str  # "learnt" or "given".
    phrases: Phrases
    links: CsrPattern  # By form: classes.
    # Links by `kinds`, flattened, from 0 to 255. The first kind is the square root of the link's
    # precision: the share of the texts with that form that have the class.
    strengths: NDArray[np.uint8]
    kinds: tuple[str, ...]

    def check_fits(self, classes: int) -> None:
        _ = self.phrases.kernel
        self.links.check(2 * len(self.phrases.words), classes)
        is_complete = len(self.strengths) == len(self.links.indices) * len(self.kinds)
        ensure(is_complete and self.kinds, "a phrase has no strength")

    def precisions(self, forms: Indices) -> CsrMatrix:
        """For each form, its classes, each with the precision of the link."""
        links = self.links.take(forms)
        positions = ranges(self.links.offsets[forms], links.sizes)
        return links.as_rows((self.strengths[positions * len(self.kinds)] / np.float32(255)) ** 2)

    def signal_names(self) -> list[str]:
        return [f"{self.source} phrase, {kind}" for kind in (*self.kinds, *_POSITION_SIGNALS)]

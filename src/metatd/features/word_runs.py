"""Texts as runs of words, in which phrases can be looked for."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Indices, Offsets, offsets_of
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Texts
from metatd.features.alphabet import Alphabet, installed_alphabet
from metatd.features.configs import is_unspaced

_LATIN_WITH_ACCENTS = range(0xC0, 0x250)
_SAMPLE, _COMMON, _LEAST_COMMON, _SHORT = 1000, 0.004, 30, 3
_MOST_WORDS = 30_000_000


@cache
def _without_accents() -> Alphabet:
    table = installed_alphabet().table.copy()
    for point in _LATIN_WITH_ACCENTS:
        table[point] = ord(unicodedata.normalize("NFD", chr(table[point]))[0])
    return Alphabet.of(table)


class WordReader(Component):
    """A word loses its case, accents and ending, so that a phrase matches when inflected."""

    title_column: int = 0  # The column that is read first: the title, if there is one.
    alphabet: Alphabet = field(default_factory=_without_accents)
    # Plurals, genders and cases are made of these in most languages of Europe. No list is needed.
    endings: str = "aeinorsy"
    shortest_stem: int = 5
    # The keys of the words that are left out, so that a phrase reaches across them.
    skipped: Indices = field(default_factory=lambda: np.zeros(0, np.int32))

    def __post_init__(self) -> None:
        ensure(self.title_column >= 0 and 0 < self.shortest_stem < 1000, "a bad rule for words")

    @classmethod
    def for_texts(cls, sample: Texts, title_column: int) -> "WordReader":
        """It skips the short words that make up much of the sample, such as "of" and "the"."""
        texts = sample.joined()[:_SAMPLE]
        counts = Counter(" ".join(installed_alphabet().plain(texts)).split())
        least = max(_COMMON * counts.total(), _LEAST_COMMON)
        common = [w for w, n in counts.items() if n > least and len(w) <= _SHORT and w.isalpha()]
        reader = cls(title_column)
        keys = reader.read(Texts((tuple(w for w in common if not is_unspaced(w)),))).indices
        return reader.replace(skipped=np.unique(keys))

    @cached_property
    def _endings(self) -> NDArray[np.uint8]:
        return np.array([chr(point) in self.endings for point in range(128)], np.uint8)

    def _order(self, texts: Texts) -> list[int]:
        return sorted(range(len(texts.columns)), key=lambda column: column != self.title_column)

    def _read(self, texts: Texts, with_spans: bool) -> tuple[Offsets, Indices, Indices]:
        columns = [texts.normal[column] for column in self._order(texts)]
        rule = self.alphabet.table, self._endings, self.shortest_stem, self.skipped
        return native.read_words(columns, *rule, with_spans, stop_flag.get())

    def read(self, texts: Texts) -> CsrPattern:
        """cpp/evidence/phrases.hpp describes the keys."""
        offsets, keys, _ = self._read(texts, False)
        return CsrPattern(offsets, keys, native.WORD_KEYS)

    def place(self, text: Texts, first: int, last: int) -> tuple[int, int, int]:
        """The column, start and end of some of one text's words, as it was written."""
        _, keys, spans = self._read(text, True)
        ends = np.flatnonzero(keys == native.COLUMN_END)
        # Words that are only near each other may stand in two columns. The first part is shown.
        last = int(np.append(ends[ends > first] - 1, last).min())
        column = self._order(text)[np.count_nonzero(ends < first)]
        written = text.columns[column][0]
        places = range(len(written) + 1)

        def normal_length(place: int) -> int:
            return len(unicodedata.normalize("NFKC", written[:place]))

        start = bisect_right(places, spans[2 * first], key=normal_length) - 1
        end = bisect_left(places, spans[2 * last + 1] + 1, key=normal_length) - 1
        return column, start, end


@dataclass
class WordStore:
    """The words of a stream of rows; of every second or fourth one, and so on, if they are many."""

    reader: WordReader
    _parts: list[tuple[Indices, CsrPattern]] = field(default_factory=list)
    _count: int = 0
    _stride: int = 1

    def add(self, texts: Texts) -> None:
        rows = np.arange(self._count, self._count + len(texts), dtype=np.int32)
        kept = np.flatnonzero(rows % self._stride == 0)
        self._parts.append(
            (rows[kept], self.reader.read(texts if self._stride == 1 else texts.take(kept)))
        )
        self._count += len(texts)
        if sum(len(words.indices) for _, words in self._parts) > _MOST_WORDS:
            self._stride *= 2
            self._parts = [
                (rows[kept], words.take(kept))
                for rows, words in self._parts
                for kept in [np.flatnonzero(rows % self._stride == 0)]
            ]

    def joined(self) -> tuple[Indices, CsrPattern]:
        """The rows that were kept, and their words."""
        rows, parts = zip(*self._parts, strict=True)
        offsets = offsets_of(np.concatenate([words.sizes for words in parts]))
        keys = np.concatenate([words.indices for words in parts])
        return np.concatenate(rows), CsrPattern(offsets, keys, native.WORD_KEYS)

"""Texts as sequences of words, in which phrases can be looked for."""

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
# A word is skipped if it is this short, and this common in a sample of the texts.
_SAMPLE_SIZE = 1000
_SKIPPED_MAX_LENGTH = 3
_SKIPPED_MIN_SHARE = 0.004
_SKIPPED_MIN_COUNT = 30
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
        texts = sample.joined()[:_SAMPLE_SIZE]
        counts = Counter(" ".join(installed_alphabet().plain(texts)).split())
        threshold = max(_SKIPPED_MIN_SHARE * counts.total(), _SKIPPED_MIN_COUNT)
        common = [word for word, count in counts.items() if count > threshold]
        skipped = tuple(
            word
            for word in common
            if len(word) <= _SKIPPED_MAX_LENGTH and word.isalpha() and not is_unspaced(word)
        )
        reader = cls(title_column)
        return reader.replace(skipped=np.unique(reader.read(Texts((skipped,))).indices))

    @cached_property
    def _endings(self) -> NDArray[np.uint8]:
        return np.array([chr(point) in self.endings for point in range(128)], np.uint8)

    def _column_order(self, texts: Texts) -> list[int]:
        return sorted(range(len(texts.columns)), key=lambda column: column != self.title_column)

    def _read(self, texts: Texts, with_spans: bool) -> tuple[Offsets, Indices, Indices]:
        columns = [texts.normal[column] for column in self._column_order(texts)]
        return native.read_words(
            columns,
            self.alphabet.table,
            self._endings,
            self.shortest_stem,
            self.skipped,
            with_spans,
            stop_flag.get(),
        )

    def read(self, texts: Texts) -> CsrPattern:
        """For each text, a key for each of its words. cpp/evidence/phrases.hpp describes them."""
        offsets, keys, _ = self._read(texts, with_spans=False)
        return CsrPattern(offsets, keys, native.WORD_KEYS)

    def locate(self, text: Texts, first: int, last: int) -> tuple[int, int, int]:
        """The column, start and end of words `first` to `last` in one text, as it was written."""
        _, keys, spans = self._read(text, with_spans=True)
        column_ends = np.flatnonzero(keys == native.COLUMN_END)
        # Words that are only near each other may lie in two columns. The first part is shown.
        last = int(np.append(column_ends[column_ends > first] - 1, last).min())
        column = self._column_order(text)[np.count_nonzero(column_ends < first)]
        written = text.columns[column][0]

        # The spans count characters of the normalised text, which may be longer or shorter.
        def normalised_position(position: int) -> int:
            return len(unicodedata.normalize("NFKC", written[:position]))

        positions = range(len(written) + 1)
        start = bisect_right(positions, spans[2 * first], key=normalised_position) - 1
        end = bisect_left(positions, spans[2 * last + 1] + 1, key=normalised_position) - 1
        return column, start, end


@dataclass
class WordStore:
    """The words of a stream of rows. Whenever they grow too many, it drops every second row."""

    reader: WordReader
    _parts: list[tuple[Indices, CsrPattern]] = field(default_factory=list)
    _stride: int = 1

    def wanted(self, rows: Indices) -> Offsets:
        """The positions of those rows whose words it would keep now."""
        return np.flatnonzero(rows % self._stride == 0)

    def add(self, rows: Indices, words: CsrPattern) -> None:
        kept = self.wanted(rows)
        self._parts.append((rows[kept], words if len(kept) == len(rows) else words.take(kept)))
        if sum(len(words.indices) for _, words in self._parts) > _MOST_WORDS:
            self._halve()

    def _halve(self) -> None:
        self._stride *= 2
        for index, (rows, words) in enumerate(self._parts):
            kept = self.wanted(rows)
            self._parts[index] = rows[kept], words.take(kept)

    def joined(self) -> tuple[Indices, CsrPattern]:
        """The rows that were kept, and their words."""
        rows, parts = zip(*self._parts, strict=True)
        offsets = offsets_of(np.concatenate([words.sizes for words in parts]))
        keys = np.concatenate([words.indices for words in parts])
        return np.concatenate(rows), CsrPattern(offsets, keys, native.WORD_KEYS)

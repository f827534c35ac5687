"""From a batch of documents to counts of its terms. A term is known by a 64-bit hash."""

import unicodedata
from abc import abstractmethod
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.arrays import Hashes, Rows
from metatd.caching import cached_property
from metatd.documents import Content, Texts
from metatd.errors import InputError
from metatd.features.languages import Language
from metatd.kernels import native, stop_flag
from metatd.parts import Part, ensure

ALL_WORDS = 2**31 - 1
WORD_GROUP = 0
_LONGEST_GRAM = 16
_MOST_COLUMNS = 1000


class TermCounts(NamedTuple):
    counts: Rows  # Over the batch's own terms.
    hashes: Hashes
    spellings: list[str]


class Analyser(Part):
    @abstractmethod
    def count(self, content: Content, spell: bool = False) -> TermCounts:
        """With `spell`, each term comes with its spelling."""

    def groups(self, hashes: Hashes) -> NDArray[np.uint8]:
        return (hashes >> np.uint64(native.GROUP_SHIFT)).astype(np.uint8)


class ColumnAnalyser(Analyser, kind="columns"):
    """For documents that are vectors already. Only the columns in use cost memory."""

    def count(self, content: Content, spell: bool = False) -> TermCounts:
        if isinstance(content, Texts):
            raise InputError("This model was trained on numbered features, and cannot read text.")
        table = native.TermTable()
        terms = table.add(content.indices.astype(np.uint64))
        hashes = table.hashes()
        spellings = [f"feature {column}" for column in hashes.tolist()] if spell else []
        return TermCounts(
            Rows(content.offsets, terms, len(hashes), content.values), hashes, spellings
        )


class TermRule(Part, kind="term rule"):
    """One kind of term, taken from one text column. cpp/terms.hpp describes the fields."""

    column: int
    terms: str
    group: int = WORD_GROUP
    weight: float = 1.0
    shortest: int = 0
    longest: int = 0
    word_limit: int = ALL_WORDS

    def __post_init__(self) -> None:
        ensure(self.terms in native.TermKind.__members__, "an unknown kind of term")
        ensure(0 <= self.shortest <= self.longest <= _LONGEST_GRAM, "bad n-gram lengths")
        ensure(0 <= self.group < native.GROUPS and 0 < self.weight < 1e6, "a bad term group")
        ensure(0 <= self.word_limit <= ALL_WORDS, "a bad word limit")

    def for_kernel(self) -> native.TermRule:
        kind = native.TermKind[self.terms]
        return native.TermRule(
            self.column, kind, self.group, self.weight, self.shortest, self.longest, self.word_limit
        )


class TextAnalyser(Analyser, kind="text"):
    columns: int
    rules: tuple[TermRule, ...]
    language: Language | None = None
    lead: int = 0  # The column for a text that comes alone, such as a class's name.

    def __post_init__(self) -> None:
        if self.columns > _MOST_COLUMNS:
            raise InputError(
                f"There are {self.columns} text columns; the limit is {_MOST_COLUMNS}."
            )
        ensure(0 <= self.lead < self.columns, "there is no text column")
        ensure(all(0 <= rule.column < self.columns for rule in self.rules), "a rule has no column")

    @cached_property
    def _kernel_rules(self) -> list[native.TermRule]:
        return [rule.for_kernel() for rule in self.rules]

    def count(self, content: Content, spell: bool = False) -> TermCounts:
        if not isinstance(content, Texts):
            raise InputError("This model was trained on text, and cannot read numbered features.")
        stems = self.language is not None and self.language.stems
        arrays, hashes, spellings = native.count_terms(
            self._prepare(content), self._kernel_rules, folding(), spell or stems, stop_flag.get()
        )
        terms = TermCounts(Rows.from_kernel(arrays, len(hashes)), hashes, spellings)
        return self._stem(terms, self.language) if self.language and stems else terms

    def _prepare(self, texts: Texts) -> list[tuple[str, ...]]:
        columns = texts.in_columns(self.columns, self.lead).columns
        normal = [tuple([unicodedata.normalize("NFKC", text) for text in c]) for c in columns]
        return [self.language.segment(column) for column in normal] if self.language else normal

    def _stem(self, terms: TermCounts, language: Language) -> TermCounts:
        """Stems each distinct word of the batch once, and merges the counts."""
        words = np.flatnonzero(self.groups(terms.hashes) == WORD_GROUP)
        stems = language.stem([terms.spellings[word] for word in words.tolist()])
        hashes, kept = terms.hashes.copy(), np.ones(len(terms.hashes), bool)
        hashes[words] = native.hash_words(tuple(stems), WORD_GROUP)
        kept[words] = np.fromiter(map(bool, stems), bool, len(stems))
        table, targets = native.TermTable(len(hashes)), np.full(len(hashes), -1, np.int32)
        targets[kept] = table.add(hashes[kept])
        merged = table.hashes()
        counts = Rows.from_kernel(native.merge_columns(terms.counts.matrix, targets), len(merged))
        examples = np.empty(len(merged), np.int64)
        examples[targets[kept]] = np.flatnonzero(kept)
        return TermCounts(counts, merged, [terms.spellings[term] for term in examples.tolist()])


@cache
def folding() -> NDArray[np.uint16]:
    """By code point: its lower case if it is a letter, digit or mark, and otherwise 0."""
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    table = np.where(np.strings.isalnum(characters), np.arange(0x10000), 0).astype(np.uint16)
    for point in np.flatnonzero(table == 0).tolist():
        if unicodedata.category(chr(point)) in ("Mn", "Mc"):
            table[point] = point
    for point in np.flatnonzero(np.strings.istitle(characters) & (table > 0)).tolist():
        table[point] = ord(chr(point).lower()[0])
    table[0x3C2] = 0x3C3  # The two small sigmas share one capital.
    table[0xFE00:0xFE10] = 0  # Variation selectors count as marks, and mostly follow emoji.
    return table

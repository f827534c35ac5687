"""From a batch of documents to counts of its terms. A term is known by a 64-bit hash."""

from abc import abstractmethod
from dataclasses import field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError
from metatd.core.kernels import native, stop_flag
from metatd.core.messages import plural
from metatd.core.ndarrays import Hashes
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content, Texts, texts_of
from metatd.features.alphabet import Alphabet, installed_alphabet, mark_signs, words_in
from metatd.features.languages import STOP_WORD, WORD_GROUP, Language, Stems

ALL_WORDS = 2**31 - 1
ANY_WIDTH = 2**31 - 1  # The width of a matrix from a file, which does not state its width.
_LONGEST_GRAM = 16
_MOST_COLUMNS = 1000


class TermCounts(NamedTuple):
    counts: CsrMatrix  # Over the batch's own terms.
    hashes: Hashes
    spellings: list[str]
    stems: Stems | None = None  # Of the batch's words, if they were stemmed.


class Analyser(Component):
    @abstractmethod
    def count(self, content: Content, spell: bool = False) -> TermCounts:
        """With `spell`, each term comes with its spelling."""

    def words(self, content: Content) -> list[str]:
        """Those of the first document, unstemmed, for an explanation to show."""
        return []

    def with_stems(self, stems: list[Stems]) -> Self:
        """The analyser to store, which keeps the stems that `count` found in training."""
        return self

    def groups(self, hashes: Hashes) -> NDArray[np.uint8]:
        return (hashes >> np.uint64(native.GROUP_SHIFT)).astype(np.uint8)


class ColumnAnalyser(Analyser):
    """For documents that are vectors already. Only the columns in use cost memory."""

    width: int | None = None  # Of the training matrix. Format 1 stored none.

    def checked(self, content: Content) -> CsrMatrix:
        if not isinstance(content, CsrMatrix):
            raise InputError("This model was trained on numbered features, and cannot read text.")
        if self.width is not None and content.width not in (self.width, ANY_WIDTH):
            raise InputError(
                f"The matrix has {plural(content.width, 'column')}, and the model was trained on "
                f"{self.width:,}. Make both with the same vectorizer."
            )
        return content

    def count(self, content: Content, spell: bool = False) -> TermCounts:
        matrix = self.checked(content)
        table = native.TermTable()
        terms = table.add(matrix.indices.astype(np.uint64))
        hashes = table.hashes()
        spellings = [f"feature {column}" for column in hashes.tolist()] if spell else []
        counts = CsrMatrix(matrix.offsets, terms, len(hashes), matrix.values)
        return TermCounts(counts, hashes, spellings)


class TermRule(Component):
    """One kind of term, taken from one text column. cpp/features/terms.hpp describes the fields."""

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


class TextAnalyser(Analyser):
    columns: int
    rules: tuple[TermRule, ...]
    language: Language | None = None
    title_column: int = 0  # The column for a text that comes alone, such as a class's name.
    alphabet: Alphabet | None = field(default_factory=installed_alphabet)  # Format 1 stored none.
    keeps_signs: bool = True  # Whether C, C++ and C# are three words.

    def __post_init__(self) -> None:
        if self.columns > _MOST_COLUMNS:
            raise InputError(
                f"There are {self.columns} text columns; the limit is {_MOST_COLUMNS}."
            )
        ensure(0 <= self.title_column < self.columns, "there is no text column")
        ensure(all(0 <= rule.column < self.columns for rule in self.rules), "a rule has no column")

    @cached_property
    def _kernel_rules(self) -> list[native.TermRule]:
        return [rule.for_kernel() for rule in self.rules]

    def _marked(self, texts: tuple[str, ...]) -> tuple[str, ...]:
        return mark_signs(texts) if self.keeps_signs else texts

    def words(self, content: Content) -> list[str]:
        texts = texts_of(content)
        if texts is None:
            return []
        first_document = Texts(texts.slice_rows(0, 1).normal)
        [marked] = self._marked(first_document.joined())
        return words_in(marked)

    def kernel_inputs(
        self, content: Content
    ) -> tuple[list[tuple[str, ...]], list[native.TermRule], NDArray[np.uint16]]:
        """The columns, rules and alphabet that a kernel reads terms with."""
        texts = texts_of(content)
        if texts is None:
            raise InputError("This model was trained on text, and cannot read numbered features.")
        columns = texts.normal
        if len(columns) != self.columns:
            columns = Texts(columns).in_columns(self.columns, self.title_column).columns
        marked = [self._marked(column) for column in columns]
        if self.language:
            marked = [self.language.segment(column) for column in marked]
        alphabet = self.alphabet or installed_alphabet()
        table = alphabet.table_with_signs if self.keeps_signs else alphabet.table
        return marked, self._kernel_rules, table

    @property
    def stems(self) -> bool:
        return self.language is not None and self.language.stems

    def count(self, content: Content, spell: bool = False) -> TermCounts:
        arrays, hashes, spellings = native.count_terms(
            *self.kernel_inputs(content), spell or self.stems, stop_flag.get()
        )
        terms = TermCounts(CsrMatrix.from_kernel(arrays, len(hashes)), hashes, spellings)
        return self._stem(terms, self.language) if self.language and self.stems else terms

    def with_stems(self, stems: list[Stems]) -> Self:
        if not (self.language and stems):
            return self
        all_words = np.concatenate([batch.words for batch in stems])
        all_stems = np.concatenate([batch.stems for batch in stems])
        words, firsts = np.unique(all_words, return_index=True)
        return self.replace(language=self.language.replace(known=Stems(words, all_stems[firsts])))

    def _stem(self, terms: TermCounts, language: Language) -> TermCounts:
        """Stems each distinct word of the batch once, and merges the counts."""
        words = np.flatnonzero(self.groups(terms.hashes) == WORD_GROUP)
        hashes = terms.hashes.copy()
        hashes[words] = language.stem(hashes[words], [terms.spellings[w] for w in words.tolist()])
        kept = hashes != STOP_WORD
        table = native.TermTable(len(hashes))
        targets = np.full(len(hashes), -1, np.int32)
        targets[kept] = table.add(hashes[kept])
        merged = table.hashes()
        counts = CsrMatrix.from_kernel(
            native.merge_columns(terms.counts.matrix, targets), len(merged)
        )
        examples = np.empty(len(merged), np.int64)  # For each stem, a word to show it by.
        examples[targets[kept]] = np.flatnonzero(kept)
        spellings = [terms.spellings[term] for term in examples.tolist()]
        return TermCounts(counts, merged, spellings, Stems(terms.hashes[words], hashes[words]))

"""Estimates which phrases point to which class, and how precisely, from the labelled documents.

*Learnt* phrases are words and word pairs picked from the documents. *Given* phrases come from the
user: the classes' names and synonyms, and the entries of --index. phrase_index.py defines *forms*.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Doubles, Indices, Integers, Reals, offsets_of
from metatd.core.sparse import MAXIMUM, MINIMUM, CsrMatrix, CsrPattern
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.phrase_index import PhraseIndex, Phrases
from metatd.features.name_parts import phrases_of
from metatd.features.word_runs import WordReader

# The classes share this many learnt phrases, within these limits for each.
_LEARNT_PHRASES = 100_000
_MIN_PER_CLASS = 6
_MAX_PER_CLASS = 30
_MAX_WORDS = 12  # A longer name is never found whole in a text.
_MAX_GAP = 4  # Other words that may come between those of a given phrase.
# Pseudo-counts, which smooth a phrase's precision.
_PRIOR_TEXTS = 1.5  # Added to the texts that have the phrase.
_PRIOR_GIVEN_HITS = 0.5  # Added to those that also have the class, for a given phrase.
_SHRINKAGE = 2  # A learnt phrase was picked from many, so its first few hits count for less.
_NO_ROW = -1


class _WordsAndPairs(NamedTuple):
    """The phrases that could be learnt."""

    by_row: CsrPattern  # For each labelled row, the phrases that it has.
    is_repeated: NDArray[np.uint8]  # For each of those, whether the row has it more than once.
    firsts: Indices  # Each phrase's first word.
    seconds: Indices  # Its second word, or COLUMN_END if it has only one.


class _Listing(NamedTuple):
    """One mention of a given phrase. Several classes or index entries may list the same phrase."""

    text: str
    class_number: int
    is_whole: bool  # False for a part of a name.
    row: int  # The row of its index entry, or _NO_ROW if it comes from the taxonomy.


class _GivenPhrases(NamedTuple):
    phrases: Phrases
    links: CsrPattern  # For each class, both forms of each of its phrases.
    forms_by_row: CsrPattern  # For each labelled row, the forms that it has.
    # These three have an item for each usable listing.
    link_pairs: Integers  # The number of its pair of `links`.
    is_whole: Integers
    rows: Integers


def _build_index(
    source: str,
    phrases: Phrases,
    forms: Integers,
    classes: CsrPattern,
    strengths: Mapping[str, Reals],
) -> PhraseIndex:
    """`classes` has a row for each class. `forms` and each strength match its entries."""
    order = np.argsort(forms, kind="stable")
    offsets = offsets_of(np.bincount(forms, minlength=2 * len(phrases.words)))
    links = CsrPattern(offsets, classes.row_numbers()[order].astype(np.int32), len(classes))
    table = np.empty((len(order), len(strengths)), np.uint8)
    for column, values in enumerate(strengths.values()):
        table[:, column] = (255 * values.clip(0, 1)).round()[order]
    return PhraseIndex(source, phrases, links, table.ravel(), tuple(strengths))


@dataclass(frozen=True)
class PhraseCounts:
    """The phrases that each labelled row has. They are found once, and serve every fold."""

    reader: WordReader
    rows: Indices
    words: CsrPattern  # For each of `rows`.
    taxonomy: Taxonomy
    entries: Texts | None  # The texts of --index.
    entry_rows: range  # Their rows in the corpus.
    labels: CsrPattern  # For every row of the corpus.
    units: Integers | None = None  # Under `min_rows`, a number that dependent `rows` share.
    min_rows: int = 1

    @property
    def has_given_phrases(self) -> bool:
        return any(self.taxonomy.names) or bool(self.entries)

    def prepare(self) -> None:
        """Fills the caches now, so that folds running side by side do not each fill them."""
        _ = self._given if self.has_given_phrases else self._word_frequencies

    def learnt_index(self, documents: Indices) -> PhraseIndex:
        """The words and word pairs that best predict each class among `documents`."""
        by_row, is_repeated, firsts, seconds = self._words_and_pairs
        positions, members = self._members(documents)
        held_out = by_row.take(np.delete(np.arange(len(by_row)), positions))
        frequencies = (by_row.column_sizes() - held_out.column_sizes()).astype(np.int32)
        class_count = np.maximum(np.count_nonzero(members.sizes), 1)
        per_class = int(np.clip(_LEARNT_PHRASES // class_count, _MIN_PER_CLASS, _MAX_PER_CLASS))
        offsets, chosen, hits, repeated_hits, best_hits = native.telling_phrases(
            by_row.pattern, is_repeated, members.pattern, frequencies, per_class, stop_flag.get()
        )
        links = CsrPattern(offsets, chosen, by_row.width)

        distinct, phrase_numbers = np.unique(chosen, return_inverse=True)
        pairs = np.column_stack([firsts[distinct], seconds[distinct]]).ravel()
        words = CsrPattern(2 * np.arange(len(distinct) + 1), pairs, native.WORD_KEYS)
        words = words.where(pairs != native.COLUMN_END)

        class_sizes = links.per_entry(members.sizes) + 1
        texts = frequencies[chosen] + _PRIOR_TEXTS
        precision = hits / texts
        fit = precision * hits / class_sizes  # Precision times recall.
        best_fit_of_phrase = np.zeros(len(distinct))
        np.maximum.at(best_fit_of_phrase, phrase_numbers, fit)
        strengths = {
            "precision": np.sqrt(precision * hits / (hits + _SHRINKAGE)),
            "precision and recall": np.sqrt(fit),
            "precision where it is the class's best": np.sqrt(best_hits / texts),
            "texts where it is the class's best": np.log1p(best_hits) / 8,
            "precision where it is repeated": np.sqrt(repeated_hits / texts),
            "against the class's best": fit / links.per_entry(links.reduce(fit, MAXIMUM)),
            "against other classes": np.sqrt(precision * fit / best_fit_of_phrase[phrase_numbers]),
        }
        phrases = self._anchored(words, reaches=np.zeros(len(distinct), np.int64))
        return _build_index("learnt", phrases, 2 * phrase_numbers, links, strengths)

    def given_index(self, documents: Indices) -> PhraseIndex:
        """The classes' names and synonyms, their parts, and the index entries among `documents`."""
        given = self._given
        positions, members = self._members(documents)
        usable = (given.rows == _NO_ROW) | np.isin(given.rows, documents)
        pair_count = len(given.links.indices) // 2
        listings = np.bincount(given.link_pairs, usable, pair_count).repeat(2)
        whole_listings = np.bincount(given.link_pairs, usable * given.is_whole, pair_count).repeat(
            2
        )

        kept = listings > 0
        links = given.links.where(kept)
        listings = listings[kept]
        is_whole = whole_listings[kept] > 0
        hits = self._given_hits(members)[kept]
        forms = links.indices
        frequencies = given.forms_by_row.take(positions).column_sizes()[forms]
        in_a_row = forms % 2 == 0
        share = listings / np.bincount(forms, listings)[forms]  # A phrase may have several classes.
        closeness = np.where(in_a_row, 1, 0.5)
        precision = (hits + _PRIOR_GIVEN_HITS * share * closeness) / (frequencies + _PRIOR_TEXTS)
        class_sizes = links.per_entry(members.sizes) + 1
        strengths = {
            "precision": np.sqrt(precision),
            "precision and recall": np.sqrt(precision * hits / class_sizes),
            "in a row": share * in_a_row,
            "whole": is_whole * closeness,
            "texts with the class": np.log1p(hits) / 8,
            "rarity": 1 / (1 + np.log1p(frequencies)),
            "length": np.sqrt(given.phrases.words.sizes[forms // 2] / _MAX_WORDS),
        }
        return _build_index("given", given.phrases, forms, links, strengths)

    def without_leaking_entries(self, rows: Indices) -> Indices:
        """A fold's training rows, less the index entries that would leak its held-out labels.

        Coders often make an index of the phrases that they marked in these very documents. A new
        document has added no entry to it, so a held-out one must not have either.
        """
        if not self._index_comes_from_documents:
            return rows
        is_entry = (rows >= self.entry_rows.start) & (rows < self.entry_rows.stop)
        return rows[~is_entry | np.isin(rows, self._attested_entries(rows))]

    @cached_property
    def _index_comes_from_documents(self) -> bool:
        # An entry that makes up much of a short text is its near copy, and is held out with it.
        texts_are_short = len(self.words.indices) <= 2 * _MAX_WORDS * len(self.rows)
        if not self.entries or texts_are_short:
            return False
        return 2 * len(self._attested_entries(self.rows)) > len(self.entry_rows)

    def _attested_entries(self, documents: Indices) -> Integers:
        """The rows of the index entries that occur in one of `documents` that has their class."""
        given = self._given
        _, members = self._members(documents)
        hits = self._given_hits(members).reshape(-1, 2).sum(axis=1)
        return np.compress((hits[given.link_pairs] > 0) & (given.rows != _NO_ROW), given.rows)

    def _members(self, documents: Indices) -> tuple[Integers, CsrPattern]:
        """The positions of `documents` in `rows`: all together, and by class."""
        positions = np.flatnonzero(np.isin(self.rows, documents))
        by_class = self.labels.take(self.rows[positions]).by_column(positions, len(self.rows))
        return positions, by_class

    def _anchored(self, words: CsrPattern, reaches: Integers) -> Phrases:
        """Anchors each phrase at its rarest word, so that a search tries it least often."""
        table, word_frequencies = self._word_frequencies
        numbers = table.find(words.indices.astype(np.uint64))
        frequencies = word_frequencies[numbers].astype(np.float32)
        is_rarest = frequencies == words.per_entry(words.reduce(frequencies, MINIMUM))
        anchors = words.reduce(words.ranks() * is_rarest, MAXIMUM)
        return Phrases(words, anchors.astype(np.uint8), reaches.astype(np.uint8))

    @cached_property
    def _words_and_pairs(self) -> _WordsAndPairs:
        offsets, phrases, is_repeated, firsts, seconds = native.words_and_pairs(
            self.words.pattern, stop_flag.get()
        )
        by_row = CsrPattern(offsets, phrases, len(firsts))
        if self.units is not None:
            is_common = (by_row.groups_per_column(self.units) >= self.min_rows)[phrases]
            by_row = by_row.where(is_common)
            is_repeated = is_repeated[is_common]
        return _WordsAndPairs(by_row, is_repeated, firsts, seconds)

    @cached_property
    def _word_frequencies(self) -> tuple[native.TermTable, Integers]:
        """The words, and how many rows have each. A last 0 serves unseen words, numbered -1."""
        by_row, _, firsts, seconds = self._words_and_pairs
        is_word = seconds == native.COLUMN_END
        table = native.TermTable()
        table.add(firsts[is_word].astype(np.uint64))
        return table, np.append(by_row.column_sizes()[is_word], 0)

    def _listings(self) -> list[_Listing]:
        listings = []
        named = zip(self.taxonomy.names, self.taxonomy.synonyms, strict=True)
        for class_number, (name, synonyms) in enumerate(named):
            whole = {name, *synonyms.splitlines()}
            for text in phrases_of(name, synonyms):
                listings.append(_Listing(text, class_number, text in whole, _NO_ROW))
        entries = self.entries.joined() if self.entries else ()
        for text, row in zip(entries, self.entry_rows, strict=True):
            listings.append(_Listing(text, self.labels[row][0], True, row))
        return listings

    @cached_property
    def _given(self) -> _GivenPhrases:
        listings = self._listings()
        listed_words = self.reader.read(Texts((tuple(listing.text for listing in listings),)))
        numbers: dict[tuple[int, ...], int] = {}  # Of the distinct phrases, by their words.
        usable = []
        for words, listing in zip(listed_words.tolists(), listings, strict=True):
            if 0 < len(words) <= _MAX_WORDS:
                phrase = numbers.setdefault(tuple(words), len(numbers))
                usable.append((phrase, listing.class_number, listing.is_whole, listing.row))
        phrase_numbers, classes, is_whole, rows = np.array(usable, np.int64).reshape(-1, 4).T

        distinct = CsrPattern.of(list(numbers), native.WORD_KEYS)
        phrases = self._anchored(distinct, reaches=distinct.sizes - 1 + _MAX_GAP)
        keys = classes * len(numbers) + phrase_numbers
        class_phrases = CsrPattern.from_keys(keys, len(self.taxonomy), len(numbers))
        both_forms = (2 * class_phrases.indices[:, None] + np.arange(2)).ravel().astype(np.int32)
        matches = phrases.find(self.words).forms
        return _GivenPhrases(
            phrases=phrases,
            links=CsrPattern(2 * class_phrases.offsets, both_forms, matches.width),
            forms_by_row=CsrPattern.from_keys(matches.keys(), len(matches), matches.width),
            link_pairs=class_phrases.keys().searchsorted(keys),
            is_whole=is_whole,
            rows=rows,
        )

    def _given_hits(self, members: CsrPattern) -> Doubles:
        """For each link of a class to a given form, how many of its `members` have the form."""
        links = self._given.links
        class_forms = members.to_scipy() @ self._given.forms_by_row.to_scipy()
        linked = CsrMatrix.from_scipy(class_forms * links.to_scipy())
        hits = np.zeros(len(links.indices))
        hits[links.keys().searchsorted(linked.keys())] = linked.values
        return hits

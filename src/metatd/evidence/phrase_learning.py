"""Which phrases point to which class, and how surely, by the coded documents that have them."""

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

_IN_ALL, _PER_CLASS = 100_000, (6, 30)  # Learnt phrases.
_LONGEST = 12  # Words. A longer name is not found whole in a text.
_SLACK = 4  # Other words that may stand among those of a given phrase.
_DOUBT = 1.5  # Imagined texts that have the phrase and not the class.
_LUCK = 2  # A learnt phrase was picked from many, so its first few hits count for less.
_TRUST = 0.5  # Imagined texts that have a given phrase and its class.
_NO_ROW = -1


class _Given(NamedTuple):
    phrases: Phrases
    links: CsrPattern  # By class: both forms of each of its phrases.
    # The next three have an item for each time that a phrase is listed.
    places: Integers  # Of its pair of links.
    is_whole: Integers  # Or else it is a part of a name.
    rows: Integers  # Of the index's entry.
    found: CsrPattern  # By coded row: the forms that it has.


def _book(
    source: str,
    phrases: Phrases,
    forms: Integers,
    classes: CsrPattern,
    strengths: Mapping[str, Reals],
) -> PhraseIndex:
    """From one form for each entry of `classes`, whose rows are the classes."""
    order = np.argsort(forms, kind="stable")
    offsets = offsets_of(np.bincount(forms, minlength=2 * len(phrases.words)))
    links = CsrPattern(offsets, classes.row_numbers()[order].astype(np.int32), len(classes))
    table = np.empty((len(order), len(strengths)), np.uint8)
    for column, values in enumerate(strengths.values()):
        table[:, column] = (255 * values.clip(0, 1)).round()[order]
    return PhraseIndex(source, phrases, links, table.ravel(), tuple(strengths))


@dataclass(frozen=True)
class PhraseCounts:
    """The phrases that each coded row has, found once for every fold."""

    reader: WordReader
    rows: Indices
    words: CsrPattern  # Of each of `rows`.
    taxonomy: Taxonomy
    entries: Texts | None  # Of the index, one for each of its rows,
    entry_rows: range
    labels: CsrPattern  # Of every row.
    units: Integers | None = None  # Under `min_rows`: a number that dependent `rows` share.
    min_rows: int = 1

    @cached_property
    def _found(self) -> tuple[CsrPattern, NDArray[np.uint8], Indices, Indices]:
        offsets, phrases, repeats, firsts, seconds = native.words_and_pairs(
            self.words.pattern, stop_flag.get()
        )
        found = CsrPattern(offsets, phrases, len(firsts))
        if self.units is not None:
            common = (found.groups_per_column(self.units) >= self.min_rows)[phrases]
            found, repeats = found.where(common), repeats[common]
        return found, repeats, firsts, seconds

    @cached_property
    def _word_counts(self) -> tuple[native.TermTable, Integers]:
        found, _, firsts, seconds = self._found
        table, single = native.TermTable(), seconds == native.COLUMN_END
        table.add(firsts[single].astype(np.uint64))
        return table, np.append(found.column_sizes()[single], 0)

    def prepare(self) -> None:
        """Does now what the first fold would."""
        _ = self._given if self.has_given else self._word_counts

    @property
    def has_given(self) -> bool:
        return any(self.taxonomy.names) or bool(self.entries)

    def _anchored(self, words: CsrPattern, reaches: Integers) -> Phrases:
        table, counts = self._word_counts
        own = counts[table.find(words.indices.astype(np.uint64))].astype(np.float32)
        rarest = own == words.per_entry(words.reduce(own, MINIMUM))
        anchors = words.reduce(words.ranks() * rarest, MAXIMUM)
        return Phrases(words, anchors.astype(np.uint8), reaches.astype(np.uint8))

    def _members(self, documents: Indices) -> tuple[Integers, CsrPattern]:
        """The places in `rows` of the documents; and by class, those of its own."""
        places = np.flatnonzero(np.isin(self.rows, documents))
        return places, self.labels.take(self.rows[places]).by_column(places, len(self.rows))

    def learnt(self, documents: Indices) -> PhraseIndex:
        found, repeated, firsts, seconds = self._found
        places, members = self._members(documents)
        others = found.take(np.delete(np.arange(len(found)), places))
        seen = (found.column_sizes() - others.column_sizes()).astype(np.int32)
        keep = np.clip(_IN_ALL // np.maximum(np.count_nonzero(members.sizes), 1), *_PER_CLASS)
        offsets, chosen, hits, repeats, credits = native.telling_phrases(
            found.pattern, repeated, members.pattern, seen, int(keep), stop_flag.get()
        )
        classes = CsrPattern(offsets, chosen, found.width)
        used, numbers = np.unique(chosen, return_inverse=True)
        pairs = np.column_stack([firsts[used], seconds[used]]).ravel()
        words = CsrPattern(2 * np.arange(len(used) + 1), pairs, native.WORD_KEYS)
        words = words.where(pairs != native.COLUMN_END)

        sizes, texts = classes.per_entry(members.sizes) + 1, seen[chosen] + _DOUBT
        precision = hits / texts
        fit = precision * hits / sizes
        best_for_phrase = np.zeros(len(used))
        np.maximum.at(best_for_phrase, numbers, fit)
        strengths = {
            "precision": np.sqrt(precision * hits / (hits + _LUCK)),
            "precision and recall": np.sqrt(fit),
            "precision where it is the class's best": np.sqrt(credits / texts),
            "texts where it is the class's best": np.log1p(credits) / 8,
            "precision where it is repeated": np.sqrt(repeats / texts),
            "against the class's best": fit / classes.per_entry(classes.reduce(fit, MAXIMUM)),
            "against other classes": np.sqrt(precision * fit / best_for_phrase[numbers]),
        }
        phrases = self._anchored(words, np.zeros(len(used), np.int64))
        return _book("learnt", phrases, 2 * numbers, classes, strengths)

    @cached_property
    def _given(self) -> _Given:
        taxonomy, listed = self.taxonomy, list[tuple[str, int, bool, int]]()
        for number, (name, more) in enumerate(zip(taxonomy.names, taxonomy.synonyms, strict=True)):
            whole = {name, *more.splitlines()}
            listed += [(text, number, text in whole, _NO_ROW) for text in phrases_of(name, more)]
        texts = self.entries.joined() if self.entries else ()
        for text, row in zip(texts, self.entry_rows, strict=True):
            listed.append((text, self.labels[row][0], True, row))
        words = self.reader.read(Texts((tuple(text for text, *_ in listed),)))
        numbers: dict[tuple[int, ...], int] = {}
        usable = [
            (numbers.setdefault(tuple(own), len(numbers)), *facts)
            for own, (_, *facts) in zip(words.tolists(), listed, strict=True)
            if 0 < len(own) <= _LONGEST
        ]
        distinct = CsrPattern.of(list(numbers), native.WORD_KEYS)
        phrases = self._anchored(distinct, distinct.sizes - 1 + _SLACK)
        chosen, owners, is_whole, rows = np.array(usable, np.int64).reshape(-1, 4).T
        keys = owners * len(numbers) + chosen
        links = CsrPattern.from_keys(keys, len(taxonomy), len(numbers))
        forms = (2 * links.indices[:, None] + np.arange(2)).ravel().astype(np.int32)
        found = phrases.find(self.words).forms
        return _Given(
            phrases,
            CsrPattern(2 * links.offsets, forms, found.width),
            *(links.keys().searchsorted(keys), is_whole, rows),
            CsrPattern.from_keys(found.keys(), len(found), found.width),
        )

    def _hits(self, members: CsrPattern) -> Doubles:
        """For each of the given forms' links, how many of the class's `members` have the form."""
        links, found = self._given.links, self._given.found
        together = CsrMatrix.from_scipy((members.to_scipy() @ found.to_scipy()) * links.to_scipy())
        hits = np.zeros(len(links.indices))
        hits[links.keys().searchsorted(together.keys())] = together.values
        return hits

    def _attested(self, documents: Indices) -> Integers:
        """The index's rows that stand in one of the documents, and have one of its classes."""
        given = self._given
        hits = self._hits(self._members(documents)[1]).reshape(-1, 2).sum(axis=1)
        return np.compress((hits[given.places] > 0) & (given.rows != _NO_ROW), given.rows)

    @cached_property
    def _index_is_of_the_rows(self) -> bool:
        if not self.entries or len(self.words.indices) <= 2 * _LONGEST * len(self.rows):
            return (
                False  # An entry that is much of a short text is its near copy, and goes with it.
            )
        return 2 * len(self._attested(self.rows)) > len(self.entry_rows)

    def without_borrowed_entries(self, rows: Indices) -> Indices:
        """Coders often make an index of the phrases that they marked in these very documents.

        A fold must then do without what only its held-out documents gave, as a new one would.
        """
        if not self._index_is_of_the_rows:
            return rows
        entries = (rows >= self.entry_rows.start) & (rows < self.entry_rows.stop)
        return rows[~entries | np.isin(rows, self._attested(rows))]

    def given(self, documents: Indices) -> PhraseIndex:
        """The classes' names and synonyms, their parts, and the index's rows among `documents`."""
        phrases, links, places, is_whole, rows, found = self._given
        own, members = self._members(documents)
        usable = (rows == _NO_ROW) | np.isin(rows, documents)
        counts, wholes = (
            np.bincount(places, x, len(links.indices) // 2).repeat(2)
            for x in (usable, usable * is_whole)
        )
        hits, kept = self._hits(members), counts > 0
        links, counts, wholes, hits = links.where(kept), counts[kept], wholes[kept], hits[kept]
        forms = links.indices
        seen, in_a_row = found.take(own).column_sizes()[forms], forms % 2 == 0
        share = counts / np.bincount(forms, counts)[forms]  # A phrase may have several classes.
        closeness = np.where(in_a_row, 1, 0.5)
        precision = (hits + _TRUST * share * closeness) / (seen + _DOUBT)
        strengths = {
            "precision": np.sqrt(precision),
            "precision and recall": np.sqrt(
                precision * hits / (links.per_entry(members.sizes) + 1)
            ),
            "in a row": share * in_a_row,
            "whole": (wholes > 0) * closeness,
            "texts with the class": np.log1p(hits) / 8,
            "rarity": 1 / (1 + np.log1p(seen)),
            "length": np.sqrt(phrases.words.sizes[forms // 2] / _LONGEST),
        }
        return _book("given", phrases, forms, links, strengths)

"""Phrases that point to a class. In a long text, one phrase often decides the label."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import flags_of
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Texts
from metatd.evidence.interface import Evidence, EvidenceBatch, TrainingData, check_counts
from metatd.evidence.phrase_index import PhraseIndex
from metatd.features.word_runs import WordReader
from metatd.tree.candidates import Query

_MIN_PROPOSALS = 8
_MAX_PROPOSALS = 200
_BONUS_PER_WORD = 0.25  # A reader would rather see a whole phrase than its most precise word.
_CONTEXT = 30  # Characters shown on each side of a phrase.


@dataclass
class FoundPhrase:
    """A phrase to show in an explanation. `text` is `[start:end]` of that text column."""

    text: str
    column: int
    start: int
    end: int
    before: str  # Some context on each side.
    after: str
    source: str
    precision: float  # The share of the training texts with this phrase that have the class.


class _Match(NamedTuple):
    """These sort with the best to show first."""

    negative_merit: float
    first_word: int
    last_word: int
    source: str
    precision: float


class KeyPhrases(Evidence):
    reader: WordReader
    indexes: tuple[PhraseIndex, ...]  # The learnt phrases, then any that the user gave.
    proposals: int

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        counts = data.phrases
        if counts is None:
            return None
        indexes = [counts.learnt_index(data.documents)]
        if counts.has_given_phrases:
            indexes.append(counts.given_index(data.documents))
        labels_per_text = data.labels.sizes[counts.rows].sum() / max(len(counts.rows), 1)
        # A text with many labels owes most of them to rare phrases, which rank low.
        proposals = int(np.clip(1.5 * labels_per_text**2, _MIN_PROPOSALS, _MAX_PROPOSALS))
        return cls(counts.reader, tuple(indexes), proposals)

    def check_fits(self, features: int, classes: int) -> None:
        for index in self.indexes:
            index.check_fits(classes)
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        return [name for index in self.indexes for name in index.signal_names()]

    def compute(self, query: Query) -> EvidenceBatch:
        words = self.reader.read(query.texts)
        kernels = [
            native.phrase_findings(
                words.pattern,
                index.phrases.kernel,
                index.links.pattern,
                index.strengths,
                len(index.kinds),
                self.proposals,
                flags_of(query.allowed),
                stop_flag.get(),
            )
            for index in self.indexes
        ]
        return EvidenceBatch(kernels=kernels)

    def phrases_to_show(self, text: Texts, number: int, most: int) -> list[FoundPhrase]:
        """One text's most precise phrases for the class `number`. No two share a word."""
        words = self.reader.read(text)
        phrases: list[FoundPhrase] = []
        used_words: set[int] = set()
        for match in sorted(self._matches(words, number)):
            match_words = set(words.indices[match.first_word : match.last_word + 1].tolist())
            if len(phrases) < most and not match_words & used_words:
                used_words |= match_words
                phrases.append(self._in_context(text, match))
        return phrases

    def _matches(self, words: CsrPattern, class_number: int) -> list[_Match]:
        matches = []
        for index in self.indexes:
            forms, firsts, lasts = index.phrases.find(words)
            links = index.precisions(forms.indices)
            links = links.where(links.indices == class_number)
            for row, precision in zip(links.row_numbers(), links.values.tolist(), strict=True):
                length = index.phrases.words.sizes[forms.indices[row] // 2]
                merit = precision * (1 + _BONUS_PER_WORD * length)
                matches.append(
                    _Match(-merit, firsts[row], lasts[row], index.source, round(precision, 3))
                )
        return matches

    def _in_context(self, text: Texts, match: _Match) -> FoundPhrase:
        column, start, end = self.reader.locate(text, match.first_word, match.last_word)
        written = text.columns[column][0]
        before = written[max(start - _CONTEXT, 0) : start]
        if start > _CONTEXT:
            before = "…" + before
        after = written[end : end + _CONTEXT]
        if end + _CONTEXT < len(written):
            after += "…"
        return FoundPhrase(
            text=written[start:end],
            column=column,
            start=start,
            end=end,
            before=before,
            after=after,
            source=match.source,
            precision=match.precision,
        )

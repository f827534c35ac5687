"""In a long text, one phrase often decides a code."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import flags_of
from metatd.data.documents import Texts
from metatd.evidence.interface import Evidence, Findings, TrainingData, check_counts
from metatd.evidence.phrase_index import PhraseIndex
from metatd.features.word_runs import WordReader
from metatd.tree.candidates import Query

_PROPOSALS = (8, 200)
_PER_WORD = 0.25  # A reader would rather see a whole phrase than its surest word.
_CONTEXT = 30  # Characters.


@dataclass
class FoundPhrase:
    """`text` is what stands from `start` to `end` in that text column, counted from 0."""

    text: str
    column: int
    start: int
    end: int
    before: str  # A little of what stands on each side.
    after: str
    source: str
    precision: float  # The share of the training texts with this phrase that have the class.


class KeyPhrases(Evidence):
    reader: WordReader
    indexes: tuple[PhraseIndex, ...]
    proposals: int

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if (survey := data.phrases) is None:
            return None
        indexes = [survey.learnt(data.documents)]
        if survey.has_given:
            indexes.append(survey.given(data.documents))
        per_text = data.labels.sizes[survey.rows].sum() / max(len(survey.rows), 1)
        # A text with many codes has most of them by a rare phrase, which ranks low.
        proposals = int(np.clip(1.5 * per_text**2, *_PROPOSALS))
        return cls(survey.reader, tuple(indexes), proposals)

    def check_fits(self, features: int, classes: int) -> None:
        for book in self.indexes:
            book.check_fits(classes)
        check_counts(self.proposals)

    def signal_names(self) -> list[str]:
        return [name for book in self.indexes for name in book.signal_names()]

    def compute(self, query: Query) -> Findings:
        assert isinstance(query.content, Texts)
        words = self.reader.read(query.content)
        search = self.proposals, flags_of(query.allowed), stop_flag.get()
        found = []
        for book in self.indexes:
            own = (
                book.phrases.candidate_generator,
                book.links.pattern,
                book.strengths,
                len(book.kinds),
            )
            found.append(native.phrase_findings(words.pattern, *own, *search))
        return Findings(found)

    def shown(self, text: Texts, number: int, most: int) -> list[FoundPhrase]:
        """The surest of one text's phrases that point to a class. No two overlap."""
        words, places = self.reader.read(text), []
        for book in self.indexes:
            found = book.phrases.find(words)
            links = book.precisions(found.forms.indices)
            links = links.where(links.indices == number)
            for match, precision in zip(links.row_numbers(), links.values.tolist(), strict=True):
                length = book.phrases.words.sizes[found.forms.indices[match] // 2]
                merit = precision * (1 + _PER_WORD * length)
                place = found.firsts[match], found.lasts[match]
                places.append((-merit, *place, book.source, round(precision, 3)))
        shown: list[FoundPhrase] = []
        taken: set[int] = set()
        for _, first, last, source, precision in sorted(places):
            own = set(words.indices[first : last + 1].tolist())
            if len(shown) < most and not own & taken:
                taken |= own
                column, start, end = self.reader.place(text, first, last)
                written, opens = text.columns[column][0], max(start - _CONTEXT, 0)
                before = "…" * (opens > 0) + written[opens:start]
                after = written[end : end + _CONTEXT] + "…" * (end + _CONTEXT < len(written))
                where = written[start:end], column, start, end, before, after
                shown.append(FoundPhrase(*where, source, precision))
        return shown

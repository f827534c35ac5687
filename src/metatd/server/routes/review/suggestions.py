"""A row's suggestions for a reviewer: distinct classes, each with its reasons in words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from metatd.data.documents import Texts, excerpt
from metatd.features.alphabet import words_in
from metatd.features.configs import are_long
from metatd.model.explanations import phrases_for, words_for
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.review.session import ReviewSession
from metatd.server.routes.review.schemas import SimilarText, Suggestion
from metatd.server.search import TaxonomySearch

_MAX_SUGGESTIONS = 6
_MAX_WORDS = 5
_MAX_SIMILAR = 3
_MAX_NOTES = 3
_TRAINING_TEXTS_COMPARED = 30  # For each row.
_OTHER_TEXTS_COMPARED = 100  # Of a class's index entries, and of its decided rows.
_MIN_WORD_SHARE = 0.1  # Of the strongest word's weight.


class _ScoredClass(NamedTuple):
    score: float
    word_weights: Callable[[], dict[str, float]]  # It is costly, so only shown classes call it.


class SuggestionBuilder:
    def __init__(self, session: ReviewSession, search: TaxonomySearch) -> None:
        self._session = session
        self._search = search
        self._pipeline = session.queue.pipeline
        self._taxonomy = session.queue.pipeline.taxonomy
        self._is_real = session.queue.pipeline.real_classes
        self._predictor = Predictor(session.queue.pipeline, PredictOptions())

    def for_row(self, position: int) -> list[Suggestion]:
        texts = self._session.queue.texts(position)
        ranking = {
            class_number: _ScoredClass(score, word_weights)
            for class_number, score, word_weights in words_for(self._predictor, texts)
        }
        classes = self._choose_classes(position, ranking)
        if self._session.hides_machine(position):
            # Nothing may give the machine's answer away, not even its rank.
            classes.sort(key=lambda class_number: self._taxonomy.ids[class_number])
            return [self._without_reasons(class_number) for class_number in classes]

        row_words = set(words_in(texts.joined()[0]))
        examples = []
        if self._pipeline.examples:
            vector = self._pipeline.query(texts).sqrt_tf
            examples = self._pipeline.examples.like(
                vector, _TRAINING_TEXTS_COMPARED, self._taxonomy
            )

        suggestions = []
        for class_number in classes:
            suggestion = self._without_reasons(class_number)
            if scored := ranking.get(class_number):
                suggestion.score = scored.score
                suggestion.words = self._strong_words(texts, class_number, scored.word_weights())
            same_class = [
                SimilarText(text=example.text, origin="training")
                for example in examples
                if suggestion.id in example.labels
            ]
            same_class += self._texts_coded_as(class_number, position)
            suggestion.similar = _most_similar(same_class, row_words)
            suggestions.append(suggestion)
        return suggestions

    def _choose_classes(self, position: int, ranking: Mapping[int, _ScoredClass]) -> list[int]:
        """The file's answer, then the best classes that are not above or below a chosen one."""
        taxonomy = self._taxonomy
        row = self._session.queue.row(position)
        # A rule, a concordance or an audit may have given the file's answer, and not the model.
        from_file = [taxonomy.number(id) for id in row.labels if id in taxonomy]
        allowed = [taxonomy.number(id) for id in row.choices if id in taxonomy]
        if allowed:  # A concordance rules the other classes out.
            candidates = sorted(allowed, key=lambda n: -ranking[n].score if n in ranking else 0)
        else:
            candidates = list(ranking)

        chosen: list[int] = []
        for candidate in dict.fromkeys([*from_file, *candidates]):
            if not self._is_real[candidate]:
                continue
            ancestors = taxonomy.distances_up(candidate)
            is_related = any(
                other in ancestors or candidate in taxonomy.distances_up(other) for other in chosen
            )
            if candidate in from_file or (len(chosen) < _MAX_SUGGESTIONS and not is_related):
                chosen.append(candidate)
        return chosen

    def _without_reasons(self, class_number: int) -> Suggestion:
        notes = self._taxonomy.notes[class_number].splitlines()
        notes += self._taxonomy.synonyms[class_number].splitlines()
        return Suggestion(
            **dict(self._search.with_path(class_number)),
            score=None,
            words=[],
            similar=[],
            notes=[excerpt(note) for note in notes[:_MAX_NOTES]],
        )

    def _strong_words(
        self, texts: Texts, class_number: int, weights: Mapping[str, float]
    ) -> list[str]:
        min_weight = _MIN_WORD_SHARE * max([*weights.values(), 0])
        words = [
            word
            for word, weight in weights.items()
            if weight > min_weight and word != "(the first tree)"
        ]
        # In a long text, a phrase is easier to find again than its words are.
        if words and are_long(texts):
            for phrase in reversed(phrases_for(self._pipeline, texts, class_number) or []):
                phrase_words = words_in(phrase.text)
                words = [phrase.text, *(word for word in words if word not in phrase_words)]
        return words[:_MAX_WORDS]

    def _texts_coded_as(self, class_number: int, position: int) -> Iterator[SimilarText]:
        """The class's index entries, and the latest other rows that reviewers gave it."""
        session = self._session
        for text in self._search.index_texts.get(class_number, ())[:_OTHER_TEXTS_COMPARED]:
            yield SimilarText(text=excerpt(text), origin="index")
        if session.hides_others(position):
            return  # A decided copy would tell a blind coder what the other reviewer chose.

        id = self._taxonomy.ids[class_number]
        for text, reviewer in session.queue.decided_as(id, position, _OTHER_TEXTS_COMPARED):
            yield SimilarText(text=excerpt(text), origin=reviewer or "review")


def _most_similar(candidates: Sequence[SimilarText], row_words: set[str]) -> list[SimilarText]:
    """By the Jaccard similarity of their words. A text that shares no word is left out."""
    similarities = {}
    for candidate in candidates:
        words = set(words_in(candidate.text))
        if shared := words & row_words:
            similarities[candidate.text, candidate.origin] = len(shared) / len(words | row_words)
    best = sorted(similarities, key=lambda key: -similarities[key])[:_MAX_SIMILAR]
    return [SimilarText(text=text, origin=origin) for text, origin in best]

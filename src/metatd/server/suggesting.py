"""A row's suggestions for a reviewer: distinct classes, each with its reasons in words."""

from collections.abc import Callable, Iterator
from itertools import islice

from metatd.data.documents import excerpt
from metatd.features.alphabet import words_in
from metatd.features.configs import are_long
from metatd.model.explanations import phrases_for, words_for
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor
from metatd.review.session import ReviewSession, State
from metatd.server.catalogue import Catalogue
from metatd.server.queue_schemas import Offer, Similar

_OFFERS = 6
_WORDS, _SIMILAR, _NOTES = 5, 3, 3
_LOOKED_THROUGH = 100  # Of a class's index entries, and of its decided rows.
_LEAST_SHARE = 0.1  # Of the strongest word's weight.


class Suggester:
    def __init__(self, session: ReviewSession, catalogue: Catalogue) -> None:
        self._session, self._catalogue, self._pipeline = session, catalogue, session.pipeline
        self._predictor = Predictor(session.pipeline, PredictOptions())

    def offers(self, place: int) -> list[Offer]:
        session, pipeline, taxonomy = self._session, self._pipeline, self._pipeline.taxonomy
        texts, blind = (
            session.queue.texts.slice_rows(place, place + 1),
            session.hides_machine(place),
        )
        choices = [id for id in session.queue.choices[place] if id in taxonomy]
        ranked = {
            number: (score, words) for number, score, words in words_for(self._predictor, texts)
        }
        # The file's own answer comes first: a rule, a concordance or an audit may have given it.
        first = [taxonomy.number(id) for id in session.queue.suggested(place) if id in taxonomy]
        others = list(ranked)
        if choices:  # A concordance rules the rest out.
            others = sorted(map(taxonomy.number, choices), key=lambda n: -ranked.get(n, (0,))[0])
        chosen: list[int] = []
        for number in dict.fromkeys([*first, *others]):
            above = taxonomy.distances_up(number)
            related = any(
                other in above or number in taxonomy.distances_up(other) for other in chosen
            )
            wanted = number in first or (len(chosen) < _OFFERS and not related)
            if wanted and taxonomy.ids[number] != pipeline.uncodable_id:
                chosen.append(number)
        is_long = are_long(texts)
        own_words = set(words_in(texts.joined()[0]))
        examples = (
            pipeline.examples.like(pipeline.query(texts).sqrt_tf, 30, taxonomy)
            if pipeline.examples
            else []
        )

        def offer(number: int, score: float | None, words: Callable[[], dict[str, float]]) -> Offer:
            weights = words()
            least = _LEAST_SHARE * max([*weights.values(), 0])
            strong = [
                word
                for word, weight in weights.items()
                if weight > least and word != "(the first tree)"
            ]
            # In a long text, a phrase is easier to find again than its words are.
            for found in reversed(
                (strong and is_long and phrases_for(pipeline, texts, number)) or []
            ):
                strong = [found.text, *(w for w in strong if w not in words_in(found.text))]
            trained = [
                Similar(text=e.text, origin="training")
                for e in examples
                if taxonomy.ids[number] in e.labels
            ]
            overlaps = {
                (similar.text, similar.origin): len(own_words & theirs) / len(own_words | theirs)
                for similar in [*trained, *self._coded_as(number, place)]
                if own_words & (theirs := set(words_in(similar.text)))
            }
            nearest = sorted(overlaps, key=lambda similar: -overlaps[similar])[:_SIMILAR]
            notes = [*taxonomy.notes[number].splitlines(), *taxonomy.synonyms[number].splitlines()]
            return Offer(
                **dict(self._catalogue.placed(number)),
                score=score,
                words=strong[:_WORDS],
                similar=[Similar(text=text, origin=origin) for text, origin in nearest],
                notes=list(map(excerpt, notes[:_NOTES])),
            )

        if blind:  # Nothing may give the machine's answer away, not even its place.
            bare = (
                offer(number, None, dict) for number in sorted(chosen, key=taxonomy.ids.__getitem__)
            )
            return [one.model_copy(update={"similar": []}) for one in bare]
        return [offer(number, *ranked.get(number, (None, dict))) for number in chosen]

    def _coded_as(self, number: int, place: int) -> Iterator[Similar]:
        session, queue = self._session, self._session.queue
        for text in self._catalogue.entries.get(number, ())[:_LOOKED_THROUGH]:
            yield Similar(text=excerpt(text), origin="index")
        id = self._pipeline.taxonomy.ids[number]
        # A decided copy would tell a blind coder what the other reviewer chose.
        others = () if session.hides_others(place) else session.decided_as.get(id, ())
        for other in islice(reversed(others), _LOOKED_THROUGH):
            final = session.history(other).final
            if (
                other != place
                and session.states[other] == State.decided
                and final
                and id in final.labels
            ):
                text = " ".join(queue.row(other).texts)
                yield Similar(text=excerpt(text), origin=final.reviewer or "review")

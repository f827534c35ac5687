"""Choosing among the successors of a code that a new edition has split."""

from collections import defaultdict
from itertools import takewhile

import numpy as np

from metatd.analysis.migration import Recoded
from metatd.core.errors import InputError
from metatd.core.sparse import CsrMatrix
from metatd.data.concordance import Concordance
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy, build_taxonomy
from metatd.model.pipeline import Pipeline
from metatd.model.predict_options import PredictOptions
from metatd.model.predictor import Predictor


def with_concordance_titles(taxonomy: Taxonomy, concordance: Concordance) -> Taxonomy:
    """A concordance may give a title to each piece of a split code.

    That becomes a synonym of the piece's new class, less the first words that all the titles share.
    """
    entries = taxonomy.entries()
    for code, successors in concordance.successors.items():
        if len(successors) < 2:
            continue
        titles = {id: concordance.titles.get((code, id), "").split() for id in successors}
        words_by_position = zip(*titles.values(), strict=False)
        shared = len(list(takewhile(lambda words: len(set(words)) == 1, words_by_position)))
        for id, words in titles.items():
            if words[shared:]:
                entries[id].synonyms.append(" ".join(words[shared:]))
    return build_taxonomy(entries, taxonomy.language)


def choose_successors(
    pipeline: Pipeline, texts: Texts, successors: list[str], sure_from: float
) -> list[Recoded]:
    """For each text, the best of `successors`. Its score is its share of all their scores."""
    taxonomy = pipeline.taxonomy
    try:
        options = PredictOptions(top=len(taxonomy), within=successors, pads_ranking=False)
        predictor = Predictor(pipeline, options)
    except InputError:  # The model knows none of them, since none has a name or a row.
        return [Recoded(None)] * len(texts)
    numbers = set(map(taxonomy.number, successors))
    is_calibrated = pipeline.held_out is not None  # Scores that only rank can make nothing sure.

    chosen = []
    unlabelled = Documents(texts, labels=[()] * len(texts), origin="", rows=range(len(texts)))
    for batch in unlabelled.batches():
        answers = predictor.answer(batch.content)
        for row, override in enumerate(answers.overrides or [None] * len(batch)):
            scores = _scores_by_successor(answers.ranked.take(np.array([row])), numbers, taxonomy)
            total = sum(scores.values())
            if not total:
                chosen.append(Recoded(None))
                continue
            best = max(scores, key=scores.__getitem__)
            share = scores[best] / total
            chosen.append(
                Recoded(
                    label=taxonomy.ids[best],
                    score=round(share, 6),
                    is_sure=override is not None or (is_calibrated and share >= sure_from),
                    source="index" if override else "model",
                )
            )
    return chosen


def _scores_by_successor(
    ranking: CsrMatrix, successors: set[int], taxonomy: Taxonomy
) -> dict[int, float]:
    """For one text. A successor may be a broad class, which takes the scores of all below it."""
    scores: defaultdict[int, float] = defaultdict(float)
    for number, score in zip(ranking.indices.tolist(), ranking.values.tolist(), strict=True):
        for node in taxonomy.distances_up(number):
            if node in successors:
                scores[node] += score
                break
    return scores

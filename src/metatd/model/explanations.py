"""Why a text got its classes: the path, the words behind each step, and the evidence."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metatd.confidence.back_off import subtree_scores
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Content, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.key_phrases import FoundPhrase, KeyPhrases
from metatd.features.configs import GRAMS, PAIRS, is_unspaced
from metatd.features.featurizer import Featurizer
from metatd.model.examples import Example
from metatd.model.pipeline import Pipeline
from metatd.model.predictor import Predictor
from metatd.ranking.scorers import Reason
from metatd.tree.candidates import Candidates, Query
from metatd.tree.classifiers import Classifiers

_EXAMPLES = _PHRASES = 3
_OPINIONS = ["(the first tree)"]  # What refined experts read beside the text.


@dataclass
class Scored:
    id: str
    name: str
    score: float


@dataclass
class Step:
    """`words` and `intercept` add up to `margin`. A level that the model skips has none."""

    id: str
    name: str
    score: float
    margin: float | None = None
    intercept: float | None = None
    words: dict[str, float] = field(default_factory=dict)


@dataclass
class Explanation:
    """The contributions of `evidence` add up to the log-odds of `score`."""

    id: str
    name: str
    score: float
    path: list[Step]
    runner_up: Scored | None
    evidence: list[Reason]
    examples: list[Example]
    phrases: list[FoundPhrase] | None = None  # If the model has key phrases.

    def to_dict(self) -> dict[str, Any]:
        return {name: x for name, x in asdict(self).items() if name != "phrases" or x is not None}


class _Examined(NamedTuple):
    candidates: Candidates
    scored: CsrMatrix
    edges: CsrMatrix  # Of each candidate's path.
    classifiers: Classifiers
    vector: CsrMatrix  # What they read.
    words: dict[int, list[str]]  # By feature.


def _examined(pipeline: Pipeline, query: Query) -> _Examined | None:
    """None for a document that gets no answer."""
    if not pipeline.readable(query)[0]:
        return None
    candidates = pipeline.candidate_generator.find(query)
    assert candidates.paths is not None and query.content is not None
    scored = candidates.classes.with_values(pipeline.scorer.score(candidates))
    words = _words_by_feature(pipeline.featurizer, query.content)
    edges = candidates.paths.edges
    return _Examined(
        candidates, scored, edges, *pipeline.candidate_generator.deciders(query), words
    )


def explain(predictor: Predictor, content: Content) -> list[Explanation]:
    """For one document, an explanation of each suggestion."""
    pipeline, request = predictor.pipeline, predictor.request
    cell = (
        content.extra_column(request.within_column or "")[0] if isinstance(content, Texts) else ""
    )
    taxonomy, query = pipeline.taxonomy, pipeline.query(content, predictor.scope(cell))
    if not (found := _examined(pipeline, query)):
        return []
    candidates, scored, edges, classifiers, vector, words = found
    order = scored.descending_order().tolist()
    examples = (
        pipeline.examples.like(query.sqrt_tf, _EXAMPLES, taxonomy) if pipeline.examples else []
    )

    def named(place: int) -> tuple[str, str, float]:
        number = scored.indices[place]
        return taxonomy.ids[number], taxonomy.names[number], float(scored.values[place])

    def path_to(place: int) -> list[Step]:
        groups = _edges_by_class(classifiers, edges[place])
        nodes = CsrPattern.of([_path_through(list(groups), taxonomy)], len(taxonomy))
        scores = subtree_scores(scored, nodes, taxonomy, pipeline.pooling).values.tolist()
        margins = dict(
            zip(edges[place].tolist(), edges.take(np.array([place])).values, strict=True)
        )
        path = []
        for node, score in zip(nodes.indices.tolist(), scores, strict=True):
            path.append(step := Step(taxonomy.ids[node], taxonomy.names[node], score))
            if own := groups.get(node):
                step.margin = float(sum(margins[edge] for edge in own))
                step.intercept = float(classifiers.intercepts[own].sum())
                step.words = _contributions(classifiers, own, vector, words)
        return path

    return [
        Explanation(
            *named(place),
            path_to(place),
            next((Scored(*named(other)) for other in order[:2] if other != place), None),
            sorted(pipeline.scorer.reasons(candidates, place), key=lambda r: -r.contribution),
            examples,
            phrases_for(pipeline, content, scored.indices[place]),
        )
        for place in order[: request.top]
    ]


def phrases_for(pipeline: Pipeline, content: Content, number: int) -> list[FoundPhrase] | None:
    """Those of one document that point to a class. None if the model has no key phrases."""
    for evidence in pipeline.evidence():
        if isinstance(evidence, KeyPhrases) and isinstance(content, Texts):
            return evidence.shown(content, number, _PHRASES)
    return None


def words_for(
    predictor: Predictor, content: Content
) -> list[tuple[int, float, Callable[[], dict[str, float]]]]:
    """One document's classes, best first, each with its score and a way to the words behind it."""
    pipeline = predictor.pipeline
    if not (found := _examined(pipeline, pipeline.query(content, predictor.allowed))):
        return []
    _, scored, edges, classifiers, vector, words = found
    return [
        (
            int(scored.indices[place]),
            float(scored.values[place]),
            partial(_contributions, classifiers, edges[place].tolist(), vector, words),
        )
        for place in scored.descending_order().tolist()
    ]


def _edges_by_class(classifiers: Classifiers, edges: Indices) -> dict[int, list[int]]:
    """From the leaf up. The edge into a learnt node counts towards the user's class below it."""
    tree, groups, owner = classifiers.tree, defaultdict(list), -1
    for edge in reversed(edges.tolist()):
        entered = int(tree.classes[tree.children.indices[edge]])
        owner = entered if entered >= 0 else owner
        groups[owner].append(edge)
    return dict(groups)


def _path_through(classes: list[int], taxonomy: Taxonomy) -> list[int]:
    """A path from the top that takes in `classes`, which come from the leaf up."""
    path, waiting = classes[:1], classes[1:]
    while parents := taxonomy.parent_lists[path[-1]]:
        onward = (up for up in parents if waiting and waiting[0] in taxonomy.distances_up(up))
        path.append(next(onward, parents[0]))
        waiting = waiting[path[-1:] == waiting[:1] :]
    return path[::-1]


def _contributions(
    classifiers: Classifiers, edges: list[int], vector: CsrMatrix, words: dict[int, list[str]]
) -> dict[str, float]:
    terms = sum(classifiers.weights_of(edge, vector.indices) * vector.values for edge in edges)
    shares: defaultdict[str, float] = defaultdict(float)
    for feature, value in zip(vector.indices.tolist(), np.asarray(terms).tolist(), strict=True):
        for word in (own := words.get(feature, _OPINIONS)) if value else ():
            shares[word] += value / len(own)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _words_by_feature(featurizer: Featurizer, content: Content) -> dict[int, list[str]]:
    """The words that share a term's contribution: both of a pair, and all that hold an n-gram."""
    analyser = featurizer.config.analyser
    _, hashes, spellings, _ = analyser.count(content, spell=True)
    groups = analyser.groups(hashes).tolist()
    lengths = {len(gram) for gram, group in zip(spellings, groups, strict=True) if group == GRAMS}
    holders = defaultdict(list)
    for word in dict.fromkeys(analyser.words(content)):
        if not is_unspaced(word):  # There a "word" is a whole phrase, and its n-grams say more.
            for gram in {
                f" {word} "[n : n + size] for size in lengths for n in range(len(word) + 2)
            }:
                holders[gram].append(word)

    def words(spelling: str, group: int) -> list[str]:
        if group == GRAMS:
            return holders.get(spelling) or [spelling.strip()]
        return spelling.split() if group == PAIRS else [spelling]

    return dict(zip(featurizer.find(hashes).tolist(), map(words, spellings, groups), strict=True))

"""Why a text got its classes: the path, the words behind each step, and the evidence."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from metatd.confidence.back_off import subtree_scores
from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Content, texts_of
from metatd.data.taxonomy import Taxonomy
from metatd.evidence.key_phrases import FoundPhrase, KeyPhrases
from metatd.features.configs import GRAMS, PAIRS, is_unspaced
from metatd.features.featurizer import Featurizer
from metatd.model.examples import Example
from metatd.model.pipeline import Pipeline
from metatd.model.predictor import Predictor
from metatd.ranking.scorers import Reason
from metatd.tree.candidates import Query
from metatd.tree.classifiers import Classifiers

_SHOWN_EXAMPLES = 3
_SHOWN_PHRASES = 3
# Refined experts also read the first tree's scores, which are features with no word behind them.
_FIRST_TREE = ["(the first tree)"]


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
        result = asdict(self)
        if self.phrases is None:
            del result["phrases"]
        return result


class _Analysis:
    """One document's candidates, with what the classifiers saw. A candidate is its position."""

    def __init__(self, predictor: Predictor, query: Query) -> None:
        self.pipeline = pipeline = predictor.pipeline
        self._taxonomy = predictor.shown_taxonomy
        generator, self.scorer = pipeline.stage_for(query)
        self.candidates = candidates = generator.find(query)
        assert candidates.paths is not None and query.content is not None
        self.scored = candidates.classes.with_values(self.scorer.score(candidates))
        self.best_first: list[int] = self.scored.descending_order().tolist()
        self.edges = candidates.paths.edges  # By candidate, those of its path, with their margins.
        # The classifiers that chose the paths, and the vector that they read.
        self._classifiers, self._vector = pipeline.candidate_generator.path_classifiers(query)
        self._words_by_feature = _words_by_feature(pipeline.featurizer, query.content)

    def scored_class(self, candidate: int) -> Scored:
        taxonomy = self._taxonomy
        number = self.scored.indices[candidate]
        score = float(self.scored.values[candidate])
        return Scored(taxonomy.ids[number], taxonomy.names[number], score)

    def runner_up(self, candidate: int) -> Scored | None:
        """The best of the other candidates."""
        others = [other for other in self.best_first[:2] if other != candidate]
        return self.scored_class(others[0]) if others else None

    def path(self, candidate: int) -> list[Step]:
        taxonomy = self._taxonomy
        path_edges = self.edges.take(np.array([candidate]))
        margins = dict(zip(path_edges.indices.tolist(), path_edges.values, strict=True))
        edges_by_class = _edges_by_class(self._classifiers, path_edges.indices)
        nodes = CsrPattern.of([_path_through(list(edges_by_class), taxonomy)], len(taxonomy))
        scores = subtree_scores(self.scored, nodes, taxonomy, self.pipeline.pooling).values
        path = []
        for node, score in zip(nodes.indices.tolist(), scores.tolist(), strict=True):
            step = Step(taxonomy.ids[node], taxonomy.names[node], score)
            if edges := edges_by_class.get(node):
                step.margin = float(sum(margins[edge] for edge in edges))
                step.intercept = float(self._classifiers.intercepts[edges].sum())
                step.words = self.word_contributions(edges)
            path.append(step)
        return path

    def word_contributions(self, edges: list[int]) -> dict[str, float]:
        """What each word adds to the margins of these edges, the largest first."""
        features = self._vector.indices
        values = self._vector.values
        by_feature = sum(self._classifiers.weights_of(edge, features) * values for edge in edges)
        by_word: defaultdict[str, float] = defaultdict(float)
        for feature, amount in zip(features.tolist(), np.asarray(by_feature).tolist(), strict=True):
            if amount:
                words = self._words_by_feature.get(feature, _FIRST_TREE)
                for word in words:
                    by_word[word] += amount / len(words)
        return dict(sorted(by_word.items(), key=lambda item: -item[1]))


def explain(predictor: Predictor, content: Content) -> list[Explanation]:
    """For one document, an explanation of each suggestion."""
    pipeline = predictor.pipeline
    options = predictor.options
    texts = texts_of(content)
    within_cell = "" if texts is None else texts.extra_column(options.within_column or "")[0]
    query = pipeline.query(content, predictor.scope(within_cell))
    if not pipeline.readable(query)[0]:
        return []
    analysis = _Analysis(predictor, query)
    examples = []
    if pipeline.examples:
        examples = pipeline.examples.like(query.sqrt_tf, _SHOWN_EXAMPLES, pipeline.taxonomy)

    explanations = []
    for candidate in analysis.best_first[: options.top]:
        suggested = analysis.scored_class(candidate)
        reasons = analysis.scorer.reasons(analysis.candidates, candidate)
        explanations.append(
            Explanation(
                id=suggested.id,
                name=suggested.name,
                score=suggested.score,
                path=analysis.path(candidate),
                runner_up=analysis.runner_up(candidate),
                evidence=sorted(reasons, key=lambda reason: -reason.contribution),
                examples=examples,
                phrases=phrases_for(pipeline, content, analysis.scored.indices[candidate]),
            )
        )
    return explanations


def phrases_for(pipeline: Pipeline, content: Content, number: int) -> list[FoundPhrase] | None:
    """The key phrases in one document that point to a class. None if the model has none."""
    texts = texts_of(content)
    for evidence in pipeline.evidence():
        if isinstance(evidence, KeyPhrases) and texts is not None:
            return evidence.phrases_to_show(texts, number, _SHOWN_PHRASES)
    return None


def words_for(
    predictor: Predictor, content: Content
) -> list[tuple[int, float, Callable[[], dict[str, float]]]]:
    """One document's classes, best first: the number, the score, and a function for the words."""
    pipeline = predictor.pipeline
    query = pipeline.query(content, predictor.allowed)
    if not pipeline.readable(query)[0]:
        return []
    analysis = _Analysis(predictor, query)
    return [
        (
            int(analysis.scored.indices[candidate]),
            float(analysis.scored.values[candidate]),
            partial(analysis.word_contributions, analysis.edges[candidate].tolist()),
        )
        for candidate in analysis.best_first
    ]


def _edges_by_class(classifiers: Classifiers, edges: Indices) -> dict[int, list[int]]:
    """From the leaf up. The edge into a learnt node counts towards the user's class below it."""
    tree = classifiers.tree
    edges_by_class = defaultdict(list)
    current_class = -1
    for edge in reversed(edges.tolist()):
        entered = int(tree.classes[tree.children.indices[edge]])
        if entered >= 0:
            current_class = entered
        edges_by_class[current_class].append(edge)
    return dict(edges_by_class)


def _path_through(classes: list[int], taxonomy: Taxonomy) -> list[int]:
    """A path from the top that takes in `classes`, which come from the leaf up."""
    path = classes[:1]
    to_reach = classes[1:]
    while parents := taxonomy.parent_lists[path[-1]]:
        # Of several parents, take one that leads to the next class.
        leading = (up for up in parents if to_reach and to_reach[0] in taxonomy.distances_up(up))
        parent = next(leading, parents[0])
        path.append(parent)
        if to_reach and to_reach[0] == parent:
            del to_reach[0]
    return path[::-1]


def _words_by_feature(featurizer: Featurizer, content: Content) -> dict[int, list[str]]:
    """The words that share a term's contribution: both of a pair, and all that hold an n-gram."""
    analyser = featurizer.config.analyser
    _, hashes, spellings, _ = analyser.count(content, spell=True)
    groups = analyser.groups(hashes).tolist()
    # Only n-grams and prefixes are parts of words. A prefix starts with the space before its word.
    are_parts = [
        group == GRAMS or spelling.startswith(" ")
        for spelling, group in zip(spellings, groups, strict=True)
    ]
    lengths = set(map(len, compress(spellings, are_parts)))
    words_by_gram = defaultdict(list)
    for word in dict.fromkeys(analyser.words(content)):
        if is_unspaced(word):  # There a "word" is a whole phrase, and its n-grams say more.
            continue
        padded = f" {word} "
        grams = {padded[start : start + size] for size in lengths for start in range(len(padded))}
        for gram in grams:
            words_by_gram[gram].append(word)

    def words_of(spelling: str, group: int, is_part: bool) -> list[str]:
        if is_part:
            return words_by_gram.get(spelling) or [spelling.strip()]
        return spelling.split() if group == PAIRS else [spelling]

    features = featurizer.find(hashes).tolist()
    return dict(zip(features, map(words_of, spellings, groups, are_parts), strict=True))

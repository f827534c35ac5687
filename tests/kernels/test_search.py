"""The tree search against plain versions of it, on random trees."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import child_lists, classifiers_of, dense_weights, rows_of, tree_of

from metatd.core.sparse import CsrPattern
from metatd.tree.candidates import Query
from metatd.tree.classifiers import Classifiers, joined_panels, pack_panels
from metatd.tree.search import TreeSearch

seeds = st.integers(0, 2**16)
margins = st.sampled_from([None, 0.3, 2.0])
path_scores = st.sampled_from(["hinge", "product", "minimum"])


class Case:
    def __init__(self, children, seed, documents=6, features=12, density=0.5):
        rng = np.random.default_rng(seed)
        self.children = children
        self.tree = tree_of(children)
        edges = self.tree.edge_count
        weights = (
            rng.integers(-16, 17, (edges, features))
            / 16
            * (rng.random((edges, features)) < density)
        )
        intercepts = rng.normal(size=edges) - 0.5
        dense = rng.random((documents, features)) * (rng.random((documents, features)) < 0.4)
        self.classifiers = classifiers_of(self.tree, weights, intercepts)
        self.query = Query(rows_of(dense))
        self.rng = rng
        self.scores = dense @ weights.T + intercepts

    def edges(self, node):
        return list(enumerate(self.children[node], self.tree.children.offsets[node]))

    def fig_2(self, scores, chosen):
        """The paper's algorithm: a queue of nodes, and a rule for which children join it."""
        queue, leaves = [0], set()
        for node in queue:
            if not self.children[node]:
                leaves.add(node)
            queue += [child for edge, child in self.edges(node) if chosen(scores, node, edge)]
        return leaves

    def beam(self, scores, path_score, width, margin=math.inf):
        """The best path score of each leaf that a beam reaches."""
        level, leaves = {0: (0.0, 0.0)}, {}
        while level:
            following = {}
            for node, (so_far, _) in level.items():
                for edge, child in self.edges(node):
                    step = extend(so_far, scores[edge], path_score), scores[edge]
                    best = following if self.children[child] else leaves
                    best[child] = max(best.get(child, step), step)
            level = dict(sorted(following.items(), key=lambda item: item[1])[-width:])
            best = max(score for score, _ in (*level.values(), *leaves.values()))
            level = {node: step for node, step in level.items() if step[0] >= best - margin}
        return {leaf: score for leaf, (score, _) in leaves.items()}


def extend(so_far, score, path_score):
    if path_score == "hinge":
        return so_far - max(0, 1 - score) ** 3
    logarithm = -math.log1p(math.exp(-score))
    return so_far + logarithm if path_score == "product" else min(so_far, logarithm)


@given(child_lists(shared=True), seeds, st.integers(1, 3))
def test_rcut_follows_the_top_r_children(children, seed, r):
    case = Case(children, seed)

    def in_top(scores, node, edge):
        return sum(scores[other] > scores[edge] for other, _ in case.edges(node)) < r

    found = TreeSearch(case.classifiers, per_parent=r).find(case.query).classes.tolists()
    assert [set(leaves) for leaves in found] == [case.fig_2(s, in_top) for s in case.scores]


@given(child_lists(shared=True), seeds)
def test_scut_follows_the_children_that_pass(children, seed):
    case = Case(children, seed)
    thresholds = (case.rng.normal(size=case.tree.edge_count) - 1).astype(np.float32)
    found = TreeSearch(case.classifiers, thresholds=thresholds).find(case.query).classes.tolists()
    expected = [case.fig_2(s, lambda s, _, edge: s[edge] >= thresholds[edge]) for s in case.scores]
    assert [set(leaves) for leaves in found] == expected


@given(child_lists(shared=True), seeds, path_scores, st.integers(1, 4), st.integers(1, 5), margins)
def test_the_beam_keeps_the_best_paths(children, seed, path_score, width, most, margin):
    case = Case(children, seed)
    search = TreeSearch(case.classifiers, path_score, width=width, margin=margin)
    found = search.find(case.query, most).classes
    for document, scores in enumerate(case.scores):
        expected = case.beam(scores, path_score, width, margin or math.inf)
        row = found.slice_rows(document, document + 1)
        best = sorted(expected.values(), reverse=True)[:most]
        assert row.values.tolist() == pytest.approx(best, rel=1e-4, abs=1e-5)
        assert [expected[leaf] for leaf in row.indices] == pytest.approx(best, rel=1e-4, abs=1e-5)


@given(child_lists(shared=True), seeds)
def test_paths_lead_from_the_root_with_their_scores_ranks_and_gaps(children, seed):
    case = Case(children, seed)
    found = TreeSearch(case.classifiers, width=2).find(case.query)
    steps = zip(found.paths.edges.values, found.paths.ranks, found.paths.gaps, strict=True)
    ends = zip(found.classes.row_numbers(), found.classes.indices, strict=True)
    for (document, leaf), path in zip(ends, found.paths.edges.tolists(), strict=True):
        node, scores = 0, case.scores[document]
        for edge in path:
            siblings = [scores[other] for other, _ in case.edges(node) if other != edge]
            rank = sum(sibling > scores[edge] for sibling in siblings)
            gap = scores[edge] - max(siblings, default=scores[edge])
            assert next(steps) == pytest.approx((scores[edge], rank, gap), abs=1e-4)
            node = dict(case.edges(node))[edge]
        assert node == leaf


@given(child_lists(), seeds)
def test_wanted_classes_are_reached_with_their_true_path_scores(children, seed):
    case = Case(children, seed)
    leaves = np.flatnonzero(case.tree.is_leaf)
    wanted = [case.rng.choice(leaves, 2).tolist() for _ in case.scores]
    search = TreeSearch(case.classifiers, width=1, keep=1)
    found = search.find(case.query, wanted=CsrPattern.of(wanted, len(children))).classes
    for document, scores in enumerate(case.scores):
        every = case.beam(scores, "product", 99)
        row = found.slice_rows(document, document + 1)
        assert set(wanted[document]) <= set(row.indices)
        assert row.values.tolist() == pytest.approx([every[leaf] for leaf in row.indices], abs=1e-4)


@given(child_lists(shared=True), seeds)
def test_a_confined_search_finds_an_allowed_class_however_narrow_it_is(children, seed):
    case = Case(children, seed)
    allowed = np.zeros(len(children), bool)
    only = case.rng.choice(np.flatnonzero(case.tree.is_leaf))
    allowed[only] = True
    search = TreeSearch(case.classifiers, per_parent=1, width=1)
    assert search.find(Query(case.query.matrix, allowed=allowed)).classes.tolists() == [[only]] * 6


@pytest.mark.parametrize("density", [0.02, 0.33, 0.9])
def test_a_parent_wider_than_a_panel_scores_alike_in_a_batch_and_alone(density):
    case = Case([list(range(1, 601))] + [[]] * 600, 0, 300, 40, density)
    search = TreeSearch(case.classifiers)
    batch = search.find(case.query, 5).classes
    assert batch.tolists() == (np.argsort(-case.scores)[:, :5] + 1).tolist()
    for document in range(0, 300, 7):
        alone = search.find(Query(case.query.matrix.slice_rows(document, document + 1)), 5).classes
        assert alone.values.tobytes() == batch.slice_rows(document, document + 1).values.tobytes()


def test_one_text_among_many_features_is_scored_as_in_a_batch():
    # So few of the panel's features are looked for that they are found by bisection.
    case = Case([list(range(1, 41))] + [[]] * 40, 0, 50, 3000, 0.2)
    dense = case.query.matrix.to_scipy().toarray() * (case.rng.random((50, 3000)) < 0.02)
    search, matrix = TreeSearch(case.classifiers, keep=1), rows_of(dense)
    expected = dense @ dense_weights(case.classifiers).T + case.classifiers.intercepts
    batch = search.find(Query(matrix)).paths.edges.values
    assert batch == pytest.approx(expected.max(axis=1), abs=1e-4)
    alone = [
        search.find(Query(matrix.slice_rows(n, n + 1))).paths.edges.values[0] for n in range(50)
    ]
    assert alone == batch.tolist()


def test_weights_are_packed_in_any_order_of_blocks_and_read_back():
    tree = tree_of([list(range(1, 41))] + [[]] * 40)
    weights = np.random.default_rng(0).integers(-8, 9, (40, 5000)) / 8 * (np.arange(5000) % 7 > 0)
    weights *= np.random.default_rng(1).random((40, 5000)) < np.linspace(0, 0.6, 5000)
    features, slots = np.nonzero(weights.T)
    order = np.argsort(slots // 16, kind="stable")  # As the solver gives them.
    keys = (features << 8 | slots).astype(np.uint32)[order]
    halves = weights.T[features, slots].astype(np.float32).view(np.uint16)[1::2][order]
    singles = np.array([40], np.int32), np.array([0, len(keys)])
    panels = joined_panels([pack_panels(*singles, keys, halves)])
    classifiers = Classifiers(
        tree, *panels, np.ones(40, np.float32), np.zeros(40, np.float32), 5000
    )
    assert np.array_equal(dense_weights(classifiers), weights)
    assert np.array_equal(classifiers.weights_of(17, np.arange(5000, dtype=np.int32)), weights[17])
    with pytest.raises(ValueError, match="out of order"):
        pack_panels(*singles, keys[::-1].copy(), halves)
    with pytest.raises(ValueError, match="weights are missing"):
        classifiers.replace(weights=classifiers.weights[:100])

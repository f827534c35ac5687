"""Each method on a tree small enough to work by hand: A over a1 and a2, B over b1 and b2.

The base classifiers are replaced by ones that give each document the scores written here.
"""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.by_hand import (
    ANY_DOCUMENT,
    classifiers_of,
    dense_weights,
    rows_of,
    scoring,
    tree_of,
)

import metatd
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrPattern
from metatd.papers import related
from metatd.papers.refined import RefinedJobs, RefinedSearch
from metatd.papers.thresholds import _choices, tune_levels
from metatd.training.tree_trainer import (
    TreeTrainer,
    ValidationScores,
    costs_for_final_fit,
    search_costs,
)
from metatd.tree.builder import tree_above
from metatd.tree.flatten import flatten, keep_levels
from metatd.tree.search import TreeSearch
from metatd.tree.svm_jobs import SvmSettings, train_classifiers
from metatd.tree.tree import Tree

PARENTS = {"a1": "A", "a2": "A", "b1": "B", "b2": "B"}
TREE = tree_of([[1, 2], [3, 4], [5, 6], [], [], [], []])


@pytest.fixture
def answer(monkeypatch):
    def run(method, probe, development=(), **settings):
        """Scores that are not given are -3. `development` holds (label, scores)."""
        table = [{}] * 4 + [scores for _, scores in development] + [probe]

        def train(trainer, rows, costs=None):
            tree = trainer.tree
            ids = trainer.run.corpus.taxonomy.ids
            children = [ids[number] for number in tree.classes[tree.children.indices]]
            columns = trainer.run.corpus.featurizer.hashes.tolist()
            weights = [[table[column].get(child, -3) for column in columns] for child in children]
            return classifiers_of(tree, weights, np.zeros(len(children)))

        monkeypatch.setattr(TreeTrainer, "train", train)
        monkeypatch.setattr(related, "as_log_odds", lambda trainer, classifiers: classifiers)
        one_each = np.eye(len(table))
        dev = (one_each[4:-1], [label for label, _ in development]) if development else None
        training = one_each[[0, 1, 2, 3, -1]], [*PARENTS, "a2"]
        model = metatd.train(
            *training, PARENTS, method=method, features="weights", dev=dev, **settings
        )
        return model.predict(one_each[-1:])[0]

    return run


MISLED_AT_THE_TOP = {"A": 0.5, "B": 0.25, "a1": -1, "b1": 2}


@pytest.mark.parametrize(
    ("method", "settings", "label", "score"),
    [
        ("rcut", {}, "a1", 0.6225 * 0.2689),
        ("product-score", {}, "b1", 0.5622 * 0.8808),
        ("min-score", {}, "b1", 0.5622),
        ("beam", {"flatten": 0}, "b1", np.exp(-(0.75**3))),
        # In these b1 hangs from the root, and its 2 beats every other score there.
        ("restricted-voting", {}, "b1", 0.8808),
        ("flattened", {}, "b1", 0.8808),
        ("multiclass-svm", {}, "b1", 0.8808),
        ("one-vs-rest", {}, "b1", 0.8808),
        ("rcut", {"flatten": 2}, "b1", 0.8808),
    ],
)
def test_a_wrong_turn_at_the_top_is_mended(answer, method, settings, label, score):
    best = answer(method, MISLED_AT_THE_TOP, **settings).suggestions[0]
    assert (best.id, best.score) == (label, pytest.approx(score, abs=1e-3))


def test_minimum_and_product_differ(answer):
    probe = {"A": 3, "a1": 0, "B": 0.25, "b1": 0.25}
    assert answer("product-score", probe).labels == ["a1"]  # 0.95 * 0.5 against 0.56 * 0.56.
    assert answer("min-score", probe).labels == ["b1"]  # 0.5 against 0.56.


def test_restricted_voting_keeps_the_way_through_a_parent(answer):
    probe = {"A": 3, "a1": -1, "b1": 2}
    assert answer("restricted-voting", probe).labels == ["a1"]
    assert answer("flattened", probe).labels == ["b1"]


def test_threshold_reduction_unblocks_a_whole_level(answer):
    development = [("a1", {"A": -1, "a1": 1}), ("b1", {"B": 1, "b1": 1})]
    probe = {"B": -1.5, "b1": 1}
    # S-cut puts B's own threshold midway between -3 and 1. The level's lies between -3 and -1.
    assert answer("scut", probe, development, multi_label=True).labels == []
    assert answer("threshold-reduction", probe, development, multi_label=True).labels == ["b1"]


def test_the_extended_multiplicative_method_lets_a_sure_parent_carry_its_child(answer):
    development = [("a1", {"A": 3, "a1": -1, "B": 0, "b1": -0.5}), ("b1", {"B": 0, "b1": 2})]
    # The right products are 0.256 and 0.440, and the best wrong one is 0.189.
    probe = {"A": 0, "a1": -0.5, "B": 3, "b1": -1}
    assert answer("scut", probe, development, multi_label=True).labels == ["a1"]
    assert answer("extended-multiplicative", probe, development, multi_label=True).labels == ["b1"]


def test_a_refined_expert_reads_the_nodes_below():
    scores = [0.5, 0.25, -1, -3, 2, -3]
    weights = np.zeros((6, 1 + 6))
    weights[0, 1 + 2] = weights[1, 1 + 4] = 1  # A reads a1, and B reads b1.
    first = TreeSearch(scoring(TREE, scores))
    second = TreeSearch(classifiers_of(TREE, weights, scores), per_parent=1)
    assert TreeSearch(first.classifiers, per_parent=1).find(ANY_DOCUMENT).classes.tolists() == [[3]]
    refined = RefinedSearch(first, second).find(ANY_DOCUMENT)
    assert refined.classes.tolists() == [[5]]  # 0.25 + 0.88 against 0.5 + 0.27.
    assert refined.paths.edges.values == pytest.approx([1.1308, 2], abs=1e-3)


def test_a_refined_expert_learns_only_from_children_and_nephews():
    matrix = rows_of(np.random.default_rng(0).random((40, 2 + 6)))
    members = TREE.members(
        CsrPattern.of([[3 + n % 4] for n in range(40)], 7), np.arange(40, dtype=np.int32)
    )
    problem = RefinedJobs(matrix, TREE, members, SvmSettings(prune=0), seed=0)
    is_used = dense_weights(train_classifiers(problem, Executor())) != 0
    assert is_used.tolist() == [[1, 1, 0, 0, 1, 1, 1, 1]] * 2 + [[1, 1, 0, 0, 0, 0, 0, 0]] * 4


def test_the_multiclass_svm_on_orthogonal_documents():
    # The shortest weights that sum to 0 and give each document a margin of 1.
    model = metatd.train(np.eye(4), list(PARENTS), PARENTS, method="multiclass-svm")
    weights = dense_weights(model._pipeline.candidate_generator.classifiers)
    np.testing.assert_allclose(weights, np.eye(4) - 0.25, atol=1e-3)


def test_the_multiclass_svm_refuses_several_labels():
    with pytest.raises(metatd.InputError, match="single-label"):
        metatd.train(["a", "b"], [["a1", "a2"], ["b1"]], PARENTS, method="multiclass-svm")


def test_each_parent_gets_its_own_best_cost_above_the_floor():
    matrix = rows_of([[1], [1]])
    members = TREE.members(CsrPattern.of([[3], [3]], 7), np.arange(2, dtype=np.int32))

    def validate(costs):
        # The root is right only at C = 0.1. A is right below 0.7, which its floor of 0.5 allows.
        scores = [float(costs[0] == np.float32(0.1)), 0.5, float(costs[1] < 0.7), 0.5, 0, 0]
        return ValidationScores(scoring(TREE, scores), matrix, members)

    documents = np.array([5000, 100, 10, 0, 0, 0, 0])
    costs = search_costs(validate, documents, Executor())
    assert costs[:3] == pytest.approx([0.1, 50 / 100, 1])  # B has no development documents.
    grown = np.array([7500, 200, 10, 0, 0, 0, 0])
    assert costs_for_final_fit(costs, documents, grown)[:3] == pytest.approx([0.08, 0.3, 1])


def test_flattening_goes_down_whole_levels_and_keeps_shallow_leaves():
    ids = ["1", "2", "21", "22", "211", "212", "221", "222", "2221", "2222"]
    taxonomy = metatd.read_taxonomy({id: id[:-1] for id in ids})
    whole = tree_above(taxonomy, [n for n, id in enumerate(taxonomy) if not taxonomy.children(id)])

    def shape(builder):
        tree = Tree.of(builder)

        def below(node):
            if tree.is_leaf[node]:
                return int(taxonomy.ids[tree.classes[node]])
            return [below(child) for child in tree.children[node]]

        return below(0)

    assert shape(flatten(whole, 1)) == [1, [[211, 212], [221, [2221, 2222]]]]
    assert (
        shape(flatten(whole, 2))
        == shape(keep_levels(whole, [2]))
        == [1, [211, 212], [221, 2221, 2222]]
    )
    assert shape(flatten(whole, 3)) == [1, 211, 212, 221, [2221, 2222]]
    assert shape(keep_levels(whole, [1, 3])) == [1, [211, 212, 221, [2221, 2222]]]


def chain_of_levels(levels, seed):
    """Paths down a chain, where every level has an edge that goes on and one that ends."""
    children = [[1, 2]]
    for level in range(1, levels):
        children += [[2 * level + 1, 2 * level + 2], []]
    children += [[], []]
    rng = np.random.default_rng(seed)
    right = rng.random(60) < 0.4
    scores = (rng.normal(size=(60, levels)) + right[:, None]).astype(np.float32)
    dense = np.zeros((60, 2 * levels))
    dense[:, ::2] = scores
    thresholds = tune_levels(tree_of(children), rows_of(dense), right, right.sum(), 0.0)[::2]

    def f1(chosen):
        passed = (scores >= np.array(chosen)).all(axis=1)
        return 2 * (passed & right).sum() / (passed.sum() + right.sum())

    return scores, right, thresholds, f1


@given(st.integers(0, 99))
def test_shallow_trees_get_the_best_combination_of_thresholds(seed):
    scores, right, thresholds, f1 = chain_of_levels(2, seed)
    assert f1(thresholds) == max(map(f1, product(*(_choices(s, right, 0) for s in scores.T))))


@pytest.mark.parametrize("seed", range(5))
def test_deep_trees_get_thresholds_that_no_single_level_can_better(seed):
    scores, _, thresholds, f1 = chain_of_levels(7, seed)
    for level, score in product(range(7), range(60)):
        assert f1(np.where(np.arange(7) == level, scores[score], thresholds)) <= f1(thresholds)


@pytest.mark.parametrize(
    "settings",
    [
        {"meta_classifier": "maximum-entropy"},
        {"meta_classifier": "dual-svm"},
        {"scaling": "standard"},
        {"scaling": "platt"},
        {"loss": "hinge"},
        {"r": 3},
        {"search_cost": True},
        {"keep_levels": [2]},
    ],
)
def test_each_setting_of_metatd_changes_the_model_and_still_learns(shop, settings):
    usual = metatd.train(shop.texts, shop.labels, shop.taxonomy, method="metatd")
    other = metatd.train(shop.texts, shop.labels, shop.taxonomy, method="metatd", **settings)
    assert usual.predict(shop.test_texts) != other.predict(shop.test_texts)
    assert metatd.evaluate(other, shop.test_texts, shop.test_labels)["accuracy"] > 0.85

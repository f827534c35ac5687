"""The meta-top-down paper's definitions, on its own example and on random trees."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from support.by_hand import ANY_DOCUMENT, child_lists, classifiers_of, rows_of, scoring, tree_of

import metatd
from metatd.core.jobs.executor import Executor
from metatd.core.sparse import CsrPattern
from metatd.papers.meta_top_down import fit_metasampler
from metatd.papers.metasamples import path_features
from metatd.papers.platt import fit_sigmoids
from metatd.papers.thresholds import tune_edges
from metatd.ranking.f1_threshold import best_f1_thresholds
from metatd.training.splits import shuffle_within_classes
from metatd.training.tree_trainer import TreeTrainer, ValidationScores
from metatd.tree.candidates import Candidates
from metatd.tree.search import TreeSearch

# Fig. 4: n0 > n1, n2; n1 > n3, n4; n2 > n5, n6; n5 > n7. The edge into node n is number n - 1.
FIG_4 = tree_of([[1, 2], [3, 4], [5, 6], [], [], [7], [], []])
SCORES = [0.8, 0.2, 0.6, -0.4, 0.5, -0.6, 0.2]
THRESHOLDS = np.array([0, 0.3, 0, 0, 0, -1, 0], np.float32)


def fig_4_metasamples(scores=SCORES):
    return TreeSearch(scoring(FIG_4, scores), per_parent=2).find(ANY_DOCUMENT)


def test_the_worked_example_gives_table_1():
    candidates = fig_4_metasamples()
    truth = candidates.classes.within(CsrPattern.of([[3, 7]], 8))
    basic = candidates.paths.edges
    additional = path_features(candidates.paths, THRESHOLDS)
    table = {
        leaf: (truth[row], (basic[row] + 1).tolist(), additional[row].tolist())
        for row, leaf in enumerate(candidates.classes.indices)
    }
    assert table == {
        3: (True, [1, 3], pytest.approx([0.7, 0.6, 0, 1])),
        4: (False, [1, 4], pytest.approx([0.2, -0.4, 1 / 2, 1 / 2])),
        7: (True, [2, 5, 7], pytest.approx([0.3, 0.2, 1 / 3, 2 / 3])),
        6: (False, [2, 6], pytest.approx([-0.2, -0.6, 1, 1 / 2])),
    }
    assert basic.values == pytest.approx(np.take(SCORES, basic.indices))


@pytest.mark.parametrize(
    ("scaling", "expected"), [("mixed", 1 / (1 + np.e**0.5)), ("standard", -1)]
)
def test_scores_are_scaled_about_each_nodes_mean(scaling, expected):
    # The second document scores 1 higher everywhere: each mean is 0.5 above the first's score.
    candidates = Candidates.stack([fig_4_metasamples(), fig_4_metasamples(np.add(SCORES, 1))])
    sampler = fit_metasampler(candidates.paths, np.arange(8) % 2 == 0, THRESHOLDS, scaling)
    basic, additional = sampler.features(candidates.paths)
    assert basic.slice_rows(0, 4).values == pytest.approx([expected] * 9, abs=1e-5)
    standardised = additional.values.reshape(8, 4)
    assert standardised.mean(axis=0) == pytest.approx([0] * 4, abs=1e-5)
    assert standardised.std(axis=0) == pytest.approx([1] * 4, abs=1e-5)


@given(child_lists(), st.integers(0, 999))
def test_pass_rate_1_is_scut_and_average_rank_0_is_rcut(children, seed):
    tree = tree_of(children)
    rng = np.random.default_rng(seed)
    classifiers = scoring(tree, rng.normal(size=tree.edge_count))
    thresholds = (rng.normal(size=tree.edge_count) - 1).astype(np.float32)
    every = TreeSearch(classifiers).find(ANY_DOCUMENT)
    _, _, average_rank, pass_rate = path_features(every.paths, thresholds).T

    def leaves(**settings):
        return set(TreeSearch(classifiers, **settings).find(ANY_DOCUMENT).classes.indices)

    assert set(every.classes.indices[pass_rate == 1]) == leaves(thresholds=thresholds)
    assert set(every.classes.indices[average_rank == 0]) == leaves(per_parent=1)


def test_a_node_trains_on_the_documents_under_it():
    labels = CsrPattern.of([[3], [3, 7], [6], [4]], 8)
    members = FIG_4.members(labels, np.array([0, 1, 2], np.int32))
    assert members.tolists() == [[0, 1, 2], [0, 1], [1, 2], [0, 1], [], [1], [2], [1]]


@given(st.lists(st.tuples(st.integers(-4, 4), st.booleans()), min_size=1, max_size=20))
def test_no_threshold_has_a_better_f1(pairs):
    scores = np.array([score for score, _ in [*pairs, (0, True)]], np.float32)
    truth = np.array([right for _, right in [*pairs, (0, True)]])
    [threshold] = best_f1_thresholds(scores[:, None], truth[:, None], truth.sum())
    assert f1_score(truth, scores >= threshold) == pytest.approx(
        max(f1_score(truth, scores >= t) for t in set(scores))
    )


def test_thresholds_are_tuned_on_the_parents_documents_or_stay_at_zero():
    # Every edge scores a document by its one feature. No document lies under n4.
    classifiers = classifiers_of(FIG_4, np.ones((7, 1)), np.zeros(7))
    matrix = rows_of([[5], [4], [2], [1]])
    members = FIG_4.members(CsrPattern.of([[3], [3], [7], [6]], 8), np.arange(4, dtype=np.int32))
    thresholds = tune_edges(ValidationScores(classifiers, matrix, members), Executor())
    assert thresholds.tolist() == [3, 1, 4, 0, 1.5, 1, 2]


def test_platts_sigmoid_is_logistic_regressions_where_data_abound():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=40_000)
    groups = np.arange(40_000) % 2
    truth = rng.logistic(size=40_000) < np.where(groups, 3 * scores + 1, scores - 1)
    slopes, shifts = fit_sigmoids(groups, scores, truth, 3)
    for group, rows in enumerate([groups == 0, groups == 1, groups >= 0]):  # The last has no data.
        expected = LogisticRegression(class_weight={False: 1e6, True: 1e6}).fit(
            scores[rows, None], truth[rows]
        )
        assert slopes[group] == pytest.approx(expected.coef_.item(), abs=0.03)
        assert shifts[group] == pytest.approx(expected.intercept_.item(), abs=0.03)


def test_a_third_of_each_class_is_held_out_and_identical_texts_stay_together():
    classes = [0] * 9 + [1] * 2 + [2] + [3] * 6
    texts = np.array([*range(12), 20, 20, 21, 21, 22, 22], np.uint64)
    labels = CsrPattern.of([[number] for number in classes], 4)
    held_out = shuffle_within_classes(texts, labels, seed=0) % 3 == 2
    assert np.bincount(classes, held_out).tolist() == [3, 0, 0, 2]
    assert held_out[12::2].tolist() == held_out[13::2].tolist()


def test_the_meta_classifier_sees_only_scores_of_unseen_documents(shop, monkeypatch):
    trained = []
    train = TreeTrainer.train

    def spy(trainer, rows, *others):
        trained.append((set(rows), set(trainer.run.splits.tuning_rows)))
        return train(trainer, rows, *others)

    monkeypatch.setattr(TreeTrainer, "train", spy)
    metatd.train(shop.texts, shop.labels, shop.taxonomy, method="metatd")
    (holdout_fit, tuning), (final, _) = trained
    assert len(tuning) > 250
    assert not holdout_fit & tuning
    assert final == holdout_fit | tuning == set(range(900))


def test_too_few_documents_for_a_meta_classifier_still_give_a_model(caplog):
    model = metatd.train(["red apple", "green pear"], ["a", "b"], method="metatd")
    assert model.predict(["apple"])[0].labels == ["a"]
    assert "too few development documents" in caplog.text

"""The look-ups, the clustering and the network against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from support.by_hand import rows_of

from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.features.centroids import class_centroids
from metatd.features.configs import choose_config
from metatd.features.vocabulary import fit_featurizer
from metatd.ranking.meta_classifier import NetworkScorer, fit_network
from metatd.tree.builder import ROOT, one_level
from metatd.tree.candidates import Candidates
from metatd.tree.clustering import learn_levels

seeds = st.integers(0, 2**16)


def sparse(rng, height, width=30):
    return (rng.normal(size=(height, width)) * (rng.random((height, width)) < 0.3)).astype(
        np.float32
    )


def unpacked(packed):
    mask = 2 ** (packed.width - 1).bit_length() - 1
    values = (packed.entries & ~mask) * packed.step
    return (
        CsrMatrix(packed.offsets, packed.entries & mask, packed.width, values).to_scipy().toarray()
    )


def heaviest(dense, count):
    """Zeroes all but the `count` largest magnitudes of each row."""
    ranks = np.argsort(np.argsort(-np.abs(dense), axis=1), axis=1)
    return np.where(ranks < count, dense, 0)


@given(
    seeds,
    st.integers(1, 400),
    st.sampled_from([1, 8, 70]),
    st.sampled_from([90, 900]),
    st.booleans(),
)
def test_the_nearest_items_over_cut_postings(seed, longest, count, height, all_allowed):
    rng = np.random.default_rng(seed)
    queries, items = sparse(rng, 5), sparse(rng, height)
    allowed = None if all_allowed else rng.random(height) < 0.7
    postings = postings_of(rows_of(items), longest)
    np.testing.assert_allclose(unpacked(postings), heaviest(items.T, longest), atol=1e-5)
    dots = queries @ unpacked(postings) * (True if all_allowed else allowed)
    expected = [[item for item in np.argsort(-row)[:count] if row[item] > 0] for row in dots]
    found = nearest(rows_of(queries), postings, count, allowed)
    assert found.sizes.tolist() == list(map(len, expected))
    best = np.concatenate([row[items] for row, items in zip(dots, expected, strict=True)])
    assert found.values == pytest.approx(best, abs=1e-5)
    assert found.values == pytest.approx(dots[found.row_numbers(), found.indices], abs=1e-5)


def test_an_item_leaves_its_light_terms_out_of_the_postings():
    items = rows_of([[1, 0.3, -0.1], [0.02, -0.1, 0.01]])
    kept = unpacked(postings_of(items, 10, min_relative_weight=0.15)).T
    np.testing.assert_allclose(kept, [[1, 0.3, 0], [0.02, -0.1, 0]], atol=1e-5)


def test_only_small_products_are_left_out():
    weights = np.random.default_rng(0).permutation(np.linspace(0.001, 1, 200))
    postings = postings_of(rows_of(np.column_stack([weights, np.full(200, 0.1)])), 200)
    found = nearest(rows_of([[1, 1]]), postings, 200, None, min_relative_weight=0.5)
    assert found.values == pytest.approx(weights[found.indices], abs=1e-5)
    assert (
        set(np.flatnonzero(weights > 0.55))
        <= set(found.indices)
        <= set(np.flatnonzero(weights > 0.4))
    )


@pytest.mark.parametrize(
    ("width", "error"), [(1, 1e-6), (2**16, 2e-5), (2**24, 4e-3), (2**24 + 1, 0)]
)
def test_a_wider_table_has_fewer_bits_for_its_values(width, error):
    values = np.array([1, -1, 0.3, -0.001], np.float32)
    indices = np.array([0, width - 1, width // 2, width - 1], np.int32)
    packed = PackedRows.of(CsrMatrix(np.arange(5), indices, width, values))
    found = nearest(rows_of(np.diag([1, -1, 1, 0])), packed, 1, None)
    assert found.indices.tolist() == indices[:3].tolist()
    assert found.values == pytest.approx([1, 1, 0.3], abs=error + 1e-7)


@given(seeds, st.integers(1, 30))
def test_centroids_are_unit_sums_cut_to_their_heaviest_terms(seed, terms):
    rng = np.random.default_rng(seed)
    dense, labels = sparse(rng, 40), rng.random((40, 6)) < 0.2
    rows = np.arange(0, 40, 2, dtype=np.int32)
    found = class_centroids(rows_of(dense), rows_of(labels), rows, terms, Executor())
    expected = heaviest(normalize(labels[rows].T @ dense[rows]), terms)
    np.testing.assert_allclose(found.to_scipy().toarray(), expected, atol=1e-5)


def test_sqrt_tf_takes_the_square_root_of_each_count():
    counts = rows_of([[9, 1, 0], [4, 0, 16], [0, 0, 1]])
    featurizer, matrix = fit_featurizer(choose_config(counts, "auto", None), [counts], Executor())
    expected = normalize(np.sqrt(counts.to_scipy().toarray()) * featurizer.factors[:3])
    np.testing.assert_allclose(featurizer.sqrt_tf(matrix).to_scipy().toarray(), expected, atol=1e-6)


def test_a_term_that_is_taken_for_unknown_weighs_as_a_new_one_does():
    counts = rows_of([[2, 1, 0, 0], [1, 3, 1, 0], [0, 1, 1, 0]])
    featurizer, matrix = fit_featurizer(choose_config(counts, "auto", None), [counts], Executor())
    as_new = featurizer.transform(rows_of([[2, 0, 0, 1], [1, 0, 1, 3], [0, 0, 1, 1]]))
    found = featurizer.knowing_only(matrix, np.array([True, False, True]))
    np.testing.assert_allclose(found.to_scipy().toarray(), as_new.to_scipy().toarray(), atol=1e-6)


def test_learnt_levels_keep_every_class_and_group_the_similar_ones():
    rng = np.random.default_rng(0)
    topics = np.arange(576) % 12
    dense = (rng.random((576, 480)) < 0.25) & (np.arange(480) // 40 == topics[:, None])
    vectors = CsrMatrix.from_scipy(csr_array(normalize(dense.astype(float))))
    tree = learn_levels(one_level(576, range(576)), lambda keys: vectors, 0, Executor())
    clusters = [tree.children[key] for key in tree.children[ROOT]]
    assert sorted(leaf for cluster in clusters for leaf in cluster) == list(range(576))
    assert max(map(len, clusters)) <= 72
    assert sum(np.bincount(topics[cluster]).max() for cluster in clusters) > 0.7 * 576


def test_the_networks_output_is_two_matrix_products():
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=(3, 5 + 2, native.HIDDEN_UNITS)).astype(np.float32)
    inputs = rng.normal(size=(20, 5)).astype(np.float32)
    means = rng.normal(size=5)
    scales = rng.random(5) * 3
    columns = [3, 0, 1, 4, 2]
    standard = ((inputs[:, columns] - means) * scales).clip(-2, 2)
    hidden = np.maximum(standard @ parameters[:, :5] + parameters[:, 5:6], 0)
    hidden[:, :, 0] = 1
    expected = (hidden * parameters[:, 6:]).sum(axis=2).mean(axis=0)
    classes = CsrPattern.of([range(7), [], range(13)], 13).as_rows()
    found = Candidates.of_table(classes, inputs.ravel(), dict.fromkeys("01234", "x"))
    scorer = NetworkScorer(
        signals=tuple(map(str, columns)),
        means=means.astype(np.float32),
        scales=scales.astype(np.float32),
        parameters=parameters.ravel(),
        exclusive=True,
        max_deviations=2,
    )
    assert scorer.outputs(found) == pytest.approx(expected, abs=1e-4)
    odds = np.exp(expected[:7].astype(float))
    assert scorer.score(found)[:7] == pytest.approx(odds / (1 + odds.sum()), abs=1e-4)


@pytest.mark.parametrize("exclusive", [True, False])
def test_training_finds_known_probabilities_that_no_linear_model_could(exclusive):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 20_000, 4)).astype(np.float32)
    odds = np.exp(np.abs(a - b) * 1.5 - 3)
    truth = odds / (1 + (odds.sum(axis=1, keepdims=True) if exclusive else odds))
    draw = rng.random((20_000, 1 if exclusive else 4))
    upper = truth.cumsum(axis=1) if exclusive else truth
    right = (upper - truth <= draw) & (draw < upper)
    table = np.stack([a, b], axis=2)
    classes = rows_of(np.ones((20_000, 4)))
    found, *parts = (
        Candidates.of_table(
            classes.slice_rows(*rows), table[slice(*rows)].flatten(), {"a": "x", "b": "x"}
        )
        for rows in ((0, 20_000), (0, 7000), (7000, 20_000))
    )
    scorer, out_of_fold = fit_network(
        parts, right.ravel(), np.arange(20_000), exclusive, 12, 0, Executor()
    )
    assert np.abs(scorer.score(found) - truth.ravel()).mean() < 0.015
    assert np.abs(out_of_fold.values - truth.ravel()).mean() < 0.02

"""The look-ups, the clustering and the network against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize
from support.by_hand import rows_of

from metatd.core.arrays import Lists, Rows
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.evidence.postings import nearest, overlaps, postings_of
from metatd.features.centroids import class_centroids
from metatd.features.featurizer import fit_featurizer
from metatd.features.schemes import choose_scheme
from metatd.scoring.network import fit_network
from metatd.tree.candidates import Candidates
from metatd.tree.cluster import learn_levels
from metatd.tree.outline import ROOT, one_level

seeds = st.integers(0, 2**16)


def sparse(rng, height, width=30):
    return (rng.normal(size=(height, width)) * (rng.random((height, width)) < 0.3)).astype(
        np.float32
    )


def heaviest(dense, count):
    """Zeroes all but the `count` largest magnitudes of each row."""
    ranks = np.argsort(np.argsort(-np.abs(dense), axis=1), axis=1)
    return np.where(ranks < count, dense, 0)


@given(seeds, st.integers(1, 40), st.integers(1, 8))
def test_the_nearest_items_over_cut_postings(seed, longest, count):
    rng = np.random.default_rng(seed)
    queries, items, allowed = sparse(rng, 5), sparse(rng, 90), rng.random(90) < 0.7
    postings = postings_of(rows_of(items), longest)
    np.testing.assert_array_equal(postings.to_scipy().toarray(), heaviest(items.T, longest))
    dots = queries @ heaviest(items.T, longest) * allowed
    expected = [[item for item in np.argsort(-row)[:count] if row[item] > 0] for row in dots]
    found = nearest(rows_of(queries), postings, count, allowed)
    assert found.tolists() == expected
    assert found.values == pytest.approx(dots[found.owners(), found.indices], abs=1e-5)


@given(seeds, st.integers(1, 30))
def test_centroids_are_unit_sums_cut_to_their_heaviest_terms(seed, terms):
    rng = np.random.default_rng(seed)
    dense, labels = sparse(rng, 40), rng.random((40, 6)) < 0.2
    rows = np.arange(0, 40, 2, dtype=np.int32)
    found = class_centroids(rows_of(dense), rows_of(labels), rows, terms, Executor())
    expected = heaviest(normalize(labels[rows].T @ dense[rows]), terms)
    np.testing.assert_allclose(found.to_scipy().toarray(), expected, atol=1e-5)


@given(seeds)
def test_overlaps_by_group(seed):
    rng = np.random.default_rng(seed)
    queries, items, groups = (
        sparse(rng, 4),
        sparse(rng, 9),
        rng.integers(3, size=30, dtype=np.uint8),
    )
    pairs = Lists.of([rng.choice(9, 3).tolist() for _ in queries], 9)
    found = overlaps(rows_of(queries), pairs, rows_of(items), groups, 3)
    ours, theirs = queries[pairs.owners()], items[pairs.indices]
    for group in range(3):
        shared = (ours != 0) & (theirs != 0) & (groups == group)
        products = ours * theirs * shared
        places = np.cumsum(ours != 0, axis=1)[np.arange(12), products.argmax(axis=1)]
        assert found.dots[group] == pytest.approx(products.sum(axis=1), abs=1e-5)
        assert found.item_masses[group] == pytest.approx((theirs**2 * shared).sum(axis=1), abs=1e-5)
        assert found.query_masses[group] == pytest.approx((ours**2 * shared).sum(axis=1), abs=1e-5)
        assert found.places[group].tolist() == (places * (products.max(axis=1) > 0)).tolist()


def test_damping_takes_the_square_root_of_each_count():
    counts = rows_of([[9, 1, 0], [4, 0, 16], [0, 0, 1]])
    featurizer, matrix = fit_featurizer(choose_scheme(counts, "auto", None), [counts], Executor())
    expected = normalize(np.sqrt(counts.to_scipy().toarray()) * featurizer.factors[:3])
    np.testing.assert_allclose(featurizer.damped(matrix).to_scipy().toarray(), expected, atol=1e-6)


def test_learnt_levels_keep_every_class_and_group_the_similar_ones():
    rng = np.random.default_rng(0)
    topics = np.arange(576) % 12
    dense = (rng.random((576, 480)) < 0.25) & (np.arange(480) // 40 == topics[:, None])
    vectors = Rows.from_scipy(csr_array(normalize(dense.astype(float))))
    outline = learn_levels(one_level(576, range(576)), lambda keys: vectors, 0, Executor())
    clusters = [outline.children[key] for key in outline.children[ROOT]]
    assert sorted(leaf for cluster in clusters for leaf in cluster) == list(range(576))
    assert max(map(len, clusters)) <= 72
    assert sum(np.bincount(topics[cluster]).max() for cluster in clusters) > 0.7 * 576


def test_the_networks_output_is_two_matrix_products():
    rng = np.random.default_rng(0)
    parameters = rng.normal(size=(3, 5 + 2, native.HIDDEN_UNITS)).astype(np.float32)
    inputs = rng.normal(size=(20, 5)).astype(np.float32)
    hidden = np.maximum(inputs @ parameters[:, :5] + parameters[:, 5:6], 0)
    hidden[:, :, 0] = 1
    expected = (hidden * parameters[:, 6:]).sum(axis=2).mean(axis=0)
    assert native.run_networks(parameters.ravel(), inputs.ravel(), 5) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("exclusive", [True, False])
def test_training_finds_known_probabilities_that_no_linear_model_could(exclusive):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 20_000, 4)).astype(np.float32)
    odds = np.exp(np.abs(a - b) * 1.5 - 3)
    truth = odds / (1 + (odds.sum(axis=1, keepdims=True) if exclusive else odds))
    draw, upper = (
        rng.random((20_000, 1 if exclusive else 4)),
        truth.cumsum(axis=1) if exclusive else truth,
    )
    right = (upper - truth <= draw) & (draw < upper)
    signals = {"a": a.ravel(), "b": b.ravel()}
    found = Candidates(rows_of(np.ones((20_000, 4))), None, signals, dict.fromkeys(signals, "x"))
    scorer, honest = fit_network(
        [found], right.ravel(), np.arange(20_000), exclusive, 0, Executor()
    )
    assert np.abs(scorer.score(found) - truth.ravel()).mean() < 0.015
    assert np.abs(honest.values - truth.ravel()).mean() < 0.02

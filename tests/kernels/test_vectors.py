import numpy as np
import pytest
from support.by_hand import rows_of, signals_of

from metatd.core.kernels import native, stop_flag
from metatd.core.sparse import CsrPattern
from metatd.encoders.encoder import unit_rows
from metatd.features.vectors import TermVectors, Vectors


def widened(vectors):
    return vectors.codes.reshape(len(vectors), -1) * vectors.scales[:, None].astype(float)


@pytest.mark.parametrize("dimensions", [6, 48])
def test_sums_and_products_match_numpy(dimensions):
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(50, dimensions)) * rng.uniform(0.01, 9, (50, 1))).astype(np.float32)
    vectors = Vectors.of(inputs)
    stored = widened(vectors)[:, :dimensions]
    assert np.all(np.abs(stored - inputs) <= np.abs(inputs).max(axis=1, keepdims=True) / 253)

    queries = rng.normal(size=(3, dimensions)).astype(np.float32)
    pairs = CsrPattern.of([[4, 0], [], [49]], 50)
    expected = (queries @ stored.T)[[0, 0, 2], [4, 0, 49]]
    assert vectors.dots(queries, pairs) == pytest.approx(expected, rel=1e-4)


def test_a_sum_of_four_bit_vectors_matches_numpy_and_stays_near_the_true_one():
    rng = np.random.default_rng(0)
    inputs = (rng.normal(size=(50, 32)) * rng.uniform(0.01, 9, (50, 1))).astype(np.float32)
    terms = TermVectors.of(np.hsplit(inputs, 2), np.array([7, -1, 2, 50], np.int32))
    steps = 0.35 * np.sqrt((inputs**2).mean(axis=1, keepdims=True))
    stored = (inputs / steps).round().clip(-8, 7) * steps
    sums = terms.kernel.embed(rows_of([[2, 5, -1, 3], [0, 1, 0, 0]]).matrix).reshape(2, 32)
    assert sums[0] == pytest.approx(unit_rows([2 * stored[7] - stored[2]])[0], abs=1e-5)
    assert sums[0] @ unit_rows([2 * inputs[7] - inputs[2]])[0] > 0.99
    assert not sums[1].any()


@pytest.mark.parametrize("probes", [1, 3])
def test_proposals_are_the_best_of_the_nearest_groups(probes):
    rng = np.random.default_rng(0)
    terms = TermVectors.of(
        list(rng.normal(size=(2, 9, 16)).astype(np.float32)), np.arange(9, dtype=np.int32)
    )
    classes, centres = (Vectors.of(unit_rows(rng.normal(size=(n, 32)))) for n in (60, 6))
    members = CsrPattern.of(np.arange(60).reshape(6, 10), 60)
    size_bonuses = rng.random(60, np.float32) / 9
    cluster_bonuses = np.zeros(6, np.float32)
    texts = rows_of(np.eye(9))
    found = native.vector_findings(
        texts.matrix,
        terms.kernel,
        classes.kernel,
        size_bonuses,
        4,
        centres.kernel,
        cluster_bonuses,
        members.pattern,
        probes,
        stop_flag.get(),
    )
    queries = terms.kernel.embed(texts.matrix).reshape(9, 32)
    cosines = queries @ widened(classes).T
    probed = centres.nearest(queries, probes, None).to_scipy().toarray() != 0
    expected = np.argsort(-np.where(probed.repeat(10, axis=1), cosines + size_bonuses, -9))[:, :4]
    assert found.proposals()[1].tolist() == expected.ravel().tolist()
    proposed_cosines = np.take_along_axis(cosines, expected, 1)
    signals = signals_of(found, expected.tolist(), 60)
    assert signals[:, 0] == pytest.approx(proposed_cosines.ravel(), abs=1e-5)
    assert signals[:, 1] == pytest.approx(
        (proposed_cosines / proposed_cosines.max(axis=1, keepdims=True)).ravel(), abs=1e-4
    )


@pytest.mark.parametrize("count", [1, 9, 70])
def test_the_nearest_are_those_of_the_rounded_queries_in_any_batch(count):
    rng = np.random.default_rng(count)
    inputs = unit_rows(rng.normal(size=(300, 32)))
    inputs[5] = 0
    vectors = Vectors.of(inputs)
    allowed = rng.random(300) < 0.7
    queries = unit_rows(rng.normal(size=(count, 32)))
    size_bonuses = rng.random(300, np.float32) / 9
    steps = np.abs(queries).max(axis=1, keepdims=True) / 63
    scores = (queries / steps).round() * steps @ widened(vectors).T + size_bonuses
    scores[:, ~allowed | (np.arange(300) == 5)] = -np.inf
    found = vectors.nearest(queries, 4, allowed, size_bonuses)
    assert found.tolists() == np.argsort(-scores)[:, :4].tolist()
    assert found.values == pytest.approx(-np.sort(-scores)[:, :4].ravel(), abs=1e-5)
    assert len(vectors.nearest(queries, 999, allowed)[0]) == np.isfinite(scores[0]).sum()


def learn(texts, labels, classes, seed=0, epochs=30, start=()):
    """The vectors, and all that a later call can start from."""
    training = native.VectorTraining(32, epochs, 16, 0.4, 0.1, 14, 0, seed)
    rows = np.arange(len(texts), dtype=np.int32)
    slots = np.arange(texts.width, dtype=np.int32)
    start = np.array(start, np.float32)
    state = native.learn_vectors(
        texts.matrix, labels.pattern, rows, slots, classes.matrix, training, start, stop_flag.get()
    )
    return state[: -classes.width].reshape(-1, 32), state


def test_a_word_comes_to_point_at_the_class_that_it_goes_with():
    # Words 3c to 3c + 2 are synonyms for class c, and each text has one among three of noise.
    rng, count = np.random.default_rng(0), 40
    labels = rng.integers(count, size=1500)
    dense = np.zeros((1500, 4 * count))
    dense[np.arange(1500), 3 * labels + rng.integers(3, size=1500)] = 1
    dense[np.arange(1500)[:, None], rng.integers(3 * count, 4 * count, (1500, 3))] = 1
    inputs = (
        rows_of(dense),
        CsrPattern.of(labels[:, None], count),
        rows_of(np.eye(count, 5 * count, 4 * count)),
    )
    table, state = learn(*inputs)
    cosines = unit_rows(table[: 3 * count]) @ unit_rows(table[4 * count :]).T
    assert cosines.argmax(axis=1).tolist() == np.arange(count).repeat(3).tolist()
    assert np.array_equal(table, learn(*inputs)[0])
    assert not np.array_equal(table, learn(*inputs, seed=1)[0])
    assert np.array_equal(table, learn(*inputs, seed=1, epochs=0, start=state)[0])


def test_the_softmax_of_the_cosines_reaches_the_known_shares_though_it_is_sampled():
    # One word, whose texts have three classes in the shares 6 : 3 : 1.
    labels = CsrPattern.of([[0]] * 600 + [[1]] * 300 + [[2]] * 100, 3)
    table = unit_rows(learn(rows_of(np.ones((1000, 1))), labels, rows_of(np.eye(3, 4, 1)))[0])
    odds = np.exp(14 * table[1:] @ table[0])
    assert odds / odds.sum() == pytest.approx([0.6, 0.3, 0.1], abs=0.03)


def test_what_does_not_fit_is_refused():
    texts, classes = rows_of(np.ones((2, 3))), rows_of(np.ones((1, 2)))
    with pytest.raises(ValueError, match="slot is out of range"):
        learn(texts, CsrPattern.of([[0], [0]], 1), classes)
    with pytest.raises(ValueError, match="no label"):
        learn(texts, CsrPattern.of([[0], []], 1), rows_of(np.ones((1, 3))))
    with pytest.raises(ValueError, match="cut short"):
        Vectors(np.zeros(17, np.int8), np.ones(1, np.float32), 16)

"""The sequential bounds, against populations whose share is known."""

import numpy as np
import pytest

from metatd.confidence.sequential import Draws
from metatd.review.acceptance import turns_of


def drawn(outcomes, weights, seed, count):
    order = np.argsort(turns_of(np.arange(len(weights)), weights, seed << 20))[:count]
    return Draws(outcomes[order], weights[order], weights.sum())


@pytest.mark.parametrize("heavy", [False, True])
def test_the_true_share_is_rarely_refuted_however_long_one_looks(heavy):
    """Heavy rows are the wrong ones more often, so that a count of rows would mislead."""
    rng = np.random.default_rng(0)
    weights = rng.integers(1, 30, 1000).astype(float) if heavy else np.ones(1000)
    outcomes = (rng.random(1000) > 0.1 * weights / weights.mean()).astype(float)
    share = np.average(outcomes, weights=weights)
    runs = [drawn(outcomes, weights, seed, 700) for seed in range(500)]
    assert 0 < np.mean([draws.show_above(share, 0.1) for draws in runs]) < 0.1
    assert 0 < np.mean([draws.show_below(share, 0.1) for draws in runs]) < 0.1
    assert np.mean([draws.show_above(share - 0.05, 0.1) for draws in runs]) > 0.95
    assert np.mean([draws.show_below(share + 0.05, 0.1) for draws in runs]) > 0.95


def test_a_row_is_drawn_first_in_proportion_to_its_weight():
    weights = np.array([6.0, 3.0, 1.0])
    firsts = [turns_of(np.array([11, 12, 13]), weights, seed << 8).argmin() for seed in range(3000)]
    assert np.bincount(firsts) / 3000 == pytest.approx([0.6, 0.3, 0.1], abs=0.03)


def test_the_bounds_meet_once_every_row_is_drawn():
    draws = drawn(np.array([1.0] * 30 + [0.0] * 10), np.ones(40), 1, 40)
    assert [draws.lower_bound(0.01), draws.upper_bound(0.01)] == pytest.approx([0.75] * 2, abs=1e-3)


def test_unanswered_rows_prove_nothing():
    draws = Draws(np.tile([1, 1, np.nan], 100), np.ones(300), 1e6)
    assert draws.lower_bound(0.025) < 2 / 3
    assert draws.upper_bound(0.025) == 1

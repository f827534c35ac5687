"""The paired difference: cases worked by hand, and its interval's coverage by simulation."""

from dataclasses import dataclass

import numpy as np
import pytest

from metatd.core.errors import InputError
from metatd.evaluation.paired import paired_difference

RIGHT = ("a",)
WRONG = ("b",)


def compare(gains, weights=None, groups=None):
    """A gain is 1 for a row that became right, -1 for one that became wrong, and else 0."""
    before = [WRONG if gain > 0 else RIGHT for gain in gains]
    after = [WRONG if gain < 0 else RIGHT for gain in gains]
    return paired_difference([RIGHT] * len(gains), before, after, weights, groups)


def test_a_case_on_paper():
    found = compare([1] * 15 + [-1] * 4 + [0] * 80)
    assert (found.rows, found.changed, found.verdict) == (99, 19, "better")
    assert (found.before, found.after) == pytest.approx((84 / 99, 95 / 99))
    assert found.difference == pytest.approx(11 / 99)
    # With one more loss, the 100 gains have the mean 0.10, and their squared deviations add up to
    # 20 - 100 * 0.10 ** 2 = 19. With one more win, those are 0.12 and 18.56. Student's t is 1.9842.
    assert found.low == pytest.approx(0.10 - 1.9842 * (19 / 99 / 100) ** 0.5, abs=1e-5)
    assert found.high == pytest.approx(0.12 + 1.9842 * (18.56 / 99 / 100) ** 0.5, abs=1e-5)


def test_several_labels_are_scored_by_each_rows_f1():
    true = [("a", "b"), ("a",), ("c",), ("a", "b")]
    before = [("a",), (), ("a",), ("a", "b")]
    after = [("a", "b"), ("a", "b", "c"), ("b",), ("b", "a")]
    found = paired_difference(true, before, after, weights=[3, 1, 1, 1])
    assert found.before == pytest.approx((3 * 2 / 3 + 0 + 0 + 1) / 6)
    assert found.after == pytest.approx((3 + 1 / 2 + 0 + 1) / 6)
    assert found.changed == 3


def test_swapping_the_models_mirrors_the_result():
    gains = np.array([1] * 30 + [-1] * 4 + [0] * 80)
    weights = np.linspace(1, 3, len(gains))
    forwards = compare(gains, weights)
    backwards = compare(-gains, weights * 1e200)
    assert (forwards.verdict, backwards.verdict) == ("better", "worse")
    assert (backwards.low, backwards.high) == pytest.approx((-forwards.high, -forwards.low))


def test_copies_of_a_row_are_one_draw():
    gains = [1] * 3 + [0] * 40
    once = compare(gains)
    copied = compare(gains * 20, groups=list(range(len(gains))) * 20)
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))
    assert (copied.verdict, compare(gains * 20).verdict) == ("same", "better")


def test_no_change_is_no_certainty():
    found = compare([0] * 1000)
    assert (found.difference, found.verdict) == (0, "same")
    assert (found.low, found.high) == pytest.approx((-0.003, 0.003), rel=0.02)  # The rule of three.


def test_one_group_tells_nothing():
    found = compare([1] * 500, groups=["the same"] * 500)
    assert (found.low, found.high, found.verdict) == (-1, 1, "same")


@pytest.mark.parametrize("weights", [[0, 0], [1, -1], [1, np.nan], [1, np.inf]])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(InputError):
        compare([1, 0], weights)


def test_no_rows_are_refused():
    with pytest.raises(InputError, match="no rows"):
        compare([])


@dataclass(frozen=True)
class Stratum:
    draws: int
    wins: float  # The chance that a row became right.
    losses: float
    weight: float = 1
    copies: int = 1


DESIGNS = {
    "three rows": [Stratum(3, 0.5, 0.1)],
    "five rows that all change": [Stratum(5, 0.5, 0.5)],
    "twenty rows": [Stratum(20, 0.15, 0.05)],
    "mostly no change": [Stratum(200, 0.007, 0)],
    "a few changes": [Stratum(200, 0.03, 0.002)],
    "many rows": [Stratum(400, 0.15, 0.1)],
    "three heavy rows": [Stratum(300, 0.1, 0.1), Stratum(3, 0, 0.4, weight=100)],
    "heavy rows that disagree": [Stratum(200, 0.3, 0.05), Stratum(20, 0, 0.08, weight=300)],
    "heavy rows that often change": [Stratum(100, 0.1, 0.1), Stratum(8, 0.4, 0.4, weight=500)],
    "repeated texts": [Stratum(150, 0.1, 0.05), Stratum(6, 0.05, 0.3, copies=25)],
}


def simulate(strata, times):
    """The true difference, and what each of the samples makes of it."""
    random = np.random.default_rng(0)
    draws = [stratum.draws for stratum in strata]
    copies = np.repeat([stratum.copies for stratum in strata], draws)
    groups = np.repeat(np.arange(len(copies)), copies)
    weights = np.repeat([stratum.weight for stratum in strata], draws)[groups]
    wins = np.repeat([stratum.wins for stratum in strata], draws)[groups]
    losses = np.repeat([stratum.losses for stratum in strata], draws)[groups]
    results = []
    for _ in range(times):
        luck = random.random(len(copies))[groups]
        gains = (luck < wins).astype(int) - (luck > 1 - losses)
        results.append(compare(gains.tolist(), weights, groups.tolist()))
    return np.average(wins - losses, weights=weights), results


@pytest.mark.parametrize("design", DESIGNS)
def test_the_interval_holds_the_true_difference(design):
    truth, results = simulate(DESIGNS[design], 400)
    assert np.mean([found.low <= truth <= found.high for found in results]) >= 0.94


def test_the_interval_is_no_wider_than_it_needs_to_be():
    truth, results = simulate([Stratum(1000, 0.02, 0.06)], 100)
    exact_width = 2 * 1.96 * ((0.08 - truth**2) / 1000) ** 0.5
    assert np.mean([found.high - found.low for found in results]) < 1.08 * exact_width
    assert np.mean([found.verdict == "worse" for found in results]) > 0.95

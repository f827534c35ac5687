"""The acceptance test, on made-up rows whose right answers are known."""

import numpy as np
import pytest

from metatd.review.acceptance import (
    NONE,
    ORIGINAL,
    AcceptanceTest,
    Findings,
    Result,
    bands_of,
    turns_of,
)


class Review:
    """Rows with falling scores, each right with the chance that is given for it."""

    def __init__(self, chances, scores=None, automatic=None, seed=0, weights=None, **settings):
        size = len(chances)
        self.rng = np.random.default_rng(seed)
        self.is_right = self.rng.random(size) < chances
        scores = np.linspace(0.999, 0.85, size) if scores is None else scores
        weights = np.ones(size) if weights is None else weights
        self.bands = bands_of(scores, np.arange(size) < (size if automatic is None else automatic))
        turns = turns_of(np.arange(size), weights, seed << 20)
        self.test = AcceptanceTest(
            self.bands, scores, weights, turns, **{"precision": 0.9} | settings
        )
        self.findings = Findings.none(size)

    def decide(self, rows):
        self.findings.outcomes[rows] = self.is_right[rows]

    def finish(self, **settings):
        while len((verdict := self.test.judge(self.findings, **settings)).wanted):
            self.decide(self.rng.permutation(verdict.wanted)[:15])  # Reviewers keep no order.
        is_open = np.isnan(self.findings.outcomes)
        self.checks = np.count_nonzero(~is_open)
        self.stays = is_open & (self.bands <= verdict.threshold)
        return verdict


def test_a_sound_batch_passes_after_few_checks():
    reviews = [Review(np.full(3000, 0.93), seed=seed) for seed in range(20)]
    assert {review.finish().result for review in reviews} <= {Result.PASSED, Result.SHOWN}
    assert 60 <= np.median([review.checks for review in reviews]) < 130


def test_a_batch_that_is_wrong_at_every_score_keeps_nothing():
    for seed in range(20):
        review = Review(np.full(3000, 0.72), seed=seed)
        verdict = review.finish()
        assert (verdict.result, verdict.threshold) == (Result.FAILED, NONE)


def test_the_threshold_rises_until_the_rest_is_shown():
    review = Review(np.repeat([0.99, 0.5], 2000), scores=np.linspace(0.999, 0.5, 4000))
    verdict = review.finish()
    assert verdict.result == Result.FAILED
    assert 1000 < review.stays.sum() <= 2000
    interval = review.test.interval(review.findings, verdict)
    assert 0.9 <= interval.low + 1e-3 < review.is_right[review.stays].mean() < interval.high


@pytest.mark.parametrize("automatic", [0, 1000])
def test_the_threshold_falls_where_there_is_room(automatic):
    chances = np.repeat([0.99, 0.3], [3000, 2000]) - np.linspace(0, 0.01, 5000)
    review = Review(chances, scores=chances, automatic=automatic)
    verdict = review.finish()
    assert (verdict.result, verdict.threshold > ORIGINAL) == (Result.SHOWN, True)
    assert review.stays.sum() > 2000
    assert review.is_right[review.stays].mean() > 0.9


def test_no_threshold_is_shown_by_luck_among_many():
    """Every threshold falls just short, while the scores say that there is room."""
    reviews = [Review(np.full(3000, 0.885), np.linspace(1, 0.98, 3000), seed=n) for n in range(40)]
    assert sum(review.finish(has_failed=True).threshold != NONE for review in reviews) <= 2


def test_a_wrong_row_that_fills_a_third_of_the_file_fails_it():
    chances = np.append(0.0, np.ones(999))
    weights = np.append(500.0, np.ones(999))
    review = Review(chances, weights=weights)
    assert 0 in review.test.judge(review.findings).wanted
    assert review.finish().result == Result.FAILED
    assert review.stays.sum() > 500  # The others are right, and people have dealt with that one.


def test_skipping_the_wrong_rows_passes_nothing():
    review = Review(np.full(3000, 0.7))
    for _ in range(100):
        wanted = review.test.judge(review.findings).wanted
        review.findings.is_put_off[wanted] = True
        review.decide(wanted[review.is_right[wanted]])
    assert review.test.judge(review.findings).result == Result.UNFINISHED


def test_accepting_rows_unseen_does_not_vouch_for_the_others():
    review = Review(np.full(3000, 0.7))
    review.finish()
    unseen = np.flatnonzero(np.isnan(review.findings.outcomes))[:2700]
    review.findings.outcomes[unseen] = 1
    assert review.test.judge(review.findings).threshold == NONE


def test_the_share_is_a_least_and_with_no_precision_it_only_measures():
    review = Review(np.ones(1000), share=0.3)
    assert (review.finish().result, review.checks) == (Result.SHOWN, 300)
    review = Review(np.full(1000, 0.5), precision=None)
    assert (review.finish().result, review.checks) == (Result.MEASURED, 20)
    review = Review(np.full(1000, 0.5), share=0)
    assert (review.finish().threshold, review.checks) == (ORIGINAL, 0)

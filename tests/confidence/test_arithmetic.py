"""The sums behind a promised precision, against SciPy and plain loops."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import beta, binomtest

import metatd
from metatd.confidence.back_off import ancestor_chains, subtree_scores
from metatd.confidence.bounds import lower_bound, upper_bound
from metatd.confidence.curve import CalibrationCurve
from metatd.confidence.outcomes import Outcomes
from metatd.confidence.profiles import profiles_of
from metatd.confidence.summary import HeldOutPredictions, summarise_held_out
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evaluation.reliability import Reliability
from metatd.ranking.label_selection import LabelSelector

SEEDS = st.integers(0, 2**32 - 1)


def wilson(hits, trials):
    return binomtest(int(hits), int(trials)).proportion_ci(0.9, "wilson")


def random_case(seed, documents):
    """A taxonomy with shared parents, and ranked probabilities of three classes a document."""
    rng = np.random.default_rng(seed)
    parents = {f"c{n}": [f"c{p}" for p in rng.integers(0, n, 2)] for n in range(3, 14)}
    taxonomy = metatd.read_taxonomy(parents, layout="parents")
    classes = [rng.choice(len(taxonomy), 3, replace=False) for _ in range(documents)]
    scores = 0.002 + 0.99 * rng.dirichlet([0.6] * 4, documents)[:, :3]
    lists = CsrPattern.of(classes, len(taxonomy))
    ranked = CsrMatrix(lists.offsets, lists.indices, lists.width, scores.astype(np.float32).ravel())
    truth = [[rng.choice(row, p=p / p.sum())] for row, p in zip(classes, scores, strict=True)]
    return taxonomy, ranked.ranked(), CsrPattern.of(truth, len(taxonomy))


def is_under(taxonomy, node, top):
    return node == top or any(is_under(taxonomy, up, top) for up in taxonomy.parent_lists[node])


@pytest.mark.parametrize(("hits", "trials"), [(0, 5), (9, 10), (450, 500), (30, 30)])
def test_the_bounds_are_wilsons(hits, trials):
    bounds = lower_bound(hits, trials), upper_bound(hits, trials)
    assert bounds == pytest.approx(tuple(wilson(hits, trials)), abs=1e-4)


def test_the_calibration_error_is_that_of_ten_equal_bins():
    rng = np.random.default_rng(0)
    scores = rng.random(5000)
    right = rng.random(5000) < scores**2
    reliability = Reliability()
    for part in np.array_split(np.arange(5000), 7):
        reliability.add(scores[part], right[part])
    gaps = (scores - right)[np.argsort(scores)].reshape(10, -1).mean(axis=1)
    assert reliability.calibration_error() == pytest.approx(np.abs(gaps).mean(), abs=5e-4)


@given(SEEDS, st.sampled_from(["exclusive", "independent", "best"]))
def test_a_subtree_pools_each_class_once(seed, pooling):
    taxonomy, ranked, _ = random_case(seed, 3)
    pool = {
        "exclusive": sum,
        "independent": lambda scores: 1 - math.prod(1 - score for score in scores),
        "best": lambda scores: max(scores, default=0),
    }[pooling]
    nodes = range(len(taxonomy))
    found = subtree_scores(ranked, CsrPattern.of([nodes] * 3, len(nodes)), taxonomy, pooling)
    pairs = np.array([ranked.indices, ranked.values]).T.reshape(3, 3, 2)
    expected = [
        pool([score for node, score in row if is_under(taxonomy, int(node), top)])
        for row in pairs
        for top in nodes
    ]
    np.testing.assert_allclose(found.values, expected, atol=1e-6)


@pytest.mark.parametrize("precision", [0.6, 0.8, 0.9, 0.999])
def test_a_threshold_is_the_lowest_whose_bound_reaches_the_precision(precision):
    taxonomy, ranked, truth = random_case(1, 150)
    new = HeldOutPredictions(ranked, truth, profiles_of(ranked))
    held_out = summarise_held_out(new, new, None, LabelSelector(), taxonomy, "exclusive")
    promise = held_out.replace(z=1.645).promise(precision, True)
    best = ranked.indices[::3]
    scores = ranked.values[::3]

    def lowest_safe(thresholds, outcomes_at):
        for threshold in sorted(set(thresholds[thresholds >= 0.1])):
            hits = outcomes_at(threshold)
            if hits and wilson(sum(hits), len(hits)).low >= precision:
                return threshold
        return math.inf

    lowest = lowest_safe(scores, lambda t: list((best == truth.indices)[scores >= t]))
    assert promise.labels.threshold == lowest
    assert promise.share == np.mean(scores >= lowest)

    doubtful = np.flatnonzero(scores < lowest)
    chains = ancestor_chains(ranked, taxonomy, "exclusive").take(doubtful)

    def backed_off(threshold):
        safe = chains.where(chains.values >= threshold).tolists()
        pairs = zip(truth.indices[doubtful], safe, strict=True)
        return [is_under(taxonomy, true, nodes[0]) for true, nodes in pairs if nodes]

    assert promise.ancestors.threshold == lowest_safe(chains.values, backed_off)


def test_a_document_falls_back_on_ever_surer_ancestors_below_the_sole_root():
    taxonomy = metatd.read_taxonomy(
        {"all": {"fruit": {"pome": ["apple", "pear"], "stone": ["plum"]}, "tools": ["saw"]}}
    )
    classes = CsrPattern.of([[taxonomy.number(id) for id in ("apple", "plum", "pear", "saw")]], 9)
    ranked = CsrMatrix(classes.offsets, classes.indices, 9, np.float32([0.4, 0.25, 0.2, 0.1]))
    chain = ancestor_chains(ranked, taxonomy, "exclusive")
    assert [taxonomy.ids[node] for node in chain.indices] == ["pome", "fruit"]
    assert chain.values == pytest.approx([0.6, 0.85])


def test_the_curve_is_the_posterior_that_a_grid_gives():
    rng = np.random.default_rng(0)
    scores = np.sort(rng.beta(2, 2, 400))[::-1]
    log_odds = np.log(scores / (1 - scores))
    hits = (rng.random(400) < expit(0.8 * log_odds - 0.5)).astype(float)
    precisions, worth = CalibrationCurve.fit(scores, hits, np.ones(400)).estimates(
        scores, np.ones(400)
    )

    intercepts, slopes = np.meshgrid(np.linspace(-1.5, 0.5, 81), np.linspace(0.2, 1.6, 81))
    chances = expit(intercepts[..., None] + slopes[..., None] * log_odds)
    log_posterior = np.log(np.where(hits, chances, 1 - chances)).sum(axis=-1)
    log_posterior -= (intercepts / 2) ** 2 / 2 + (slopes - 1) ** 2 / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    of_best_50 = chances[..., :50].mean(axis=-1)
    mean = np.average(of_best_50, weights=posterior)
    variance = np.average((of_best_50 - mean) ** 2, weights=posterior)
    assert precisions[49] == pytest.approx(mean, abs=0.005)
    assert worth[49] == pytest.approx(mean * (1 - mean) / variance, rel=0.05)


def test_a_small_sample_promises_more_with_its_curve_and_still_keeps_the_promise():
    rng = np.random.default_rng(0)
    made = Counter()
    broken = 0
    for _ in range(100):
        scores = rng.beta(1, 1.3, 300).astype(np.float32)
        hits = rng.random(300) < scores
        outcomes = Outcomes(scores, np.ones(300, np.int8), hits.astype(np.int8))
        curve = CalibrationCurve.fit(scores, hits.astype(float), np.ones(300))
        made["alone"] += outcomes.lowest_safe_threshold(0.8, 2.0).answers > 0
        threshold = outcomes.lowest_safe_threshold(0.8, 2.0, curve=curve).threshold
        if threshold < 1:
            made["with the curve"] += 1
            broken += beta(1, 1.3).expect(lb=threshold, conditional=True) < 0.8
    assert made["with the curve"] >= 90 > made["alone"]
    assert broken <= 5

"""Measuring the three kinds of text that shift.py takes a batch to be a mix of."""

import numpy as np

from metatd.confidence.profiles import Profiles
from metatd.confidence.shift import Grid, ShiftReference
from metatd.core.ndarrays import Doubles, sigmoid
from metatd.core.sparse import MAXIMUM, SUM, CsrMatrix, CsrPattern

_SCORE_EDGES = (0.15, 0.3, 0.45, 0.6, 0.75, 0.87, 0.95)
_LENGTH_QUANTILES = (0.03, 0.2, 0.6, 0.93)
# Where texts hardly vary, the edges still keep these distances from the median: a slight change
# would otherwise move a whole batch to another stratum.
_NEAREST_LENGTHS = (0.6, 0.8, 1.2, 1.5)
_LEAST_WORDING_GAPS = (0.15, 0.08)
_SHORTER_STILL = (1 / 3, 0.6)  # Two more edges, as parts of the lowest quantile.
_WORDING_QUANTILES = (0.02, 0.15)
_QUANTILES = 1000
_PRIOR_DOCUMENTS = 5  # Added to each stratum, with the scores of all strata.
# Altered texts are few, so each cell borrows from its neighbours: this much for each step away.
_BORROWED_BY_LENGTH = 0.135
_BORROWED_BY_WORDING = 0.37
_BORROWED_BY_SCORE = 0.5
_LEAST_ALTERED = 30  # With fewer in a stratum, its altered texts are not believed at all.
_STANDARD_ERRORS = 0.5  # Taken off their hits.
# A model that never saw a class is surer of the next best one than a model that only hides it.
_UNKNOWN_LOG_ODDS = 0.75


def fit_shift_reference(
    usual: Profiles,
    unknown_scores: Doubles,
    altered: Profiles,
    altered_labels: CsrMatrix,
    altered_truth: CsrPattern,
) -> ShiftReference:
    """`altered_labels` are those that the model gave the altered texts, with their scores."""
    grid = _grid_for(usual)
    strata, ranges = grid.shape

    counts = grid.tally(usual)
    by_score = (counts.sum(axis=0) + 0.5) / (len(usual) + 0.5 * ranges)
    scores_by_stratum = counts + _PRIOR_DOCUMENTS * by_score
    scores_by_stratum /= scores_by_stratum.sum(axis=1)[:, None]
    stratum_shares = (counts.sum(axis=1) + 0.5) / (len(usual) + 0.5 * strata)

    near_strata = np.kron(
        _nearness(len(grid.length_edges) + 1, _BORROWED_BY_LENGTH),
        _nearness(len(grid.wording_edges) + 1, _BORROWED_BY_WORDING),
    )
    near_scores = _nearness(ranges, _BORROWED_BY_SCORE)
    altered_counts = near_strata @ grid.tally(altered) + 1e-3
    hits = altered_labels.reduce(altered_labels.within(altered_truth), SUM).astype(float)
    scores = altered_labels.reduce(altered_labels.values, SUM).astype(float)
    pooled_hits = near_strata @ grid.tally(altered, hits) @ near_scores
    pooled_scores = near_strata @ grid.tally(altered, scores) @ near_scores
    variances = near_strata**2 @ grid.tally(altered, (hits - scores) ** 2) @ near_scores**2
    discounts = (pooled_hits - _STANDARD_ERRORS * np.sqrt(variances)) / (pooled_scores + 1)
    discounts[altered_counts.sum(axis=1) < _LEAST_ALTERED] = 0

    unknown = np.bincount(grid.score_edges.searchsorted(unknown_scores), minlength=ranges) + 0.5
    quantiles = np.linspace(0, 1, min(len(usual), _QUANTILES))
    return ShiftReference(
        grid=grid,
        documents=len(usual),
        best_scores=np.quantile(usual["score"], quantiles).astype(np.float32),
        usual=(stratum_shares[:, None] * scores_by_stratum).astype(np.float32).ravel(),
        altered=(altered_counts / altered_counts.sum()).astype(np.float32).ravel(),
        altered_discounts=np.clip(discounts, 0, 1).astype(np.float32).ravel(),
        unknown=(unknown / unknown.sum()).astype(np.float32),
    )


def scores_if_unknown(ranked: CsrMatrix, truth: CsrPattern, exclusive: bool) -> Doubles:
    """Each document's best score, had the model not known its true classes."""
    is_true = ranked.within(truth)
    best_wrong = ranked.reduce(ranked.values * ~is_true, MAXIMUM).astype(float)
    if exclusive:  # The other classes share out what the true one had.
        best_wrong /= np.maximum(1 - ranked.reduce(ranked.values * is_true, SUM), 1e-6)
    best_wrong = np.clip(best_wrong, 1e-4, 1 - 1e-4)
    return np.asarray(sigmoid(np.log(best_wrong / (1 - best_wrong)) + _UNKNOWN_LOG_ODDS), float)


def _grid_for(usual: Profiles) -> Grid:
    lengths = np.quantile(usual["length"], _LENGTH_QUANTILES)
    nearest = np.median(usual["length"]) * np.array(_NEAREST_LENGTHS)
    shorter = np.minimum(lengths[:2], nearest[:2])
    longer = np.maximum(lengths[2:], nearest[2:])
    lengths = np.concatenate([shorter[0] * np.array(_SHORTER_STILL), shorter, longer])
    wordings = np.minimum(
        np.quantile(usual["wording"], _WORDING_QUANTILES),
        np.median(usual["wording"]) - np.array(_LEAST_WORDING_GAPS),
    )
    return Grid(
        length_edges=np.sort(lengths).astype(np.float32),
        wording_edges=np.sort(wordings).astype(np.float32),
        score_edges=np.array(_SCORE_EDGES, np.float32),
    )


def _nearness(size: int, per_step: float) -> Doubles:
    steps = np.arange(size)
    return np.asarray(per_step ** np.abs(steps[:, None] - steps), float)

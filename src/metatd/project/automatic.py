"""Which of a batch's open texts become automatic.

The precision must hold for all the batch's automatic rows together, after each coding. The model's
own promise is about a whole batch, and a review takes the hardest rows out of it. So once people
have decided enough of its rows at random, codings go by what they have found.
"""

from dataclasses import dataclass

import numpy as np

from metatd.confidence.batch_sample import Sample, SampleCurve, ScoredAnswers, chance_variances
from metatd.confidence.bounds import Z_95
from metatd.confidence.held_out import LEAST_SAFE
from metatd.core.ndarrays import Bools, Doubles
from metatd.project.learning import FIRST_DRAWS, decisions_per_version


@dataclass(frozen=True)
class BatchTexts:
    """A batch's distinct texts, when a version has answered them."""

    precision: float
    decisions: int  # That the version has learnt from this batch.
    sample: Sample
    automatic: ScoredAnswers  # Those of earlier codings that nobody has decided.
    rescored: Doubles  # This version's scores for those, or 0 where it gives other labels.
    # These three are by open text.
    scores: Doubles
    weights: Doubles  # Its rows, times its labels.
    is_promised: Bools  # Whether `predict --precision` would accept it, in this batch.


def select(texts: BatchTexts) -> Bools:
    """By open text: whether it becomes automatic."""
    if len(texts.sample.hits) < FIRST_DRAWS and texts.is_promised.any():
        is_eligible = texts.is_promised
        assess = _assess_by_promise
    else:
        is_eligible = texts.scores >= LEAST_SAFE
        assess = _assess_by_sample
    order = np.flatnonzero(is_eligible)
    order = order[np.argsort(-texts.scores[order], kind="stable")]
    best_first = ScoredAnswers(texts.scores[order], np.zeros(len(order)), texts.weights[order])
    is_safe_run, is_safe_alone = assess(texts, best_first)

    count = _longest(is_safe_run)
    # While a better version will come before people have finished, the errors that the precision
    # allows are kept for it. It can spare more rows with them.
    if texts.decisions and len(texts.scores) - count > decisions_per_version(texts.decisions):
        count = _longest(is_safe_run & is_safe_alone)
    is_accepted = np.zeros(len(texts.scores), bool)
    is_accepted[order[:count]] = True
    return is_accepted


def _assess_by_promise(texts: BatchTexts, best_first: ScoredAnswers) -> tuple[Bools, Bools]:
    """By answer: whether the run up to it is safe, and whether it is safe by itself.

    The promise is kept on average, and a few hundred rows can miss it by bad luck. So it is taken
    to the doubtful answers only as far as the batch is large enough. What an earlier version left
    open lies just above the threshold, so a run is judged together with the automatic rows.
    """
    scores = np.concatenate([texts.rescored, best_first.scores])
    weights = np.concatenate([texts.automatic.weights, best_first.weights])
    means = (weights * scores).cumsum() / weights.cumsum()
    bounds = means - Z_95 * np.sqrt(chance_variances(scores, weights))
    is_safe_alone = np.minimum(scores, means) >= texts.precision
    is_safe_run = is_safe_alone | (bounds >= texts.precision)
    return is_safe_run[len(texts.rescored) :], is_safe_alone[len(texts.rescored) :]


def _assess_by_sample(texts: BatchTexts, best_first: ScoredAnswers) -> tuple[Bools, Bools]:
    """The same. A run is safe if it is so alone, or together with the earlier automatic rows."""
    curve = SampleCurve(texts.sample)
    alone = curve.lower_bounds(best_first)
    together = curve.lower_bounds(texts.automatic.followed_by(best_first))
    bounds = np.maximum(alone, together[len(texts.automatic.scores) :])
    return bounds >= texts.precision, curve.chances(best_first) >= texts.precision


def _longest(is_safe_run: Bools) -> int:
    return int(np.flatnonzero(is_safe_run).max(initial=-1)) + 1

"""The acceptance test of one source's automatic rows: which to check next, and which may stand.

It knows no file and no ledger. The verdict follows from the rows and from what people found, in
whatever order they found it.

The rows lie in bands by score. A threshold keeps the bands up to one of them, and `ORIGINAL` keeps
the rows that came as automatic. All thresholds share one random order of the rows, and each is
judged on its own rows in that order. So a check serves every threshold that would keep its row.

1. Rows are drawn until the checks refute the precision, or show it, or rule out a large shortfall.
   A model aims just above the precision, so to show it would often take thousands of checks.
2. Once the precision is refuted, only a threshold that is shown to reach it keeps any rows.
3. Otherwise a lower threshold is tried if there seems to be room, and taken once it is shown.
"""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from metatd.confidence.sequential import Draws
from metatd.core.ndarrays import Bools, Doubles, Integers, Offsets

# Where each band ends: as a share of the automatic rows, and then of those that could be admitted.
_AUTOMATIC_BANDS = (0.3, 0.5, 0.7, 0.85, 1.0)
_ADMISSIBLE_BANDS = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 1.0)
ORIGINAL = len(_AUTOMATIC_BANDS) - 1
BANDS = len(_AUTOMATIC_BANDS) + len(_ADMISSIBLE_BANDS)
NONE = -1  # As a threshold, it keeps no row.

# The chance of a wrong "shown" is 5%: half for the rows' own threshold, and half for all others.
_RISK = 0.025
_RISK_OF_OTHERS = _RISK / (BANDS - 1)
_LARGE_SHORTFALL = 1.75  # Times the errors that the precision allows.
_RISK_OF_SHORTFALL = 0.05

_USUAL_SHARE = 0.02
_MOST_CHECKS = 400  # For the rows' own threshold, unless a larger share is asked for.
_MOST_FOR_OTHERS = 1000  # These are drawn only while they should spare more work than they make.
_FEWEST_CHECKS = 50
_DRAWN_AHEAD = 20  # So many reviewers can check at once.
_TRUST_IN_SCORES = 30  # In checks. It only steers the drawing, and is no part of any verdict.
_NO_ROWS: Offsets = np.zeros(0, np.int64)


class Result(StrEnum):
    UNFINISHED = "unfinished"
    MEASURED = "measured"  # There is no precision to test.
    PASSED = "passed"  # The precision is neither refuted nor shown.
    SHOWN = "shown"
    FAILED = "failed"


class Interval(NamedTuple):
    checks: int
    right: float  # The share of those.
    low: float
    high: float


@dataclass(frozen=True)
class Findings:
    """What people have made of each row."""

    outcomes: Doubles  # The share of its labels that were right. NaN until it is decided.
    is_put_off: Bools  # Whether it was skipped, awaits a second coder, or the like.

    @classmethod
    def none(cls, rows: int) -> "Findings":
        return cls(np.full(rows, np.nan), np.zeros(rows, bool))


@dataclass(frozen=True)
class Verdict:
    result: Result
    threshold: int  # The last band whose rows are automatic.
    wanted: Offsets  # The rows to check now, in order.


def bands_of(scores: Doubles, is_automatic: Bools) -> Integers:
    """By row. Among equal scores, as a rule's are, no row is surer than another."""
    bands = np.zeros(len(scores), np.int8)
    parts = ((is_automatic, _AUTOMATIC_BANDS, 0), (~is_automatic, _ADMISSIBLE_BANDS, ORIGINAL + 1))
    for rows, ends, first in parts:
        doubts = -np.nan_to_num(scores[rows])
        as_sure = np.sort(doubts).searchsorted(doubts, "right")
        bands[rows] = first + np.searchsorted(ends, as_sure / max(len(doubts), 1))
    return bands


def turns_of(keys: Offsets, weights: Doubles, seed: int) -> Doubles:
    """Rows are drawn by rising turn, which gives each a chance in proportion to its weight."""
    bits = (keys.astype(np.uint64) ^ np.uint64(seed)) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64.
        bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(factor)
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2**52
    return np.asarray(-np.log(uniform) / weights)


@dataclass(frozen=True)
class _Kept:
    """The rows that one threshold keeps, with what is known of them."""

    size: int
    mean_score: float
    risk: float
    first_rows: Offsets  # In order, as many as can ever be drawn.
    drawn: int  # How many of those have had their turn. Later ones were decided by choice.
    draws: Draws
    is_open: Bools  # By row of `first_rows`.
    undecided: int
    undecided_weight: float
    right_weight: float  # Of the decided rows.

    @property
    def checked(self) -> Offsets:
        return self.first_rows[: self.drawn][~self.is_open[: self.drawn]]

    def open_among(self, first: int) -> Offsets:
        return self.first_rows[:first][self.is_open[:first]]

    def next_rows(self, limit: int, at_least: int = 0) -> Offsets:
        """Those that were put off, and the next few."""
        return self.open_among(min(max(self.drawn + _DRAWN_AHEAD, at_least), limit))

    def shows(self, precision: float) -> bool:
        """Of the rows that nobody has decided, since only those stay automatic."""
        needed = self.right_weight + precision * self.undecided_weight
        return self.undecided > 0 and self.draws.show_above(
            needed / self.draws.total_weight, self.risk
        )

    def bounds(self) -> list[float]:
        """On the precision of the undecided rows, or of all if there are none."""
        draws = self.draws
        bounds = np.array([draws.lower_bound(self.risk), draws.upper_bound(self.risk)])
        if self.undecided:
            bounds = (bounds * draws.total_weight - self.right_weight) / self.undecided_weight
        return sorted(np.clip(bounds, 0, 1).tolist())


class AcceptanceTest:
    def __init__(
        self,
        bands: Integers,
        scores: Doubles,
        weights: Doubles,
        turns: Doubles,
        precision: float | None,
        share: float | None = None,
    ) -> None:
        """At least `share` of the automatic rows are checked. With 0, no row is drawn."""
        self._bands = bands
        self._scores = np.clip(np.nan_to_num(scores), 0, 1)
        self._weights = weights
        self._turns = turns
        self._precision = precision
        # These three are by threshold.
        self._sizes = _up_to_each(bands)
        self._total_weights = _up_to_each(bands, weights)
        self._total_scores = _up_to_each(bands, self._scores)

        self._draws_rows = share != 0
        self._least = math.ceil((_USUAL_SHARE if share is None else share) * self._sizes[ORIGINAL])
        if share is None:
            self._least = min(self._least, _MOST_CHECKS)
        most = max(self._least, _MOST_FOR_OTHERS)
        # A band without rows would only repeat the threshold before it.
        thresholds = {ORIGINAL, *np.flatnonzero(np.bincount(bands)).tolist()}
        self._first_rows = {}
        earliest = _NO_ROWS
        for threshold in sorted(thresholds):
            rows = np.concatenate([earliest, np.flatnonzero(bands == threshold)])
            if len(rows) > most:  # Sorting them all would hold a large batch's review up.
                rows = rows[np.argpartition(turns[rows], most)[:most]]
            earliest = rows[np.argsort(turns[rows], kind="stable")]
            self._first_rows[threshold] = earliest

    def _kept(self, findings: Findings) -> dict[int, _Kept]:
        """By threshold."""
        decided = np.flatnonzero(~np.isnan(findings.outcomes))
        bands = self._bands[decided]
        weights = self._weights[decided]
        undecided = self._sizes - _up_to_each(bands)
        undecided_weights = self._total_weights - _up_to_each(bands, weights)
        right_weights = _up_to_each(bands, weights * findings.outcomes[decided])

        kept = {}
        for threshold, rows in self._first_rows.items():
            is_open = np.isnan(findings.outcomes[rows])
            drawn = int(np.append(is_open & ~findings.is_put_off[rows], True).argmax())
            in_play = rows[: drawn + _DRAWN_AHEAD]
            total_weight = self._total_weights[threshold]
            kept[threshold] = _Kept(
                size=int(self._sizes[threshold]),
                mean_score=self._total_scores[threshold] / max(self._sizes[threshold], 1),
                risk=_RISK if threshold == ORIGINAL else _RISK_OF_OTHERS,
                first_rows=rows,
                drawn=drawn,
                draws=Draws(findings.outcomes[in_play], self._weights[in_play], total_weight),
                is_open=is_open,
                undecided=int(undecided[threshold]),
                undecided_weight=undecided_weights[threshold],
                right_weight=right_weights[threshold],
            )
        return kept

    def judge(self, findings: Findings, has_failed: bool = False) -> Verdict:
        """`has_failed` says that the source has failed another test on the same batch."""
        verdict = self._judge(findings, has_failed)
        return verdict if self._draws_rows else replace(verdict, wanted=_NO_ROWS)

    def _judge(self, findings: Findings, has_failed: bool) -> Verdict:
        kept = self._kept(findings)
        original = kept[ORIGINAL]
        owed = original.open_among(self._least)
        precision = self._precision
        if precision is None:
            if has_failed:
                return Verdict(Result.FAILED, NONE, _NO_ROWS)
            return Verdict(Result.UNFINISHED if len(owed) else Result.MEASURED, ORIGINAL, owed)

        result = self._first_result(original, precision) if original.size else Result.PASSED
        if result == Result.FAILED or has_failed:
            # Even `ORIGINAL` may yet be shown, if people have decided the rows that made it fail.
            higher = {threshold: rows for threshold, rows in kept.items() if threshold <= ORIGINAL}
            threshold = _lowest_shown(higher, precision, NONE)
            wanted = self._worth_checking(higher, threshold, findings, precision)
            return Verdict(Result.FAILED, threshold, wanted)
        if result == Result.UNFINISHED:
            limit = max(_MOST_CHECKS, self._least)
            return Verdict(result, ORIGINAL, original.next_rows(limit, self._least))

        threshold = _lowest_shown(kept, precision, ORIGINAL)
        wanted = self._worth_checking(kept, threshold, findings, precision)
        wanted = np.concatenate([owed, wanted[~np.isin(wanted, owed)]])
        return Verdict(Result.SHOWN if threshold > ORIGINAL else result, threshold, wanted)

    def _first_result(self, original: _Kept, precision: float) -> Result:
        """Of the rows that came as automatic."""
        if original.draws.show_below(precision, _RISK):
            return Result.FAILED
        if original.shows(precision):
            return Result.SHOWN

        limit = min(max(_MOST_CHECKS, self._least), original.size)
        draws = original.draws.first(min(original.drawn, limit))
        counts = np.arange(1, len(draws.outcomes) + 1)
        right = np.nan_to_num(draws.outcomes).cumsum()
        # The most checks of which enough were right. So later ones cannot take a pass back.
        good = int(counts[right >= precision * counts - 1e-9].max(initial=0))
        # Few rows do not repay many checks. Of up to 200 a quarter will do, and of more a tenth.
        if good >= max(
            self._least, min(original.size / 4, max(_FEWEST_CHECKS, original.size / 10))
        ):
            return Result.PASSED
        far_short = 1 - _LARGE_SHORTFALL * (1 - precision)
        is_close = draws.first(good).show_above(far_short, _RISK_OF_SHORTFALL)
        if is_close and good >= max(self._least, _FEWEST_CHECKS):
            return Result.PASSED
        if original.drawn < limit:
            return Result.UNFINISHED

        if np.nan_to_num(draws.outcomes, nan=1).mean() < precision - _error(precision, limit):
            return Result.FAILED
        return Result.UNFINISHED if np.isnan(draws.outcomes).any() else Result.PASSED

    def _worth_checking(
        self, kept: dict[int, _Kept], current: int, findings: Findings, precision: float
    ) -> Offsets:
        """The next rows of the lower threshold that should spare people the most work, if any."""
        automatic = kept[current].undecided if current in kept else 0
        choices = []
        for threshold, rows in kept.items():
            checks = self._checks_to_show(rows, findings, precision)
            more_checks = max(checks - rows.drawn, _DRAWN_AHEAD)
            spared = rows.undecided - automatic - more_checks
            next_rows = rows.next_rows(_MOST_FOR_OTHERS)
            if threshold > current and checks <= _MOST_FOR_OTHERS and spared > 0 and len(next_rows):
                # Among the choices the checks count twice, since they may come to nothing.
                choices.append((spared - more_checks, threshold, next_rows))
        return max(choices)[2] if choices else _NO_ROWS

    def _checks_to_show(self, rows: _Kept, findings: Findings, precision: float) -> float:
        """A hopeful guess, from the scores and from how the checks have differed from theirs."""
        checked = rows.checked
        surprises = findings.outcomes[checked] - self._scores[checked]
        right = rows.mean_score + surprises.sum() / (len(checked) + _TRUST_IN_SCORES)
        # The hope keeps a few early errors from ending the attempt.
        right = min(right + _error(precision, len(checked) + 2 * _FEWEST_CHECKS) / 2, 0.999)
        if right <= precision:
            return math.inf
        # With each check, the logarithm of the capital grows by the Kullback-Leibler divergence.
        growth = right * math.log(right / precision)
        growth += (1 - right) * math.log((1 - right) / (1 - precision))
        return float(math.log(2 / rows.risk) / growth)

    def interval(self, findings: Findings, verdict: Verdict) -> Interval | None:
        """Of the rows that stay automatic. If none does, of those that came so."""
        rows = self._kept(findings)[ORIGINAL if verdict.threshold == NONE else verdict.threshold]
        found = findings.outcomes[rows.checked]
        if not len(found):
            return None
        low, high = rows.bounds()
        return Interval(len(found), float(found.mean()), low, high)

    def chances(self, findings: Findings) -> Doubles:
        """By row: its chance of being drawn, if it was, and otherwise 0.

        As in priority sampling, that is the chance of a turn before that of the next row in line.
        In a band that people have decided whole, it is 1.
        """
        next_turns = np.full(BANDS, np.inf)
        is_untouched = np.isnan(findings.outcomes) & ~findings.is_put_off
        np.minimum.at(next_turns, self._bands[is_untouched], self._turns[is_untouched])
        next_turn = np.minimum.accumulate(next_turns)[self._bands]
        chances = np.where(self._turns < next_turn, -np.expm1(-self._weights * next_turn), 0)
        left = np.bincount(self._bands, np.isnan(findings.outcomes), BANDS)
        return np.where(left[self._bands] > 0, chances, 1)


def _up_to_each(bands: Integers, amounts: Doubles | None = None) -> Doubles:
    """By threshold, the sum over the rows that it keeps."""
    return np.bincount(bands, amounts, BANDS).cumsum().astype(float)


def _error(precision: float, checks: int) -> float:
    """The standard error of a share."""
    return math.sqrt(precision * (1 - precision) / checks)


def _lowest_shown(kept: dict[int, _Kept], precision: float, otherwise: int) -> int:
    shown = (n for n, rows in reversed(kept.items()) if n > otherwise and rows.shows(precision))
    return next(shown, otherwise)

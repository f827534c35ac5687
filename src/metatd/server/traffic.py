"""The texts that a model has lately been asked about, which stand in for a batch."""

from dataclasses import replace

import numpy as np

from metatd.confidence.held_out import HeldOutResults
from metatd.confidence.profiles import PROFILE, Profiles, distinct
from metatd.confidence.promise import Promise
from metatd.confidence.verdict import Verdict, judge, judge_shift, with_repeats
from metatd.model.promise_messages import shift_warnings

RECENT_TEXTS = 1000
_REFRESH_AFTER = 20  # Texts. Judging after each one would cost more than answering it.
_USUAL_PRECISION = 0.9  # For the metrics, which cover requests of any precision.


class Traffic:
    """Only the event loop's thread uses it. Each worker has its own."""

    def __init__(self, held_out: HeldOutResults) -> None:
        self._held_out = held_out
        self._usual_promise = held_out.promise(_USUAL_PRECISION, back_off=False)
        self._rows: Profiles = np.zeros(0, PROFILE)  # The oldest first.
        self._texts = self._rows  # Each once.
        self._arrivals: list[Profiles] = []
        self._arrival_count = 0
        self._verdicts: dict[tuple[float, bool], tuple[Verdict, list[str]]] = {}

    def add(self, profiles: Profiles) -> bool:
        """Whether the recent texts have been brought up to date."""
        self._arrivals.append(profiles)
        self._arrival_count += len(profiles)
        # The more there are already, the less a few new ones can change.
        if self._arrival_count < max(_REFRESH_AFTER, len(self._rows) // 10):
            return False
        self._rows = np.concatenate([self._rows, *self._arrivals], dtype=PROFILE)[-RECENT_TEXTS:]
        self._texts = distinct(self._rows)
        self._arrivals = []
        self._arrival_count = 0
        self._verdicts.clear()
        return True

    def verdict_on_request(self, request: Profiles, promise: Promise) -> tuple[Verdict, list[str]]:
        """With its warnings. A large request is a batch, and is judged as a file would be."""
        verdict = judge(self._held_out, promise, request)
        # Usual traffic must not hide a small request that is unusual.
        if verdict.is_shifted or not verdict.checks_oddness:
            return verdict, shift_warnings(verdict, request, "These documents")
        verdict, warnings = self.verdict(promise)
        return with_repeats(verdict, request), warnings

    def verdict(self, promise: Promise) -> tuple[Verdict, list[str]]:
        """On the recent texts, with its warnings."""
        key = (promise.precision, promise.ancestors is not None)
        if key not in self._verdicts:
            verdict = judge_shift(self._held_out, promise, self._texts)
            warnings = shift_warnings(verdict, self._texts, "Recent texts")
            self._verdicts[key] = replace(verdict, checks_oddness=True), warnings
        return self._verdicts[key]

    def is_shifted(self) -> bool:
        verdict, _ = self.verdict(self._usual_promise)
        return verdict.is_shifted or bool(self._held_out.drift_signs(self._texts))

    def drift(self) -> dict[str, float]:
        baseline = self._held_out.drift_baseline
        return baseline.shifts(self._texts) if baseline else {}

"""The spot checks of one queue's automatic rows. review/acceptance.py has the test itself.

Each coding may add automatic rows. They join the test, in the same random order, so the checks
that have been made still count. Identical rows are one draw.
"""

from collections.abc import Sequence

import numpy as np

from metatd.core.ndarrays import Bools, Offsets
from metatd.project.codings import Answers, Coding
from metatd.project.outcomes import Outcome, agreed
from metatd.review.acceptance import AcceptanceTest, Findings, Interval, Result, Verdict, turns_of
from metatd.review.check_plans import SourceTest, share_right
from metatd.review.check_reports import SourceReport
from metatd.storage.code_list import CodeList
from metatd.storage.project_schema import MACHINE_SOURCES


class QueueChecks:
    def __init__(
        self,
        coding: Coding,
        answers: Answers,
        wordings: Offsets,
        code_list: CodeList,
        share: float | None,
    ) -> None:
        self._coding = coding
        self._answers = answers
        self._code_list = code_list
        self.tests: dict[int, SourceTest] = {}  # By source. Their `planned` rows are places.
        self._intervals: dict[int, Interval | None] = {}
        self._sources = np.ascontiguousarray(answers["source"])
        self._bands = np.ascontiguousarray(answers["band"])
        is_planned = answers["weight"] > 0
        for source in range(len(MACHINE_SOURCES)):
            places = np.flatnonzero(is_planned & (self._sources == source))
            if len(places):
                weights = answers["weight"][places].astype(float)
                test = AcceptanceTest(
                    bands=self._bands[places],
                    scores=answers["score"][places].astype(float),
                    weights=weights,
                    turns=turns_of(wordings[places], weights, coding.seed),
                    precision=coding.precision,
                    share=share,
                )
                self.tests[source] = SourceTest(places, test, Findings.none(len(places)))

    def note(self, place: int, outcomes: Sequence[Outcome]) -> None:
        """Takes in what people have made of the rows that the one at `place` stands for."""
        answer = self._answers[place]
        source = int(answer["source"])
        test = self.tests[source]
        position = test.planned.searchsorted(place)
        right = np.nan
        if decisions := [outcome for outcome in outcomes if outcome.entry]:
            decision = agreed(decisions) or min(decisions, key=lambda one: one.entry)
            labels = self._coding.label_sets[answer["labels"]]
            right = share_right(labels, decision.labels, MACHINE_SOURCES[source], self._code_list)
        test.findings.outcomes[position] = right
        test.findings.is_put_off[position] = any(outcome.people for outcome in outcomes)
        test.verdict = None
        self._intervals.pop(source, None)

    def _judge(self, source: int) -> Verdict:
        return self.tests[source].judge(source in self._coding.failed)

    def thresholds(self) -> dict[int, int]:
        """By source that has failed: the last band whose rows stay automatic."""
        verdicts = {source: self._judge(source) for source in self.tests}
        return {n: one.threshold for n, one in verdicts.items() if one.result == Result.FAILED}

    def returned(self) -> Bools:
        """By place: whether the row was automatic, and is back in review."""
        is_returned = np.zeros(len(self._bands), bool)
        for source, threshold in self.thresholds().items():
            is_returned |= (self._bands > threshold) & (self._sources == source)
        return is_returned

    def wanted(self) -> Offsets:
        """The places to check now, in order."""
        parts = [test.planned[self._judge(source).wanted] for source, test in self.tests.items()]
        return np.concatenate([np.zeros(0, np.int64), *parts])

    def reports(self, is_automatic: Bools, is_returned: Bools) -> list[SourceReport]:
        """Both arrays are by place, and False for a row that people have answered."""
        reports = []
        for source, test in self.tests.items():
            verdict = self._judge(source)
            if source not in self._intervals:
                self._intervals[source] = test.test.interval(test.findings, verdict)
            of_source = self._sources == source
            reports.append(
                SourceReport(
                    source=MACHINE_SOURCES[source],
                    result=verdict.result,
                    precision=self._coding.precision,
                    automatic=int(np.count_nonzero(is_automatic & of_source)),
                    returned=int(np.count_nonzero(is_returned & of_source)),
                    admitted=0,
                    interval=self._intervals[source],
                )
            )
        return reports

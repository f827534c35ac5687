"""Which rows of a file spot checks can test, and how a stored plan lies over them."""

from dataclasses import dataclass

import numpy as np
import xxhash

from metatd.confidence.held_out import LEAST_SAFE
from metatd.core.ndarrays import Bools, Doubles, Indices, Integers, Offsets
from metatd.review.acceptance import AcceptanceTest, Findings, Result, Verdict, bands_of, turns_of
from metatd.review.file_rows import numbered
from metatd.review.history import RowHistory
from metatd.review.ledger import CheckPlan
from metatd.review.predicted_rows import LabelCheck, PredictedRow
from metatd.review.queue_file import NO_KEY, QueueFile
from metatd.storage.code_list import CodeList
from metatd.storage.ledger_schema import PLANNED_ROW

# Each is tested by itself. A ledger stores their positions.
SOURCES = ("model", "back-off", "rule", "index")
_NO_SOURCE = -1
_LEFT_OUT = -1  # As a band.
_NEARLY_ALL = 0.98  # A plan outlasts a few edits of its file.


def _source_of(row: PredictedRow) -> int:
    if not row.labels or row.source not in SOURCES:
        return _NO_SOURCE
    if row.status == "auto":
        return SOURCES.index("back-off" if row.is_backed_off else row.source)
    # With several labels, the score says nothing of those that are for review.
    can_be_admitted = row.reason in ("score", "shift") and row.labels == row.named_labels
    is_candidate = can_be_admitted and (row.status, row.source) == ("review", "model")
    return SOURCES.index("model") if is_candidate else _NO_SOURCE


def share_right(
    answer: tuple[str, ...], decided: tuple[str, ...], source: str, code_list: CodeList
) -> float:
    """Of an answer's labels. An answer with none says that the row is uncodable."""
    if not answer:
        return float(not decided)
    right = set(decided)
    if source != "model":  # The others may give a broad class on purpose.
        right.update(*(code_list.ancestors(id) for id in decided if id in code_list))
    return len(right.intersection(answer)) / len(answer)


@dataclass(frozen=True)
class CheckableRows:
    """By row of a file. Those with a source are automatic, or could be admitted."""

    sources: Integers
    is_auto: Bools
    scores: Doubles
    answers: Indices
    label_sets: list[tuple[str, ...]]

    @classmethod
    def of(cls, file: QueueFile, code_list: CodeList | None) -> "CheckableRows":
        rows = file.predictions
        if code_list:
            rows = list(map(LabelCheck(rows, code_list, file.label_separator).sent_to_review, rows))
        sources = np.array([_source_of(row) for row in rows], np.int8)
        is_auto = np.array([row.status == "auto" for row in rows], bool) & (sources != _NO_SOURCE)
        scores = np.array([row.score for row in rows], float)
        return cls(sources, is_auto, scores, *numbered(row.labels for row in rows))

    def plan(
        self,
        batch: int,
        keys: Offsets,
        is_decided: Bools,
        precision: float | None,
        share: float | None,
    ) -> CheckPlan:
        """Rows that are decided already take no part, since the model may have learnt from them."""
        checkable = np.flatnonzero((self.sources != _NO_SOURCE) & (keys != NO_KEY))
        distinct, firsts, repeats = np.unique(
            keys[checkable], return_index=True, return_counts=True
        )
        firsts = checkable[firsts]
        answers, label_sets = numbered(self.label_sets[n] for n in self.answers[firsts].tolist())
        rows = np.zeros(len(distinct), PLANNED_ROW)
        rows["key"] = distinct
        rows["weight"] = repeats * np.array([*map(len, label_sets)], np.int64)[answers]
        rows["score"] = self.scores[firsts]
        rows["answer"] = answers
        rows["source"] = self.sources[firsts]
        rows["is_auto"] = self.is_auto[firsts]
        rows["band"] = _LEFT_OUT

        # No guess is admitted, however much room the other rows leave.
        takes_part = ~is_decided[firsts] & (rows["is_auto"] | (rows["score"] >= LEAST_SAFE))
        for source in range(len(SOURCES)):
            of_source = takes_part & (rows["source"] == source)
            rows["band"][of_source] = bands_of(rows["score"][of_source], rows["is_auto"][of_source])
        # Other answers get another order, or the rows that an earlier test left would come last.
        seed = xxhash.xxh3_64_intdigest(rows.tobytes()) >> 1
        return CheckPlan(batch, precision, share, seed, rows, label_sets)


@dataclass
class SourceTest:
    """One source's part of a plan."""

    planned: Offsets  # Its rows, as positions in the plan.
    test: AcceptanceTest
    findings: Findings
    verdict: Verdict | None = None  # None once the findings have changed.
    judged_as_failed: bool = False

    def judge(self, has_failed: bool) -> Verdict:
        if self.verdict is None or self.judged_as_failed != has_failed:
            self.verdict = self.test.judge(self.findings, has_failed)
            self.judged_as_failed = has_failed
        return self.verdict


class PlanInFile:
    """A plan's tests, with the rows of one file that they are about."""

    def __init__(
        self, plan: CheckPlan, keys: Offsets, checkable: CheckableRows, code_list: CodeList
    ) -> None:
        """`keys` are the file's, under the columns of the plan's batch."""
        self.plan = plan
        self.keys = keys
        self._code_list = code_list
        rows = plan.rows
        self._planned_keys = np.ascontiguousarray(rows["key"])

        # By row of the file: its position in the plan, which counts only where it `is_planned`.
        self.positions = np.minimum(self._planned_keys.searchsorted(keys), len(rows) - 1)
        planned = rows[self.positions]
        numbers = {labels: number for number, labels in enumerate(plan.answers)}
        answers = np.array([numbers.get(labels, -1) for labels in checkable.label_sets], np.int32)
        self._has_key = planned["key"] == keys
        is_same = (
            self._has_key
            & (planned["answer"] == answers[checkable.answers])
            & (planned["source"] == checkable.sources)
            & (planned["is_auto"] == checkable.is_auto)
        )
        self.bands = planned["band"]
        self.is_planned: Bools = is_same & (self.bands != _LEFT_OUT)
        # By position in the plan: the first row of the file that is the same, or -1.
        self.file_rows = np.full(len(rows), -1)
        found, firsts = np.unique(self.positions[is_same], return_index=True)
        self.file_rows[found] = np.flatnonzero(is_same)[firsts]

        is_checkable = (checkable.sources != _NO_SOURCE) & (keys != NO_KEY)
        self.fits: bool = all(
            is_same[in_file].sum() >= _NEARLY_ALL * in_file.sum()
            and (self.file_rows[in_plan] >= 0).sum() >= _NEARLY_ALL * in_plan.sum()
            for in_file, in_plan in (
                (checkable.is_auto & is_checkable, rows["is_auto"]),
                (is_checkable, np.ones(len(rows), bool)),
            )
        )
        sources = np.unique(rows["source"][rows["band"] != _LEFT_OUT]).tolist()
        self.tests = {source: self._test_of(source) for source in sources}

    def _test_of(self, source: int) -> SourceTest:
        plan = self.plan
        planned = np.flatnonzero((plan.rows["source"] == source) & (plan.rows["band"] != _LEFT_OUT))
        rows = plan.rows[planned]
        weights = rows["weight"].astype(float)
        turns = turns_of(rows["key"], weights, plan.seed)
        scores = rows["score"].astype(float)
        test = AcceptanceTest(
            rows["band"].copy(), scores, weights, turns, plan.precision, plan.share
        )
        findings = Findings.none(len(planned))
        findings.is_put_off[:] = self.file_rows[planned] < 0  # Nobody can be shown such a row.
        return SourceTest(planned, test, findings)

    def with_repeats(self, rows: Bools) -> Bools:
        """These rows of the file, and all that share a key with one."""
        is_among = np.zeros(len(self.plan.rows), bool)
        is_among[self.positions[rows & self._has_key]] = True
        return np.asarray(rows | (is_among[self.positions] & self._has_key))

    def note(self, key: int, history: RowHistory) -> None:
        """Takes in how a row stands now."""
        position = int(self._planned_keys.searchsorted(key))
        if position == len(self._planned_keys) or self._planned_keys[position] != key:
            return
        row = self.plan.rows[position]
        if row["band"] == _LEFT_OUT:
            return
        source_test = self.tests[int(row["source"])]
        place = source_test.planned.searchsorted(position)
        outcome = np.nan
        if final := history.final:
            answer = self.plan.answers[row["answer"]]
            outcome = share_right(answer, final.labels, SOURCES[row["source"]], self._code_list)
        source_test.findings.outcomes[place] = outcome
        source_test.findings.is_put_off[place] = (
            bool(history.entries) or self.file_rows[position] < 0
        )
        source_test.verdict = None

    def failed_sources(self) -> set[int]:
        return {
            n
            for n, source_test in self.tests.items()
            if source_test.judge(False).result == Result.FAILED
        }

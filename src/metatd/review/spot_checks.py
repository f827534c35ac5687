"""What a ledger's spot checks come to for one file. The page, `merge` and `totals` all ask here."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Offsets
from metatd.review.acceptance import ORIGINAL, Result
from metatd.review.check_plans import SOURCES, CheckableRows, PlanInFile
from metatd.review.check_reports import SourceReport
from metatd.review.decisions import Decisions, batches_of
from metatd.review.ledger import Ledger
from metatd.review.queue_file import QueueFile
from metatd.storage.code_list import CodeList


class SpotChecks:
    """Its arrays are by row of the file."""

    def __init__(
        self, file: QueueFile, ledger: Ledger, code_list: CodeList | None, decisions: Decisions
    ) -> None:
        self._file = file
        self._ledger = ledger
        self._code_list = code_list
        self._decisions = decisions
        self.rows = CheckableRows.of(file, code_list)
        self._plans: dict[int, PlanInFile] = {}  # Those of this batch, by seed, the oldest first.
        self._plans_read = 0
        self._plan: PlanInFile | None = None  # The newest that is about this file's answers.
        self._failed_elsewhere: set[int] = set()
        self._leases: dict[str, int] = {}
        self._reports: list[SourceReport] | None = None
        self._is_decided = np.zeros(len(file), bool)
        self._has_entries = np.zeros(len(file), bool)

        self.is_returned = np.zeros(len(file), bool)  # It came as automatic, and is for review.
        self.is_admitted = np.zeros(len(file), bool)  # It came for review, and is automatic.
        self.wanted: Offsets = np.zeros(0, np.int64)  # The rows to check now, in order.

    @property
    def precision(self) -> float | None:
        return self._plan.plan.precision if self._plan else None

    def begin(
        self, batch: int, precision: float | None, implied: float | None, share: float | None
    ) -> None:
        """Within `Ledger.writing`. A test that has begun goes on, under the settings given."""
        if self._plan:
            earlier = self._plan.plan
            precision = precision or earlier.precision or implied
            if (precision, share) != (earlier.precision, earlier.share):
                self._ledger.add_check_plan(replace(earlier, precision=precision, share=share))
        elif share != 0:
            keys = self._file.keys(self._ledger.batches()[batch].columns)
            plan = self.rows.plan(batch, keys, self._is_decided, precision or implied, share)
            if len(plan.rows):
                self._ledger.add_check_plan(plan)

    def catch_up(self, changed_rows: Iterable[int]) -> bool:
        """After `Decisions.catch_up`, with the rows that it gave. False if nothing has changed."""
        rows = list(changed_rows)
        histories = self._decisions.histories
        for row in rows:
            self._is_decided[row] = histories[row].final is not None
            self._has_entries[row] = bool(histories[row].entries)
        has_new_plans = self._read_plans()
        leases = self._ledger.leases() if self._plan else {}
        # Rows that are on a screen matter only while they hold an admission back.
        leases_matter = leases != self._leases and self._has_lower_threshold()
        if not (rows or has_new_plans or leases_matter):
            return False

        self._leases = leases
        for plan in self._plans.values():
            for key, history in self._decisions.without_row.items():
                plan.note(key, history)
            for row in list(histories) if has_new_plans else rows:
                plan.note(int(plan.keys[row]), histories[row])
        self._apply_verdicts()
        return True

    def _read_plans(self) -> bool:
        new = self._ledger.check_plans(self._plans_read)
        code_list = self._code_list
        if not new or code_list is None:
            return False
        self._plans_read = max(new)
        batches = batches_of(self._file, self._ledger)
        for plan in new.values():
            batch = batches.get(plan.batch)
            if batch and batch.kind == self._file.kind and code_list.is_related_to(batch.code_list):
                self._plans.pop(plan.seed, None)
                keys = self._file.keys(batch.columns)
                self._plans[plan.seed] = PlanInFile(plan, keys, self.rows, code_list)
        self._plan = next((plan for plan in reversed(self._plans.values()) if plan.fits), None)
        return True

    def _has_lower_threshold(self) -> bool:
        tests = self._plan.tests.values() if self._plan else ()
        return any(test.verdict and test.verdict.threshold > ORIGINAL for test in tests)

    def _apply_verdicts(self) -> None:
        """A source that has failed on this batch stays failed in a file that is coded again."""
        current = self._plan
        others = (plan for plan in self._plans.values() if plan is not current)
        self._failed_elsewhere = {source for plan in others for source in plan.failed_sources()}
        failed = set(self._failed_elsewhere)
        is_kept = np.zeros(len(self._file), bool)
        wanted = [np.zeros(0, np.int64)]
        if current:
            for source, test in current.tests.items():
                verdict = test.judge(source in self._failed_elsewhere)
                if verdict.result == Result.FAILED:
                    failed.add(source)
                is_of_source = current.is_planned & (self.rows.sources == source)
                is_kept |= is_of_source & (current.bands <= verdict.threshold)
                wanted.append(current.file_rows[test.planned[verdict.wanted]])
            is_in_hand = self._has_entries | np.isin(current.keys, list(self._leases.values()))
            self.is_admitted = is_kept & ~self.rows.is_auto & ~self._with_repeats(is_in_hand)
        self.is_returned = self.rows.is_auto & np.isin(self.rows.sources, list(failed)) & ~is_kept
        rows = np.concatenate(wanted)
        self.wanted = rows[rows >= 0]
        self._reports = None

    def _with_repeats(self, rows: Bools) -> Bools:
        """A review follows only the first of the rows that share a key."""
        plan = self._plan or next(reversed(self._plans.values()), None)
        return plan.with_repeats(rows) if plan else rows

    def chances(self) -> Doubles:
        """Each decided row's chance of being decided. 0 if someone chose it out of turn."""
        current = self._plan
        if current is None:
            return np.ones(len(self._file))
        chances = np.ones(len(current.plan.rows))
        for test in current.tests.values():
            chances[test.planned] = test.test.chances(test.findings)
        return np.where(current.is_planned, chances[current.positions], 1)

    def units(self) -> Offsets:
        """Equal for the rows that one check stands for."""
        return self._plan.keys if self._plan else np.arange(len(self._file))

    def reports(self) -> list[SourceReport]:
        """One for each source that has, or had, automatic rows."""
        if self._reports is None:
            is_open = ~self._with_repeats(self._is_decided)
            present = np.unique(self.rows.sources[self.rows.is_auto | self.is_admitted]).tolist()
            self._reports = [self._report(source, is_open) for source in present]
        return self._reports

    def _report(self, source: int, is_open: Bools) -> SourceReport:
        has_failed = source in self._failed_elsewhere
        result = Result.FAILED if has_failed else Result.UNFINISHED
        interval = None
        if test := self._plan and self._plan.tests.get(source):
            verdict = test.judge(has_failed)
            result = verdict.result
            interval = test.test.interval(test.findings, verdict)
        rows = is_open & (self.rows.sources == source)
        is_automatic = self.rows.is_auto & ~self.is_returned | self.is_admitted
        return SourceReport(
            source=SOURCES[source],
            result=result,
            precision=self.precision,
            automatic=int(np.count_nonzero(rows & is_automatic)),
            returned=int(np.count_nonzero(rows & self.is_returned)),
            admitted=int(np.count_nonzero(rows & self.is_admitted)),
            interval=interval,
        )

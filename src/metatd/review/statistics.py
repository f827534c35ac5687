"""How a review is going: its pace, and the reviewers' agreement."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from metatd.review.check_reports import SourceReport
from metatd.review.ledger import Action, Entry

_HOUR = 3600

Labels = frozenset[str]


@dataclass
class Throughput:
    _recent: deque[list[Any]] = field(default_factory=deque)  # Each step's time, reviewer and rows.
    _step: int = 0

    def add(self, entry: Entry) -> None:
        if entry.action == Action.SKIP or not entry.reviewer:
            return
        if entry.step != self._step or not self._recent:
            self._step = entry.step
            self._recent.append([datetime.fromisoformat(entry.at).timestamp(), entry.reviewer, 0])
        self._recent[-1][2] += -1 if entry.action == Action.UNDO else 1

    def rows_per_hour(self, reviewer: str | None = None) -> int:
        """Over the last hour, or since the work began if that was later."""
        while self._recent and self._recent[0][0] < time.time() - _HOUR:
            self._recent.popleft()
        steps = [(at, rows) for at, who, rows in self._recent if reviewer in (None, who)]
        seconds = max(time.time() - steps[0][0], 60) if steps else _HOUR
        return round(max(sum(rows for _, rows in steps), 0) * _HOUR / seconds)


@dataclass
class Agreement:
    """Cohen's kappa, between whoever coded each row first and whoever coded it second."""

    _pairs: dict[int, tuple[Labels, Labels]] = field(default_factory=dict)
    _firsts: Counter[Labels] = field(default_factory=Counter)
    _seconds: Counter[Labels] = field(default_factory=Counter)
    _agreed: int = 0

    def set(self, key: int, pair: tuple[Labels, Labels] | None) -> None:
        for sign, codings in ((-1, self._pairs.pop(key, None)), (1, pair)):
            if codings:
                self._firsts[codings[0]] += sign
                self._seconds[codings[1]] += sign
                self._agreed += sign * (codings[0] == codings[1])
        if pair:
            self._pairs[key] = pair

    def figures(self) -> dict[str, Any] | None:
        if not (count := len(self._pairs)):
            return None
        chance = sum(n * self._seconds[labels] for labels, n in self._firsts.items()) / count**2
        share = self._agreed / count
        return {
            "rows": count,
            "share": share,
            "kappa": (share - chance) / (1 - chance) if chance < 1 else None,
        }


def progress_figures(
    counts: dict[str, int],
    reviewer: str,
    throughput: Throughput,
    agreement: Agreement,
    reports: Sequence[SourceReport],
    promised: float | None,
) -> dict[str, Any]:
    """What the page shows above a queue. `counts` are of its rows, by state."""
    return {
        "total": sum(counts[name] for name in ("open", "half_done", "disputed", "decided")),
        "counts": counts,
        "rows_per_hour": throughput.rows_per_hour(reviewer),
        "team_rows_per_hour": throughput.rows_per_hour(),
        "agreement": agreement.figures(),
        "checks": next((report.figures() for report in reports if report.interval), None),
        "verdicts": [report.summary() for report in reports],
        "promised": promised,
    }

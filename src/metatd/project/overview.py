"""A project by month: how much was automatic and how right that was, and each coder's work.

Everything counts for its batch's month, whenever the work was done.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metatd.project.coders import CoderTallies
from metatd.project.codings import Coding
from metatd.project.standing import Standing
from metatd.project.workspace import Workspace
from metatd.review.check_reports import SourceReport

# With less than either, a pace says nothing.
_LEAST_SECONDS = 30
_LEAST_DECISIONS = 10


class _QueueFigures(NamedTuple):
    rows: int
    to_code: int  # Of those, the rows that came without a code.
    automatic: int
    coding: Coding | None
    reports: list[SourceReport]

    @classmethod
    def of(cls, standing: Standing) -> "_QueueFigures":
        return cls(
            rows=len(standing.rows),
            to_code=len(standing.rows) - standing.facts.given_rows,
            automatic=int(np.count_nonzero(standing.is_automatic())),
            coding=standing.coding,
            reports=standing.reports(),
        )


def overview(workspace: Workspace, tallies: CoderTallies) -> dict[str, Any]:
    with workspace.lock:
        queues = workspace.queues()
    by_month = defaultdict(list)
    for facts in sorted(queues, key=lambda facts: (facts.batch.month, facts.taxonomy.number)):
        with workspace.lock:  # For one queue at a time, so that reviewers get their turn.
            figures = _QueueFigures.of(workspace.standing(facts))
        by_month[facts.batch.month, facts.taxonomy.name].append(figures)

    months = {facts.number: facts.batch.month for facts in queues}
    by_coder: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for (queue, coder), tally in tallies.now(workspace).items():
        if queue in months:
            by_coder[months[queue], coder].update(tally)
    return {
        "months": [
            {"month": month, "taxonomy": name, **_month_figures(figures)}
            for (month, name), figures in by_month.items()
        ],
        "coders": [
            {"month": month, "name": coder, **_coder_figures(tally)}
            for (month, coder), tally in sorted(by_coder.items())
            if tally["decisions"]
        ],
    }


def _month_figures(queues: Sequence[_QueueFigures]) -> dict[str, Any]:
    coded = [queue for queue in queues if queue.coding and queue.to_code]
    codings = [queue.coding for queue in coded if queue.coding]
    automatic = sum(queue.automatic for queue in coded)
    return {
        "rows": sum(queue.rows for queue in queues),
        "automatic_share": automatic / sum(queue.to_code for queue in coded) if coded else None,
        **pooled_checks([report for queue in coded for report in queue.reports]),
        "precision": min((coding.precision for coding in codings), default=None),
        "shifted_batches": sum(bool(coding.is_shifted) for coding in codings),
        "batches": len(queues),
    }


def pooled_checks(reports: Sequence[SourceReport]) -> dict[str, Any]:
    """Each test counts by the rows that it is about, since large batches get few checks for theirs.

    The tests are independent, so the distances to their intervals' ends add up in squares.
    """
    intervals = []
    sizes = []
    for report in reports:
        if report.interval:
            intervals.append(report.interval)
            sizes.append(report.interval.checks + (report.automatic or report.returned))
    if not intervals:
        return {"checks": 0, "checked_precision": None, "low": None, "high": None}
    shares = np.array(sizes) / sum(sizes)
    checks, right, low, high = np.array(intervals).T
    precision = shares @ right
    return {
        "checks": int(checks.sum()),
        "checked_precision": float(precision),
        "low": float(precision - np.linalg.norm(shares * np.maximum(right - low, 0))),
        "high": float(precision + np.linalg.norm(shares * np.maximum(high - right, 0))),
    }


def _coder_figures(tally: Counter[str]) -> dict[str, Any]:
    has_pace = tally["seconds"] >= _LEAST_SECONDS and tally["timed"] >= _LEAST_DECISIONS
    return {
        "decisions": tally["decisions"],
        "per_hour": round(3600 * tally["timed"] / tally["seconds"], 1) if has_pace else None,
        "double_coded": tally["double_coded"],
        "agreement": tally["agreed"] / tally["double_coded"] if tally["double_coded"] else None,
    }

"""A verdict of the spot checks, in the words that the page and `merge` share."""

import math
from dataclasses import dataclass
from typing import Any

from metatd.core.messages import plural
from metatd.review.acceptance import Interval, Result

_TITLES = {
    "model": "Automatic rows from the model",
    "back-off": "Automatic rows that backed off",
    "rule": "Automatic rows from the rules",
    "index": "Automatic rows from the index",
}


@dataclass(frozen=True)
class SourceReport:
    source: str
    result: Result
    precision: float | None  # The one that is wanted.
    # These count the rows of the file that nobody has decided.
    automatic: int
    returned: int
    admitted: int
    interval: Interval | None

    def figures(self) -> dict[str, Any] | None:
        if self.interval is None:
            return None
        return dict(zip(("rows", "precision", "low", "high"), self.interval, strict=True))

    def summary(self) -> dict[str, Any]:
        names = ("source", "result", "automatic", "returned", "admitted", "text")
        return {name: getattr(self, name) for name in names} | {"checks": self.figures()}

    @property
    def text(self) -> str:
        return f"{_TITLES[self.source]}: {self._verdict()}"

    def _verdict(self) -> str:
        if not (self.automatic or self.returned):
            return "people have decided them all."
        if self.result == Result.FAILED:
            return self._failure()
        if self.interval is None:
            return "their precision is estimated only, with no spot checks."
        if self.result == Result.UNFINISHED:
            checks = plural(self.interval.checks, "spot check")
            return f"their precision is estimated only, with no verdict yet after {checks}."

        text = f"checked. {self._measurement(self.interval)}"
        if self.result == Result.SHOWN:
            text += f" So they reach {self.precision:g}."
        elif self.result == Result.PASSED:
            text += f" That neither refutes nor proves {self.precision:g}."
        if self.admitted:
            text += (
                f" The threshold has fallen, and took {plural(self.admitted, 'row')} off the queue."
            )
        return text

    def _failure(self) -> str:
        if self.interval and not self.returned:
            return f"checked again, after a failed test. {self._measurement(self.interval)}"
        returned = plural(self.returned, "row is", "rows are")
        text = f"failed their spot checks, so {returned} back in review."
        if self.interval is None:
            return text
        if self.automatic:
            text += f" The threshold has risen, and the other {self.automatic:,} are checked."
        return f"{text} {self._measurement(self.interval)}"

    @staticmethod
    def _measurement(interval: Interval) -> str:
        low = math.floor(1000 * interval.low) / 1000
        high = math.ceil(1000 * interval.high) / 1000
        return (
            f"Of {plural(interval.checks, 'spot check')}, {interval.right:.0%} were right, and the "
            f"precision is {low:.3f} to {high:.3f}."
        )

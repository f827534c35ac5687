"""Rows of totals and subtotals among weighted rows, which would count the others twice."""

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural
from metatd.io.cells import column_key

log = get_logger(__name__)

# What spreadsheets and people call a row of totals.
_TOTAL = (
    r"(?:grand |sub-? ?|sous-)?(?:total[esit]?|totaal|totals|totais)(?: général| general| geral)?"
    r"|sum|summa|somme|soma|suma|(?:gesamt|zwischen)?summe|(?:gesamt|teil)?ergebnis|(?:ins)?gesamt"
    r"|razem|ogółem|celkem|összesen|yhteensä|i alt|toplam|итого?|всего|[合小総总][計计]|합계"
)
_IS_TOTAL = re.compile(rf"(?:{_TOTAL})\W*")
_HAS_TOTAL = re.compile(rf"^(?:{_TOTAL})\b|\b(?:{_TOTAL})\W*$")
_ROUNDING = 0.005  # A total may be of weights that had more decimals.
_TOTALS_BACK = 30  # Of the totals above a row, those that it may reach back to.
_BEYOND_CHANCE = 8  # So many rows hardly add up to another by chance.


def _texts(cells: Sequence[Any]) -> list[str]:
    return [text for cell in cells if (text := column_key(cell))]


def _is_precise(weight: float) -> bool:
    """Small counts and round numbers are often the sum of others by chance."""
    return float(f"{weight:.2g}") != weight


class TotalRows:
    """A row is left out if both its words and its weight say that it sums the rows above it.

    If only one of them does, but beyond chance, it stops the run.
    """

    def __init__(self, origin: str) -> None:
        self._origin = origin
        # The sum of the weights and the count of the rows: at the start, and at each total since.
        self._starts = [(0.0, 0)]
        self._sum = 0.0
        self._count = 0
        self._first = (0.0, 0)  # Each of these is a weight and its row.
        self._heaviest = (0.0, 0)
        self._last = (0.0, 0)
        self._heaviest_is_named = False
        self._left_out = ExampleCounter()

    def is_total(self, row: int, weight: float, cells: Callable[[], Sequence[Any]]) -> bool:
        """`cells` gives the row's other cells."""
        # A total of totals reaches back to an earlier one, or to the start.
        for start_sum, start_count in (*self._starts[-_TOTALS_BACK:], self._starts[0]):
            above = self._sum - start_sum
            count = self._count - start_count
            if not (count and math.isclose(weight, above, rel_tol=_ROUNDING)):
                continue
            texts = _texts(cells())
            is_named = any(map(_IS_TOTAL.fullmatch, texts))
            seems_named = not texts or any(map(_HAS_TOTAL.search, texts))
            if is_named or (seems_named and (count > 1 or self._left_out.count)):
                self._starts.append((self._sum, self._count))
                self._left_out.add(f"row {row}")
                return True
            if count >= _BEYOND_CHANCE and _is_precise(weight) and math.isclose(weight, above):
                self._refuse(row, f"is the sum of the {count:,} above it")

        if weight > self._heaviest[0]:
            self._heaviest = weight, row
            self._heaviest_is_named = any(map(_IS_TOTAL.fullmatch, _texts(cells())))
        self._first = self._first if self._count else (weight, row)
        self._last = weight, row
        self._sum += weight
        self._count += 1
        return False

    def finish(self) -> None:
        weight, row = self._heaviest
        others = self._sum - weight
        if self._heaviest_is_named and self._count > 2:
            self._refuse(row, "is the largest, in a row that is named as a total")
        # Under or over subtotals, a total is half of all the other rows.
        times = (1, 2) if _is_precise(weight) else (1,)
        is_sum = any(math.isclose(weight * n, others, rel_tol=1e-6) for n in times)
        if is_sum and self._count > _BEYOND_CHANCE and self._heaviest in (self._first, self._last):
            self._refuse(row, "is the sum of the other rows, or of their subtotals")
        if self._left_out.count:
            rows = plural(self._left_out.count, "row")
            log.warning(f"{self._origin}: left out {rows} of totals: {self._left_out}.")

    def _refuse(self, row: int, problem: str) -> NoReturn:
        raise InputError(
            f"{self._origin}, row {row}: the weight {problem}. A total would count the other rows "
            "twice, so delete any row of totals. If this is none, move it or split it in two."
        )

"""A column of weights: which mark is for decimals, and which for thousands."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.io.cells import SheetCell, as_text
from metatd.io.documents.total_rows import TotalRows
from metatd.io.tables.json_lines import WrittenNumber

_MAX_WEIGHT = 1e15
_SPACERS = " \u00a0\u202f\u2009'’"  # These only ever part thousands.
# By its decimal mark, the form of a number.
_FORMS = {
    mark: re.compile(
        rf"[+-]?(\d+|[1-9]\d{{0,2}}([{other}{_SPACERS}])\d{{3}}(\2\d{{3}})*|(?=[{mark}]\d))"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in (".,", ",.")
}


class WeightColumn:
    """Reads one table's weights, chunk by chunk. `finish` follows the last."""

    def __init__(self, origin: str, has_commas_between_cells: bool = False) -> None:
        self._origin = origin
        self._has_commas_between_cells = has_commas_between_cells
        self._decimal_marks: set[str] = set()  # Those that some cell leaves no doubt of.
        self._relied_on: tuple[str, int, str] | None = None  # A mark, and a cell that needed it.
        self._totals = TotalRows(origin)

    def read(
        self,
        cells: Sequence[Any],
        rows: Sequence[int],
        others_of: Callable[[int], Sequence[Any]] | None,
    ) -> list[float]:
        """With `others_of`, which gives a row's other cells by its position, totals weigh 0."""
        readings = [self._readings(cell, row) for cell, row in zip(cells, rows, strict=True)]
        for found in readings:
            if len(found) == 1:
                self._decimal_marks.update(found)
        if self._relied_on and self._decimal_marks - {self._relied_on[0]}:
            self._refuse_as_ambiguous(*self._relied_on[1:])

        mark = self._decimal_mark(cells)
        weights = []
        for position, (found, row) in enumerate(zip(readings, rows, strict=True)):
            weight = next(iter(found.values()))
            if len(set(found.values())) > 1:
                if mark is None:
                    self._refuse_as_ambiguous(row, cells[position])
                self._relied_on = self._relied_on or (mark, row, cells[position])
                weight = found[mark]
            if not 0 <= weight < _MAX_WEIGHT:
                self._refuse(row, as_text(cells[position]), "is out of range")
            if (
                weight
                and others_of
                and self._totals.is_total(row, weight, partial(others_of, position))
            ):
                weight = 0.0
            weights.append(weight)
        return weights

    def finish(self) -> None:
        self._totals.finish()

    def _readings(self, cell: Any, row: int) -> dict[str, float]:
        """The cell's value, by each decimal mark that it can have."""
        text = as_text(cell).strip()
        if text.isascii() and text.isdigit():
            return dict.fromkeys(_FORMS, float(text))
        if isinstance(cell, SheetCell) and type(cell.value) in (int, float):
            return dict.fromkeys(_FORMS, float(cell.value))
        readings = {
            mark: float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))
            for mark, form in _FORMS.items()
            if form.fullmatch(text)
        }
        if not readings:
            self._refuse(row, text, "is not a number")
        # A number that was never text has no marks to doubt.
        is_text = isinstance(cell, str) and not isinstance(cell, WrittenNumber)
        return readings if is_text else dict.fromkeys(_FORMS, readings["."])

    def _decimal_mark(self, cells: Sequence[Any]) -> str | None:
        """None if it is in doubt."""
        marks = self._decimal_marks
        if not self._has_commas_between_cells:
            return next(iter(marks)) if len(marks) == 1 else None
        if marks:  # A decimal comma is too odd in such a file to speak for other cells.
            return "." if marks == {"."} else None
        # Such a file has decimal points. But no program writes 1.200 beside a bare 950.
        texts = [as_text(cell).strip() for cell in cells]
        is_padded = any("." in text and text.endswith("0") for text in texts)
        has_whole = any(text.isdigit() and text != "0" for text in texts)
        return None if (is_padded and has_whole) or any("," in text for text in texts) else "."

    def _refuse(self, row: int, text: str, problem: str) -> NoReturn:
        raise InputError(
            f"{self._origin}, row {row}: the weight {quote(text)} {problem}. Write a plain number "
            "from 0 up, such as 1 or 2.5, with no mark between thousands."
        )

    def _refuse_as_ambiguous(self, row: int, text: str) -> NoReturn:
        text = text.strip()
        whole = re.sub("[.,]", "", text)
        fraction = float(text.replace(",", "."))
        raise InputError(
            f"{self._origin}, row {row}: the weight {quote(text)} can be {whole} or {fraction:g}, "
            "and the other weights do not show which. Save them with no mark between thousands, "
            "and with more or fewer decimals than 3."
        )

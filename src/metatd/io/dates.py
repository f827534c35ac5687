"""The column `date`, which tells training the latest rows."""

import re
from collections.abc import Iterable
from typing import Any

from metatd.io.cells import as_text

DATE_COLUMN = "date"
_YEAR_FIRST = re.compile(r"((?:1[89]|2[01])\d\d)[-/.]?(\d\d)(?:[-/.]?(\d\d))?(?!\d)")
_YEAR = re.compile(r"\b(?:1[89]|2[01])\d\d\b")


def sortable_dates(cells: Iterable[Any]) -> list[int]:
    """As YYYYMMDD. Of 01/02/2024, which has two readings, only the year is taken. 0 is no date."""
    dates = []
    for text in map(as_text, cells):
        if whole := _YEAR_FIRST.match(text.strip()):
            dates.append(int("".join(whole.groups("00"))))
        else:
            year = _YEAR.search(text)
            dates.append(10_000 * int(year[0]) if year else 0)
    return dates

"""Double quotes in CSV and TSV: which enclose a cell, and which are text or a slip."""

import csv
import re
from collections import deque
from collections.abc import Iterator

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger

log = get_logger(__name__)


class Quoting:
    """Splits the lines that have a quote. A quoted cell may run on over the lines that follow."""

    def __init__(self, origin: str, lines: Iterator[str], separator: str, trusted: bool) -> None:
        self._origin, self._lines, self._separator = origin, lines, separator
        self._tabs = separator == "\t"  # Many writers of TSV quote nothing.
        self._trusted = trusted  # Or the file has shown that its writer knows how to quote.
        self._put_back: deque[str] = deque()
        self._joined, self._parted = ExampleCounter(), ExampleCounter()
        mark = re.escape(separator)
        # In CSV, a phrase in quotes at the start of a typed cell still shelters its commas.
        phrase = "" if self._tabs else r'(?: *"[^"]*")?'
        self._cell = re.compile(
            rf'(?: *"((?:[^"]|"")*+)" *|({phrase}[^{mark}]*))({mark}|\Z)', re.DOTALL
        )
        self._following = iter(self._next_line, None)

    def _next_line(self) -> str | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def lines(self) -> Iterator[str]:
        for line in self._lines:
            yield line
            while self._put_back:
                yield self._put_back.popleft()

    def cells(self, number: int, line: str, width: int) -> list[str]:
        """`width` is the table's, as far as it is known."""
        taken = [line]

        def taking() -> Iterator[str]:
            yield line
            for following in self._following:
                taken.append(following)
                yield following

        try:
            cells = next(
                csv.reader(taking(), delimiter=self._separator, skipinitialspace=True, strict=True)
            )
        except csv.Error as error:
            if self._tabs or (len(taken) == 1 and line.count('"') > 1 and self._closes(line)):
                return self._as_typed(taken)
            raise InputError(
                f"{self._origin}, row {number}: a double quote opens a cell and does not close it "
                f'({error}). Inside a quoted cell, write a quote as "".'
            ) from error
        if len(taken) == 1:
            if self._tabs and len(cells) < width == line.count("\t") + 1:
                return line.rstrip("\r\n").split("\t")  # The quotes are in different cells.
            return cells
        if not self._are_rows(taken, cells, width):
            self._trusted = True
        elif self._trusted or width == len(cells) == 1:
            self._joined.add(f"row {number}, with {len(taken):,} lines")
        elif self._tabs:
            self._parted.add(f"row {number}")
            return self._as_typed(taken)
        else:
            raise InputError(
                f"{self._origin}, row {number}: a double quote opens a cell that takes in "
                f"{len(taken):,} lines, and they look like rows. Remove the quote, or put its cell "
                'in quotes and write it as "". If documents really have such cells, add '
                "--format csv."
            )
        return cells

    def _closes(self, line: str) -> bool:
        typed = (match[2] or "" for match in self._cell.finditer(line.rstrip("\r\n")))
        return not any(cell.lstrip().startswith('"') and cell.count('"') == 1 for cell in typed)

    def _as_typed(self, taken: list[str]) -> list[str]:
        """The first line alone. Quotes that do not enclose a whole cell stay: `"Deluxe" kettle`."""
        self._put_back.extendleft(reversed(taken[1:]))
        cells = []
        for match in self._cell.finditer(taken[0].rstrip("\r\n")):
            quoted, typed, end = match.groups()
            cells.append(typed if quoted is None else quoted.replace('""', '"'))
            if not end:
                break
        return cells

    def _are_rows(self, lines: list[str], cells: list[str], width: int) -> bool:
        """Whether the lines of one record would each fill the table, were its quotes only text."""
        joined = next((cell for cell in cells if "\n" in cell or "\r" in cell), "")
        if re.search(r'"\w|\w"', joined):
            return False  # Its inner quotes were doubled, so it was quoted on purpose.
        if not self._tabs and not joined[-1:].isdigit():  # After a digit, a quote may be inches.
            # A comma before a space or between thousands is prose.
            mark = re.escape(self._separator)
            separators = re.sub(rf"{mark}\s|(?<=\d){mark}\d\d\d(?!\d)", "", joined)
            if self._separator in joined and self._separator not in separators:
                return self._is_spaced(lines, joined)
        widths = [line.count(self._separator) + 1 for line in lines if line.strip()]
        full = {width, len(cells)} - {1} or {1}
        return 2 * sum(count in full for count in widths) > len(widths) > 1

    def _is_spaced(self, lines: list[str], joined: str) -> bool:
        """Whether the record has a space after every separator, as a file typed by hand may."""
        spaced, counts = f"{self._separator} ", {line.count(self._separator) for line in lines}
        record = "".join(lines)
        return len(counts) == 1 and record.count(spaced) > joined.count(spaced)

    def report(self) -> None:
        if self._joined.count:
            log.warning(
                f"{self._origin}: quotes make one cell of lines that could be rows of their own "
                f"({self._joined}). If they are rows, remove the opening quote."
            )
        if self._parted.count:
            log.warning(
                f"{self._origin}: took an opening quote as text, since the lines up to the next "
                f"quote look like rows ({self._parted}). If they are one cell, add --format csv."
            )

"""Double quotes in CSV and TSV: which enclose a cell, and which are text or a mistake."""

import csv
import re
from collections import deque
from collections.abc import Iterator

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger

log = get_logger(__name__)


class QuotedLineSplitter:
    """Splits the lines that have a quote. A quoted cell may run on over the lines that follow.

    So may a stray quote, which would swallow whole rows in silence. This tells the two apart.
    """

    def __init__(
        self, origin: str, lines: Iterator[str], separator: str, trust_quotes: bool
    ) -> None:
        self._origin = origin
        self._lines = lines
        self._separator = separator
        self._is_tsv = separator == "\t"  # Many writers of TSV quote nothing.
        self._trust_quotes = trust_quotes  # Also set once the file shows a properly quoted cell.
        self._put_back: deque[str] = deque()
        self._following = iter(self._next_line, None)
        self._doubtful_cells = ExampleCounter()
        self._ignored_quotes = ExampleCounter()
        escaped = re.escape(separator)
        self._spaces_before_quote = re.compile(rf'(?:^|{escaped}) +"')
        # In CSV, a phrase in quotes at the start of an unquoted cell may still hold commas.
        phrase = "" if self._is_tsv else r'(?: *"[^"]*")?'
        # Its groups are a quoted cell, or else an unquoted one, and the separator after it.
        self._cell = re.compile(
            rf'(?: *"((?:[^"]|"")*+)" *|({phrase}[^{escaped}]*))({escaped}|\Z)', re.DOTALL
        )

    def _next_line(self) -> str | None:
        return self._put_back.popleft() if self._put_back else next(self._lines, None)

    def lines(self) -> Iterator[str]:
        """The first line of each row. `split` consumes any further ones."""
        for line in self._lines:
            yield line
            while self._put_back:
                yield self._put_back.popleft()

    def split(self, row_number: int, line: str, width: int) -> list[str]:
        """`width` is the table's, as far as it is known."""
        row_lines = [line]

        def feed() -> Iterator[str]:
            yield line
            for following in self._following:
                row_lines.append(following)
                yield following

        # Other spaces at the start of a cell stay, as on a line without quotes. They may indent it.
        skips = self._spaces_before_quote.search(line) is not None
        try:
            cells = next(
                csv.reader(feed(), delimiter=self._separator, skipinitialspace=skips, strict=True)
            )
        except csv.Error as error:
            if self._is_tsv or (len(row_lines) == 1 and self._closes_its_quotes(line)):
                return self._split_leniently(row_lines)
            raise InputError(
                f"{self._origin}, row {row_number}: a double quote opens a cell and does not close "
                f'it ({error}). Inside a quoted cell, write a quote as "".'
            ) from error

        if len(row_lines) == 1:
            if self._is_tsv and len(cells) < width == line.count("\t") + 1:
                return line.rstrip("\r\n").split("\t")  # The quotes are in different cells.
            return cells
        if not self._look_like_rows(row_lines, cells, width):
            self._trust_quotes = True
            return cells
        if self._trust_quotes or width == len(cells) == 1:
            self._doubtful_cells.add(f"row {row_number}, with {len(row_lines):,} lines")
            return cells
        if self._is_tsv:
            self._ignored_quotes.add(f"row {row_number}")
            return self._split_leniently(row_lines)
        raise InputError(
            f"{self._origin}, row {row_number}: a double quote opens a cell that takes in "
            f"{len(row_lines):,} lines, and they look like rows. Remove the quote, or put its cell "
            'in quotes and write it as "". If documents really have such cells, add --format csv.'
        )

    def _closes_its_quotes(self, line: str) -> bool:
        if line.count('"') < 2:
            return False
        unquoted = (match[2] or "" for match in self._cell.finditer(line.rstrip("\r\n")))
        return not any(cell.lstrip().startswith('"') and cell.count('"') == 1 for cell in unquoted)

    def _split_leniently(self, lines: list[str]) -> list[str]:
        """Splits the first line, and puts the others back.

        Quotes that do not enclose a whole cell stay in it, as in `"Deluxe" kettle`.
        """
        self._put_back.extendleft(reversed(lines[1:]))
        cells = []
        for match in self._cell.finditer(lines[0].rstrip("\r\n")):
            quoted, unquoted, separator = match.groups()
            cells.append(unquoted if quoted is None else quoted.replace('""', '"'))
            if not separator:
                break
        return cells

    def _look_like_rows(self, lines: list[str], cells: list[str], width: int) -> bool:
        """Whether the lines of one row would each fill the table, if its quotes were only text."""
        long_cell = next((cell for cell in cells if "\n" in cell or "\r" in cell), "")
        if '"' in long_cell and re.search(r'"\w|\w"', long_cell):
            return False  # Its inner quotes were doubled, so it was quoted on purpose.
        may_end_in_inches = long_cell[-1:].isdigit()
        if not self._is_tsv and not may_end_in_inches and self._is_prose(long_cell):
            return self._has_spaces_after_separators(lines, long_cell)
        widths = [line.count(self._separator) + 1 for line in lines if line.strip()]
        full_widths = ({width, len(cells)} - {1}) or {1}
        full_lines = sum(line_width in full_widths for line_width in widths)
        return len(widths) > 1 and 2 * full_lines > len(widths)

    def _is_prose(self, cell: str) -> bool:
        """Whether it holds the separator, and only before a space or between thousands."""
        if self._separator not in cell:
            return False
        escaped = re.escape(self._separator)
        rest = re.sub(rf"{escaped}\s|(?<=\d){escaped}\d\d\d(?!\d)", "", cell)
        return self._separator not in rest

    def _has_spaces_after_separators(self, lines: list[str], long_cell: str) -> bool:
        """Whether the lines are equally wide and spaced like prose, as in a file typed by hand."""
        spaced = f"{self._separator} "
        equally_wide = len({line.count(self._separator) for line in lines}) == 1
        return equally_wide and "".join(lines).count(spaced) > long_cell.count(spaced)

    def report(self) -> None:
        if self._doubtful_cells.count:
            log.warning(
                f"{self._origin}: quotes make one cell of lines that could be rows of their own "
                f"({self._doubtful_cells}). If they are rows, remove the opening quote."
            )
        if self._ignored_quotes.count:
            log.warning(
                f"{self._origin}: took an opening quote as text, since the lines up to the next "
                f"quote look like rows ({self._ignored_quotes}). If they are one cell, add "
                "--format csv."
            )

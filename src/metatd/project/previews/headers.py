"""Finding a table's header before any of its columns has been chosen.

A batch's header is the first row that has the chosen columns. So a row is picked here by its
looks, and the table is then opened by that row's headings, as the batch will be.
"""

from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path

from metatd.core.errors import InputError
from metatd.core.messages import quote
from metatd.data.columns import Columns
from metatd.io.cells import column_key
from metatd.io.documents.formats import format_name_of, open_documents
from metatd.io.documents.reading import DocumentSource, ReadOptions
from metatd.io.files import name_of, read_lines
from metatd.io.tables.delimited import choose_separator, split_rows
from metatd.io.tables.headers import looks_like_data, numbers_its_columns
from metatd.io.tables.opening import open_table
from metatd.io.tables.table import (
    HEADER_SEARCH_ROWS,
    HeaderTest,
    Row,
    Table,
    count_filled,
    find_header,
    is_blank,
    is_note,
    likeliest_header,
    table_of,
)
from metatd.io.tables.workbook import read_sheets


def open_as_batch(
    path: Path, sheet: str | None, encoding: str | None, known_texts: Collection[Sequence[str]]
) -> tuple[Table, str | None]:
    """With the sheet that was read. `known_texts` are the text columns of the project's codes."""

    def is_known(keys: list[str]) -> bool:
        # Numbers name the columns of a file with no header, and would match a row of data.
        named = (names for names in known_texts if not all(map(str.isdigit, names)))
        return any(all(column_key(name) in keys for name in names) for names in named)

    origin = name_of(path)
    options = ReadOptions(Columns(), labelled=False, encoding=encoding)
    format = format_name_of(DocumentSource(path, options))
    if format == "xlsx":
        sheets = read_sheets(path, sheet, "--sheet")

        def merit(name: str) -> tuple[bool, int]:
            rows = sheets[name]
            return find_header(rows[:HEADER_SEARCH_ROWS], is_known) is not None, len(rows)

        sheet = max(sheets, key=merit)
        is_header = _header_test(sheets[sheet][:HEADER_SEARCH_ROWS], is_known)
        return table_of(origin, f"sheet {quote(sheet)}", iter(sheets[sheet]), is_header), sheet
    if format in ("csv", "tsv"):
        lines = read_lines(path, encoding)
        separator = choose_separator(list(islice(lines, 2 * HEADER_SEARCH_ROWS)), is_known)
        rows = split_rows(origin, read_lines(path, encoding), separator)
        is_header = _header_test(list(islice(rows, HEADER_SEARCH_ROWS)), is_known)
        return open_table(path, is_header, format="delimited", encoding=encoding), None
    try:
        return open_documents(path, options).table, None
    except InputError:
        if format not in ("jsonl", "parquet"):
            raise
    return open_table(path, encoding=encoding), None  # It has no column `text`.


def _header_test(head: list[Row], is_known: HeaderTest) -> HeaderTest:
    if find_header(head, is_known) is not None:
        return is_known
    filled = [row for row in head if not is_blank(row[1])]
    filled = [row for row in filled if not is_note(row[1])] or filled
    if not filled:
        return is_known  # The reader says that it is empty.

    rows = [cells for _, cells in filled]
    index = likeliest_header(filled)
    if index and _lacks_headings(rows[index - 1], rows[index], rows[index + 1 :]):
        index -= 1
    elif looks_like_data(rows[index], rows[index + 1 :]) and not numbers_its_columns(rows[index]):
        numbers = [str(number) for number in range(1, len(rows[index]) + 1)]
        return lambda keys: keys == numbers
    headings = {column_key(cell) for cell in rows[index] if cell.strip()}
    return lambda keys: headings <= set(keys)


def _lacks_headings(above: list[str], first_full: list[str], below: list[list[str]]) -> bool:
    """Whether the row above the first full one is the header, with some columns unnamed."""
    is_title = count_filled(above) == 1 and bool(above[0].strip())
    return len(above) == len(first_full) and not is_title and looks_like_data(first_full, below)

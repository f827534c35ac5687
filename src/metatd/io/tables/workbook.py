"""Spreadsheets. Every cell is read as text, with the zeros that it shows: `0111`, `3.10`."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import Any
from xml.etree.ElementTree import ParseError

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.messages import get_logger, quote, quote_list
from metatd.io.cells import PaddedNumber, SheetCell, column_key, number_text
from metatd.io.file_kinds import RENAME_TEXT, SIGNATURE_BYTES, refuse_known_kind, refuse_markup
from metatd.io.files import name_of, reading
from metatd.io.tables.number_formats import padded_cells
from metatd.io.tables.sheet_xml import inspect_sheet
from metatd.io.tables.table import (
    HEADER_SEARCH_ROWS,
    HeaderTest,
    Row,
    Table,
    find_header,
    table_of,
)

log = get_logger(__name__)


def _sheet_cell(value: Any) -> SheetCell:
    """For a cell that holds anything but text."""
    if isinstance(value, bool):
        text = str(value).lower()
    elif isinstance(value, float):
        text = number_text(value)
        value = int(value) if value.is_integer() and abs(value) < 2**53 else value
    elif isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        sign = "-" if value < timedelta() else ""
        text = f"{sign}{hours}{str(rest)[1:]}"
    elif isinstance(value, str):
        text = ""  # An error, such as #N/A, must not pass for a text or a label.
    else:
        text = str(value)
    cell = SheetCell(text)
    cell.value = value
    return cell


def _as_shown(cell: str, shown: str) -> str:
    """0111 is a code, and so text. 3.10 may be a price, and stays a number."""
    if not isinstance(cell, SheetCell) or not re.fullmatch(r"-?(0|[1-9]\d*)\.\d+", shown):
        return shown
    if not math.isclose(float(shown), cell.value):  # The point is a mark inside a code.
        return shown
    number = PaddedNumber(shown)
    number.value = cell.value
    return number


def _sheet_names(
    origin: str, workbook: CalamineWorkbook, sheet: str | None, flag: str
) -> list[str]:
    tabs = workbook.sheets_metadata
    visible = [tab.name for tab in tabs if tab.visible == SheetVisibleEnum.Visible]
    worksheets = [tab.name for tab in tabs if tab.typ == SheetTypeEnum.WorkSheet]
    if sheet is not None:
        by_name = [name for name in worksheets if column_key(name) == column_key(sheet)]
        by_number = [name for position, name in enumerate(visible, 1) if str(position) == sheet]
        if not (by_name or by_number):
            raise InputError(
                f"{origin} has no sheet {quote(sheet)}. {flag} can be {quote_list(worksheets, 30)}."
            )
        return by_name or by_number
    hidden = [name for name in worksheets if name not in visible]
    if len(hidden) == len(worksheets):
        raise InputError(f"{origin} shows no sheet of cells. {flag} can name a hidden one.")
    if hidden:
        log.info(
            f"{origin}: passed over what is hidden ({quote_list(hidden)}), which {flag} can name."
        )
    return [name for name in worksheets if name in visible]


def _read_sheet(origin: str, content: bytes, workbook: CalamineWorkbook, name: str) -> list[Row]:
    errors = inspect_sheet(f"{origin}, sheet {quote(name)},", content, name)
    worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if worksheet.start is None:
        return []
    # The rows start at the sheet's first, and the columns at the first that is used.
    first_column = 1 + worksheet.start[1]
    rows = [
        [cell if isinstance(cell, str) else _sheet_cell(cell) for cell in cells]
        for cells in worksheet.iter_rows()
    ]
    for (row, column), error in errors.items():
        rows[row - 1][column - first_column] = _sheet_cell(error)
    for row, column, shown in padded_cells(origin, content, name):
        cells = rows[row - 1]
        cells[column - first_column] = _as_shown(cells[column - first_column], shown)
    return list(enumerate(rows, 1))


def read_sheets(path: FilePath, sheet: str | None, flag: str) -> dict[str, list[Row]]:
    """The named sheet, which may be a tab's number from 1, or else all the visible ones."""
    origin = name_of(path)
    with reading(path) as file:
        content = file.read()
    if not content.startswith((b"PK", b"\xd0\xcf\x11\xe0")):
        refuse_known_kind(origin, content[:SIGNATURE_BYTES], "a spreadsheet")
        refuse_markup(origin, content[:SIGNATURE_BYTES].decode("utf-8-sig", "replace"))
        problem = f"is not a spreadsheet. {RENAME_TEXT}" if content else "is empty."
        raise InputError(f"{origin} {problem}")
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = _sheet_names(origin, workbook, sheet, flag)
        return {name: _read_sheet(origin, content, workbook, name) for name in names}
    except (CalamineError, ParseError, zipfile.BadZipFile, zlib.error, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as a spreadsheet: {reason}.") from error


def sheets_in(path: FilePath) -> list[str]:
    """The names of its worksheets, with the hidden ones. Empty if it cannot be read."""
    try:
        with reading(path) as file:
            tabs = CalamineWorkbook.from_filelike(io.BytesIO(file.read())).sheets_metadata
    except (CalamineError, InputError):
        return []
    return [tab.name for tab in tabs if tab.typ == SheetTypeEnum.WorkSheet]


def _column_type(cells: Iterable[str]) -> type:
    filled = (cell for cell in cells if cell or isinstance(cell, SheetCell))
    types = {type(cell.value) if isinstance(cell, SheetCell) else str for cell in filled}
    if len(types) == 1:
        return types.pop()
    if types == {int, float}:
        return float
    return datetime if types == {date, datetime} else str


def read_workbook(
    path: FilePath, sheet: str | None, is_header: HeaderTest, keep_empty: bool, flag: str
) -> Table:
    """Reads the sheet that has the expected header, or else the longest."""
    origin = name_of(path)
    sheets = read_sheets(path, sheet, flag)
    with_header = [
        name
        for name, rows in sheets.items()
        if find_header(rows[:HEADER_SEARCH_ROWS], is_header) is not None
    ]
    if len(with_header) > 1:
        raise InputError(
            f"Several sheets of {origin} have these columns: {quote_list(with_header, 30)}. "
            f"Choose one with {flag}."
        )
    name = with_header[0] if with_header else max(sheets, key=lambda name: len(sheets[name]))
    table = table_of(origin, f"sheet {quote(name)}", iter(sheets[name]), is_header, keep_empty)
    chunks = list(table.chunks)
    types = {
        heading: _column_type(cell for chunk in chunks for cell in chunk.columns[position])
        for position, heading in enumerate(table.header)
        if table.header.count(heading) == 1
    }
    return replace(table, chunks=iter(chunks), types=types)

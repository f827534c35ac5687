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
    if isinstance(value, bool):
        text = str(value).lower()
    elif isinstance(value, float):
        text = number_text(value)
        value = int(value) if value.is_integer() and abs(value) < 2**53 else value
    elif isinstance(value, timedelta):
        hours, rest = divmod(abs(value), timedelta(hours=1))
        text = f"{'-' * (value < timedelta())}{hours}{str(rest)[1:]}"
    else:
        text = "" if isinstance(value, str) else str(value)  # An error is no text and no label.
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


def _chosen(origin: str, workbook: CalamineWorkbook, sheet: str | None, flag: str) -> list[str]:
    sheets = workbook.sheets_metadata
    shown = [one.name for one in sheets if one.visible == SheetVisibleEnum.Visible]
    tables = [one.name for one in sheets if one.typ == SheetTypeEnum.WorkSheet]
    if sheet is not None:
        chosen = [name for name in tables if column_key(name) == column_key(sheet)]
        chosen = chosen or [name for place, name in enumerate(shown, 1) if str(place) == sheet]
        if not chosen:
            raise InputError(
                f"{origin} has no sheet {quote(sheet)}. {flag} can be {quote_list(tables, 30)}."
            )
        return chosen
    hidden = [name for name in tables if name not in shown]
    if len(hidden) == len(tables):
        raise InputError(f"{origin} shows no sheet of cells. {flag} can name a hidden one.")
    if hidden:
        log.info(
            f"{origin}: passed over what is hidden ({quote_list(hidden)}), which {flag} can name."
        )
    return [name for name in tables if name in shown]


def read_sheets(path: FilePath, sheet: str | None, flag: str) -> dict[str, list[Row]]:
    """The named sheet, which may be a tab's number from 1, or else all the visible ones."""
    origin, sheets = name_of(path), {}
    with reading(path) as file:
        content = file.read()
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in _chosen(origin, workbook, sheet, flag):
            errors = inspect_sheet(f"{origin}, sheet {quote(name)},", content, name)
            found = workbook.get_sheet_by_name(name, load_merged_cells=False)
            # The rows start at the sheet's first, and the columns at the first that is used.
            rows = [
                (number, [cell if isinstance(cell, str) else _sheet_cell(cell) for cell in cells])
                for number, cells in enumerate(found.iter_rows() if found.start else (), 1)
            ]
            first_column = 1 + (found.start or (0, 0))[1]
            for (row, column), error in errors.items():
                rows[row - 1][1][column - first_column] = _sheet_cell(error)
            for row, column, shown in padded_cells(origin, content, name):
                cells = rows[row - 1][1]
                cells[column - first_column] = _as_shown(cells[column - first_column], shown)
            sheets[name] = rows
    except (CalamineError, ParseError, zipfile.BadZipFile, zlib.error, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as a spreadsheet: {reason}.") from error
    return sheets


def _type_of(cells: Iterable[str]) -> type:
    filled = (cell for cell in cells if cell or isinstance(cell, SheetCell))
    kinds = {type(cell.value) if isinstance(cell, SheetCell) else str for cell in filled}
    if len(kinds) == 1:
        return kinds.pop()
    return float if kinds == {int, float} else datetime if kinds == {date, datetime} else str


def read_workbook(
    path: FilePath,
    sheet: str | None,
    is_header: HeaderTest,
    keep_empty: bool = False,
    flag: str = "--sheet",
) -> Table:
    sheets, origin = read_sheets(path, sheet, flag), name_of(path)
    fitting = [
        n
        for n, rows in sheets.items()
        if find_header(rows[:HEADER_SEARCH_ROWS], is_header) is not None
    ]
    if len(fitting) > 1:
        raise InputError(
            f"Several sheets of {origin} have these columns: {quote_list(fitting, 30)}. "
            f"Choose one with {flag}."
        )
    name = fitting[0] if fitting else max(sheets, key=lambda name: len(sheets[name]))
    table = table_of(origin, f"sheet {quote(name)}", iter(sheets[name]), is_header, keep_empty)
    chunks = list(table.chunks)
    types = {
        heading: _type_of(cell for chunk in chunks for cell in chunk.columns[place])
        for place, heading in enumerate(table.header)
        if table.header.count(heading) == 1
    }
    return replace(table, chunks=iter(chunks), types=types)

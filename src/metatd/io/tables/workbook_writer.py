"""Writing xlsx. Numbers, dates and truth values stay what they are, and text stays text."""

import io
import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import IO, Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from metatd.core.errors import InputError
from metatd.io.cells import PaddedNumber, SheetCell
from metatd.io.writers import WORKSHEET_ROWS, OutputTable, cell_text, scratch_folder

_MAX_COLUMNS = 16_384
_MAX_CELL_LENGTH = 32_767
_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
    int: "0",  # Otherwise a barcode is shown as 4.00638E+12.
}


class _ExactFloat(float):
    """XlsxWriter formats numbers with 16 digits, and some need 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self)).removesuffix(".0")


def _fits_as_number(value: Any) -> bool:
    """Whether a worksheet would hold it exactly."""
    if isinstance(value, Decimal):
        return Decimal(repr(float(value))) == value
    if type(value) is float:
        return math.isfinite(value)
    return type(value) is int and abs(value) < 10**15


def _fits_as_date_or_time(value: Any) -> bool:
    """A worksheet knows no time zones, and its calendar is right only from March 1900."""
    if not isinstance(value, date | time | timedelta) or getattr(value, "tzinfo", None):
        return False
    if isinstance(value, timedelta):
        return value >= timedelta()
    return isinstance(value, time) or (value.year, value.month) >= (1900, 3)


def write_xlsx(file: IO[bytes], table: OutputTable) -> None:
    if len(table.header) > _MAX_COLUMNS:
        raise InputError(f"A worksheet holds {_MAX_COLUMNS:,} columns. Write CSV or Parquet.")
    # Packed in memory, since a ZipFile that fails to write complains again when it is collected.
    packed = io.BytesIO()
    with scratch_folder() as folder:
        settings = {"constant_memory": True, "use_zip64": True, "tmpdir": str(folder)}
        workbook = xlsxwriter.Workbook(packed, settings)
        _fill(workbook, table)
        try:
            workbook.close()
        except FileCreateError as error:
            raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(workbook: Any, table: OutputTable) -> None:
    formats = {
        value_type: workbook.add_format({"num_format": code})
        for value_type, code in _FORMATS.items()
    }

    @cache
    def with_decimals(count: int) -> Any:
        return workbook.add_format({"num_format": "0." + "0" * count})

    worksheet = workbook.add_worksheet("predictions")
    worksheet.freeze_panes(1, 0)
    for row, cells in enumerate(table.rows()):
        if row > WORKSHEET_ROWS:
            raise InputError(f"A worksheet holds {WORKSHEET_ROWS:,} rows. Write CSV or Parquet.")
        for column, cell in enumerate(cells):
            value = cell.value if isinstance(cell, SheetCell) else cell
            if isinstance(value, bool):
                worksheet.write_boolean(row, column, value)
            elif isinstance(cell, PaddedNumber):
                decimals = len(cell.partition(".")[2])
                worksheet.write_number(row, column, _ExactFloat(value), with_decimals(decimals))
            elif _fits_as_number(value):
                worksheet.write_number(row, column, _ExactFloat(value), formats.get(type(value)))
            elif _fits_as_date_or_time(value):
                worksheet.write_datetime(row, column, value, formats[type(value)])
                if row == 1:  # A date in too narrow a column is shown as ####.
                    worksheet.set_column(column, column, 19)
            elif len(text := cell_text(cell)) > _MAX_CELL_LENGTH:
                raise InputError(
                    f"Document {row} has a cell of {len(text):,} characters, and a worksheet's "
                    f"cell holds {_MAX_CELL_LENGTH:,}. Write CSV or Parquet."
                )
            elif text:
                worksheet.write_string(row, column, text.encode(errors="replace").decode())

"""The zeros that a spreadsheet shows around a number. Calamine gives the bare number alone.

A format that rounds, or adds a currency or a mark between thousands, is passed over, so that no
weight or price loses a digit.
"""

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple
from xml.etree import ElementTree

from metatd.core.errors import InputError
from metatd.io.cells import number_text

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_XLSX_STYLES = "xl/styles.xml"
_TWO_DECIMALS = "2"  # The number of the built-in format 0.00.
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:"
_ODS_TABLE = _ODS + "table:1.0}"
_ODS_OFFICE = _ODS + "office:1.0}"

_COLOUR_OR_SPACING = re.compile(r"\[[A-Za-z]+\d*\]|_.")
_PLAIN_FORMAT = re.compile(r"#*(0*)(?:\.(0+)(#*))?")
# One piece of a format for codes, such as 00"."00 or 000-00: a digit's place, or a fixed mark.
_PIECE = re.compile(r'(0)|"([^"]*)"|\\(.)|([-/ ])')


class PaddedCell(NamedTuple):
    row: int  # From 1, as is the column.
    column: int
    shown: str


class _Padding(NamedTuple):
    """What a number format asks for."""

    digits: int  # Before the point, at the least.
    decimals: int = 0
    optional_decimals: int = 0
    pieces: tuple[str | None, ...] = ()  # Of a format with marks. None is a digit's place.


@lru_cache(maxsize=256)
def _padding_of(number_format: str) -> _Padding | None:
    """None for a format that adds no zeros."""
    code = _COLOUR_OR_SPACING.sub("", number_format.partition(";")[0])
    if plain := _PLAIN_FORMAT.fullmatch(code):
        digits, decimals, optional = (len(part or "") for part in plain.groups())
        return _Padding(digits, decimals, optional) if digits > 1 or decimals else None
    if _PIECE.sub("", code):
        return None
    pieces = tuple(None if digit else "".join(mark) for digit, *mark in _PIECE.findall(code))
    digits = pieces.count(None)
    return _Padding(digits, pieces=pieces) if digits > 1 else None


def _shown(value: float, padding: _Padding) -> str | None:
    """None where the format would round the number."""
    if padding.pieces:
        if value < 0 or not value.is_integer():
            return None
        digits = number_text(value).zfill(padding.digits)
        surplus = len(digits) - padding.digits  # The first place takes the digits that have none.
        places = iter([digits[: surplus + 1], *digits[surplus + 1 :]])
        return "".join(next(places) if piece is None else piece for piece in padding.pieces)
    fixed = f"{abs(value):.{padding.decimals + padding.optional_decimals}f}"
    if not math.isclose(float(fixed), abs(value), rel_tol=1e-14):
        return None
    whole, point, fraction = fixed.partition(".")
    fraction = fraction.rstrip("0").ljust(padding.decimals, "0")
    sign = "-" if value < 0 else ""
    return sign + whole.zfill(padding.digits) + point + fraction


def _formatted(row: int, column: int, value: float, number_format: str) -> Iterator[PaddedCell]:
    padding = _padding_of(number_format)
    if padding and (shown := _shown(value, padding)):
        yield PaddedCell(row, column, shown)


def _in_xlsx(workbook: bytes, styles: bytes, sheet: str) -> Iterator[PaddedCell]:
    # openpyxl is ten times as slow as calamine, so it reads only workbooks that have such formats.
    root = ElementTree.fromstring(styles)
    padding_ids = {_TWO_DECIMALS}
    for declared in root.iterfind("{*}numFmts/{*}numFmt"):
        if _padding_of(declared.get("formatCode", "")):
            padding_ids.add(declared.get("numFmtId", ""))
    if not any(style.get("numFmtId") in padding_ids for style in root.iterfind("{*}cellXfs/{*}xf")):
        return

    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # Of the features that it does not read.
        opened = openpyxl.load_workbook(io.BytesIO(workbook), read_only=True, data_only=True)
        with closing(opened):
            worksheet = opened[sheet]
            worksheet.reset_dimensions()  # Some programs state too small a size.
            for cells in worksheet.iter_rows():
                for cell in cells:
                    if type(cell.value) in (int, float):
                        value = float(cell.value)
                        yield from _formatted(cell.row, cell.column, value, cell.number_format)


def _in_xls(workbook: bytes, sheet: str) -> Iterator[PaddedCell]:
    import xlrd

    opened = xlrd.open_workbook(
        file_contents=workbook, formatting_info=True, on_demand=True, logfile=io.StringIO()
    )
    worksheet = opened.sheet_by_name(sheet)
    for row in range(worksheet.nrows):
        for column, cell in enumerate(worksheet.row(row)):
            if cell.ctype == xlrd.XL_CELL_NUMBER:
                number_format = opened.format_map[opened.xf_list[cell.xf_index].format_key]
                yield from _formatted(row + 1, column + 1, cell.value, number_format.format_str)


def _in_ods(content: bytes, sheet: str) -> Iterator[PaddedCell]:
    """An ODS cell holds the text that it shows beside its value."""
    tables = ElementTree.fromstring(content).iter(_ODS_TABLE + "table")
    table = next(table for table in tables if table.get(_ODS_TABLE + "name") == sheet)
    row = 1
    for cells in table.iter(_ODS_TABLE + "table-row"):
        height = int(cells.get(_ODS_TABLE + "number-rows-repeated", 1))
        column = 1
        for cell in cells:
            width = int(cell.get(_ODS_TABLE + "number-columns-repeated", 1))
            if cell.get(_ODS_OFFICE + "value-type") == "float":
                value = float(cell.get(_ODS_OFFICE + "value", "nan"))
                shown = cell.findtext("{*}p", "").replace(",", ".")
                is_padded = re.fullmatch(r"\d+(\.\d+)?", shown) and float(shown) == value
                if is_padded and shown != number_text(value):
                    for down in range(row, row + height):
                        for across in range(column, column + width):
                            yield PaddedCell(down, across, shown)
            column += width
        row += height


def padded_cells(origin: str, workbook: bytes, sheet: str) -> list[PaddedCell]:
    """The numeric cells of a sheet whose format can add zeros, each with the text that it shows."""
    try:
        if workbook.startswith(_XLS_SIGNATURE):
            return list(_in_xls(workbook, sheet))
        with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
            members = archive.namelist()
            if _XLSX_STYLES in members:
                return list(_in_xlsx(workbook, archive.read(_XLSX_STYLES), sheet))
            if "content.xml" in members:
                return list(_in_ods(archive.read("content.xml"), sheet))
            return []
    except MemoryError:
        raise
    except Exception as error:  # Each library has errors of several unrelated families.
        raise InputError(
            f"Cannot read the number formats of {origin}, which may hold a code's zeros: {error}. "
            "Save it again as .xlsx or CSV."
        ) from error

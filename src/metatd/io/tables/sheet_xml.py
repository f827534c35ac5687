"""Scanning an xlsx sheet's XML for what calamine would drop or run out of memory on."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from metatd.core.errors import InputError

# Calamine holds every cell of the rectangle around the filled ones.
_SMALL_AREA = 2_000_000
_MAX_CELLS_PER_FILLED = 50

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>\s*<(?!/)')
_ERROR = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]* t="e"[^<>]*>'
    rb"(?:<f[^<>]*>(?:[^<>]*</f>)?)?<v>(#[!-;=-~]*)</v>"
)


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _member_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The name of the file in the archive that holds a sheet."""
    members = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return None
    workbook = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    link_ids = [
        value
        for element in workbook.iterfind(".//{*}sheet")
        if element.get("name") == sheet
        for attribute, value in element.items()
        if attribute.endswith("}id")
    ]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next((link.get("Target", "") for link in links if link.get("Id") in link_ids), "")
    member = target[1:] if target.startswith("/") else f"xl/{target}"
    return member if member in members else None


def _blocks(workbook: bytes, sheet: str) -> Iterator[bytes]:
    """The sheet's XML, in blocks of whole rows. There are none if the workbook is not xlsx."""
    if not workbook.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        member = _member_of(archive, sheet)
        if member is None:
            return
        rest = b""
        with archive.open(member) as file:
            while block := file.read(2**22):
                rows, end, rest = (rest + block).rpartition(b"row>")
                yield rows + end


def _declares_small_area(first_block: bytes) -> bool:
    extent = _EXTENT.search(first_block)
    return extent is not None and _column_number(extent[1]) * int(extent[2]) <= _SMALL_AREA


def inspect_sheet(where: str, workbook: bytes, sheet: str) -> dict[tuple[int, int], str]:
    """Refuses a sheet with a cell far from the rest. Gives errors, as #N/A, by row and column."""
    errors = {}
    filled = 0
    is_small = None
    lowest = 0, b""  # The row and the address of the lowest filled cell.
    rightmost = 0, 0, b""  # The column, the row and the address of the rightmost.
    for block in _blocks(workbook, sheet):
        if is_small is None:
            is_small = _declares_small_area(block)
        if b't="e"' in block:
            for letters, row, error in _ERROR.findall(block):
                errors[int(row), _column_number(letters)] = error.decode()
        cells = [] if is_small else _FILLED.findall(block)
        if cells:
            filled += len(cells)
            letters, row = cells[-1]
            lowest = max(lowest, (int(row), letters + row))
            last_rows = dict(cells)  # By column.
            letters = max(last_rows, key=_column_number)
            row = last_rows[letters]
            rightmost = max(rightmost, (_column_number(letters), int(row), letters + row))

    height, lowest_address = lowest
    width, _, rightmost_address = rightmost
    if height * width > max(_SMALL_AREA, _MAX_CELLS_PER_FILLED * filled):
        far_cells = b" and ".join(dict.fromkeys([lowest_address, rightmost_address])).decode()
        raise InputError(
            f"{where} is nearly empty, with {filled:,} filled cells, and yet reaches to "
            f"{far_cells}. Clear what lies far from the table."
        )
    return errors

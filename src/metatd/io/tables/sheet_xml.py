"""A look at an xlsx sheet's own XML, for what calamine would drop or run out of memory on."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from metatd.core.errors import InputError

# Calamine holds every cell of the rectangle around the filled ones.
_SMALL_AREA = 2_000_000
_EMPTY_PER_FILLED = 50

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')
_FILLED = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>\s*<(?!/)')
_ERROR = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]* t="e"[^<>]*>'
    rb"(?:<f[^<>]*>(?:[^<>]*</f>)?)?<v>(#[!-;=-~]*)</v>"
)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _member(archive: zipfile.ZipFile, sheet: str) -> str | None:
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    ids = [v for s in sheets if s.get("name") == sheet for k, v in s.items() if k.endswith("}id")]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next((link.get("Target", "") for link in links if link.get("Id") in ids), "")
    member = target[1:] if target.startswith("/") else f"xl/{target}"
    return member if member in archive.namelist() else None


def _blocks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """No cell is cut in two."""
    rest = b""
    with archive.open(member) as file:
        while block := file.read(2**22):
            whole, end, rest = (rest + block).rpartition(b"row>")
            yield whole + end


def inspect_sheet(where: str, workbook: bytes, sheet: str) -> dict[tuple[int, int], str]:
    """Refuses a sheet with a cell far from the rest. Gives errors, as #N/A, by row and column."""
    if not workbook.startswith(b"PK"):
        return {}
    errors, filled, small = {}, 0, None
    lowest = rightmost = 0, 0, b""
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        member = _member(archive, sheet)
        for block in _blocks(archive, member) if member else ():
            if small is None:
                extent = _EXTENT.search(block)
                small = bool(extent and _column_number(extent[1]) * int(extent[2]) <= _SMALL_AREA)
            if b't="e"' in block:
                for letters, row, error in _ERROR.findall(block):
                    errors[int(row), _column_number(letters)] = error.decode()
            if not small and (cells := _FILLED.findall(block)):
                filled += len(cells)
                last = max(dict(cells).items(), key=lambda cell: _column_number(cell[0]))
                rightmost = max(rightmost, (_column_number(last[0]), int(last[1]), b"".join(last)))
                lowest = max(lowest, (int(cells[-1][1]), 0, b"".join(cells[-1])))
    if lowest[0] * rightmost[0] > max(_SMALL_AREA, _EMPTY_PER_FILLED * filled):
        far = " and ".join(dict.fromkeys([lowest[2].decode(), rightmost[2].decode()]))
        raise InputError(
            f"{where} is nearly empty, with {filled:,} filled cells, and yet reaches to {far}. "
            "Clear what lies far from the table."
        )
    return errors

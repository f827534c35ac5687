"""A cell's value as text, as an id, or as labels."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import quote

PATH_SEPARATOR = " > "
_FILLERS = {"", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"}
_INVISIBLE = "\ufeff\u200b\u200e\u200f"
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
_WHOLE = re.compile(r"(?<=\d)\.0+$")
_PADDED = re.compile(r"0*([1-9][0-9]*|0)(?:\.([0-9]*[1-9])?0*)?")
MAX_NESTING = 100  # Of lists and objects in one cell.


class SheetCell(str):
    """The text of a workbook's number, date or the like. A writer gives back its `value`."""

    __slots__ = ("value",)
    value: Any


class PaddedNumber(SheetCell):
    """A number that its cell shows with more decimals than it needs, such as 3.10."""

    __slots__ = ()


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def number_text(value: float | np.floating[Any]) -> str:
    """The shortest spelling that reads back as the same number."""
    if math.isnan(value):
        return ""
    return str(int(value) if value.is_integer() and math.fabs(value) < 1e21 else value)


def as_text(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        text = number_text(value)
        # A Float32 column's 1.1 comes out of a data frame widened, as 1.100000023841858.
        was_widened = (
            len(text) > 12 and math.fabs(value) < 1e7 and float(np.float32(value)) == value
        )
        return number_text(np.float32(value)) if was_widened else text
    if isinstance(value, bytes):
        raise InputError(f"Expected text, and found bytes: {quote(value)}. Decode them first.")
    if not is_list(value):
        return str(value)
    if depth >= MAX_NESTING:
        raise InputError(f"Expected text, and found lists nested over {MAX_NESTING} deep.")
    return " ".join([as_text(item, depth + 1) for item in value])


def as_number(text: str) -> float:
    """NaN if it is not a number. A comma is a decimal one, unless it could separate thousands.

    In that case it does, and a currency or per cent sign is ignored.
    """
    text = re.sub(r"^[$€£¥]|[$€£¥%]$|\s", "", text.strip())
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    elif "," in text:
        text = text.replace(".", "")
    is_plain = _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text)
    return float(text.replace(",", ".")) if is_plain else math.nan


def as_id(value: object) -> str:
    """As text in Unicode normal form C, without spaces or invisible marks around it."""
    return unicodedata.normalize("NFC", as_text(value)).strip().strip(_INVISIBLE).strip()


def as_labels(value: Any, separator: str) -> tuple[str, ...]:
    if isinstance(value, str):
        parts = value.split(separator) if separator else [value]
    elif is_list(value):
        parts = [label for item in value for label in as_labels(item, "")]
    else:
        parts = [value]
    return tuple(dict.fromkeys(filter(None, map(as_id, parts))))


def column_key(name: object) -> str:
    """Equal for names that differ only in letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", as_id(name)).casefold().split())


def category_of(cell: str) -> str:
    """Equal for 31 and 31.0 too, as a data frame writes it once a value is missing."""
    return _WHOLE.sub("", column_key(cell))


def without_padding(code: str) -> str:
    """What a spreadsheet leaves of a code that it takes for a number: 7 of 007, and 3.1 of 3.10."""
    if code[:1] != "0" and (code[-1:] != "0" or "." not in code):
        return code
    number = _PADDED.fullmatch(code)
    if number is None:
        return code
    whole, fraction = number.groups()
    return f"{whole}.{fraction}" if fraction else whole


def is_filler(cell: str) -> bool:
    """Whether a cell is empty, or holds something like `n/a` or `-` that stands for empty."""
    return len(cell) < 5 and cell.lower() in _FILLERS


def split_path(path: str, separator: str) -> list[str]:
    parts = [part.strip() for part in path.split(separator.strip() or separator)]
    return [part for part in parts if part]

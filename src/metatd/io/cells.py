"""A cell's value as text, as an id, or as labels."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from metatd.core.errors import InputError, quote

PATH_SEPARATOR = " > "
_FILLERS = {"", "-", "--", "–", "—", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"}
_INVISIBLE = "\ufeff\u200b\u200e\u200f"


def is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, float | np.floating):
        return "" if math.isnan(value) else str(int(value) if value.is_integer() else value)
    if isinstance(value, bytes):
        raise InputError(f"Expected text, and found bytes: {quote(value)}. Decode them first.")
    return " ".join(map(as_text, value)) if is_list(value) else str(value)


def as_id(value: object) -> str:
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
    """A column's name without what people do not see as a difference."""
    return " ".join(unicodedata.normalize("NFKC", as_id(name)).casefold().split())


def is_filler(cell: str) -> bool:
    """Whether a cell only pads a level that its row does not have."""
    return len(cell) < 5 and cell.lower() in _FILLERS


def split_path(path: str, separator: str) -> list[str]:
    parts = [part.strip() for part in path.split(separator.strip() or separator)]
    return [part for part in parts if part]

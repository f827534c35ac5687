"""Lists and objects that a program has printed into a cell: JSON, Python, NumPy, R or SQL."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from metatd.io.tables.json_lines import DECODER

# In parentheses, only quoted items or numbers make a list: `(other, unspecified)` is a name.
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|c?\((['\"].*|np\..*|[\d.]+,[\d., ]*)\)", re.DOTALL)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""[^\s,'"\[\]{}()]++"""
# NumPy prints an item of a list as np.str_('a'), and an array with no commas.
_ITEM = re.compile(rf"\s*+(?:np\.\w+\()?(?P<item>{_QUOTED}|{_BARE})\)?(?P<end>\s*+,|\s++|$)")
_NUMBER = re.compile(r"-?[\d.]+|True|False")
_MISSING = ("None", "nan", "null", "NULL")
_LONGEST = 1_000_000


def parse_printed(cell: str) -> list[Any] | dict[Any, Any] | None:
    """None if the cell is ordinary text. Numbers stay as they were written."""
    cell = cell.strip()
    bracketed = _BRACKETED.fullmatch(cell) if len(cell) < _LONGEST else None
    if bracketed is None:
        return None
    with suppress(ValueError, RecursionError):
        value: list[Any] | dict[Any, Any] = DECODER.decode(cell)
        return value
    items = _flat_items("".join(bracketed.groups("")).strip())
    if items is not None:
        return items
    nested = _literal(cell)
    return nested if isinstance(nested, list | dict) else None


def _flat_items(inside: str) -> list[Any] | None:
    items = []
    position = 0
    while position < len(inside):
        match = _ITEM.match(inside, position)
        if match is None:
            return None
        position = match.end()
        item = match["item"]
        if item[0] in "'\"":
            items.append(_literal(item) or item[1:-1])
        elif match["end"].isspace() and not _NUMBER.fullmatch(item):
            return None  # These may be the words of one name.
        elif item not in _MISSING:
            items.append(item.removesuffix("."))
    return items


def _literal(text: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # Of escapes that Python does not know.
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None

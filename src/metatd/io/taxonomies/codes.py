"""What a code looks like."""

import re
import string
from collections.abc import Sequence
from typing import TypeVar

SPACED_DIGITS = re.compile(r"\d+( \d+)+(\.\d+)*")
# A word with a digit, a few capitals, a patent group, a URI, or digits in groups.
_CODE = re.compile(
    r"(?=.*\d)[^\s>]{1,40}|[A-Z][A-Z._-]{0,4}|[A-Z]\d\d[A-Z] +\d+/\d+|<?\w+://\S+|"
    + SPACED_DIGITS.pattern
)
DIGIT = re.compile(r"\d")
ROMAN = re.compile(r"(\w+ )?[IVXL]+\.?")
_SHAPES = str.maketrans(string.digits + string.ascii_letters, "9" * 10 + "a" * 26 + "A" * 26)

Item = TypeVar("Item")


def mostly(passed: int, total: int) -> bool:
    """Whether at least 90% passed. Published lists have a few odd rows, which must not decide."""
    return total > 0 and passed >= 0.9 * total


def sample_of(items: Sequence[Item], size: int = 2000) -> Sequence[Item]:
    """About so many, evenly spread, so that a test takes no longer on a long list."""
    return items[:: len(items) // size | 1]


def shape_of(code: str) -> str:
    """`A99.9` for `C18.7`."""
    return "I" if ROMAN.fullmatch(code) and len(code) > 1 else code.translate(_SHAPES)


def is_code(text: str) -> bool:
    return bool(_CODE.fullmatch(text))


def is_footnote(text: str) -> bool:
    """Whether a cell among codes is a sentence."""
    return text.count(" ") > 2 and not is_code(text)


def has_digit(text: str) -> bool:
    return DIGIT.search(text) is not None

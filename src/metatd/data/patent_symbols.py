"""The symbols of the patent classifications, IPC and CPC, in all their usual spellings.

A symbol names a section (`A`), a class (`A01`), a subclass (`A01B`), a main group (`A01B 1/00`)
or a subgroup (`A01B 1/04`). Subgroups also nest in each other, but only the scheme's *dot levels*
say how, and not the symbols.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

_SHORT = re.compile(r"([A-HY])(?:(\d\d)([A-Z])?)?")
# Databases add the edition, as in `A01B 1/04 (2006.01)` and `A01B 1/04 20060101 AFI`.
_EDITION = r"(?: ?\(\d{4}\.?\d\d(?:\d\d)?\)| +\d{8}(?: ?[A-Z]\w*)*)?"
_WITH_SLASH = re.compile(rf"([A-Z]) ?(\d\d) ?([A-Z])[ -]*(\d{{1,4}}) ?[/:] ?(\d{{2,6}}){_EDITION}")
_FIXED_FIELDS = re.compile(r"([A-Z])(\d\d)([A-Z])(\d{4})(\d{6})")  # WIPO's 14 characters.
_MAIN_GROUP = "00"


class Symbol(NamedTuple):
    """All spellings of a symbol give equal values. `str` gives the canonical spelling."""

    section: str
    class_number: str = ""
    subclass_letter: str = ""
    group: str = ""  # Without leading zeros.
    subgroup: str = ""  # Two digits or more. They are decimals, so `040` is `04`.

    def __str__(self) -> str:
        return self.spelt_like("A01B 1/00")

    @property
    def is_subgroup(self) -> bool:
        return self.subgroup not in ("", _MAIN_GROUP)

    @property
    def ancestors(self) -> list["Symbol"]:
        """From the section down to the main group, as far as those are above this symbol."""
        above = [Symbol(*self[:length]) for length in (1, 2, 3) if self[length]]
        if self.is_subgroup:
            above.append(self._replace(subgroup=_MAIN_GROUP))
        return above

    def spelt_like(self, example: str) -> str:
        """In 14 characters, with a space or without one, as the example of a group is."""
        subclass = "".join(self[:3])
        if not self.group:
            return subclass
        if _FIXED_FIELDS.fullmatch(example):
            return f"{subclass}{self.group:0>4}{self.subgroup:0<6}"
        space = "" if example[4:5].isdigit() else " "
        return f"{subclass}{space}{self.group}/{self.subgroup}"


def parse(text: str) -> Symbol | None:
    """None if it is no symbol. Short ones such as `A01` are codes in other schemes too."""
    text = text.strip().upper()
    if short := _SHORT.fullmatch(text):
        return Symbol(*short.groups(""))
    match = _WITH_SLASH.fullmatch(text) or _FIXED_FIELDS.fullmatch(text)
    if match is None:
        return None
    section, class_number, letter, group, subgroup = match.groups()
    return Symbol(
        section, class_number, letter, str(int(group)), subgroup.rstrip("0").ljust(2, "0")
    )


def canonical_group(text: str) -> str:
    """The canonical spelling of a group's symbol. It is empty for any other text."""
    symbol = parse(text)
    return str(symbol) if symbol and symbol.group else ""


def are_symbols(codes: Iterable[str]) -> bool:
    """Whether all are symbols, and some are too long to be the codes of another scheme."""
    has_subclass = False
    for code in codes:
        symbol = parse(code)
        if symbol is None:
            return False
        has_subclass = has_subclass or bool(symbol.subclass_letter)
    return has_subclass

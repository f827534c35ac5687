"""Which characters make up words. A model stores this, since each Python has a newer Unicode."""

import re
import unicodedata
from functools import cache

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Indices, Integers

_CODE_POINTS = 0x10000
# The kernel judges each character alone, so a sign that belongs to its word (C++, C#, A+) reaches
# it as a noncharacter, which the table turns back into the sign.
_PLUS, _SHARP = 0xFDD0, 0xFDD1
_MARKS = {ord("+"): _PLUS, ord("#"): _SHARP, ord("♯"): _SHARP}
_SIGNS = {_PLUS: ord("+"), _SHARP: ord("#")}
# Latin, Greek and Cyrillic only: in Chinese or Japanese, "C#" has no spaces around it.
_LETTER = "[A-Za-zÀ-ÖØ-öø-ʯͰ-ԯḀ-ỿ]"
_IN_WORD = f"[0-9{_LETTER[1:]}"
# Several pluses after a letter, or one sign that ends a word of one letter.
_SIGN = re.compile(rf"[+#♯](?<={_LETTER}.)(?:(?<=\+)\++|(?<!{_IN_WORD}..)(?!{_IN_WORD}|(?<=\+)\())")
MARKED_WORD = re.compile(f"((?<!{_IN_WORD}){_IN_WORD}++[{chr(_PLUS)}{chr(_SHARP)}]+)")
_WORD = re.compile(rf"[^\W_]+[{chr(_PLUS)}{chr(_SHARP)}]*")


class Alphabet(Component):
    """A run-length encoding of `table`, which maps each character to its lower case."""

    lengths: Indices  # Of each run of code points.
    # What to add to a code point of the run. The sum is negative if it separates words.
    shifts: Indices

    def __post_init__(self) -> None:
        is_complete = len(self.lengths) == len(self.shifts) and self.lengths.sum() == _CODE_POINTS
        ensure(is_complete and self.lengths.min() > 0, "the alphabet is cut short")

    @classmethod
    def of(cls, table: Integers) -> "Alphabet":
        points = np.arange(_CODE_POINTS)
        shifts = np.where(table > 0, table - points, -_CODE_POINTS).astype(np.int32)
        starts = np.flatnonzero(np.diff(shifts, prepend=_CODE_POINTS))
        return cls(np.diff(starts, append=_CODE_POINTS).astype(np.int32), shifts[starts])

    @cached_property
    def table(self) -> NDArray[np.uint16]:
        """By code point: its lower case if it is a letter, digit or mark, and otherwise 0."""
        shifted = np.arange(_CODE_POINTS) + self.shifts.repeat(self.lengths)
        return np.asarray(np.maximum(shifted, 0), np.uint16)

    @cached_property
    def table_with_signs(self) -> NDArray[np.uint16]:
        """For texts that have been through `mark_signs`."""
        table = self.table.copy()
        table[list(_SIGNS)] = list(_SIGNS.values())
        return table

    @cached_property
    def _translation(self) -> list[int]:
        return np.where(self.table_with_signs > 0, self.table_with_signs, ord(" ")).tolist()  # type: ignore[no-any-return]

    def plain(self, texts: tuple[str, ...]) -> list[str]:
        """Each text as words in lower case, with spaces in place of all other characters."""
        normal = [
            text if text.isascii() else unicodedata.normalize("NFKC", text).casefold()
            for text in texts
        ]
        translation = self._translation
        return [text.translate(translation) for text in mark_signs(tuple(normal))]


def mark_signs(texts: tuple[str, ...]) -> tuple[str, ...]:
    """Replaces the signs of words like C++ and C#, so that the kernel keeps them in the word."""

    def marks(sign: re.Match[str]) -> str:
        return sign[0].translate(_MARKS) + " "  # C++17 is C++ and 17.

    return tuple([_SIGN.sub(marks, t) if "+" in t or "#" in t or "♯" in t else t for t in texts])


def words_in(marked: str) -> list[str]:
    """Roughly as the kernel splits a text, for showing."""
    return [word.translate(_SIGNS) for word in _WORD.findall(marked.lower())]


@cache
def installed_alphabet() -> Alphabet:
    points = np.arange(_CODE_POINTS, dtype=np.uint32)
    table = np.where(np.strings.isalnum(points.view("U1")), points, 0).astype(np.int32)
    for point in np.flatnonzero(table == 0).tolist():
        if unicodedata.category(chr(point)) in ("Mn", "Mc"):
            table[point] = point
    for point in np.flatnonzero(np.strings.istitle(points.view("U1")) & (table > 0)).tolist():
        table[point] = ord(chr(point).lower()[0])
    table[0x3C2] = 0x3C3  # The two small sigmas share one capital.
    table[0xFE00:0xFE10] = 0  # Variation selectors count as marks, and mostly follow emoji.
    return Alphabet.of(table)

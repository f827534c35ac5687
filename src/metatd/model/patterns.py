"""Matching texts against the rules' patterns, in which * stands for any characters.

Both are compared in their plain form (see `Alphabet.plain`), with a space at each end.
"""

from collections import Counter, defaultdict
from functools import lru_cache

from metatd.features.alphabet import installed_alphabet

NO_MATCH = 2**62  # It sorts after the number of any pattern.
_KEY_LENGTH = 5
_CACHED_WORDS = 2**17

Pieces = tuple[str, ...]  # What stands between the stars of a pattern.


def _pieces_of(pattern: str) -> Pieces:
    """A piece keeps a space at either end, where it marks the edge of a word."""
    pieces = []
    for plain in installed_alphabet().plain(tuple(f" {pattern} ".split("*"))):
        words = " ".join(plain.split())
        if not words:
            pieces.append(plain[:1])
            continue
        before = " " if plain.startswith(" ") else ""
        after = " " if plain.endswith(" ") else ""
        pieces.append(before + words + after)
    return tuple(pieces)


def _fits(pieces: Pieces, text: str) -> bool:
    """Each piece takes its first occurrence. With no backtracking, no pattern can take long."""
    if len(pieces) == 1:
        return text.strip() == pieces[0].strip()
    first, *middle, last = pieces
    if not text.startswith(first):
        return False
    position = len(first) - first.endswith(" ")  # Two pieces may share the space between them.
    for piece in middle:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece) - piece.endswith(" ")
    return text.endswith(last) and len(text) - len(last) >= position


def _possible_keys(pieces: Pieces) -> dict[str, str]:
    """Short runs of letters that a text needs to fit, each with the fragment that it is from.

    A fragment is a word of the pattern or a part of one, with any space beside it.
    """
    keys = {}
    for piece in pieces:
        for fragment in piece.replace(" ", " \0 ").split("\0"):
            if fragment.strip():
                for start in range(max(len(fragment) - _KEY_LENGTH, 0) + 1):
                    keys[fragment[start : start + _KEY_LENGTH]] = fragment
    return keys


class PatternMatcher:
    """Finds the first of many patterns that fits a text, without trying each.

    A pattern is filed under its rarest key, and is tried only on texts that have that key.
    """

    def __init__(self, patterns: dict[int, str]) -> None:
        """`patterns` are by number. The lowest number that fits wins."""
        self._pieces = {number: _pieces_of(pattern) for number, pattern in patterns.items()}
        keys_by_pattern = {
            number: _possible_keys(pieces) for number, pieces in self._pieces.items()
        }
        uses = Counter(key for keys in keys_by_pattern.values() for key in keys)
        self._keyless: list[int] = []  # Patterns such as *, which are tried on every text.
        self._by_key: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, keys in keys_by_pattern.items():
            if keys:
                rarest = min(keys, key=lambda key: (-len(key), uses[key]))
                self._by_key[rarest].append((number, keys[rarest]))
            else:
                self._keyless.append(number)
        self._key_lengths = set(map(len, self._by_key))
        self._candidates_for = lru_cache(_CACHED_WORDS)(self._find_candidates)

    def _find_candidates(self, word: str) -> tuple[int, ...]:
        """The patterns that a text with this word might fit."""
        padded = f" {word} "
        by_key = self._by_key
        candidates = []
        for length in self._key_lengths:
            for start in range(len(padded) - length + 1):
                key = padded[start : start + length]
                if key in by_key:
                    candidates += [number for number, fragment in by_key[key] if fragment in padded]
        return tuple(candidates)

    def first_matches(self, texts: tuple[str, ...]) -> list[int]:
        """For each text, the number of the first pattern that fits it, or `NO_MATCH`."""
        candidates_for = self._candidates_for
        matches = []
        for plain in installed_alphabet().plain(texts):
            words = plain.split()
            candidates = [number for word in words for number in candidates_for(word)]
            match = NO_MATCH
            if candidates or self._keyless:
                padded = f" {' '.join(words)} "
                for number in sorted({*candidates, *self._keyless}):
                    if _fits(self._pieces[number], padded):
                        match = number
                        break
            matches.append(match)
        return matches

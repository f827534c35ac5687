"""Texts changed as people change them, to measure how a model fares on texts less tidy."""

import random

import numpy as np

from metatd.core.ndarrays import Indices
from metatd.data.documents import Texts
from metatd.features.configs import is_unspaced

_MOST_ALTERED = 2400
_LEAST_ALTERED = 600
_LONGEST_TEXT = 3000  # Characters of each column. More would only take longer.
_UNSPACED_WORD = 2  # Characters that stand for a word, in a script without spaces.
_MOST_SLIPS_PER_CHARACTER = 0.1

Row = tuple[str, ...]  # A text, by column.


def altered_count(held_out: int) -> int:
    return min(max(held_out // 2, _LEAST_ALTERED), _MOST_ALTERED)


def altered_texts(texts: Texts, count: int, seed: int) -> tuple[Indices, Texts]:
    """`count` texts, each made from one of `texts`, whose position is also given."""
    rng = random.Random(seed)
    sources = np.resize(np.random.default_rng(seed).permutation(len(texts)), count)
    chosen = texts.take(sources)
    rows = [
        tuple(cell[:_LONGEST_TEXT] for cell in row) for row in zip(*chosen.columns, strict=True)
    ]
    altered = []
    for number, row in enumerate(rows):
        kind = number % 6
        if kind < 3:  # One, two or three words.
            altered.append(_cut(row, kind + 1, rng))
        elif kind == 3:
            words = sum(len(_words(cell)[0]) for cell in row)
            altered.append(_cut(row, max(round(words * rng.uniform(0.2, 0.9)), 1), rng))
        elif kind == 4:
            slips_per_character = rng.uniform(0, _MOST_SLIPS_PER_CHARACTER)
            altered.append(tuple(_mistyped(cell, slips_per_character, rng) for cell in row))
        else:
            words = sum(len(_words(cell)[0]) for cell in row)
            padding = _cut(rng.choice(rows), max(words // 2, 1), rng)
            altered.append(tuple(f"{a} {b}".strip() for a, b in zip(row, padding, strict=True)))
    return sources.astype(np.int32), Texts(tuple(zip(*altered, strict=True)), chosen.extra_columns)


def _words(text: str) -> tuple[list[str], str]:
    """With what joins them again."""
    if text.isascii() or not is_unspaced(text[:100]):
        return text.split(), " "
    return [text[at : at + _UNSPACED_WORD] for at in range(0, len(text), _UNSPACED_WORD)], ""


def _cut(row: Row, length: int, rng: random.Random) -> Row:
    """A run of words, which starts the text half of the time."""
    by_column = [_words(cell) for cell in row]
    total = sum(len(words) for words, _ in by_column)
    start = rng.randint(0, max(total - length, 0)) if rng.random() < 0.5 else 0
    cells = []
    for words, space in by_column:
        cells.append(space.join(words[max(start, 0) : max(start + length, 0)]))
        start -= len(words)
    return tuple(cells)


def _mistyped(text: str, slips_per_character: float, rng: random.Random) -> str:
    """With at least one letter swapped, dropped, added or replaced."""
    if not text:
        return text
    letters = list(text)
    for _ in range(1 + int(len(text) * slips_per_character)):
        at = int(rng.random() * len(letters))
        slip = rng.random()
        if slip < 0.25:
            letters[at : at + 2] = letters[at : at + 2][::-1]
        elif slip < 0.5:
            letters[at] = ""
        elif slip < 0.75:
            letters[at] += rng.choice(text)  # A letter of the text's own script.
        else:
            letters[at] = rng.choice(text)
    return "".join(letters)

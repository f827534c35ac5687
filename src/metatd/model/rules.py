"""The user's rules: patterns of words that settle a text's answer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.features.alphabet import installed_alphabet
from metatd.io.cells import as_labels, column_key
from metatd.io.tables.whole import read_whole
from metatd.labels.matcher import LabelMatcher

STATUSES = ("auto", "review", "uncodable")
_COLUMNS = ("pattern", "label", "status", "column")
_CLUE_LENGTH = 5
_NONE = 2**62


@dataclass(frozen=True, slots=True)
class Override:
    """An answer that is given, not predicted. One for review may leave the labels to the model."""

    source: str
    labels: tuple[int, ...]
    status: str = "auto"
    row: int = 0  # Of a rule, as is:
    pattern: str = ""

    @property
    def asks_model(self) -> bool:
        return self.status == "review" and not self.labels


def _padded(plain: str) -> str:
    return f" {' '.join(plain.split())} "


def pieces_of(pattern: str) -> tuple[str, ...]:
    """What stands between the stars, as it must stand in a text with a space at each end."""
    pieces = []
    for plain in installed_alphabet().plain(tuple(f" {pattern} ".split("*"))):
        words = " ".join(plain.split())
        pieces.append(
            f"{' ' * plain.startswith(' ')}{words}{' ' * plain.endswith(' ')}"
            if words
            else plain[:1]
        )
    return tuple(pieces)


def fits(pieces: tuple[str, ...], text: str) -> bool:
    """Each piece takes its first place, so that no pattern can take long."""
    if len(pieces) == 1:
        return text.strip() == pieces[0].strip()
    first, *middle, last = pieces
    if not text.startswith(first):
        return False
    at = len(first) - first.endswith(" ")  # Two pieces may share the space between them.
    for piece in middle:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece) - piece.endswith(" ")
    return text.endswith(last) and len(text) - len(last) >= at


class _Patterns:
    """Those for one column. Each is filed under a few letters that any text must have to fit it."""

    def __init__(self, patterns: dict[int, tuple[str, ...]]) -> None:
        self._pieces = patterns
        parts = {
            number: [
                part
                for piece in pieces
                for part in piece.replace(" ", " \0 ").split("\0")
                if part.strip()
            ]
            for number, pieces in patterns.items()
        }
        clues = {
            number: {
                p[n : n + _CLUE_LENGTH]: p
                for p in own
                for n in range(max(len(p) - _CLUE_LENGTH, 0) + 1)
            }
            for number, own in parts.items()
        }
        uses = Counter(clue for own in clues.values() for clue in own)
        self._always = tuple(number for number, own in clues.items() if not own)
        self._by_clue: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
        for number, own in clues.items():
            if own:
                rarest = min(own, key=lambda clue: (-len(clue), uses[clue]))
                self._by_clue[rarest].append((number, own[rarest]))
        self._lengths = set(map(len, self._by_clue))
        self._for_word = lru_cache(2**17)(self._possible)

    def _possible(self, word: str) -> tuple[int, ...]:
        word, by_clue = f" {word} ", self._by_clue
        clues = [word[n : n + size] for size in self._lengths for n in range(len(word) - size + 1)]
        return tuple(
            [n for clue in clues if clue in by_clue for n, part in by_clue[clue] if part in word]
        )

    def firsts(self, cells: tuple[str, ...]) -> list[int]:
        found, for_word, pieces = [], self._for_word, self._pieces
        for plain in installed_alphabet().plain(cells):
            first, possible = _NONE, [n for word in plain.split() for n in for_word(word)]
            if possible or self._always:
                text, ordered = _padded(plain), sorted({*possible, *self._always})
                first = next((n for n in ordered if fits(pieces[n], text)), _NONE)
            found.append(first)
        return found


class Rules:
    def __init__(
        self,
        taxonomy: Taxonomy,
        rulings: Sequence[Override],
        columns: Sequence[str],
        has_statuses: bool,
    ) -> None:
        """A rule with no column reads the whole text."""
        self.taxonomy, self.rulings = taxonomy, rulings
        self._columns, self.has_statuses = columns, has_statuses
        by_column: dict[str, dict[int, tuple[str, ...]]] = {}
        for number, (ruling, column) in enumerate(zip(rulings, columns, strict=True)):
            by_column.setdefault(column, {})[number] = pieces_of(ruling.pattern)
        self._patterns = {column: _Patterns(own) for column, own in by_column.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return Rules, (self.taxonomy, self.rulings, self._columns, self.has_statuses)

    @property
    def columns(self) -> list[str]:
        return list(filter(None, self._patterns))

    def apply(self, texts: Texts) -> list[Override | None]:
        """For each text, the first rule that fits."""
        by_column = [
            patterns.firsts(texts.extra_column(column) if column else texts.joined())
            for column, patterns in self._patterns.items()
        ]
        firsts = map(min, zip([_NONE] * len(texts), *by_column, strict=True))
        return [None if first == _NONE else self.rulings[first] for first in firsts]


def read_rules(
    source: Any,
    taxonomy: Taxonomy,
    columns: Columns,
    multi_label: bool,
    uncodable: int | None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Rules:
    whole = read_whole(
        source, "rules", _COLUMNS, lambda keys: {*_COLUMNS[:2]} <= {*keys}, encoding, sheet
    )
    origin, matcher = whole.table.origin, LabelMatcher(taxonomy, columns.path_separator)
    if any(whole.table.find(name) is None for name in _COLUMNS[:2]):
        raise InputError(
            f"{origin} has the columns {quote_list(whole.table.header, 30)}. Rules need 'pattern' "
            "and "
            "'label', and may have 'status' and 'column'."
        )
    patterns, statuses, places = map(whole.cells, ("pattern", "status", "column"))
    cells = whole.columns[whole.table.require("label", "--rules")]
    own_names = {column_key(name): name for name in (*columns.text, *columns.field)}
    rulings, read = [], []
    for row, pattern, cell, said, column in zip(
        whole.rows, patterns, cells, statuses, places, strict=True
    ):
        where, status = f"{origin}, row {row}", column_key(said) or "auto"
        labels = as_labels(cell, columns.label_separator)
        if not (pattern or labels or said):
            continue
        if not pattern:
            raise InputError(f"{where}: the pattern is empty. * fits every text.")
        if status not in STATUSES:
            raise InputError(
                f"{where}: the status {quote(said)} is none of {quote_list(STATUSES)}."
            )
        if unknown := [label for label in labels if not matcher.match(label)]:
            raise InputError(f"{where}: the taxonomy lacks the label {matcher.advice(unknown[0])}.")
        numbers = tuple({taxonomy.number(matcher.match(label) or ""): 0 for label in labels})
        if numbers == (uncodable,) and status == "auto":
            status = "uncodable"
        if status == "uncodable":
            if set(numbers) - {uncodable}:
                raise InputError(f"{where}: what is uncodable can have no label.")
            numbers = () if uncodable is None else (uncodable,)
        elif status == "auto" and not numbers:
            raise InputError(f"{where}: give a label, or the status review or uncodable.")
        if len(numbers) > 1 and not multi_label:
            raise InputError(
                f"{where}: this model gives one label to a text, not {quote_list(labels)}."
            )
        rulings.append(Override("rule", numbers, status, row, pattern))
        column = own_names.get(column_key(column), column)
        read.append("" if (column,) == columns.text else column)
    return Rules(taxonomy, rulings, read, any(statuses))

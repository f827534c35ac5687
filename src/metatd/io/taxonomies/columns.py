"""A column of a taxonomy's table, and what its cells hold."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from metatd.core.caching import cached_property
from metatd.core.messages import quote
from metatd.io.cells import is_filler
from metatd.io.taxonomies.codes import has_digit, is_code, is_footnote, mostly, sample_of
from metatd.io.taxonomies.headings import DETAIL_ROLES, has_word_for, role_of
from metatd.io.taxonomies.nesting import CodeNesting

Depths = list[int | None]  # For each row, a number that is larger the deeper the row lies.

_MAX_MEAN_NAME_LENGTH = 120
_MAX_NAMED_LEVELS = 12
_TRUTH_VALUE = re.compile("true|false|yes|no|y|n|ja|nein|oui|non|si|sí|sim|não", re.IGNORECASE)
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?|\d\d?[/.]\d\d?[/.](19|20)\d\d( .*)?")
_MEASURE = re.compile(r"-?\d+[.,]\d{5,}|0[.,]\d{3,}|-\d+[.,]\d+|[\d.,]+ ?%|[$€£][\d.,]+")
_DEPTH = re.compile(r"(?:[^\W\d]{3,} ?|[Ll])?(\d\d?)(\.0)?")
_MARKS = re.compile(r"(?![-+.]\d[\d.,]*$)(?:[-–—.·•*>+_]\s*)*")  # A number's sign is no mark.


@dataclass(eq=False)
class Column:
    heading: str  # Its number, from 1, if it has none.
    cells: list[str]
    number: int = 0
    indents: Sequence[int] = field(default=(), repr=False)  # The spaces that began each cell.

    def __post_init__(self) -> None:
        self.role = role_of(self.heading)
        if self.role == "serial" and not self._mostly(has_digit):
            self.role = "group"  # As between class and family.

    def __str__(self) -> str:
        return quote(self.heading)

    def take_as_ids(self) -> None:
        """The user says so, and then a heading such as `label` does not make codes names."""
        if self._mostly(is_code):
            self.role = "id"

    def _mostly(self, test: Callable[[str], object]) -> bool:
        sample = sample_of(self.filled)
        return mostly(sum(bool(test(cell)) for cell in sample), len(sample))

    @cached_property
    def values(self) -> set[str]:
        """The distinct cells, without blanks and fillers such as `n/a`."""
        values = set(self.cells)
        values.difference_update([cell for cell in values if len(cell) < 5 and is_filler(cell)])
        return values

    @cached_property
    def filled(self) -> list[str]:
        """The cells that have a value."""
        if len(self.values) == len(self.cells):
            return self.cells
        return list(filter(self.values.__contains__, self.cells))

    @cached_property
    def repeated_down(self) -> list[str]:
        """If the cells look merged, with each empty one repeating the one above."""
        if len(self.filled) > 2 * len(self.values):
            return self.cells
        last = ""
        return [last := cell or last for cell in self.cells]

    @cached_property
    def is_full(self) -> bool:
        """Whether nearly every row has a value."""
        return mostly(len(self.filled), len(self.cells))

    @cached_property
    def is_key(self) -> bool:
        """Whether hardly any value occurs twice."""
        return mostly(len(self.values), len(self.filled))

    @cached_property
    def stands_in_runs(self) -> bool:
        """Whether equal values stand together, as those of a level do and those of a flag don't."""
        return sum(1 for _ in groupby(self.filled)) <= 1.2 * len(self.values)

    @cached_property
    def forms_groups(self) -> bool:
        """Not if only a few values such as `Other` recur, or if one is the rule in a long list."""
        counts = Counter(self.repeated_down).values()
        is_lopsided = len(counts) > 1 and max(counts) > 0.9 * len(self.cells) > 45
        return 3 * sum(count > 1 for count in counts) >= len(counts) and not is_lopsided

    @cached_property
    def holds_facts(self) -> bool:
        """Whether it holds dates, measures or truth values, which are neither ids nor names."""
        if self.role == "id":
            return False
        is_tick = self.values in ({"x"}, {"X"}) and not self.is_full
        if not self.is_key and (is_tick or self._mostly(_TRUTH_VALUE.fullmatch)):
            return True
        return self._mostly(_DATE.fullmatch) or self._mostly(_MEASURE.fullmatch)

    @cached_property
    def holds_uris(self) -> bool:
        return self._mostly(lambda cell: "://" in cell)

    @cached_property
    def holds_codes(self) -> bool:
        if self.role in ("name", "description", *DETAIL_ROLES) or self.holds_facts:
            return False
        if self.role == "id" or self._mostly(is_code):
            return True
        # Among a few codes, one may be a word such as `misc`.
        numbered = sum(is_code(value) and has_digit(value) for value in sample_of(self.filled, 10))
        are_short = len(self.filled) < 10 and all(len(value) < 6 for value in self.values)
        return are_short and 2 * numbered >= len(self.filled) > 0

    @cached_property
    def holds_words(self) -> bool:
        """Whether its cells could be names."""
        if not self.values or self.holds_codes or self.holds_facts or self.holds_uris:
            return False
        return not self._mostly(lambda cell: is_code(cell) and has_digit(cell))

    @cached_property
    def holds_prose(self) -> bool:
        return sum(map(len, self.values)) > _MAX_MEAN_NAME_LENGTH * len(self.values)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether it only numbers the rows, from 0 or 1."""
        if self.role == "serial":
            return True
        first = self.cells[0]
        return first in ("0", "1") and all(
            cell == str(number) for number, cell in enumerate(self.cells, int(first))
        )

    @cached_property
    def is_headed_as_level(self) -> bool:
        """Whether it is headed like `Level 2` or `Group code`, and so holds one level's classes."""
        is_numbered = has_word_for("level", self.heading) and has_digit(self.heading)
        return is_numbered or self.role == "group" or has_word_for("group", self.heading)

    @cached_property
    def says_depths(self) -> bool:
        """Whether it is headed like `Level`, and says on which level each row is."""
        is_short = len(self.values) <= 2 * _MAX_NAMED_LEVELS
        if len(self.values) == len(self.cells) > 8:
            return False  # Levels recur.
        return self.role == "level" and not has_digit(self.heading) and is_short

    @cached_property
    def numbered_depths(self) -> Depths | None:
        """From cells such as `2`, `L2` or `Level 2`."""
        if len(self.values) > 2 * _MAX_NAMED_LEVELS:
            return None
        depth_of = {value: int(m[1]) for value in self.values if (m := _DEPTH.fullmatch(value))}
        return list(map(depth_of.get, self.cells)) if 2 * len(depth_of) > len(self.values) else None

    @cached_property
    def mark_counts(self) -> Depths:
        """How many dashes, dots or spaces start each cell. It is empty if they seldom do."""
        counts = [len("".join(marks.split())) for marks in self._marks] or self.indents
        return [count if cell else None for count, cell in zip(counts, self.cells, strict=False)]

    @cached_property
    def marked_depths(self) -> Depths | None:
        """The counts of marks, if they step in as those of an outline do."""
        depths = self.mark_counts
        if not any(depths):
            return None
        known = [depth for depth in depths if depth is not None]
        are_many = 5 * sum(depth > known[0] for depth in known) > len(known)
        return depths if are_many and is_outline(depths) else None

    @cached_property
    def _marks(self) -> list[str]:
        sample = sample_of(self.filled)
        if 5 * sum(bool(_marks_of(cell)) for cell in sample) <= len(sample) or self.holds_codes:
            return []
        return list(map(_marks_of, self.cells))

    @cached_property
    def bare_cells(self) -> list[str]:
        """Without the marks that show their depth."""
        if not self._marks:
            return self.cells
        return [cell[len(marks) :] for cell, marks in zip(self.cells, self._marks, strict=True)]

    @cached_property
    def codes(self) -> list[str]:
        """The distinct cells in their order. `NA` may be a code too, and a footnote is none."""
        return [cell for cell in dict.fromkeys(self.cells) if cell and not is_footnote(cell)]

    @cached_property
    def prefix_parents(self) -> dict[str, str]:
        """For each code that extends another, that one. The rows' order plays no part."""
        return self.nesting.parents_of(self.codes)

    @cached_property
    def nesting(self) -> CodeNesting:
        return CodeNesting(self.codes)

    @cached_property
    def skipping_codes(self) -> list[str]:
        """Those that would have a parent only by skipping a level."""
        return list(filter(self.nesting.skips_a_level, self.prefix_parents))

    @cached_property
    def nests(self) -> bool:
        """Whether enough of its codes extend another for that to be no coincidence."""
        if not self.holds_codes or self.holds_uris or self.counts_rows:
            return False
        if 200 * len(self.prefix_parents) < len(self.codes):
            return False
        are_words = self._mostly(lambda cell: cell.islower() and not has_digit(cell))
        if are_words and 2 * len(self.prefix_parents) < len(self.codes):
            return False  # `barber` starts with `bar`.
        return bool(self.prefix_parents) and not self.nesting.is_by_chance(
            self.codes, self.prefix_parents
        )

    @cached_property
    def nests_mostly(self) -> bool:
        """Whether at least half its codes extend another. A sample can rule that out."""
        sample = sample_of(self.codes)
        if 3 * len(self.nesting.parents_of(sample)) < len(sample):
            return False
        return self.nests and 2 * len(self.prefix_parents) >= len(self.codes)

    def determines(self, other: "Column") -> bool:
        """Whether nearly each of its values always stands beside the same cell of the other."""
        if len(self.values) == len(self.filled):
            return bool(self.values)
        sampled = zip(sample_of(self.cells), sample_of(other.cells), strict=True)
        cells = [cell for cell, _ in set(sampled) if cell in self.values]
        if len(cells) > 2 * len(set(cells)) > 20:
            return False  # Far from it, so a long list need not be gone through.
        pairs = set(zip(self.cells, other.cells, strict=True))
        if len(self.filled) < len(self.cells):
            pairs = {pair for pair in pairs if pair[0] in self.values}
        return mostly(len(self.values), len(pairs))

    def is_filled_like(self, other: "Column") -> bool:
        """Whether the two have their values in the same rows, but for a few."""
        rows = sample_of(range(len(self.cells)))
        filled = [
            (self.cells[row] in self.values, other.cells[row] in other.values) for row in rows
        ]
        # A column of words that starts late is a lower level, however full it is.
        start_alike = len(set(filled[0])) == 1 or (self.holds_codes and other.holds_codes)
        return start_alike and mostly(sum(map(all, filled)), sum(map(any, filled)))


def _marks_of(cell: str) -> str:
    match = _MARKS.match(cell)
    return match[0] if match and match.end() < len(cell) else ""


def is_outline(depths: Depths) -> bool:
    """Whether they start at the top, and seldom skip a level on the way down."""
    known = [depth for depth in depths if depth is not None]
    rank_of = {depth: rank for rank, depth in enumerate(sorted(set(known)))}
    steps = [rank_of[after] - rank_of[before] for before, after in pairwise(known)]
    steps_down = [step for step in steps if step > 0]
    return 4 * steps_down.count(1) >= 3 * len(steps_down) > 0 and rank_of[known[0]] == 0


def in_order_of_appearance(kinds: Sequence[object]) -> Depths | None:
    """Depths for kinds of row such as Section and Division, ranked as they first appear."""
    distinct = [kind for kind in dict.fromkeys(kinds) if kind is not None]
    if not 1 < len(distinct) <= min(_MAX_NAMED_LEVELS, len(kinds) - 1):
        return None
    depth_of = {kind: depth for depth, kind in enumerate(distinct)}
    depths = list(map(depth_of.get, kinds))
    return depths if is_outline(depths) else None

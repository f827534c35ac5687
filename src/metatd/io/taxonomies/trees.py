"""The tree of a reading, tied to the table's rows so that two readings can be compared."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

from metatd.core.caching import cached_property
from metatd.data.taxonomy import MAX_DEPTH
from metatd.io.taxonomies.codes import sample_of
from metatd.io.taxonomies.proposals import Reading

_SAMPLED_NAMES = 600
_FARTHEST_NEIGHBOUR = 100  # In rows.


class Votes(NamedTuple):
    """How many names were nearer to one thing, and how many to another."""

    ayes: int
    noes: int

    @property
    def are_clear(self) -> bool:
        """Whether the first wins widely, and by three standard errors in a sign test."""
        return self.ayes > 1.5 * self.noes and self.ayes - self.noes > 3 * sqrt(sum(self))

    @property
    def show_nothing(self) -> bool:
        """Whether there were enough votes to show a lead, and there is none."""
        return sum(self) >= 40 and self.ayes < 1.1 * self.noes


@lru_cache(maxsize=8192)
def _grams(name: str) -> frozenset[str]:
    """Runs of four letters, which suit any language, or of two in scripts without spaces."""
    grams: set[str] = set()
    for word in re.findall(r"[^\W\d_]{2,}", name[:200].casefold()):
        size = 2 if word[0] >= "\u3000" else 4
        padded = f" {word}"
        grams.update(padded[start : start + size] for start in range(len(padded) - size + 1))
    return frozenset(grams)


def _nearness(name: str, other: str) -> float:
    return len(_grams(name) & _grams(other)) / (len(_grams(name) | _grams(other)) or 1)


def are_alike(name: str, other: str) -> bool:
    """Whether two names could be spellings of one."""
    return name.casefold() == other.casefold() or _nearness(name, other) >= 0.5


def count_votes(triples: Iterable[tuple[str, str, str]]) -> Votes:
    """For each, whether the first name is nearer to the second or to the third."""
    leads = [_nearness(name, one) - _nearness(name, other) for name, one, other in set(triples)]
    return Votes(sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads))


class Tree:
    """A class with several parents counts here under its first."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.row_ids = reading.row_ids
        self.entries = reading.builder.entries
        self.parents = {id: entry.parents[0] for id, entry in self.entries.items() if entry.parents}

    @cached_property
    def rows(self) -> dict[str, int]:
        """The first row of each class that has one of its own."""
        rows = dict(zip(reversed(self.row_ids), reversed(range(len(self.row_ids))), strict=True))
        rows.pop("", None)
        return rows

    @cached_property
    def children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for id, parent in self.parents.items():
            children.setdefault(parent, []).append(id)
        return children

    @cached_property
    def levels(self) -> list[list[str]]:
        """The classes on each level. Those in a cycle are on none."""
        levels = []
        ids = dict.fromkeys([*self.entries, *self.children])
        level = [id for id in ids if id not in self.parents]
        while level:
            levels.append(level)
            level = [child for id in level for child in self.children.get(id, ())]
        return levels

    @cached_property
    def sampled_rows(self) -> list[int]:
        return [row for row in sample_of(range(len(self.row_ids))) if self.row_ids[row]]

    def name(self, id: str) -> str:
        return self.entries[id].name if id in self.entries else ""

    def path_up(self, id: str) -> list[str]:
        """The class and its ancestors."""
        path = [id] if id else []
        while id in self.parents and len(path) <= MAX_DEPTH:
            id = self.parents[id]
            path.append(id)
        return path

    @cached_property
    def _sizes(self) -> dict[str, int]:
        """How many classes with rows are at or below each class."""
        sizes = dict.fromkeys(self.rows, 1)
        for level in reversed(self.levels[1:]):
            for id in level:
                sizes[self.parents[id]] = sizes.get(self.parents[id], 0) + sizes.get(id, 0)
        return sizes

    def size(self, id: str) -> int:
        return self._sizes.get(id, 0)

    def _has_one_parent(self, id: str) -> bool:
        return len(self.entries[id].parents) == 1

    def _row_at_or_below(self, id: str, end: int = 0) -> int:
        while id not in self.rows and id in self.children:
            children = self.children[id]
            in_turn = reversed(children) if end else children
            id = next(filter(self._has_one_parent, in_turn), children[end])
        return self.rows.get(id, 0)

    def share_missing_from(self, other: "Tree") -> float:
        """The share of rows whose path here has a link that the other tree lacks."""
        is_kept: dict[str, bool] = {}
        missing = 0
        for row in self.sampled_rows:
            linked = self.path_up(self.row_ids[row])[:-1]
            for id in linked:
                if id not in is_kept:
                    is_kept[id] = not self._has_one_parent(id) or self._is_kept_in(other, id)
            missing += not all(is_kept[id] for id in linked)
        return missing / max(len(self.sampled_rows), 1)

    def _is_kept_in(self, other: "Tree", id: str) -> bool:
        """Whether the other has the same row above the class, or else groups the same rows."""
        parent = self.parents[id]
        above = other.path_up(other.row_ids[self._row_at_or_below(id)])
        if parent in self.rows:
            return other.row_ids[self.rows[parent]] in above
        size = self.size(parent)
        for end in (0, -1):
            shared = other.path_up(other.row_ids[self._row_at_or_below(parent, end)])
            above = [ancestor for ancestor in above if ancestor in shared]
        return bool(above) and other.size(above[0]) <= 1.02 * size + 1

    def _sibling_name(self, id: str) -> str:
        return self._childs_name(self.parents[id], other_than=id)

    def _childs_name(self, id: str, other_than: str) -> str:
        children = (child for child in self.children.get(id, ()) if child != other_than)
        return self.name(next(children, ""))

    def _name_or_a_childs(self, id: str, other_than: str) -> str:
        """A child's name stands in for a parent that has none."""
        return self.name(id) or self._childs_name(id, other_than)

    @cached_property
    def _next_classes(self) -> dict[str, str]:
        """For each class, the next one on its level."""
        following: dict[str, str] = {}
        for level in self.levels:
            following |= dict(zip(level, [*level[1:], level[0]], strict=True))
        return following

    def _class_after_family(self, id: str) -> str:
        """That of the next row outside its parent's branch, or else the parent's neighbour."""
        parent = self.parents[id]
        row = self.rows.get(id, -1)
        if self.rows.get(parent, row) < row:
            for later in self.row_ids[row : row + _FARTHEST_NEIGHBOUR]:
                if later and parent not in self.path_up(later):
                    return later
        return self._next_classes[parent]

    def votes_for_parents(self, ids: Iterable[str]) -> Votes:
        """Whether their names are nearer to their parent's than to the one after the family.

        Neighbours are alike in any sorted list, so a far class would be too easy to beat.
        """
        linked = [id for id in ids if self.parents.get(id) in self._next_classes]
        return count_votes(
            (
                self.name(id),
                self._name_or_a_childs(self.parents[id], other_than=id),
                self._name_or_a_childs(self._class_after_family(id), other_than=id),
            )
            for id in sample_of(linked, _SAMPLED_NAMES)
        )

    def votes_against(self, other: "Tree") -> Votes:
        """Whether names are nearer to their parent's here than in the other tree."""
        triples = []
        for row in self.sampled_rows:
            id = self.row_ids[row]
            other_id = other.row_ids[row]
            if id not in self.parents or other_id not in other.parents:
                continue
            names = self.name(self.parents[id]), other.name(other.parents[other_id])
            if not all(names):  # A sibling is nearer than a parent, so compare like with like.
                names = self._sibling_name(id), other._sibling_name(other_id)
            triples.append((self.name(id), *names))
        return count_votes(triples)

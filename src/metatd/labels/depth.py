"""`--depth`: a code list without its lower levels, where deeper labels count as their ancestors."""

import re
from dataclasses import replace

from metatd.core.caching import cached_property
from metatd.data import patent_symbols
from metatd.data.taxonomy import Taxonomy, build_taxonomy
from metatd.io.cells import PATH_SEPARATOR, split_path
from metatd.io.taxonomies.nesting import CodeNesting
from metatd.labels.matcher import LabelMatcher

# One code, not a word and not several codes.
_ONE_CODE = re.compile(r"(?=.*\d)[\w./-]+")
_SAMPLED_CLASSES = 200


def cut_to(taxonomy: Taxonomy, depth: int | None, uncodable: str | None = None) -> Taxonomy:
    """The classes down to that level. It keeps the whole list, to look deeper labels up in.

    The class `uncodable` stays, wherever it is, or its parent would come to mean "no code".
    """
    if depth is None or (taxonomy.depth is not None and taxonomy.depth <= depth):
        return taxonomy
    whole = taxonomy.whole
    levels = zip(whole.ids, whole.levels, strict=True)
    entries = {id: whole.entry(id) for id, level in levels if level <= depth or id == uncodable}
    if len(entries) == len(whole):
        return whole.replace(depth=depth)
    for entry in entries.values():
        entry.parents = [parent for parent in entry.parents if parent in entries]
    kept = build_taxonomy(entries, whole.language)
    if whole.deprecated:
        for id, entry in whole.deprecated.entries().items():
            successors = [_kept_ancestor(whole, kept, new) for new in whole.successors[id]]
            entries[id] = replace(entry, replaced_by=successors)
        kept = build_taxonomy(entries, whole.language)
    return kept.replace(depth=depth, uncut=whole)


def _kept_ancestor(whole: Taxonomy, kept: Taxonomy, id: str) -> str:
    """Of several parents it follows the one nearest the top, and of those the first by id."""
    while id not in kept:
        id = min(whole.parents(id), key=lambda parent: (whole.levels[whole.number(parent)], parent))
    return id


class CutMatcher(LabelMatcher):
    """Matches a label in the whole list, and gives its class in the cut one."""

    def __init__(
        self, cut: Taxonomy, path_separator: str | None = None, remembers: bool = True
    ) -> None:
        super().__init__(cut.whole, path_separator, remembers)
        self._cut = cut
        self._path_separator = path_separator or PATH_SEPARATOR

    def match(self, label: str) -> str | None:
        if label in self._cut:
            return label
        whole = self._cut.whole
        id = super().match(label)
        if id is not None:
            return _kept_ancestor(whole, self._cut, id)
        if label in self.deprecated:  # It was split, perhaps only below the depth.
            successors = self._cut.successors[self.deprecated[label]]
            return successors[0] if len(successors) == 1 else None
        listed = self._listed_above(label)
        return self.at_depth(listed) if listed else None

    def at_depth(self, id: str) -> str | None:
        """The class that all below this one count as. There is none if it lies above the depth."""
        whole = self._cut.whole
        if whole.levels[whole.number(id)] < (self._cut.depth or 0):
            return None
        return _kept_ancestor(whole, self._cut, id)

    def _listed_above(self, label: str) -> str | None:
        """The nearest class above a path or a code that goes deeper than the list does."""
        steps = split_path(label, self._path_separator)
        for length in range(len(steps) - 1, 0, -1):
            if id := super().match(self._path_separator.join(steps[:length])):
                return id
        if (symbol := patent_symbols.parse(label)) and symbol.group:
            above = map(super().match, map(str, reversed(symbol.ancestors)))
            return next(filter(None, above), None)
        if _ONE_CODE.fullmatch(label) and self._nesting:
            return self._nesting.parent_of(label)
        return None

    @cached_property
    def _nesting(self) -> CodeNesting | None:
        """None unless the list's codes extend their parents', or 123 would pass for part of 12."""
        whole = self._cut.whole
        nesting = CodeNesting(whole.ids)
        lower = whole.ids[whole.level_sizes[0] :]
        if not lower:
            return nesting if len(set(map(len, whole.ids))) == 1 else None
        sample = lower[:: 1 + len(lower) // _SAMPLED_CLASSES]
        agreeing = sum(
            whole.numbers.get(nesting.parent_of(id)) in whole.distances_up(whole.number(id))
            for id in sample
        )
        return nesting if 2 * agreeing > len(sample) else None


def matcher_for(
    taxonomy: Taxonomy, path_separator: str | None = None, remembers: bool = True
) -> LabelMatcher:
    """The matcher for a model's taxonomy, which may have been cut."""
    kind = LabelMatcher if taxonomy.depth is None else CutMatcher
    return kind(taxonomy, path_separator, remembers)

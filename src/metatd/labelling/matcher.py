"""Finding the class that a label means: by id, URI, name or path."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable

from metatd.core.caching import cached_property
from metatd.core.errors import quote, some
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import PATH_SEPARATOR, column_key, split_path

_NEARBY = 200


def _index(keys: Iterable[str]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for number, key in enumerate(keys):
        if key:
            index.setdefault(key, []).append(number)
    return index


def _digits(id: str) -> str:
    """What is left of a code after a spreadsheet or a typist has had it."""
    return re.sub(r"\W", "", id).strip("0").casefold()


class LabelMatcher:
    def __init__(self, taxonomy: Taxonomy, path_separator: str | None = None) -> None:
        self._taxonomy = taxonomy
        self._separator = path_separator or PATH_SEPARATOR
        self._found: dict[str, str | None] = {}

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _index(map(column_key, self._taxonomy.ids))

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return _index(map(column_key, self._taxonomy.names))

    @cached_property
    def _by_uri(self) -> dict[str, list[int]]:
        return _index(uri.partition("://")[2] or uri for uri in self._taxonomy.uris)

    def match(self, label: str) -> str | None:
        """The id of the one class that fits, if there is one."""
        if label in self._taxonomy.numbers:
            return label
        if label not in self._found:
            fitting = self._fitting(label)
            self._found[label] = self._taxonomy.ids[fitting[0]] if len(fitting) == 1 else None
        return self._found[label]

    def _fitting(self, label: str) -> list[int]:
        key = column_key(label)
        if "://" in label:
            uri = label.strip("<>")
            by_uri = self._by_uri.get(uri.partition("://")[2]) or self._by_id.get(column_key(uri))
            last = re.split(r"[/#]", uri.rstrip("/"))[-1]
            return by_uri or ([] if self._by_uri else self._by_id.get(column_key(last), []))
        code, _, name = key.partition(" ")
        coded = set(self._by_id.get(code.rstrip(":"), ())) & set(
            self._by_name.get(name.lstrip("-: "), ())
        )
        return (
            self._by_id.get(key) or self._by_name.get(key) or list(coded) or self._at_end_of(label)
        )

    def _at_end_of(self, path: str) -> list[int]:
        parts = split_path(path, self._separator)
        reached: set[int] = set()
        for depth, key in enumerate(map(column_key, parts)):
            named = {*self._by_id.get(key, ()), *self._by_name.get(key, ())}
            # The top of a path may lie anywhere, and a padded one repeats its last class.
            below = {
                n
                for n in named
                if not depth or reached.intersection(self._taxonomy.parent_lists[n])
            }
            reached = below or named & reached
        return sorted(reached) if len(parts) > 1 else []

    @cached_property
    def _sorted_ids(self) -> list[str]:
        return sorted(self._taxonomy.ids)

    def advice(self, label: str) -> str:
        """Why a label fits no class, or which ids are nearest to it."""
        ids = self._taxonomy.ids
        if fitting := self._fitting(label):
            return f"{quote(label)} could be any of {some(ids[number] for number in fitting)}"
        place = bisect_left(self._sorted_ids, label)
        nearby = self._sorted_ids[max(0, place - _NEARBY) : place + _NEARBY]
        digits = _digits(label)
        nearest = [id for id in ids if digits and _digits(id) == digits][:3]
        nearest += difflib.get_close_matches(label[:200], nearby, 3, 0.5)
        nearest = list(dict.fromkeys(nearest))[:3]
        return quote(label) + (f" (nearest: {some(nearest)})" if nearest else "")

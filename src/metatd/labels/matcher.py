"""Finding the class that a label means: by id, URI, name or path."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from metatd.core.caching import cached_property
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data import patent_symbols
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import PATH_SEPARATOR, column_key, is_filler, split_path

log = get_logger(__name__)

_NEARBY_IDS = 200  # On each side in sorted order. Only these are searched for a similar id.
_WHOLE_FLOAT = re.compile(r"^(\d+)\.0+$")
_CHECK_DIGIT = re.compile(r"(\d{6,})-\d")


def _index(keys: Iterable[str]) -> dict[str, list[int]]:
    """From each key to the numbers of the classes that have it."""
    index: dict[str, list[int]] = {}
    for node, key in enumerate(keys):
        if key:
            index.setdefault(key, []).append(node)
    return index


def _without_marks_or_zeros(id: str) -> str:
    """What is left of a code after a spreadsheet or a typist has changed it."""
    return re.sub(r"\W", "", id).strip("0").casefold()


def _last_segment(uri: str) -> str:
    return re.split(r"[/#]", uri.rstrip("/"))[-1]


def _short_form(id: str) -> str:
    """An id without its check digit, or the end of one that is a URI. Other ids have none."""
    if checked := _CHECK_DIGIT.fullmatch(id):
        return checked[1]
    return _last_segment(id) if "://" in id else ""


def warn_of_blanks(blanks: ExampleCounter) -> None:
    if blanks.count:
        log.warning(
            f"Took {plural(blanks.count, 'label')} as blank, since the taxonomy has no such "
            f"class: {blanks}."
        )


class LabelMatcher:
    def __init__(
        self, taxonomy: Taxonomy, path_separator: str | None = None, remembers: bool = True
    ) -> None:
        """`remembers` caches every label. That is quicker, but the cache grows without limit."""
        self._taxonomy = taxonomy
        self._separator = path_separator or PATH_SEPARATOR
        self._remembers = remembers
        self._cache: dict[str, str | None] = {}
        self._deprecated_matcher: LabelMatcher | None = None
        if taxonomy.deprecated:
            self._deprecated_matcher = LabelMatcher(taxonomy.deprecated, path_separator, remembers)
        # For each label met so far that means a deprecated concept, that concept's id.
        self.deprecated: dict[str, str] = {}

    @cached_property
    def _by_id(self) -> dict[str, list[int]]:
        return _index(map(column_key, self._taxonomy.ids))

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        return _index(map(column_key, self._taxonomy.names))

    @cached_property
    def _by_uri(self) -> dict[str, list[int]]:
        return _index(uri.partition("://")[2] or uri for uri in self._taxonomy.uris)

    @cached_property
    def _by_other_code(self) -> dict[str, list[int]]:
        """By notation, or else by the short form of the id."""
        codes = zip(self._taxonomy.notation_list, self._taxonomy.ids, strict=True)
        return _index(column_key(notation or _short_form(id)) for notation, id in codes)

    @cached_property
    def _by_patent_group(self) -> dict[str, list[int]]:
        return _index(map(patent_symbols.canonical_group, self._taxonomy.ids))

    @cached_property
    def _has_dots(self) -> bool:
        return any("." in id for id in self._taxonomy.ids)

    def match(self, label: str) -> str | None:
        """The id of the one class that fits, or that replaces the deprecated concept that does."""
        taxonomy = self._taxonomy
        if label in taxonomy.numbers:
            return label
        if label in self._cache:
            return self._cache[label]
        nodes = [] if label in taxonomy.successors else self._candidates(label)
        ids = [taxonomy.ids[node] for node in nodes]
        if not ids and self._deprecated_matcher:
            deprecated_id = self._deprecated_matcher.match(label)
            if deprecated_id:
                self.deprecated[label] = deprecated_id
                ids = taxonomy.successors[deprecated_id]
        id = ids[0] if len(ids) == 1 else None
        if self._remembers:
            self._cache[label] = id
        return id

    def is_blank(self, label: str) -> bool:
        """`NA` is a code in some lists, and in all others it stands for no label."""
        return is_filler(label) and self.match(label) is None and label not in self.deprecated

    def resolve_test_labels(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        """Resolves the labels of test documents.

        A label that fits no class stays as it is written, and so counts against the model.
        """
        blanks = ExampleCounter()
        for batch in batches:
            resolved = []
            for row, labels in zip(batch.rows, batch.labels, strict=True):
                ids = []
                for label in labels:
                    if self.is_blank(label):
                        blanks.add(f"{quote(label)} in row {row} of {batch.origin}")
                    else:
                        ids.append(self.match(label) or label)
                resolved.append(tuple(dict.fromkeys(ids)))
            labelled = batch.relabelled(resolved)
            if len(labelled):
                yield labelled
        warn_of_blanks(blanks)
        self.report_replacements()
        if unreplaced := [label for label in self.deprecated if self.match(label) is None]:
            examples = ExampleCounter(len(unreplaced), list(map(self.advice, unreplaced[:5])))
            log.warning(f"The model never suggests a deprecated concept: {examples}.")

    def report_replacements(self) -> None:
        replaced = ExampleCounter()
        for label in self.deprecated:
            if id := self.match(label):
                replaced.add(f"{quote(label)} is now {quote(id)}")
        if replaced.count:
            log.info(f"Replaced {plural(replaced.count, 'deprecated label')}: {replaced}.")

    def _candidates(self, label: str) -> list[int]:
        """The classes that a label could mean, by the first way of matching that finds any."""
        if "://" in label:
            return self._with_uri(label.strip("<>"))
        key = column_key(label)
        return (
            self._by_id.get(key)
            or self._by_name.get(key)
            or self._with_id_and_name(key)
            or self._at_end_of_path(label)
            or self._by_other_code.get(key)
            or self._with_patent_group(label)
            # A data frame writes 101.0 for 101. Where codes have dots, that could be a class.
            or ([] if self._has_dots else self._by_id.get(_WHOLE_FLOAT.sub(r"\1", key), []))
        )

    def _with_uri(self, uri: str) -> list[int]:
        """The scheme does not matter. In a taxonomy without URIs, the last segment may be an id."""
        nodes = self._by_uri.get(uri.partition("://")[2]) or self._by_id.get(column_key(uri))
        if not nodes and not self._by_uri:
            nodes = self._by_id.get(column_key(_last_segment(uri)))
        return nodes or []

    def _with_patent_group(self, label: str) -> list[int]:
        """In any spelling. Databases also write a main group as `A01B 1`, without its `/00`."""
        group = patent_symbols.canonical_group(label) or patent_symbols.canonical_group(
            f"{label}/00"
        )
        return self._by_patent_group.get(group, []) if group else []

    def _with_id_and_name(self, key: str) -> list[int]:
        """As in `01 Crops`, `01: Crops` or `01 - Crops`."""
        id, _, name = key.partition(" ")
        with_id = set(self._by_id.get(id.rstrip(":"), ()))
        with_name = set(self._by_name.get(name.lstrip("-: "), ()))
        return list(with_id & with_name)

    def _at_end_of_path(self, path: str) -> list[int]:
        """Each step is an id or a name, and the first need not be a top class."""
        steps = split_path(path, self._separator)
        if len(steps) < 2:
            return []
        parent_lists = self._taxonomy.parent_lists
        reached = self._with_id_or_name(steps[0])
        for depth in range(1, len(steps)):
            named = self._with_id_or_name(steps[depth])
            children = {node for node in named if reached.intersection(parent_lists[node])}
            if children:
                reached = children
            elif not all(map(is_filler, steps[depth:])):
                reached &= named  # A path may be padded by repeating its last class.
        return sorted(reached)

    def _with_id_or_name(self, text: str) -> set[int]:
        key = column_key(text)
        return {*self._by_id.get(key, ()), *self._by_name.get(key, ())}

    @cached_property
    def _sorted_ids(self) -> list[str]:
        return sorted(self._taxonomy.ids)

    def advice(self, label: str) -> str:
        """The label in quotes, with why it fits no class or which ids are nearest to it."""
        if label in self.deprecated:
            if successors := self._taxonomy.successors[self.deprecated[label]]:
                return f"{quote(label)} is deprecated and was split into {quote_list(successors)}"
            return f"{quote(label)} is deprecated and has no replacement"
        if nodes := self._candidates(label):
            ids = (self._taxonomy.ids[node] for node in nodes)
            return f"{quote(label)} could be any of {quote_list(ids)}"
        if nearest := self._nearest_ids(label):
            return f"{quote(label)} (nearest: {quote_list(nearest)})"
        return quote(label)

    def _nearest_ids(self, label: str) -> list[str]:
        nearest = []
        if core := _without_marks_or_zeros(label):
            nearest = [id for id in self._taxonomy.ids if _without_marks_or_zeros(id) == core]
        position = bisect_left(self._sorted_ids, label)
        nearby = self._sorted_ids[max(0, position - _NEARBY_IDS) : position + _NEARBY_IDS]
        nearest += difflib.get_close_matches(label[:200], nearby, n=3, cutoff=0.5)
        return list(dict.fromkeys(nearest))[:3]

"""Finding the class that a label means: by id, URI, name or path."""

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from metatd.core.caching import cached_property
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.data.documents import Documents
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import PATH_SEPARATOR, column_key, is_filler, split_path

log = get_logger(__name__)

_NEARBY = 200
_WITH_POINT = re.compile(r"^(\d+)\.0+$")
_CHECK_DIGIT = re.compile(r"(\d{6,})-\d")


def _index(keys: Iterable[str]) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for number, key in enumerate(keys):
        if key:
            index.setdefault(key, []).append(number)
    return index


def digits_of(id: str) -> str:
    """What is left of a code after a spreadsheet or a typist has had it."""
    return re.sub(r"\W", "", id).strip("0").casefold()


def _last_part(uri: str) -> str:
    return re.split(r"[/#]", uri.rstrip("/"))[-1]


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
        """One that `remembers` each label is quicker on a file, but grows without end."""
        self._taxonomy, self._remembers = taxonomy, remembers
        self._separator = path_separator or PATH_SEPARATOR
        self._found: dict[str, str | None] = {}
        self._deprecated = taxonomy.deprecated and LabelMatcher(
            taxonomy.deprecated, path_separator, remembers
        )
        self.deprecated: dict[
            str, str
        ] = {}  # The labels met that mean such a concept, with its id.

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
        """By notation, by the end of an id that is a URI, or by an id without its check digit."""

        def short(id: str) -> str:
            checked = _CHECK_DIGIT.fullmatch(id)
            return checked[1] if checked else _last_part(id) if "://" in id else ""

        codes = zip(self._taxonomy.notation_list, self._taxonomy.ids, strict=True)
        return _index(column_key(notation or short(id)) for notation, id in codes)

    @cached_property
    def _has_dots(self) -> bool:
        return any("." in id for id in self._taxonomy.ids)

    def match(self, label: str) -> str | None:
        """The id of the one class that fits, or that replaces the deprecated concept that does."""
        taxonomy = self._taxonomy
        if label in taxonomy.numbers:
            return label
        if label in self._found:
            return self._found[label]
        fitting = [] if label in taxonomy.successors else self._fitting(label)
        ids = [taxonomy.ids[number] for number in fitting]
        if not ids and self._deprecated and (gone := self._deprecated.match(label)):
            self.deprecated[label], ids = gone, taxonomy.successors[gone]
        found = ids[0] if len(ids) == 1 else None
        if self._remembers:
            self._found[label] = found
        return found

    def is_blank(self, label: str) -> bool:
        """`NA` is a code in some lists, and in all others it stands for no label."""
        return is_filler(label) and self.match(label) is None and label not in self.deprecated

    def test_labels(self, batches: Iterable[Documents]) -> Iterator[Documents]:
        """Documents to measure on: a label that fits no class stays as written, to be missed."""
        blanks = ExampleCounter()
        for batch in batches:
            kept = []
            for row, labels in zip(batch.rows, batch.labels, strict=True):
                for label in filter(self.is_blank, labels):
                    blanks.add(f"{quote(label)} in row {row} of {batch.origin}")
                ids = (self.match(x) or x for x in labels if not self.is_blank(x))
                kept.append(tuple(dict.fromkeys(ids)))
            if len(labelled := batch.relabelled(kept)):
                yield labelled
        warn_of_blanks(blanks)
        self.report_replacements()
        if lost := [label for label in self.deprecated if self.match(label) is None]:
            shown = ExampleCounter(len(lost), [self.advice(label) for label in lost[:5]])
            log.warning(f"The model never suggests a deprecated concept: {shown}.")

    def report_replacements(self) -> None:
        if moved := [(x, id) for x in self.deprecated if (id := self.match(x))]:
            shown = ExampleCounter(
                len(moved), [f"{quote(x)} is now {quote(id)}" for x, id in moved[:5]]
            )
            log.info(f"Replaced {plural(len(moved), 'deprecated label')}: {shown}.")

    def _fitting(self, label: str) -> list[int]:
        key = column_key(label)
        if "://" in label:
            uri = label.strip("<>")
            by_uri = self._by_uri.get(uri.partition("://")[2]) or self._by_id.get(column_key(uri))
            last = _last_part(uri)
            return by_uri or ([] if self._by_uri else self._by_id.get(column_key(last), []))
        code, _, name = key.partition(" ")
        coded = set(self._by_id.get(code.rstrip(":"), ())) & set(
            self._by_name.get(name.lstrip("-: "), ())
        )
        return (
            self._by_id.get(key)
            or self._by_name.get(key)
            or list(coded)
            or self._at_end_of(label)
            or self._by_other_code.get(key)
            # A data frame writes 101.0 for 101. Where codes have dots, that could be a class.
            or ([] if self._has_dots else self._by_id.get(_WITH_POINT.sub(r"\1", key), []))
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
            if below or not (depth and all(map(is_filler, parts[depth:]))):
                reached = below or named & reached
        return sorted(reached) if len(parts) > 1 else []

    @cached_property
    def _sorted_ids(self) -> list[str]:
        return sorted(self._taxonomy.ids)

    def advice(self, label: str) -> str:
        """Why a label fits no class, or which ids are nearest to it."""
        ids = self._taxonomy.ids
        if label in self.deprecated:
            successors = self._taxonomy.successors[self.deprecated[label]]
            fate = (
                f"was split into {quote_list(successors)}" if successors else "has no replacement"
            )
            return f"{quote(label)} is deprecated and {fate}"
        if fitting := self._fitting(label):
            return f"{quote(label)} could be any of {quote_list(ids[number] for number in fitting)}"
        place = bisect_left(self._sorted_ids, label)
        nearby = self._sorted_ids[max(0, place - _NEARBY) : place + _NEARBY]
        digits = digits_of(label)
        nearest = [id for id in ids if digits and digits_of(id) == digits][:3]
        nearest += difflib.get_close_matches(label[:200], nearby, 3, 0.5)
        nearest = list(dict.fromkeys(nearest))[:3]
        return quote(label) + (f" (nearest: {quote_list(nearest)})" if nearest else "")

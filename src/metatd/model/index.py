"""Texts whose answer is settled: the entries of a coding index, and those that cannot be coded."""

import re
from collections.abc import Sequence
from dataclasses import field

import numpy as np
import xxhash
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.core.ndarrays import Hashes, Offsets
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.features.alphabet import Alphabet, installed_alphabet

log = get_logger(__name__)

_BETWEEN_DIGITS = re.compile(r" (?<=\d ) *(?=\d)")  # 1.5 is not 15.


def keys_of(plain: Sequence[str]) -> Hashes:
    """Equal for texts that differ only in case, spacing and punctuation. See `Alphabet.plain`."""
    squeezed = (_BETWEEN_DIGITS.sub(".", text).replace(" ", "") for text in plain)
    hashes = [xxhash.xxh3_64_intdigest(text.encode(errors="replace")) for text in squeezed]
    return np.array(hashes, np.uint64)


class ExactMatchTable(Component):
    alphabet: Alphabet
    keys: Hashes  # Ascending.

    def find(self, texts: Texts) -> Offsets:
        """Each text's place in `keys`, or -1."""
        if not len(self.keys):
            return np.full(len(texts), -1)
        wanted = keys_of(self.alphabet.plain(texts.joined()))
        places = np.minimum(self.keys.searchsorted(wanted), len(self.keys) - 1)
        return np.where(self.keys[places] == wanted, places, -1)


class Uncodable(Component):
    number: int  # Of the class that stands for "no code".
    exact_matches: ExactMatchTable  # Of the training rows that had it.


class Index(Component):
    utf8: NDArray[np.uint8]  # The entries, one to a line.
    labels: CsrPattern
    exact_matches: ExactMatchTable  # Of the entries that are not ambiguous.
    entries: Offsets  # One for each of those.
    # By entry, the codes that it had in its file, where people have since decided otherwise.
    replaced: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ensure(
            np.count_nonzero(self.utf8 == ord("\n")) == len(self.labels) - 1, "an entry has no code"
        )
        ensure(len(self.entries) == len(self.exact_matches.keys), "a wording has no entry")
        ensure(
            np.all((self.entries >= 0) & (self.entries < len(self.labels))), "an entry is missing"
        )

    @classmethod
    def of(cls, entries: Documents, taxonomy: Taxonomy, multi_label: bool) -> "Index":
        assert isinstance(entries.content, Texts)
        texts, alphabet = (
            [" ".join(t.split()) for t in entries.content.joined()],
            installed_alphabet(),
        )
        keys, firsts, places = np.unique(keys_of(alphabet.plain(tuple(texts))), True, True)
        codes: list[set[frozenset[str]]] = [set() for _ in keys]
        for place, own in zip(places.tolist(), entries.labels, strict=True):
            codes[place] |= {frozenset(own)} if multi_label else {frozenset([id]) for id in own}
        clear, ambiguous = np.array([len(own) == 1 for own in codes]), ExampleCounter()
        for place in np.flatnonzero(~clear).tolist():
            ids, first = sorted(frozenset[str]().union(*codes[place])), firsts[place]
            ambiguous.add(
                f"{quote(texts[first])} (row {entries.rows[first]}) has {quote_list(ids)}"
            )
        if ambiguous.count:
            log.warning(
                f"The index gives {plural(ambiguous.count, 'entry', 'entries')} more than one "
                f"code, so the model decides there: {ambiguous}."
            )
        labels = CsrPattern.of(
            [list(map(taxonomy.number, own)) for own in entries.labels], len(taxonomy)
        )
        utf8 = np.frombuffer("\n".join(texts).encode(errors="replace"), np.uint8)
        return cls(
            utf8, labels, ExactMatchTable(alphabet, keys[clear]), firsts[clear].astype(np.int64)
        )

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(self.utf8.tobytes().decode(errors="replace").split("\n"))

    def documents(self, taxonomy: Taxonomy) -> Documents:
        """The entries as they were given, so that a decision that is undone leaves no trace."""
        entries = [
            (text, tuple(taxonomy.ids[number] for number in numbers))
            for text, numbers in zip(self.texts, self.labels.tolists(), strict=True)
            if text not in self.replaced
        ]
        entries += [(text, tuple(labels)) for text, labels in self.replaced.items()]
        texts, labels = zip(*entries, strict=True)
        return Documents(Texts((texts,)), labels, "the model's index", range(1, len(labels) + 1))

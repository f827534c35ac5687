"""A coding index: texts whose codes are settled."""

from collections.abc import Sequence
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.messages import ExampleCounter, get_logger, plural, quote, quote_list
from metatd.core.ndarrays import Bools, Offsets
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.features.alphabet import installed_alphabet
from metatd.model.exact_match import ExactMatchTable, keys_of
from metatd.model.override import Override
from metatd.model.uncodable import UNCODABLE, Uncodable, means_uncodable

log = get_logger(__name__)


class Index(Component):
    utf8: NDArray[np.uint8]  # The entries, one to a line.
    labels: CsrPattern  # By entry.
    exact_matches: ExactMatchTable  # The wordings that are not ambiguous.
    entries: Offsets  # For each of those wordings, an entry that has it.
    # By entry, the codes that it had in its file, where people have since decided otherwise.
    replaced: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        line_breaks = np.count_nonzero(self.utf8 == ord("\n"))
        ensure(line_breaks == len(self.labels) - 1, "an entry has no code")
        ensure(len(self.entries) == len(self.exact_matches.keys), "a wording has no entry")
        exists = (self.entries >= 0) & (self.entries < len(self.labels))
        ensure(np.all(exists), "an entry is missing")

    @classmethod
    def of(cls, entries: Documents, taxonomy: Taxonomy, multi_label: bool) -> "Index":
        texts = [" ".join(text.split()) for text in entries.require_texts("An index").joined()]
        alphabet = installed_alphabet()
        keys, first_entries, wording_of_entry = np.unique(
            keys_of(alphabet.plain(tuple(texts))), return_index=True, return_inverse=True
        )

        # By wording, the different answers that its entries give. An answer is a set of ids.
        answers: list[set[frozenset[str]]] = [set() for _ in keys]
        for wording, ids in zip(wording_of_entry.tolist(), entries.labels, strict=True):
            if multi_label:
                answers[wording].add(frozenset(ids))
            else:
                answers[wording].update(frozenset([id]) for id in ids)
        is_clear = np.array([len(different) == 1 for different in answers])

        ambiguous = ExampleCounter()
        for wording in np.flatnonzero(~is_clear).tolist():
            entry = first_entries[wording]
            codes = quote_list(sorted({id for answer in answers[wording] for id in answer}))
            ambiguous.add(f"{quote(texts[entry])} (row {entries.rows[entry]}) has {codes}")
        if ambiguous.count:
            log.warning(
                f"The index gives {plural(ambiguous.count, 'entry', 'entries')} more than one "
                f"code, so the model decides there: {ambiguous}."
            )

        labels = [list(map(taxonomy.number, ids)) for ids in entries.labels]
        return cls(
            utf8=np.frombuffer("\n".join(texts).encode(errors="replace"), np.uint8),
            labels=CsrPattern.of(labels, len(taxonomy)),
            exact_matches=ExactMatchTable(alphabet, keys[is_clear]),
            entries=first_entries[is_clear].astype(np.int64),
        )

    def fill_overrides(
        self,
        overrides: list[Override | None],
        texts: Texts,
        scopes: Sequence[Bools | None],
        uncodable: Uncodable | None,
    ) -> None:
        """Gives its entry's codes to each text that has no override, if its scope allows them."""
        wordings = self.exact_matches.find(texts)
        rows = np.flatnonzero(wordings >= 0)
        labels_by_row = self.labels.take(self.entries[wordings[rows]]).tolists()
        for row, labels in zip(rows.tolist(), labels_by_row, strict=True):
            scope = scopes[row]
            if overrides[row] is None and (scope is None or scope[labels].all()):
                status = UNCODABLE if means_uncodable(labels, uncodable) else "auto"
                overrides[row] = Override("index", tuple(labels), status)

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

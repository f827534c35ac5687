"""What is kept of the training documents as they stream past, besides their terms."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, compress

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Floats, Hashes, Offsets, offsets_of
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Content, Documents, Texts, excerpt
from metatd.data.taxonomy import Taxonomy
from metatd.features.configs import are_long
from metatd.features.copies import Sketches
from metatd.features.field_values import FieldValues
from metatd.io.cells import column_key
from metatd.labels.resolver import LabelResolver
from metatd.model.seen_rows import row_hashes
from metatd.training.label_descriptions import name_documents, stand_in_documents
from metatd.training.sample import Sample

# With fewer coded rows, the index's entries are held out too, to have enough to learn from.
# Not beside long texts, though, which they are nothing like.
_ENOUGH_ROWS = 500
# The weights' mean is brought between these, since the SVMs' C was chosen for rows that weigh 1.
_MEAN_WEIGHT = (1.0, 4.0)


class LabelStore:
    """Keeps millions of documents' labels compactly until the taxonomy is settled."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._labels, self._sizes = array("i"), array("i")

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, batch: Documents) -> None:
        numbers, labels = self.numbers, chain.from_iterable(batch.labels)
        self._sizes.extend(map(len, batch.labels))
        self._labels.extend([numbers.setdefault(label, len(numbers)) for label in labels])

    def lists(self, taxonomy: Taxonomy) -> CsrPattern:
        classes = np.array([taxonomy.numbers[label] for label in self.numbers], np.int32)
        offsets = offsets_of(np.array(self._sizes, np.int32))
        given = CsrPattern(offsets, classes[np.array(self._labels, np.int32)], len(taxonomy))
        return CsrPattern.from_keys(given.keys(), len(self), len(taxonomy))


@dataclass
class CorpusBuilder:
    """The coded rows, the index, the development rows and the names, one batch after another."""

    resolver: LabelResolver
    sample: Sample
    excerpts: list[str] | None
    fields: dict[str, list[FieldValues]]
    refits: bool
    store: LabelStore = field(default_factory=LabelStore)
    sketches: Sketches = field(default_factory=Sketches)
    entries: Documents | None = None  # Of the index, with their classes.
    entry_texts: Texts | None = None  # By row.
    uncodable_texts: dict[int, str] = field(default_factory=dict)  # By row.
    uncounted_batches: set[int] = field(default_factory=set)  # They add nothing to the vocabulary.
    row_hashes: list[Hashes] = field(default_factory=list)  # By batch.
    machine_rows: list[int] = field(default_factory=list)  # Those whose labels no person gave.
    stand_ins: int = 0
    coded_size: int = 0
    training_size: int = 0  # With the index.
    development_size: int = 0
    _weights: list[tuple[int, Floats]] = field(default_factory=list)  # With the first row of each.
    _groups: list[tuple[int, Offsets]] = field(default_factory=list)
    _group_numbers: dict[str, int] = field(default_factory=lambda: {"": -1})

    def contents(
        self,
        batches: Iterable[Documents] | None,
        development: Iterable[Documents] | None,
        index: Documents | None,
        with_names: bool,
    ) -> Iterator[Content]:
        count, columns, long = 0, 1, False
        for batch in self.resolver.resolve(batches or ()):
            count += 1
            columns = len(batch.content.columns) if isinstance(batch.content, Texts) else 0
            if count == 1 and isinstance(batch.content, Texts):
                long = are_long(batch.content)
            yield self._taken(batch)
        self.coded_size = len(self.store)
        if batches is not None and not self.coded_size:
            raise InputError("There are no labelled documents to train on.")
        if index is not None:
            if not columns:
                raise InputError("An index needs text, and these documents are numbered features.")
            self.entries = entries = Documents.join(self.resolver.resolve([index]))
            # An entry with two codes is two rows, or it would make this a model of several labels.
            single = entries.take(
                np.repeat(np.arange(len(entries)), list(map(len, entries.labels)))
            )
            assert isinstance(single.content, Texts)
            self.entry_texts = single.content
            labels = [(id,) for own in entries.labels for id in own]
            for batch in replace(
                single, content=single.content.in_columns(columns), labels=labels
            ).batches():
                count += 1
                yield self._taken(batch, sampled=self.coded_size < _ENOUGH_ROWS and not long)
        self.training_size = len(self.store)
        if development is not None:
            self.sample.restart()
            for batch in self.resolver.resolve(development):
                if not self.refits:  # Then the model owes nothing to these rows, not even its IDF.
                    self.uncounted_batches.add(count)
                count += 1
                yield self._taken(batch)
            self.development_size = len(self.store) - self.training_size
            if not self.development_size:
                raise InputError("The development set has no labelled documents.")
        if with_names and columns and (len(self.store) or self.resolver.given):
            taxonomy, labels_used = self.resolver.taxonomy(), set(self.store.numbers)
            for batch in name_documents(taxonomy, labels_used, len(self.store)).batches():
                count += 1
                self.store.add(batch)
                yield batch.content
            for number, batch in enumerate(
                stand_in_documents(taxonomy, labels_used).batches(), count
            ):
                self.stand_ins += len(batch)
                self.uncounted_batches.add(number)
                self.store.add(batch)
                yield batch.content
        if not len(self.store):
            raise InputError(
                "There are no documents. Only meta-plus and beam can do without them, "
                "and only on a taxonomy with names."
            )

    def _taken(self, batch: Documents, sampled: bool = True) -> Content:
        content, first = batch.content, len(self.store)
        self.store.add(batch)
        self.sketches.add(content)
        self.row_hashes.append(row_hashes(batch))
        if sampled:
            # A model agrees with its forerunner's answers too often for those to measure it.
            self.sample.add(content, barred=batch.by_machine)
        else:
            self.sample.pass_over(len(content))
        self.machine_rows += compress(range(first, len(self.store)), batch.by_machine or ())
        if batch.weights is not None:
            self._weights.append((first, np.array(batch.weights, np.float32)))
        if batch.groups is not None:
            numbers = self._group_numbers
            own = [numbers.setdefault(column_key(group), len(numbers)) for group in batch.groups]
            self._groups.append((first, np.array(own, np.int64)))
        if not isinstance(content, Texts):
            if self.excerpts is not None:
                raise InputError("Only texts can be kept as examples, not numbered features.")
            return content
        for name, parts in self.fields.items():
            parts.append(FieldValues.of(content.extra_column(name)))
        if self.excerpts is not None:
            self.excerpts += map(excerpt, content.joined())
        if self.resolver.uncodable:
            rows = enumerate(zip(content.joined(), batch.labels, strict=True), first)
            self.uncodable_texts |= {
                n: text for n, (text, own) in rows if own == (self.resolver.uncodable,)
            }
        return content

    def weights(self) -> Floats | None:
        """Of every document. One that came without a weight has 1, after the others' scaling."""
        if not self._weights:
            return None
        weights = np.ones(self.training_size + self.development_size, np.float32)
        mean = np.concatenate([own for _, own in self._weights]).mean(dtype=float)
        for first, own in self._weights:
            weights[first : first + len(own)] = own * (np.clip(mean, *_MEAN_WEIGHT) / mean)
        return np.maximum(weights, 1e-6)

    def groups(self) -> Offsets | None:
        """Of every document. One that came without a group has a negative one of its own."""
        if len(self._group_numbers) == 1:
            return None
        groups = -1 - np.arange(self.training_size + self.development_size)
        for first, own in self._groups:
            np.copyto(groups[first : first + len(own)], own, where=own >= 0)
        return groups

"""What is kept of the training documents as they stream past, besides their terms."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from metatd.core.errors import InputError
from metatd.core.ndarrays import Doubles, Floats, Indices, Offsets, offsets_of
from metatd.core.sparse import CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, Texts, excerpt, texts_of
from metatd.data.taxonomy import Taxonomy
from metatd.features.configs import are_long
from metatd.features.field_values import FieldValues
from metatd.io.cells import column_key
from metatd.labels.resolver import LabelResolver
from metatd.training.label_descriptions import description_documents, name_documents
from metatd.training.methods import METHODS, methods_that
from metatd.training.options import Options
from metatd.training.row_roles import RowRoles

SAMPLE_SIZE = 24_000
# With fewer coded rows, the index's entries are held out too, to have enough to learn from.
# Not beside long texts, though, which they are nothing like.
_ENOUGH_ROWS = 500
# The weights' mean is brought between these, since the SVMs' C was chosen for rows that weigh 1.
_MEAN_WEIGHT = (1.0, 4.0)


class LabelStore:
    """Keeps millions of documents' labels compactly until the taxonomy is settled."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._labels = array("i")
        self._sizes = array("i")

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, batch: Documents) -> None:
        numbers = self.numbers
        labels = chain.from_iterable(batch.labels)
        self._sizes.extend(map(len, batch.labels))
        self._labels.extend([numbers.setdefault(label, len(numbers)) for label in labels])

    def as_classes(self, taxonomy: Taxonomy) -> CsrPattern:
        """By row, its classes in ascending order."""
        classes = np.array([taxonomy.numbers[label] for label in self.numbers], np.int32)
        offsets = offsets_of(np.array(self._sizes, np.int32))
        unsorted = CsrPattern(offsets, classes[np.array(self._labels, np.int32)], len(taxonomy))
        return CsrPattern.from_keys(unsorted.keys(), len(self), len(taxonomy))


@dataclass(frozen=True)
class Sample:
    """Some documents as they were written."""

    rows: Indices  # Ascending.
    texts: Texts | None = None  # None for numbered features.


class ReservoirSampler:
    """A bounded random sample of a stream. Each row gets a random key, and the lowest keys stay."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self.restart()

    def restart(self) -> None:
        """Forgets the rows so far."""
        self._keys: list[Doubles] = []
        self._parts: list[Sample] = []
        self._highest_key = 1.0

    def add(self, content: Content, first_row: int, excluded: Sequence[bool] | None = None) -> None:
        keys = self._random.random(len(content))
        if excluded is not None:
            keys[np.array(excluded, bool)] = np.inf
        kept = np.flatnonzero(keys <= self._highest_key)
        texts = texts_of(content)
        rows = (first_row + kept).astype(np.int32)
        self._keys.append(keys[kept])
        self._parts.append(Sample(rows, None if texts is None else texts.take(kept)))
        if sum(map(len, self._keys)) > 2 * SAMPLE_SIZE:
            self._shrink()

    def sample(self) -> Sample:
        if not self._parts:
            return Sample(np.zeros(0, np.int32))
        self._shrink()
        return self._parts[0]

    def _shrink(self) -> None:
        """Joins the parts into one, of at most SAMPLE_SIZE rows."""
        keys = np.concatenate(self._keys)
        if len(keys) > SAMPLE_SIZE:
            self._highest_key = np.sort(keys)[SAMPLE_SIZE - 1]
        kept = np.flatnonzero(keys <= self._highest_key)
        rows = np.concatenate([part.rows for part in self._parts])
        texts = [part.texts for part in self._parts if part.texts is not None]
        self._keys = [keys[kept]]
        self._parts = [Sample(rows[kept], Texts.join(texts).take(kept) if texts else None)]


class CorpusBuilder:
    """Streams the rows in the order of `RowRoles`. Its attributes are complete once that ends."""

    roles: RowRoles

    def __init__(
        self,
        resolver: LabelResolver,
        columns: Columns,
        options: Options,
        remove_rare_words: Callable[[Documents], Documents] | None = None,
    ) -> None:
        self._remove_rare_words = remove_rare_words
        self._resolver = resolver
        self._options = options
        self.labels = LabelStore()
        self.sampler = ReservoirSampler(options.seed)
        self.fields: dict[str, list[FieldValues]] = {name: [] for name in columns.field}
        self.excerpts: list[str] = []
        self.index_entries: Documents | None = None  # With their classes.
        self.index_texts: Texts | None = None  # One for each of the index's rows.
        self.uncodable_texts: dict[int, str] = {}  # By row.
        self.machine_rows: list[int] = []  # Those whose labels no person gave.
        self.document_batches = 0  # So far. They come before the taxonomy's rows.
        self.uncounted_batches: set[int] = set()  # They add nothing to the vocabulary.
        self._batch_count = 0
        self._text_columns = 1  # 0 for numbered features.
        self._has_long_texts = False
        self._weights: list[tuple[int, Floats]] = []  # By batch, with its first row.
        self._groups: list[tuple[int, Offsets]] = []  # Likewise.
        self._dates: list[tuple[int, Indices]] = []  # Likewise.
        self._group_numbers = {"": -1}

    def contents(
        self,
        batches: Iterable[Documents] | None,
        development: Iterable[Documents] | None,
        index: Documents | None,
    ) -> Iterator[Content]:
        blocks = {
            "coded": self._coded(batches),
            "index": self._index(index),
            "development": self._development(development),
        }
        sizes = {}
        for role, block in blocks.items():
            start = len(self.labels)
            yield from block
            sizes[role] = len(self.labels) - start
        if self._learns_from_names():
            taxonomy = self._resolver.taxonomy()
            labels = set(self.labels.numbers)
            names = name_documents(taxonomy, labels, len(self.labels))
            descriptions = description_documents(taxonomy, labels)
            for batch in names.batches():
                yield self._add_rows(batch)
            for batch in descriptions.batches():
                yield self._add_rows(batch, counted=False)
            sizes |= {"names": len(names), "descriptions": len(descriptions)}
        if not len(self.labels):
            raise InputError(
                f"There are no documents. Only {methods_that(lambda method: method.uses_names)} "
                "can do without them, and only on a taxonomy with names."
            )
        self.roles = RowRoles.of_sizes(**sizes)

    def _coded(self, batches: Iterable[Documents] | None) -> Iterator[Content]:
        for batch in self._resolver.resolve(batches or ()):
            texts = batch.texts
            self._text_columns = 0 if texts is None else len(texts.columns)
            if texts is not None and not self._batch_count:
                self._has_long_texts = are_long(texts)
            yield self._add_documents(batch)
        if batches is not None and not len(self.labels):
            raise InputError("There are no labelled documents to train on.")

    def _index(self, index: Documents | None) -> Iterator[Content]:
        if index is None:
            return
        if not self._text_columns:
            raise InputError("An index needs text, and these documents are numbered features.")
        sampled = len(self.labels) < _ENOUGH_ROWS and not self._has_long_texts
        entries = Documents.join(self._resolver.resolve([index], are_rows=False))
        # An entry with two codes is two rows, or it would make this a model of several labels.
        rows = entries.take(np.repeat(np.arange(len(entries)), list(map(len, entries.labels))))
        self.index_entries = entries
        self.index_texts = rows.require_texts("An index")
        rows = replace(
            rows,
            content=self.index_texts.in_columns(self._text_columns),
            labels=[(id,) for ids in entries.labels for id in ids],
        )
        for batch in rows.batches():
            yield self._add_documents(batch, sampled=sampled, is_public=True)

    def _development(self, batches: Iterable[Documents] | None) -> Iterator[Content]:
        if batches is None:
            return
        start = len(self.labels)
        self.sampler.restart()  # These are the only rows to hold out.
        for batch in self._resolver.resolve(batches, are_rows=False):
            # Without a refit the model owes nothing to these rows, not even its IDF.
            yield self._add_documents(batch, counted=self._options.refit)
        if len(self.labels) == start:
            raise InputError("The development set has no labelled documents.")

    def _learns_from_names(self) -> bool:
        has_classes = bool(len(self.labels) or self._resolver.given_taxonomy)
        return METHODS[self._options.method].uses_names and self._text_columns > 0 and has_classes

    def _add_rows(self, batch: Documents, counted: bool = True) -> Content:
        """Only `counted` rows add to the vocabulary."""
        if not counted:
            self.uncounted_batches.add(self._batch_count)
        self._batch_count += 1
        self.labels.add(batch)
        return batch.content

    def _add_documents(
        self, batch: Documents, counted: bool = True, sampled: bool = True, is_public: bool = False
    ) -> Content:
        """Only `sampled` rows can be held out in a fold."""
        first_row = len(self.labels)
        if sampled:
            # A model agrees with an earlier model's answers too often for those to measure it.
            self.sampler.add(batch.content, first_row, excluded=batch.by_machine)
        if self._remove_rare_words and not is_public:
            batch = self._remove_rare_words(batch)
        content = self._add_rows(batch, counted)
        self.document_batches += 1
        self.machine_rows += compress(range(first_row, len(self.labels)), batch.by_machine or ())
        if batch.weights is not None:
            self._weights.append((first_row, np.array(batch.weights, np.float32)))
        if batch.dates is not None:
            self._dates.append((first_row, np.array(batch.dates, np.int32)))
        if batch.groups is not None:
            numbers = self._group_numbers
            groups = [numbers.setdefault(column_key(name), len(numbers)) for name in batch.groups]
            self._groups.append((first_row, np.array(groups, np.int64)))
        if batch.texts is not None:
            self._keep_from_texts(batch.texts, batch.labels, first_row)
        elif self._options.keep_examples:
            raise InputError("Only texts can be kept as examples, not numbered features.")
        return content

    def _keep_from_texts(
        self, texts: Texts, labels: Sequence[tuple[str, ...]], first_row: int
    ) -> None:
        for name, parts in self.fields.items():
            parts.append(FieldValues.of(texts.extra_column(name)))
        if self._options.keep_examples:
            self.excerpts += map(excerpt, texts.joined())
        if uncodable := self._resolver.uncodable:
            for row, (text, ids) in enumerate(zip(texts.joined(), labels, strict=True), first_row):
                if ids == (uncodable,):
                    self.uncodable_texts[row] = text

    def weights(self) -> Floats | None:
        """By document. One that came without a weight has 1, after the others' scaling."""
        if not self._weights:
            return None
        mean = np.concatenate([part for _, part in self._weights]).mean(dtype=float)
        scale = np.clip(mean, *_MEAN_WEIGHT) / mean
        weights = np.ones(len(self.roles.documents), np.float32)
        for first_row, part in self._weights:
            weights[first_row : first_row + len(part)] = part * scale
        return np.maximum(weights, 1e-6)

    def dates(self) -> Indices | None:
        """By document, as in `Documents`."""
        if not self._dates:
            return None
        dates = np.zeros(len(self.roles.documents), np.int32)
        for first_row, part in self._dates:
            dates[first_row : first_row + len(part)] = part
        return dates

    def groups(self) -> Offsets | None:
        """By document. One that came without a group is alone in a group with a negative number."""
        if len(self._group_numbers) == 1:
            return None
        groups = -1 - np.arange(len(self.roles.documents))
        for first_row, part in self._groups:
            np.copyto(groups[first_row : first_row + len(part)], part, where=part >= 0)
        return groups

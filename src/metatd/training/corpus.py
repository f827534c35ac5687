"""The training documents as a matrix, with their labels as class numbers."""

import logging
from array import array
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

import numpy as np

from metatd.core.arrays import Floats, Indices, Lists, Offsets, Rows, offsets_of
from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE, Content, Documents, Texts, excerpt
from metatd.data.taxonomy import Taxonomy
from metatd.features.encoder import Encoder
from metatd.features.featurizer import Featurizer, fit_featurizer
from metatd.features.schemes import choose_scheme
from metatd.labelling.labeller import Labeller
from metatd.labelling.rows import with_text
from metatd.training.methods import LEARN_FROM_NAMES
from metatd.training.name_documents import name_documents
from metatd.training.options import Options
from metatd.training.sample import Sample
from metatd.tree.candidates import Query

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_ENCODED_AT_ONCE = 1024


@dataclass(frozen=True)
class Corpus:
    """The rows are the training documents, any development documents, and then class names."""

    taxonomy: Taxonomy
    featurizer: Featurizer
    matrix: Rows
    labels: Lists
    columns: Columns
    documents: int
    development_size: int
    sample_rows: Indices  # Of the development documents, if there are any.
    sample: Texts | None
    encoder: Encoder | None
    embeddings: Floats | None
    excerpts: list[str]  # Of each document, if the model is to keep examples.

    @property
    def name_rows(self) -> Indices:
        return np.arange(self.documents, len(self.matrix), dtype=np.int32)

    def with_names(self, rows: Indices) -> Indices:
        return np.concatenate([rows, self.name_rows])

    @cached_property
    def term_documents(self) -> Offsets:
        return self.matrix.column_sizes()

    def only(self, documents: Indices) -> "Corpus":
        """Some of the documents, as vectors alone, with the names."""
        rows = self.with_names(documents)
        taken = self.matrix.take(rows), self.labels.take(rows), self.columns, len(documents)
        return Corpus(self.taxonomy, self.featurizer, *taken, 0, rows[:0], None, None, None, [])

    def query(self, rows: Indices) -> Query:
        """With the documents' texts, if the sample has them all."""
        sampled = self.sample is not None and np.isin(rows, self.sample_rows).all()
        texts = (
            self.sample.take(np.searchsorted(self.sample_rows, rows))
            if self.sample and sampled
            else None
        )
        embeddings = None if self.embeddings is None else self.embeddings[rows]
        return Query(self.matrix.take(rows), texts, None, embeddings, self.featurizer)

    def each_batch(
        self, rows: Indices, work: Callable[[Query], Result], executor: Executor
    ) -> list[Result]:
        # The batches are the same on any number of threads, and so are sums over them.
        parts = np.array_split(rows, 2 * (1 + len(rows) // BATCH_SIZE))
        return list(executor.map(lambda part: work(self.query(part)), parts))


class LabelStore:
    """Keeps millions of documents' labels compactly until the taxonomy is settled."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._labels, self._sizes = array("i"), array("i")

    def __len__(self) -> int:
        return len(self._sizes)

    def strip(self, batches: Iterable[Documents]) -> Iterator[Content]:
        numbers = self.numbers
        for batch in batches:
            self._sizes.extend(map(len, batch.labels))
            labels = chain.from_iterable(batch.labels)
            self._labels.extend([numbers.setdefault(label, len(numbers)) for label in labels])
            yield batch.content

    def lists(self, taxonomy: Taxonomy) -> Lists:
        classes = np.array([taxonomy.numbers[label] for label in self.numbers], np.int32)
        offsets = offsets_of(np.array(self._sizes, np.int32))
        given = Lists(offsets, classes[np.array(self._labels, np.int32)], len(taxonomy))
        return Lists.from_keys(given.keys(), len(self), len(taxonomy))


@dataclass
class _Stream:
    """The training documents, the development documents and the names, one batch after another."""

    labeller: Labeller
    sample: Sample
    excerpts: list[str] | None
    store: LabelStore = field(default_factory=LabelStore)
    development_batches: set[int] = field(default_factory=set)
    training_size: int = 0
    development_size: int = 0

    def contents(
        self,
        batches: Iterable[Documents] | None,
        development: Iterable[Documents] | None,
        with_names: bool,
    ) -> Iterator[Content]:
        count = 0
        for content in self._labelled(batches or ()):
            count, with_names = count + 1, with_names and isinstance(content, Texts)
            yield content
        self.training_size = len(self.store)
        if batches is not None and not self.training_size:
            raise InputError("There are no labelled documents to train on.")
        if development is not None:
            self.sample.restart()
            for number, content in enumerate(self._labelled(development), count):
                self.development_batches.add(number)
                yield content
            self.development_size = len(self.store) - self.training_size
            if not self.development_size:
                raise InputError("The development set has no labelled documents.")
        if with_names and (len(self.store) or self.labeller.given):
            names = name_documents(self.labeller.taxonomy(), self.store.numbers)
            yield from self.store.strip(names.batches())
        if not len(self.store):
            raise InputError(
                "There are no documents. Only meta-plus and beam can do without them, "
                "and only on a taxonomy with names."
            )

    def _labelled(self, batches: Iterable[Documents]) -> Iterator[Content]:
        for content in self.sample.watch(self.store.strip(self.labeller.resolve(batches))):
            if self.excerpts is not None:
                if not isinstance(content, Texts):
                    raise InputError("Only texts can be kept as examples, not numbered features.")
                self.excerpts += map(excerpt, content.joined())
            yield content


def _encoding(
    contents: Iterable[Content], encoder: Encoder, into: list[Floats], executor: Executor
) -> Iterator[Content]:
    for content in contents:
        if not isinstance(content, Texts):
            raise InputError("Embeddings need text, and these documents are numbered features.")
        texts, step = content.joined(), _ENCODED_AT_ONCE
        into += executor.map(
            encoder.encode, (texts[n : n + step] for n in range(0, len(texts), step))
        )
        yield content


def read_corpus(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    labeller: Labeller,
    columns: Columns,
    options: Options,
    executor: Executor,
) -> Corpus:
    """With no `batches` at all, the taxonomy's names are the only documents."""
    stream = _Stream(labeller, Sample(options.seed), [] if options.keep_examples else None)
    batches = None if batches is None else with_text(batches, columns)
    contents = stream.contents(batches, development, options.method in LEARN_FROM_NAMES)
    embeddings: list[Floats] = []
    encoder = None
    if options.embeddings:
        encoder = Encoder.find(options.embeddings, options.embeddings_prefix)
        contents = _encoding(contents, encoder, embeddings, executor)
    first = next(contents)
    scheme = choose_scheme(first, options.features, options.language, options.text_weights)
    log.info(f"Features: {scheme.description}.")
    # Without a final fit the model owes nothing to the development set, not even its IDF.
    ignored = () if options.refit else stream.development_batches
    featurizer, matrix = fit_featurizer(scheme, chain([first], contents), executor, ignored)
    taxonomy = labeller.taxonomy()
    return Corpus(
        taxonomy,
        featurizer,
        matrix,
        stream.store.lists(taxonomy),
        columns,
        stream.training_size + stream.development_size,
        stream.development_size,
        *stream.sample.chosen(),
        encoder,
        np.concatenate(embeddings) if embeddings else None,
        stream.excerpts or [],
    )

"""The training rows as a matrix, with their labels as class numbers, and how they are read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Floats, Hashes, Indices, Integers, Offsets
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE, Documents
from metatd.data.taxonomy import Taxonomy
from metatd.encoders.encoder import Encoded
from metatd.encoders.tuning import Tuner
from metatd.evidence.phrase_learning import PhraseCounts
from metatd.features.copies import Sketches, fingerprints_of
from metatd.features.featurizer import Featurizer
from metatd.features.field_values import FieldValues
from metatd.features.word_runs import WordStore
from metatd.labels.filters import require_some_text
from metatd.labels.resolver import LabelResolver
from metatd.model.seen_rows import SeenRows
from metatd.training.corpus_builder import CorpusBuilder, Sample
from metatd.training.options import Options
from metatd.training.rare_terms import independent_units, rare_word_remover, without_rare_terms
from metatd.training.row_encoding import RowEncoding
from metatd.training.row_roles import RowRoles, is_in, rows_in
from metatd.training.text_pass import read_texts
from metatd.tree.candidates import Query

log = get_logger(__name__)

Result = TypeVar("Result")

_LARGE = 3_000_000  # Entries in the matrix.
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Lookups:
    """What no method learns from, but the finished model keeps in order to look texts up."""

    excerpts: Sequence[str] = ()  # By document, under --keep-examples.
    index_entries: Documents | None = None
    uncodable_class: int | None = None  # The class that stands for "no code".
    uncodable_texts: Mapping[int, str] = field(default_factory=dict)  # By row.
    seen: SeenRows | None = None


@dataclass(frozen=True)
class Corpus:
    taxonomy: Taxonomy
    featurizer: Featurizer
    columns: Columns

    # By row.
    roles: RowRoles
    matrix: CsrMatrix
    labels: CsrPattern

    # By document. These decide the splits.
    copies: Callable[[], Hashes]  # Equal for near copies, which form a cluster. Found on first use.
    weights: Floats | None
    groups: Offsets | None
    sample: Sample  # What the folds hold out. It is of the development rows, if there are any.
    machine_rows: Sequence[int] = ()  # No person gave their labels, so they are never held out.
    dates: Indices | None = None
    text_hashes: Hashes | None = None  # None under --min-rows.

    # For the methods that can use them.
    fields: Mapping[str, FieldValues] = field(default_factory=dict)
    phrases: PhraseCounts | None = None
    encoded: Encoded | None = None  # Every row, by the encoder of --embeddings.
    tuner: Tuner | None = None  # Of --fine-tune.
    tuner_texts: Sequence[str] = ()  # By row.

    lookups: Lookups = field(default_factory=Lookups)
    # If so, held-out rows are tried as they were written, since new texts will be.
    lacks_rare_words: bool = False
    asks_for_labels: bool = False  # Whether a query's true labels must be among its candidates.

    @property
    def documents(self) -> int:
        """How many rows are documents. They come first."""
        return len(self.roles.documents)

    @property
    def is_large(self) -> bool:
        """On a small corpus a closer fit costs little, and one fit cannot keep the threads busy."""
        return len(self.matrix.indices) >= _LARGE

    @cached_property
    def row_weights(self) -> Floats | None:
        """`weights`, and 1 for each of the taxonomy's rows."""
        if self.weights is None:
            return None
        return np.concatenate([self.weights, np.ones(len(self.roles.from_taxonomy), np.float32)])

    @cached_property
    def document_frequencies(self) -> Offsets:
        """By term, the rows that have it. Descriptions are not counted, as in the vocabulary."""
        return self.matrix.slice_rows(0, self.roles.descriptions.start).column_sizes()

    def frequencies_among(self, documents: Indices) -> Offsets:
        """As `document_frequencies`, without the other documents."""
        others = np.delete(np.arange(self.documents), documents)
        frequencies = self.document_frequencies
        for part in np.array_split(others, 1 + len(others) // _ROWS_AT_ONCE):
            frequencies = frequencies - self.matrix.take(part).column_sizes()
        return frequencies

    def names_for(self, documents: Indices) -> Indices:
        """The taxonomy's rows to train on beside those documents.

        Those are all the names, and the descriptions of the classes that the documents lack.
        """
        descriptions = rows_in(self.roles.descriptions)
        class_sizes = self.labels.take(documents).column_sizes()
        is_needed = class_sizes[self.labels.take(descriptions).indices] == 0
        return np.concatenate([rows_in(self.roles.names), descriptions[is_needed]])

    def with_names(self, documents: Indices) -> Indices:
        return np.concatenate([documents, self.names_for(documents)])

    def weights_of(self, documents: Indices) -> Floats | None:
        return None if self.weights is None else self.weights[documents]

    def groups_of(self, documents: Indices) -> Offsets | None:
        return None if self.groups is None else self.groups[documents]

    def only(self, documents: Indices) -> "Corpus":
        """Some of the documents, as vectors alone, with the names."""
        rows = self.with_names(documents)
        copies = self.copies()[documents]
        return Corpus(
            taxonomy=self.taxonomy,
            featurizer=self.featurizer,
            columns=self.columns,
            roles=RowRoles.of_sizes(coded=len(documents), names=len(rows) - len(documents)),
            matrix=self.matrix.take(rows),
            labels=self.labels.take(rows),
            copies=lambda: copies,
            weights=self.weights_of(documents),
            groups=self.groups_of(documents),
            sample=Sample(rows[:0]),
        )

    def query(self, rows: Indices) -> Query:
        """With the documents' texts, if the sample has them all."""
        texts = None
        if self.sample.texts and np.isin(rows, self.sample.rows).all():
            texts = self.sample.texts.take(np.searchsorted(self.sample.rows, rows))
        if texts and self.lacks_rare_words:
            matrix = self.featurizer.transform(texts)
        else:
            matrix = self.matrix.take(rows)
        return Query(
            matrix,
            texts,
            embeddings=None if self.encoded is None else self.encoded.rows[rows],
            featurizer=self.featurizer,
            wanted=self.labels.take(rows) if self.asks_for_labels else None,
        )

    def each_batch(
        self, rows: Indices, work: Callable[[Query], Result], executor: Executor
    ) -> list[Result]:
        # The batches are the same on any number of threads, and so are sums over them.
        batches = np.array_split(rows, 2 * (1 + len(rows) // BATCH_SIZE))
        return list(executor.map(lambda batch: work(self.query(batch)), batches))


def read_corpus(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    executor: Executor,
    index: Documents | None = None,
) -> Corpus:
    """Reads the rows once. With no `batches` at all, the taxonomy's names are the only rows."""
    remove_rare_words = None
    if batches is not None:
        batches = require_some_text(batches, columns)
        if options.min_rows > 1:
            batches = list(batches)
            development = None if development is None else list(development)
            remove_rare_words = rare_word_remover(
                batches + (development or []), resolver.given_taxonomy, options.min_rows
            )
    builder = CorpusBuilder(resolver, columns, options, remove_rare_words)
    contents = builder.contents(batches, development, index)

    encoding = RowEncoding(options)
    contents = encoding.keeping_texts(contents)
    featurizer, matrix, words, sketches, hashes = read_texts(contents, builder, options, executor)

    taxonomy = resolver.taxonomy()
    roles = builder.roles
    labels = builder.labels.as_classes(taxonomy)
    groups = builder.groups()

    @cache
    def copies() -> Hashes:
        return _find_near_copies(matrix, labels, len(roles.documents), sketches, executor)

    units = None
    if options.min_rows > 1:
        units = independent_units(copies(), groups)
        public_rows = np.concatenate([rows_in(roles.index), rows_in(roles.from_taxonomy)])
        featurizer, matrix = without_rare_terms(
            featurizer, matrix, units, public_rows, options.min_rows
        )
    phrases = None
    if words:
        phrases = _count_phrases(words, builder, taxonomy, labels, units, options.min_rows)
    if builder.machine_rows:
        log.info(
            f"The machine gave the labels of {plural(len(builder.machine_rows), 'row')}. They are "
            "learnt from, and the promise rests on the other rows alone."
        )
    class_sizes = labels.slice_rows(0, len(roles.documents)).column_sizes()
    encoded = encoding.encode(len(roles.documents), int(np.count_nonzero(class_sizes)), executor)
    return Corpus(
        taxonomy=taxonomy,
        featurizer=featurizer,
        columns=columns,
        roles=roles,
        matrix=matrix,
        labels=labels,
        copies=copies,
        weights=builder.weights(),
        groups=groups,
        sample=builder.sampler.sample(),
        machine_rows=builder.machine_rows,
        dates=builder.dates(),
        text_hashes=hashes if options.min_rows == 1 else None,
        fields={name: FieldValues.join(parts) for name, parts in builder.fields.items()},
        phrases=phrases,
        encoded=encoded,
        tuner=encoding.tuner,
        tuner_texts=encoding.texts if encoding.tuner else (),
        lookups=_lookups(builder, hashes, matrix, taxonomy, resolver.uncodable, options.min_rows),
        lacks_rare_words=remove_rare_words is not None,
    )


def _find_near_copies(
    matrix: CsrMatrix, labels: CsrPattern, documents: int, sketches: Sketches, executor: Executor
) -> Hashes:
    """By document, the fingerprint of the first one that it nearly repeats. Uses up `sketches`."""
    fingerprints = fingerprints_of(matrix.slice_rows(0, documents))
    label_fingerprints = native.fingerprints(labels.slice_rows(0, documents).pattern)
    [firsts] = executor.call(lambda: sketches.clusters(label_fingerprints, fingerprints))
    sketches.clear()
    repeats = int(np.count_nonzero(firsts != np.arange(documents)))
    if repeats:
        log.info(
            f"{plural(repeats, 'row')} of {documents:,} repeat or nearly repeat an earlier one. "
            "Each stays on the same side of every split as the rows that it is like."
        )
    return fingerprints[firsts]


def _count_phrases(
    words: WordStore,
    builder: CorpusBuilder,
    taxonomy: Taxonomy,
    labels: CsrPattern,
    units: Integers | None,
    min_rows: int,
) -> PhraseCounts:
    """In the user's rows. The index's entries and the names are phrases already."""
    roles = builder.roles
    rows, row_words = words.joined()
    kept = np.flatnonzero(is_in(rows, roles.coded) | is_in(rows, roles.development))
    return PhraseCounts(
        reader=words.reader,
        rows=rows[kept],
        words=row_words.take(kept),
        taxonomy=taxonomy,
        entries=builder.index_texts,
        entry_rows=roles.index,
        labels=labels,
        units=None if units is None else units[rows[kept]],
        min_rows=min_rows,
    )


def _lookups(
    builder: CorpusBuilder,
    hashes: Hashes,
    matrix: CsrMatrix,
    taxonomy: Taxonomy,
    uncodable: str | None,
    min_rows: int,
) -> Lookups:
    seen = None
    uncodable_texts = {}
    if min_rows == 1:  # A model that is to be published must recognise no single row.
        seen = SeenRows(
            hashes=np.unique(hashes),
            fingerprints=np.unique(
                fingerprints_of(matrix.slice_rows(0, len(builder.roles.documents)))
            ),
        )
        uncodable_texts = builder.uncodable_texts
    return Lookups(
        excerpts=builder.excerpts,
        index_entries=builder.index_entries,
        uncodable_class=taxonomy.number(uncodable) if uncodable else None,
        uncodable_texts=uncodable_texts,
        seen=seen,
    )

"""The training documents as a matrix, with their labels as class numbers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from typing import TypeVar

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Floats, Hashes, Indices, Offsets
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.columns import Columns
from metatd.data.documents import BATCH_SIZE, Content, Documents, Texts
from metatd.data.taxonomy import Taxonomy
from metatd.encoders.encoder import MOST_CHARACTERS, Encoded, Encoder
from metatd.encoders.tuning import Tuner
from metatd.evidence.phrase_learning import PhraseCounts
from metatd.features.analysers import TextAnalyser
from metatd.features.configs import choose_config
from metatd.features.copies import fingerprints_of
from metatd.features.featurizer import Featurizer
from metatd.features.field_values import FieldValues
from metatd.features.vocabulary import fit_featurizer
from metatd.features.word_runs import WordReader, WordStore
from metatd.labels.filters import with_text
from metatd.labels.resolver import LabelResolver
from metatd.model.seen_rows import SeenRows
from metatd.training.corpus_builder import CorpusBuilder
from metatd.training.methods import LEARN_FROM_NAMES
from metatd.training.options import Options
from metatd.training.rare_terms import independent_units, without_rare_terms, without_rare_words
from metatd.training.sample import Sample
from metatd.tree.candidates import Query

log = get_logger(__name__)

Result = TypeVar("Result")

_LARGE = 2_000_000  # Entries in the matrix.


@dataclass(frozen=True)
class Corpus:
    """The rows are the coded ones, any index, any development documents, and then class names."""

    taxonomy: Taxonomy
    featurizer: Featurizer
    matrix: CsrMatrix
    labels: CsrPattern
    columns: Columns
    documents: int
    development_size: int
    sample_rows: Indices  # Of the development documents, if there are any.
    copies: Callable[[], Hashes]  # By document: equal for near copies. Found on first use.
    weights: Floats | None = None  # By document, as are the next two.
    groups: Offsets | None = None
    fields: Mapping[str, FieldValues] = field(default_factory=dict)
    sample: Texts | None = None
    encoded: Encoded | None = None
    tuner: Tuner | None = None
    texts: Sequence[str] = ()  # Of every row, for the tuner.
    excerpts: list[str] = field(default_factory=list)  # If the model is to keep examples.
    entries: Documents | None = None  # Of the index.
    entry_rows: range = range(0)
    uncodable: int | None = None  # The class that stands for no code, and by row its texts.
    uncodable_texts: Mapping[int, str] = field(default_factory=dict)
    stand_ins: int = 0  # The last rows. See `stand_in_documents`.
    phrases: PhraseCounts | None = None
    asks_for_labels: bool = False  # Whether a query's own labels must be among its candidates.
    machine_rows: Sequence[int] = ()  # No person gave their labels, so they are never held out.
    seen: SeenRows | None = None

    @cached_property
    def row_weights(self) -> Floats | None:
        names = np.ones(len(self.name_rows), np.float32)
        return None if self.weights is None else np.concatenate([self.weights, names])

    @property
    def is_large(self) -> bool:
        """Otherwise a closer fit costs next to nothing, and is too short to share among threads."""
        return len(self.matrix.indices) >= _LARGE

    @property
    def name_rows(self) -> Indices:
        return np.arange(self.documents, len(self.matrix), dtype=np.int32)

    def with_names(self, rows: Indices) -> Indices:
        return np.concatenate([rows, self.names_for(rows)])

    def names_for(self, rows: Indices) -> Indices:
        """The name rows to train on beside those documents."""
        names, stand_ins = np.split(self.name_rows, [len(self.name_rows) - self.stand_ins])
        sizes = self.labels.take(rows).column_sizes()
        return np.concatenate([names, stand_ins[sizes[self.labels.take(stand_ins).indices] == 0]])

    @cached_property
    def term_documents(self) -> Offsets:
        return self.matrix.slice_rows(0, len(self.matrix) - self.stand_ins).column_sizes()

    def weights_and_groups(self, rows: Indices) -> tuple[Floats | None, Offsets | None]:
        weights = None if self.weights is None else self.weights[rows]
        return weights, None if self.groups is None else self.groups[rows]

    def only(self, documents: Indices) -> "Corpus":
        """Some of the documents, as vectors alone, with the names."""
        rows = self.with_names(documents)
        taken = self.matrix.take(rows), self.labels.take(rows), self.columns, len(documents)
        copies = self.copies()[documents]
        return Corpus(
            self.taxonomy,
            self.featurizer,
            *taken,
            0,
            rows[:0],
            lambda: copies,
            *self.weights_and_groups(documents),
        )

    def query(self, rows: Indices) -> Query:
        """With the documents' texts, if the sample has them all."""
        sampled = self.sample is not None and np.isin(rows, self.sample_rows).all()
        texts = (
            self.sample.take(np.searchsorted(self.sample_rows, rows))
            if self.sample and sampled
            else None
        )
        embeddings = None if self.encoded is None else self.encoded.rows[rows]
        wanted = self.labels.take(rows) if self.asks_for_labels else None
        return Query(self.matrix.take(rows), texts, None, embeddings, self.featurizer, 0, wanted)

    def each_batch(
        self, rows: Indices, work: Callable[[Query], Result], executor: Executor
    ) -> list[Result]:
        # The batches are the same on any number of threads, and so are sums over them.
        parts = np.array_split(rows, 2 * (1 + len(rows) // BATCH_SIZE))
        return list(executor.map(lambda part: work(self.query(part)), parts))


def _noting(contents: Iterable[Content], note: Callable[[Texts], object]) -> Iterator[Content]:
    for content in contents:
        if not isinstance(content, Texts):
            raise InputError("Embeddings need text, and these documents are numbered features.")
        note(content)
        yield content


def read_corpus(
    batches: Iterable[Documents] | None,
    development: Iterable[Documents] | None,
    resolver: LabelResolver,
    columns: Columns,
    options: Options,
    executor: Executor,
    index: Documents | None = None,
) -> Corpus:
    """With no `batches` at all, the taxonomy's names are the only documents."""
    excerpts: list[str] | None = [] if options.keep_examples else None
    intake = CorpusBuilder(
        resolver,
        Sample(options.seed),
        excerpts,
        {name: [] for name in columns.field},
        options.refit,
    )
    batches = None if batches is None else with_text(batches, columns)
    if options.min_rows > 1 and batches is not None:
        parts = [list(batches), list(development or ())]
        batches, cleaned = without_rare_words(parts, resolver.given, options.min_rows)
        development = None if development is None else cleaned
    contents = intake.contents(batches, development, index, options.method in LEARN_FROM_NAMES)
    texts: list[str] = []
    encoder = tuner = None
    if options.embeddings:
        encoder = Encoder.find(options.embeddings, options.embeddings_prefix)
    if options.fine_tune:
        tuner = Tuner(
            options.fine_tune, options.embeddings_prefix, options.fine_tune_epochs, options.seed
        )
    if encoder or tuner:
        contents = _noting(
            contents, lambda own: texts.extend(text[:MOST_CHARACTERS] for text in own.joined())
        )
    first = next(contents)
    config = choose_config(first, options.features, options.language, options.text_weights)
    log.info(f"Features: {config.description}.")
    contents, words = chain([first], contents), None
    with_phrases = options.method == "meta-plus" and options.effort != "quick"
    if with_phrases and isinstance(first, Texts) and isinstance(config.analyser, TextAnalyser):
        words = WordStore(WordReader.for_texts(first, config.analyser.title_column))
        contents = _noting(contents, words.add)
    featurizer, matrix = fit_featurizer(config, contents, executor, intake.uncounted_batches)
    taxonomy, sketches = resolver.taxonomy(), intake.sketches
    labels, documents = intake.store.lists(taxonomy), intake.training_size + intake.development_size

    @cache
    def copies() -> Hashes:
        prints = fingerprints_of(matrix.slice_rows(0, documents))
        by_label = native.fingerprints(labels.slice_rows(0, documents).pattern)
        [firsts] = executor.call(lambda: sketches.clusters(by_label, prints))
        sketches.clear()
        if repeats := np.count_nonzero(firsts != np.arange(documents)):
            log.info(
                f"{plural(int(repeats), 'row')} of {documents:,} repeat or nearly repeat an "
                "earlier one. Each stays on the same side of every split as the rows that it is "
                "like."
            )
        return prints[firsts]

    phrases, entry_rows = None, range(intake.coded_size, intake.training_size)
    seen = units = None
    if options.min_rows == 1:
        seen = SeenRows(np.unique(np.concatenate([np.zeros(0, np.uint64), *intake.row_hashes])))
    else:
        units = independent_units(copies(), intake.groups())
        public_rows = np.r_[intake.coded_size : intake.training_size, documents : len(matrix)]
        featurizer, matrix = without_rare_terms(
            featurizer, matrix, units, public_rows, options.min_rows
        )
        intake.uncodable_texts.clear()  # They would be known word for word.
    if words:
        rows, runs = words.joined()
        coded = (rows < intake.coded_size) | ((rows >= intake.training_size) & (rows < documents))
        kept = np.flatnonzero(coded)
        phrases = PhraseCounts(
            words.reader,
            rows[kept],
            runs.take(kept),
            taxonomy,
            intake.entry_texts,
            entry_rows,
            labels,
            units=None if units is None else units[rows[kept]],
            min_rows=options.min_rows,
        )
    sample_rows, sample = intake.sample.chosen()
    if intake.machine_rows:
        log.info(
            f"The machine gave the labels of {plural(len(intake.machine_rows), 'row')}. They are "
            "learnt from, and the promise rests on the other rows alone."
        )
    return Corpus(
        taxonomy=taxonomy,
        featurizer=featurizer,
        matrix=matrix,
        labels=labels,
        columns=columns,
        documents=documents,
        development_size=intake.development_size,
        sample_rows=sample_rows,
        copies=copies,
        weights=intake.weights(),
        groups=intake.groups(),
        fields={name: FieldValues.join(parts) for name, parts in intake.fields.items()},
        sample=sample,
        encoded=Encoded(encoder, encoder.encode_on(executor, texts)) if encoder else None,
        tuner=tuner,
        texts=texts if tuner else [],
        excerpts=excerpts or [],
        entries=intake.entries,
        entry_rows=entry_rows,
        uncodable=taxonomy.number(resolver.uncodable) if resolver.uncodable else None,
        uncodable_texts=intake.uncodable_texts,
        stand_ins=intake.stand_ins,
        phrases=phrases,
        machine_rows=intake.machine_rows,
        seen=seen,
    )

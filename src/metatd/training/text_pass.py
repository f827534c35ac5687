"""The one pass over the training texts. All that reads a batch does so on one worker."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from metatd.core.errors import InputError
from metatd.core.jobs.executor import Executor
from metatd.core.messages import get_logger
from metatd.core.ndarrays import Hashes, Indices, Offsets
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Content, texts_of
from metatd.features.analysers import Analyser, TextAnalyser
from metatd.features.configs import are_long, choose_config
from metatd.features.copies import Sketches
from metatd.features.featurizer import FeatureConfig, Featurizer
from metatd.features.vocabulary import BatchCounts, count_batch, fit_to_counts
from metatd.features.word_runs import WordReader, WordStore
from metatd.model.seen_rows import row_hashes
from metatd.training.corpus_builder import CorpusBuilder
from metatd.training.methods import METHODS
from metatd.training.options import Options

log = get_logger(__name__)

# With more text than this, a word's forms are each seen often enough without its prefix.
_MOST_CHARACTERS_FOR_PREFIXES = 25_000_000


class TextPass(NamedTuple):
    featurizer: Featurizer
    matrix: CsrMatrix
    words: WordStore | None  # In order, if key phrases are to be learnt.
    sketches: Sketches  # By document, for finding near copies.
    hashes: Hashes  # By document.


class _Batch(NamedTuple):
    content: Content
    first_row: int
    is_of_documents: bool  # And not of the taxonomy's rows.
    with_words: Offsets  # The positions of the texts whose words are wanted.


class _ReadBatch(NamedTuple):
    counts: BatchCounts
    word_rows: Indices
    words: CsrPattern | None
    sketches: Sketches
    hashes: Hashes


def read_texts(
    contents: Iterator[Content], builder: CorpusBuilder, options: Options, executor: Executor
) -> TextPass:
    """Uses up the stream of `builder`'s contents."""
    first_batch = next(contents)
    config, contents = _choose_features(first_batch, contents, options)
    words = None
    wants_phrases = METHODS[options.method].uses_phrases and options.effort != "quick"
    texts = texts_of(first_batch)
    if wants_phrases and texts is not None and isinstance(config.analyser, TextAnalyser):
        words = WordStore(WordReader.for_texts(texts, config.analyser.title_column))
    sketches = Sketches()
    hashes = [np.zeros(0, np.uint64)]

    def batches() -> Iterator[_Batch]:
        first_row = 0
        for number, content in enumerate(contents):
            if words and texts_of(content) is None:
                raise InputError("Some of the files hold text, and others numbered features.")
            rows = np.arange(first_row, first_row + len(content), dtype=np.int32)
            with_words = words.wanted(rows) if words else np.zeros(0, np.int64)
            yield _Batch(content, first_row, number < builder.document_batches, with_words)
            first_row += len(content)

    def counted() -> Iterator[BatchCounts]:
        readers = (config.analyser, words.reader if words else None)
        for batch in executor.map_with(_read_batch, readers, batches()):
            if words and batch.words is not None:
                words.add(batch.word_rows, batch.words)
            sketches.extend(batch.sketches)
            hashes.append(batch.hashes)
            yield batch.counts

    featurizer, matrix = fit_to_counts(config, counted(), executor, builder.uncounted_batches)
    return TextPass(featurizer, matrix, words, sketches, np.concatenate(hashes))


def _choose_features(
    first_batch: Content, others: Iterator[Content], options: Options
) -> tuple[FeatureConfig, Iterator[Content]]:
    """It may read ahead, and so also returns the whole stream."""
    read = [first_batch]
    texts = texts_of(first_batch)
    with_prefixes = False
    if texts is not None and are_long(texts) and options.effort != "quick":
        characters = _characters_in(first_batch)
        while characters <= _MOST_CHARACTERS_FOR_PREFIXES:
            if (content := next(others, None)) is None:
                with_prefixes = True
                break
            read.append(content)
            characters += _characters_in(content)
    config = choose_config(
        first_batch, options.features, options.language, options.text_weights, with_prefixes
    )
    log.info(f"Features: {config.description}.")
    return config, chain(read, others)


def _characters_in(content: Content) -> int:
    texts = texts_of(content)
    return sum(sum(map(len, column)) for column in texts.columns) if texts else 0


def _read_batch(readers: tuple[Analyser, WordReader | None], batch: _Batch) -> _ReadBatch:
    analyser, word_reader = readers
    content = batch.content
    counts = count_batch(analyser, content)
    words = None
    if word_reader and (texts := texts_of(content)):
        wants_all = len(batch.with_words) == len(texts)
        words = word_reader.read(texts if wants_all else texts.take(batch.with_words))
    sketches = Sketches()
    hashes = np.zeros(0, np.uint64)
    if batch.is_of_documents:
        sketches.add(content)
        hashes = row_hashes(content)
    word_rows = (batch.first_row + batch.with_words).astype(np.int32)
    return _ReadBatch(counts, word_rows, words, sketches, hashes)

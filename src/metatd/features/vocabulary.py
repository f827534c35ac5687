"""The one pass over the training text that makes the vocabulary and the matrix."""

from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.kernels import native
from metatd.core.ndarrays import Hashes, Indices, Offsets, offsets_of
from metatd.core.sparse import CsrMatrix
from metatd.data.documents import Content
from metatd.features.analysers import Analyser
from metatd.features.featurizer import FeatureConfig, Featurizer
from metatd.features.languages import Stems


class BatchCounts(NamedTuple):
    counts: CsrMatrix  # Over the batch's own terms.
    hashes: Hashes  # Of those terms.
    frequencies: Offsets  # For each of them, the rows that have it.
    stems: Stems | None


def count_batch(analyser: Analyser, content: Content) -> BatchCounts:
    counts, hashes, _, stems = analyser.count(content)
    return BatchCounts(counts, hashes, counts.column_sizes(), stems)


def fit_featurizer(
    config: FeatureConfig, batches: Iterable[Content], executor: Executor
) -> tuple[Featurizer, CsrMatrix]:
    counted = executor.map(partial(count_batch, config.analyser), batches)
    return fit_to_counts(config, counted, executor)


def fit_to_counts(
    config: FeatureConfig,
    batches: Iterable[BatchCounts],
    executor: Executor,
    ignored: Container[int] = (),
) -> tuple[Featurizer, CsrMatrix]:
    """The batches with `ignored` numbers become rows too, but add nothing to the vocabulary."""
    buffer, hashes, frequencies, stems = _join_counts(batches, ignored)
    documents = sum(
        len(offsets) - 1 for batch, offsets in enumerate(buffer.offsets) if batch not in ignored
    )
    # A weight's key has room for only so many features; the rarest terms are dropped.
    kept = frequencies > 0
    if len(hashes) > native.MAX_FEATURES:
        kept[np.argsort(-frequencies, kind="stable")[native.MAX_FEATURES :]] = False
    features = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    factors = config.factors(np.append(frequencies[kept], 1), documents)
    if not config.weigh_unknown:
        factors[-1] = 0
    config = config.replace(analyser=config.analyser.with_stems(stems))
    featurizer = Featurizer(config, hashes[kept], factors)

    def weigh(counts: CsrMatrix, terms: Indices) -> CsrMatrix:
        return featurizer.weigh(counts, hashes[terms], features[terms])

    return featurizer, buffer.weighed(weigh, featurizer.width, executor)


class _CountBuffer:
    """The batches' counts. The matrix overwrites them in place, so memory never holds both."""

    def __init__(self) -> None:
        self.offsets: list[Offsets] = []
        self._terms: list[Indices] = []  # By batch: the corpus-wide number of each of its terms.
        self._indices = np.empty(0, np.int32)
        self._values = np.empty(0, np.float32)
        self._end = 0

    def _resize(self, size: int) -> None:
        for array in (self._indices, self._values):
            array.resize(size, refcheck=False)  # A large one is moved without being copied.

    def add(self, counts: CsrMatrix, terms: Indices) -> None:
        start = self._end
        end = start + len(counts.indices)
        if end > len(self._indices):
            self._resize(end + end // 16)
        self._indices[start:end] = counts.indices
        self._values[start:end] = counts.values
        self.offsets.append(counts.offsets)
        self._terms.append(terms)
        self._end = end

    def weighed(
        self, weigh: Callable[[CsrMatrix, Indices], CsrMatrix], width: int, executor: Executor
    ) -> CsrMatrix:
        """Weighing never adds entries, so a batch overwrites only counts that have been read."""
        starts = offsets_of([batch_offsets[-1] for batch_offsets in self.offsets])

        def weigh_batch(batch: int) -> CsrMatrix:
            span = slice(starts[batch], starts[batch + 1])
            terms = self._terms[batch]
            counts = CsrMatrix(
                self.offsets[batch], self._indices[span], len(terms), self._values[span]
            )
            return weigh(counts, terms)

        offsets = [np.zeros(1, np.int64)]
        end = 0
        for rows in executor.map(weigh_batch, range(len(self.offsets))):
            start = end
            end += len(rows.indices)
            self._indices[start:end] = rows.indices
            self._values[start:end] = rows.values
            offsets.append(rows.offsets[1:] + start)
        self._resize(end)
        return CsrMatrix(np.concatenate(offsets), self._indices, width, self._values)


def _join_counts(
    batches: Iterable[BatchCounts], ignored: Container[int]
) -> tuple[_CountBuffer, Hashes, Offsets, list[Stems]]:
    table = native.TermTable()
    buffer = _CountBuffer()
    frequencies = np.zeros(0, np.int64)
    stems = []
    with progress("Reading documents") as advance:
        for counts, hashes, batch_frequencies, batch_stems in batches:
            terms = table.add(hashes)
            needed = terms.max(initial=-1) + 1
            if needed > len(frequencies):
                frequencies = np.append(frequencies, np.zeros(needed, np.int64))
            if len(buffer.offsets) not in ignored:
                frequencies[terms] += batch_frequencies
                if batch_stems:
                    stems.append(batch_stems)
            buffer.add(counts, terms)
            advance(len(counts))
    hashes = table.hashes()
    return buffer, hashes, frequencies[: len(hashes)], stems

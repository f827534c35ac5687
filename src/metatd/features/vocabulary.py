"""The one pass over the training text that makes the vocabulary and the matrix."""

from collections.abc import Callable, Container, Iterable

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


def fit_featurizer(
    config: FeatureConfig,
    batches: Iterable[Content],
    executor: Executor,
    ignored: Container[int] = (),
) -> tuple[Featurizer, CsrMatrix]:
    """Reads each batch once, and keeps only its counts.

    The batches with `ignored` numbers become rows too, but add nothing to the vocabulary.
    """
    counted, hashes, frequencies, stems = _count_all(config.analyser, batches, executor, ignored)
    documents = sum(len(own) - 1 for n, own in enumerate(counted.offsets) if n not in ignored)
    # A weight's key has room for only so many features; the rarest terms give way.
    kept = frequencies > 0
    if len(hashes) > native.MAX_FEATURES:
        kept[np.argsort(-frequencies, kind="stable")[native.MAX_FEATURES :]] = False
    features = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
    factors = config.factors(np.append(frequencies[kept], 1), documents)
    factors[-1] *= config.weigh_unknown
    config = config.replace(analyser=config.analyser.remembering(stems))
    featurizer = Featurizer(config, hashes[kept], factors)

    def weigh(counts: CsrMatrix, terms: Indices) -> CsrMatrix:
        return featurizer.weigh(counts, hashes[terms], features[terms])

    return featurizer, counted.weighed(weigh, featurizer.width, executor)


class _Counted:
    """The batches' counts, in the two arrays that will hold the matrix. It is never there twice."""

    def __init__(self) -> None:
        self.offsets: list[Offsets] = []
        self._terms: list[Indices] = []  # By batch: the numbers of its own terms among all.
        self._indices, self._values = np.empty(0, np.int32), np.empty(0, np.float32)
        self._end = 0

    def _resize(self, size: int) -> None:
        for array in (self._indices, self._values):
            array.resize(size, refcheck=False)  # A large one is moved without being copied.

    def add(self, counts: CsrMatrix, terms: Indices) -> None:
        start, end = self._end, self._end + len(counts.indices)
        if end > len(self._indices):
            self._resize(end + end // 16)
        self._indices[start:end], self._values[start:end] = counts.indices, counts.values
        self.offsets.append(counts.offsets)
        self._terms.append(terms)
        self._end = end

    def weighed(
        self, weigh: Callable[[CsrMatrix, Indices], CsrMatrix], width: int, executor: Executor
    ) -> CsrMatrix:
        """A weighed batch is never longer, and so overwrites only counts that have been read."""
        starts = offsets_of([own[-1] for own in self.offsets])

        def block(number: int) -> CsrMatrix:
            span, terms = slice(starts[number], starts[number + 1]), self._terms[number]
            own = self._indices[span], len(terms), self._values[span]
            return weigh(CsrMatrix(self.offsets[number], *own), terms)

        offsets, end = [np.zeros(1, np.int64)], 0
        for rows in executor.map(block, range(len(self.offsets))):
            start, end = end, end + len(rows.indices)
            self._indices[start:end], self._values[start:end] = rows.indices, rows.values
            offsets.append(rows.offsets[1:] + start)
        self._resize(end)
        return CsrMatrix(np.concatenate(offsets), self._indices, width, self._values)


def _count_all(
    analyser: Analyser, batches: Iterable[Content], executor: Executor, ignored: Container[int]
) -> tuple[_Counted, Hashes, Offsets, list[Stems]]:
    def count(content: Content) -> tuple[CsrMatrix, Hashes, Offsets, Stems | None]:
        counts, hashes, _, stems = analyser.count(content)
        return counts, hashes, counts.column_sizes(), stems

    table = native.TermTable()
    counted = _Counted()
    frequencies, stems = np.zeros(0, np.int64), []
    with progress("Reading documents") as advance:
        for counts, hashes, batch_frequencies, batch_stems in executor.map(count, batches):
            terms = table.add(hashes)
            if (needed := terms.max(initial=-1) + 1) > len(frequencies):
                frequencies = np.append(frequencies, np.zeros(needed, np.int64))
            if len(counted.offsets) not in ignored:
                frequencies[terms] += batch_frequencies
                stems += [batch_stems] if batch_stems else []
            counted.add(counts, terms)
            advance(len(counts))
    hashes = table.hashes()
    return counted, hashes, frequencies[: len(hashes)], stems

"""A bounded random sample of a stream of documents, kept as they were written."""

from collections.abc import Sequence

import numpy as np

from metatd.core.ndarrays import Doubles, Indices
from metatd.data.documents import Content, Texts

SAMPLE_SIZE = 24_000


class Sample:
    """Each document draws a lot, and those with the lowest stay."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._seen = 0
        self.restart()

    def restart(self) -> None:
        """Forgets the documents so far, but goes on counting."""
        self._parts: list[tuple[Doubles, Indices, Texts | None]] = []
        self._highest_lot = 1.0

    def pass_over(self, count: int) -> None:
        self._seen += count

    def add(self, content: Content, barred: Sequence[bool] | None = None) -> None:
        lots = self._random.random(len(content))
        if barred is not None:
            lots[np.array(barred, bool)] = np.inf
        kept = np.flatnonzero(lots <= self._highest_lot)
        texts = content.take(kept) if isinstance(content, Texts) else None
        self._parts.append((lots[kept], (self._seen + kept).astype(np.int32), texts))
        self._seen += len(content)
        if sum(len(lots) for lots, _, _ in self._parts) > 2 * SAMPLE_SIZE:
            self.chosen()

    def chosen(self) -> tuple[Indices, Texts | None]:
        """The sampled documents' numbers, ascending, and their texts if they have any."""
        if not self._parts:
            return np.zeros(0, np.int32), None
        lots, rows = (np.concatenate([part[field] for part in self._parts]) for field in (0, 1))
        if len(lots) > SAMPLE_SIZE:
            self._highest_lot = np.sort(lots)[SAMPLE_SIZE - 1]
        kept = np.flatnonzero(lots <= self._highest_lot)
        parts = [texts for _, _, texts in self._parts if texts is not None]
        self._parts = [(lots[kept], rows[kept], Texts.join(parts).take(kept) if parts else None)]
        return self._parts[0][1:]

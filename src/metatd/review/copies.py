"""The rows of a queue that are alike enough to be shown and decided together."""

import numpy as np

from metatd.core.ndarrays import Bools, Indices
from metatd.core.sparse import CsrPattern
from metatd.data.documents import Documents, identity
from metatd.features.copies import near_copies
from metatd.review.file_rows import FileRows, numbered


class Copies:
    """Near copies with the same answer and fields."""

    def __init__(self, queue: FileRows, among: Bools) -> None:
        self.among = among
        size = np.int64(len(queue))
        rows = np.flatnonzero(among)
        texts = queue.texts.take(rows)
        answers = queue.answers[rows].tolist()
        contexts, _ = numbered(
            zip(answers, *map(texts.extra_column, queue.columns.field), strict=True)
        )
        wordings, _ = numbered(zip(map(identity, texts.joined()), contexts.tolist(), strict=True))
        firsts = np.unique(wordings, return_index=True)[1]
        labels = [queue.label_sets[answers[first]] for first in firsts.tolist()]
        near = near_copies(Documents(texts.take(firsts), labels, "", range(len(firsts))))
        _, clusters = np.unique(near[wordings] * size + contexts, return_inverse=True)

        self.wordings = np.full(len(queue), -1)  # By place: equal for identical rows.
        self.wordings[rows] = wordings
        self._clusters = np.full(len(queue), -1)
        self._clusters[rows] = clusters
        self._members = CsrPattern.from_keys(
            clusters * size + rows, int(clusters.max(initial=-1)) + 1, len(queue)
        )

    def of(self, place: int) -> Indices:
        """The rows that are like this one, itself too."""
        cluster = self._clusters[place]
        return self._members[cluster] if cluster >= 0 else np.array([place], np.int32)

"""Turns a document's nearest neighbours into signals, whether near by terms or by embeddings."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.interface import TrainingData, check_counts, names_with_relative


class Votes(Component):
    labels: CsrPattern  # Of each document that can be a neighbour.
    families: Indices  # By class: its first parent, or itself at the top.
    by: str  # The measure of similarity, as the signals' names give it.
    power: int  # A vote weighs its similarity to this power, so a higher one favours the nearest.
    voters: int = 30
    proposals: int = 10
    weights: Floats | None = None  # Of each document.

    @classmethod
    def of(cls, data: TrainingData, documents: Indices, by: str, power: int) -> "Votes":
        links = data.taxonomy.links
        families = np.arange(len(links), dtype=np.int32)
        has_parent = links.sizes > 0
        families[has_parent] = links.indices[links.offsets[:-1][has_parent]]
        weights = None if data.weights is None else data.weights[documents]
        return cls(data.labels.take(documents), families, by, power, weights=weights)

    def check_fits(self, documents: int, classes: int) -> None:
        self.labels.check(documents, classes)
        ensure(len(self.families) == classes, "a class has no family")
        ensure(self.weights is None or len(self.weights) == documents, "a voter has no weight")
        check_counts(self.power, self.voters, self.proposals)

    def signal_names(self) -> list[str]:
        return [
            f"votes of neighbours by {self.by}",
            f"share of votes by {self.by}",
            f"share of votes for siblings by {self.by}",
            f"share of votes for children by {self.by}",
            *names_with_relative(f"class's nearest document by {self.by}"),
            f"nearest document by {self.by}",
        ]

    def count(self, neighbours: CsrMatrix) -> native.Findings:
        """`neighbours` holds positive similarities, best first."""
        voters = neighbours
        if self.weights is not None:
            # The kernel raises these to `power`, which leaves each vote times its weight.
            weight_roots = self.weights[neighbours.indices] ** (1 / self.power)
            voters = neighbours.with_values(neighbours.values * weight_roots).ranked()
        return native.vote_findings(
            neighbours.matrix,
            voters.matrix,
            self.labels.pattern,
            self.families,
            self.power,
            self.proposals,
        )

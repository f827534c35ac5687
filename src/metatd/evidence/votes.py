"""The labels of a document's nearest neighbours, as evidence."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.interface import TrainingData, check_counts, names_with_context


class Votes(Component):
    labels: CsrPattern  # Of each document that can be a neighbour.
    families: Indices  # By class: its first parent, or itself at the top.
    by: str  # What makes documents near, for the signals' names.
    power: int  # A higher one favours the nearest.
    voters: int = 30
    proposals: int = 10
    weights: Floats | None = None  # Of each document.

    @classmethod
    def of(cls, data: TrainingData, documents: Indices, by: str, power: int) -> "Votes":
        links = data.taxonomy.links
        families = np.arange(len(links), dtype=np.int32)
        families[links.sizes > 0] = links.indices[links.offsets[:-1][links.sizes > 0]]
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
            *(
                f"share of votes {whose}by {self.by}"
                for whose in ("", "for siblings ", "for children ")
            ),
            *names_with_context(f"class's nearest document by {self.by}"),
            f"nearest document by {self.by}",
        ]

    def count(self, near: CsrMatrix) -> native.Findings:
        """`near` holds positive similarities, best first."""
        voters = near
        if self.weights is not None:
            voters = near.with_values(
                near.values * self.weights[near.indices] ** (1 / self.power)
            ).ranked()
        ballot = self.labels.pattern, self.families, self.power, self.proposals
        return native.vote_findings(near.matrix, voters.matrix, *ballot)

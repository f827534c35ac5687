"""The labels of a document's nearest neighbours, as evidence."""

import numpy as np

from metatd.arrays import FIRST, Indices, Lists, Rows
from metatd.candidates.evidence.evidence import Findings, Material, Signals, with_context
from metatd.kernels import native
from metatd.parts import Part, ensure

NEIGHBOURS = 30
_PROPOSALS = 10


class Votes(Part, kind="votes"):
    labels: Lists  # Of each document that can be a neighbour.
    families: Indices  # By class: its first parent, or itself at the top.

    @classmethod
    def of(cls, material: Material, documents: Indices) -> "Votes":
        links = material.taxonomy.links
        families = np.arange(len(links), dtype=np.int32)
        families[links.sizes > 0] = links.indices[links.offsets[:-1][links.sizes > 0]]
        return cls(material.labels.take(documents), families)

    def check_fits(self, documents: int, classes: int) -> None:
        self.labels.check(documents, classes)
        ensure(len(self.families) == classes, "a class has no family")

    def count(self, near: Rows, power: int, by: str) -> Findings:
        """`near` holds positive similarities, best first. A higher `power` favours the nearest."""
        ballot = near.matrix, self.labels.pattern, power

        def signals(candidates: Rows) -> Signals:
            read = native.read_votes(*ballot, self.families, candidates.pattern).reshape(5, -1)
            own, siblings, children = np.sqrt(read[1:4])
            return {
                f"votes of neighbours by {by}": np.log1p(read[0]),
                f"share of votes by {by}": own,
                f"share of votes for siblings by {by}": siblings,
                f"share of votes for children by {by}": children,
                **with_context(f"class's nearest document by {by}", read[4], candidates),
                f"nearest document by {by}": candidates.spread(near.fold(near.values, FIRST)),
            }

        tally = Rows.from_kernel(native.tally_votes(*ballot), self.labels.width)
        proposals = native.largest_entries(tally.matrix, _PROPOSALS)
        return Findings([Rows.from_kernel(proposals, tally.width)], signals)

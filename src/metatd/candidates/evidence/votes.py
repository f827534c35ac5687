"""The labels of a document's nearest neighbours, as evidence."""

import numpy as np

from metatd.arrays import Floats, Indices, Lists, Offsets, Reals, Rows, offsets_of
from metatd.candidates.evidence.evidence import Findings, Material, Signals, with_context
from metatd.kernels import native
from metatd.parts import Part, ensure

NEIGHBOURS = 30
_PROPOSALS = 10


def _look_up(keys: Offsets, values: Reals, wanted: Offsets) -> Floats:
    """The value under each wanted key, or 0. The keys ascend."""
    places = np.searchsorted(keys, wanted)
    found = np.append(keys, -1)[places] == wanted
    return np.asarray(np.append(values, 0)[places] * found, np.float32)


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
        width, closest = self.labels.width, near.reduce(np.maximum)
        weights = np.power(near.values / np.repeat(closest, near.sizes), power, dtype=np.float32)
        totals = np.maximum(near.with_values(weights).reduce(np.add), 1)
        labels = self.labels.take(near.indices)
        voters = labels.owners()
        cast = near.owners()[voters] * width + labels.indices
        keys, firsts, ballots = np.unique(cast, return_index=True, return_inverse=True)
        votes = np.bincount(ballots, weights[voters], len(keys)).astype(np.float32)
        owners, classes = np.divmod(keys, width)
        family_keys, members = np.unique(
            owners * width + self.families[classes], return_inverse=True
        )
        family_votes = np.bincount(members, votes, len(family_keys)).astype(np.float32)

        def signals(candidates: Rows) -> Signals:
            wanted, documents = candidates.keys(), candidates.owners()
            own, total = _look_up(keys, votes, wanted), totals[documents]
            family = _look_up(
                family_keys, family_votes, documents * width + self.families[candidates.indices]
            )
            nearest = _look_up(keys, near.values[voters[firsts]], wanted)
            return {
                f"votes of neighbours by {by}": np.log1p(own),
                f"share of votes by {by}": np.sqrt(own / total),
                f"share of votes for siblings by {by}": np.sqrt(
                    np.maximum(family - own, 0) / total
                ),
                f"share of votes for children by {by}": np.sqrt(
                    _look_up(family_keys, family_votes, wanted) / total
                ),
                **with_context(f"class's nearest document by {by}", nearest, candidates),
                f"nearest document by {by}": closest[documents],
            }

        offsets = offsets_of(np.bincount(owners, minlength=len(near)))
        tally = Rows(offsets, classes.astype(np.int32), width, votes)
        return Findings(
            Rows.from_kernel(native.largest_entries(tally.matrix, _PROPOSALS), width), signals
        )

"""How often a class is given together with the classes that the beam likes best."""

import numpy as np

from metatd.arrays import FIRST, SUM, Rows
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.evidence import Evidence, Findings, Material, Signals, with_context
from metatd.candidates.evidence.index import overlaps
from metatd.kernels import native

_LEADERS = 5
_COMPANIONS = 100


class Companions(Evidence, kind="companions"):
    chances: Rows  # Row c, column d: the share of d's documents that also have c.

    def check_fits(self, features: int, classes: int) -> None:
        self.chances.check(classes, classes)

    def examine(self, query: Query) -> Findings:
        def signals(candidates: Rows) -> Signals:
            odds = np.exp(
                candidates.values - candidates.spread(candidates.fold(candidates.values, FIRST))
            )
            shares = odds / candidates.spread(candidates.fold(odds, SUM))
            leaders = candidates.with_values(shares * (candidates.places() < _LEADERS))
            one_group = np.zeros(candidates.width, np.uint8)
            found = overlaps(leaders, candidates, self.chances, one_group, 1)
            return with_context("goes with the leading classes", np.sqrt(found.dots[0]), candidates)

        return Findings([], signals)


def learn_companions(material: Material) -> Companions | None:
    labels = material.labels.take(material.documents)
    if material.labels.sizes.max() < 2:
        return None
    together = Rows.from_scipy(labels.to_scipy().T @ labels.to_scipy())
    together = together.where(together.indices != together.owners())
    chances = together.with_values(together.values / (labels.column_sizes()[together.indices] + 2))
    return Companions(
        Rows.from_kernel(native.largest_entries(chances.matrix, _COMPANIONS), labels.width)
    )

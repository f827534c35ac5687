"""What is known of a class and of a document before they are compared."""

import numpy as np

from metatd.arrays import SUM, Floats, Rows
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.evidence import Evidence, Findings, Material, Signals
from metatd.parts import ensure

_CLASS_SIGNALS = (
    "class size",
    "class has no documents",
    "class has children",
    "class level",
    "name length",
    "family size",
)


class Priors(Evidence, kind="priors"):
    by_class: Floats  # A row of _CLASS_SIGNALS for each.

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.by_class) == classes * len(_CLASS_SIGNALS), "a class has no priors")

    def examine(self, query: Query) -> Findings:
        def signals(candidates: Rows) -> Signals:
            matrix = query.matrix
            own = self.by_class.reshape(-1, len(_CLASS_SIGNALS))[candidates.indices]
            return {
                **dict(zip(_CLASS_SIGNALS, own.T, strict=True)),
                "text length": candidates.spread(np.log1p(matrix.sizes)),
                "share of the text that is known": candidates.spread(
                    matrix.fold(matrix.values**2, SUM)
                ),
            }

        return Findings([], signals)


def learn_priors(material: Material) -> Priors:
    taxonomy = material.taxonomy
    sizes = material.labels.take(material.documents).column_sizes()
    links = taxonomy.links
    below = np.bincount(links.indices, sizes[links.owners()], len(taxonomy))
    family = np.bincount(links.owners(), below[links.indices], len(taxonomy))
    columns = [
        np.log1p(sizes),
        sizes == 0,
        np.log1p(links.column_sizes()),
        taxonomy.levels,
        np.log1p([len(name) for name in taxonomy.names]),
        np.log1p(family),
    ]
    return Priors(np.column_stack(columns).astype(np.float32).ravel())

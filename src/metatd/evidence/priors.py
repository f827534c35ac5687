"""What is known of a class and of a document before they are compared."""

from typing import Self

import numpy as np

from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats
from metatd.evidence.interface import Evidence, Findings, TrainingData
from metatd.tree.candidates import Query


class Priors(Evidence):
    by_class: Floats  # For each class, a value of each of `class_signals`.
    class_signals: tuple[str, ...]

    @classmethod
    def learn(cls, data: TrainingData) -> Self:
        taxonomy = data.taxonomy
        labels = data.weighed(data.documents)
        sizes = np.bincount(labels.indices, labels.values, labels.width)
        links = taxonomy.links
        below = np.bincount(links.indices, sizes[links.row_numbers()], len(taxonomy))
        family = np.bincount(links.row_numbers(), below[links.indices], len(taxonomy))
        columns = {
            "class size": np.log1p(sizes),
            "class has no documents": sizes == 0,
            "class has children": np.log1p(links.column_sizes()),
            "class level": taxonomy.levels,
            "name length": np.log1p([len(name) for name in taxonomy.names]),
            "family size": np.log1p(family),
        }
        by_class = np.column_stack(list(columns.values())).astype(np.float32)
        return cls(by_class.ravel(), tuple(columns))

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.by_class) == classes * len(self.class_signals) > 0, "a class has no priors")

    def signal_names(self) -> list[str]:
        return [*self.class_signals, "text length", "share of the text that is known"]

    def compute(self, query: Query) -> Findings:
        classes = len(self.by_class) // len(self.class_signals)
        return Findings([native.prior_findings(query.matrix.matrix, self.by_class, classes)])

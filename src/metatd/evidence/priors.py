"""Signals that describe the class alone or the document alone, such as their sizes.

This is the simplest kind of evidence: it proposes no candidates, and only looks values up.
"""

from typing import ClassVar, Self

import numpy as np

from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.ndarrays import Floats
from metatd.evidence.interface import Evidence, EvidenceBatch, TrainingData
from metatd.tree.candidates import Query


class Priors(Evidence):
    by_class: Floats  # Classes by `class_signals`, flattened, since stored arrays are 1-D.
    class_signals: tuple[str, ...]

    used_if_quick: ClassVar[bool] = True

    @classmethod
    def learn(cls, data: TrainingData) -> Self:
        taxonomy = data.taxonomy
        class_count = len(taxonomy)
        labels = data.weighted_labels(data.documents)
        sizes = np.bincount(labels.indices, weights=labels.values, minlength=class_count)

        # A class's family is all the children of its parents, itself among them.
        children = taxonomy.links.row_numbers()
        parents = taxonomy.links.indices
        child_totals = np.bincount(parents, weights=sizes[children], minlength=class_count)
        family_sizes = np.bincount(children, weights=child_totals[parents], minlength=class_count)

        columns = {
            "class size": np.log1p(sizes),
            "class has no documents": sizes == 0,
            "class has children": np.log1p(taxonomy.links.column_sizes()),
            "class level": taxonomy.levels,
            "name length": np.log1p([len(name) for name in taxonomy.names]),
            "family size": np.log1p(family_sizes),
        }
        by_class = np.column_stack(list(columns.values())).astype(np.float32)
        return cls(by_class=by_class.ravel(), class_signals=tuple(columns))

    def check_fits(self, features: int, classes: int) -> None:
        ensure(len(self.by_class) == classes * len(self.class_signals) > 0, "a class has no priors")

    def signal_names(self) -> list[str]:
        # The kernel copies the candidate's row of `by_class`, then adds two about the document.
        return [*self.class_signals, "text length", "share of the text that is known"]

    def compute(self, query: Query) -> EvidenceBatch:
        class_count = len(self.by_class) // len(self.class_signals)
        kernel = native.prior_findings(query.matrix.matrix, self.by_class, class_count)
        return EvidenceBatch(kernels=[kernel])

"""The trained base classifiers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from metatd.core.arrays import Floats, Indices, Offsets, Reals, Rows
from metatd.core.caching import cached_property
from metatd.core.kernels import native
from metatd.core.parts import Part
from metatd.tree.tree import Tree


class Classifiers(Part):
    """An edge's score is `scale * (weights . document) + intercept`.

    Each parent's children are cut into panels of 256, and a panel's weights are sorted by a key
    of feature and child. A weight is the upper half of a 32-bit float.
    """

    tree: Tree
    panel_offsets: Offsets
    keys: NDArray[np.uint32]
    weights: NDArray[np.uint16]
    scales: Floats
    intercepts: Floats
    feature_count: int

    def __post_init__(self) -> None:
        _ = self.kernel  # Checks every index.

    @cached_property
    def kernel(self) -> native.Classifiers:
        return native.Classifiers(
            self.tree.children.pattern,
            self.panel_offsets,
            self.keys,
            self.weights,
            self.scales,
            self.intercepts,
            self.feature_count,
        )

    def weights_of(self, edge: int, features: Indices) -> Floats:
        """What a unit of each feature adds to the edge's score."""
        children, width = self.tree.children, native.PANEL_WIDTH
        parent = int(children.offsets.searchsorted(edge, "right")) - 1
        panel, slot = divmod(edge - int(children.offsets[parent]), width)
        panel += int(((children.sizes[:parent] + width - 1) // width).sum())
        start, end = self.panel_offsets[panel : panel + 2]
        wanted = (features.astype(np.int64) * width + slot).astype(np.uint32)
        places = start + self.keys[start:end].searchsorted(wanted)
        found = places < end
        found[found] = self.keys[places[found]] == wanted[found]
        bits = np.zeros(len(features), np.uint32)
        bits[found] = self.weights[places[found]].astype(np.uint32) << 16
        return np.asarray(bits.view(np.float32) * self.scales[edge], np.float32)

    def rescaled(self, slopes: Reals, shifts: Reals) -> "Classifiers":
        """Classifiers that give `slope * score + shift` on each edge."""
        scales = (self.scales * slopes).astype(np.float32)
        intercepts = (self.intercepts * slopes + shifts).astype(np.float32)
        return self.changed(scales=scales, intercepts=intercepts)


class NodeScorer:
    """Scores documents at one parent after another, in one thread."""

    def __init__(self, classifiers: Classifiers, matrix: Rows) -> None:
        self._offsets = classifiers.tree.children.offsets
        self._kernel = native.PanelScorer(classifiers.kernel)
        self._matrix = matrix

    def panels(self, node: int, documents: Indices) -> Iterator[tuple[slice, Floats]]:
        """For each panel, its edges and a documents-by-edges array of scores."""
        end = int(self._offsets[node + 1])
        for panel, first in enumerate(range(self._offsets[node], end, native.PANEL_WIDTH)):
            last = min(first + native.PANEL_WIDTH, end)
            scores = self._kernel.score(self._matrix.matrix, documents, node, panel)
            yield slice(first, last), scores.reshape(len(documents), last - first)

"""The trained base classifiers."""

from collections.abc import Iterator, Sequence
from dataclasses import field

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Floats, Indices, Integers, Offsets, Reals, offsets_of
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.tree.tree import Tree


class Classifiers(Component):
    """An edge's score is `scale * (weights . document) + intercept`.

    The weights are stored in *panels*, each for up to 256 children of one parent.
    cpp/tree/classifiers.hpp describes the fields.
    """

    tree: Tree
    panel_offsets: Offsets
    keys: NDArray[np.uint32]
    weights: NDArray[np.uint16]
    slots: NDArray[np.uint8]
    scales: Floats
    intercepts: Floats
    feature_count: int
    codes: NDArray[np.int8] = field(default_factory=lambda: np.zeros(0, np.int8))

    def __post_init__(self) -> None:
        _ = self.kernel  # Checks every index.

    @cached_property
    def kernel(self) -> native.Classifiers:
        return native.Classifiers(
            self.tree.children.pattern,
            self.panel_offsets,
            self.keys,
            self.weights,
            self.codes,
            self.slots,
            self.scales,
            self.intercepts,
            self.feature_count,
        )

    def weights_of(self, edge: int, features: Indices) -> Floats:
        """What a unit of each feature adds to the edge's score."""
        offsets = self.tree.children.offsets
        parent = int(offsets.searchsorted(edge, "right")) - 1
        panel, slot = divmod(edge - int(offsets[parent]), native.PANEL_WIDTH)
        count = len(features)
        one_hot = CsrPattern(np.arange(count + 1), features, self.feature_count).as_rows()
        dots = native.PanelScorer(self.kernel).score(
            one_hot.matrix, np.arange(count, dtype=np.int32), parent, panel, False
        )
        if not count:
            return dots
        return np.asarray(dots.reshape(count, -1)[:, slot] * self.scales[edge])

    def quantised(self, least_step: float) -> "Classifiers":
        """With weights of 8 bits. An edge's are multiples of `least_step`, if that fits them."""
        codes, steps = self.kernel.quantised(least_step)
        return self.replace(weights=np.zeros(0, np.uint16), codes=codes, scales=self.scales * steps)

    def rescaled(self, slopes: Reals, shifts: Reals) -> "Classifiers":
        """Classifiers that give `slope * score + shift` on each edge."""
        scales = (self.scales * slopes).astype(np.float32)
        intercepts = (self.intercepts * slopes + shifts).astype(np.float32)
        return self.replace(scales=scales, intercepts=intercepts)


Panels = tuple[Offsets, NDArray[np.uint32], NDArray[np.uint16], NDArray[np.uint8]]


def panel_widths(children: Integers) -> Indices:
    """The number of children in each panel, given each node's number of children."""
    panel_counts = -(-children // native.PANEL_WIDTH)
    ranks = np.arange(panel_counts.sum()) - offsets_of(panel_counts)[:-1].repeat(panel_counts)
    remaining = children.repeat(panel_counts) - ranks * native.PANEL_WIDTH
    return np.asarray(np.minimum(remaining, native.PANEL_WIDTH), np.int32)


def pack_panels(
    widths: Indices, offsets: Offsets, keys: NDArray[np.uint32], weights: NDArray[np.uint16]
) -> Panels:
    """Packs single weights. Each one's key holds its feature and its child's slot in the panel."""
    return native.pack_panels(widths, offsets, keys, weights, stop_flag.get())


def joined_panels(parts: Sequence[Panels]) -> Panels:
    """The `panel_offsets`, `keys`, `weights` and `slots` of `Classifiers`."""
    offsets, keys, weights, slots = zip(*parts, strict=True)
    return (
        offsets_of(np.concatenate([np.diff(part_offsets) for part_offsets in offsets])),
        np.concatenate(keys),
        np.concatenate([*weights, np.zeros(native.PANEL_PADDING, np.uint16)]),
        np.concatenate([*slots, np.zeros(native.PANEL_PADDING, np.uint8)]),
    )


class NodeScorer:
    """Scores documents at one parent after another, in one thread."""

    def __init__(self, classifiers: Classifiers, matrix: CsrMatrix) -> None:
        self._offsets = classifiers.tree.children.offsets
        self._kernel = native.PanelScorer(classifiers.kernel)
        self._matrix = matrix

    def panels(self, node: int, documents: Indices) -> Iterator[tuple[slice, Floats]]:
        """For each panel, its edges and a documents-by-edges array of scores."""
        end = int(self._offsets[node + 1])
        for panel, first in enumerate(range(self._offsets[node], end, native.PANEL_WIDTH)):
            last = min(first + native.PANEL_WIDTH, end)
            scores = self._kernel.score(self._matrix.matrix, documents, node, panel, True)
            yield slice(first, last), scores.reshape(len(documents), last - first)

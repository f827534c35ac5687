"""The training tree as integer arrays."""

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Bools, Indices, Offsets
from metatd.core.sparse import CsrPattern
from metatd.tree.builder import TreeBuilder, without_chains


class Tree(Component):
    """Node 0 is the root, and every node comes after its parents, of which it may have several.

    An edge's number is its position in `children.indices`. Only leaves are ever predicted.
    """

    children: CsrPattern
    classes: Indices  # The taxonomy's class that each node stands for, or -1.
    class_count: int

    def __post_init__(self) -> None:
        self.children.check(len(self), len(self))
        ensure(np.all(self.classes < self.class_count), "a node stands for no class")
        ensure(np.all(self.classes[self.is_leaf] >= 0), "a leaf stands for no class")

    @classmethod
    def of(cls, builder: TreeBuilder) -> "Tree":
        builder = without_chains(builder)
        keys = builder.top_down()
        count = builder.class_count
        numbers = {key: number for number, key in enumerate(keys)}
        children = [[numbers[child] for child in builder.children.get(key, ())] for key in keys]
        classes = [key % count if 0 <= key < 2 * count else -1 for key in keys]
        return cls(CsrPattern.of(children, len(keys)), np.array(classes, np.int32), count)

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def edge_count(self) -> int:
        return len(self.children.indices)

    @cached_property
    def is_leaf(self) -> Bools:
        return np.equal(self.children.sizes, 0)

    @cached_property
    def parents(self) -> Offsets:
        """The nodes that have children."""
        return np.flatnonzero(~self.is_leaf)

    @cached_property
    def leaf_of_class(self) -> Indices:
        """By class: its leaf, or -1."""
        leaves = np.full(self.class_count, -1, np.int32)
        leaves[self.classes[self.is_leaf]] = np.flatnonzero(self.is_leaf)
        return leaves

    @cached_property
    def depths(self) -> Indices:
        """By node: the fewest edges from the root."""
        depths = np.full(len(self), -1, np.int32)
        level = np.zeros(1, np.int32)
        depth = 0
        while len(level):
            depths[level] = depth
            below = np.unique(self.children.take(level).indices)
            level = below[depths[below] < 0]
            depth += 1
        return depths

    @cached_property
    def ancestry(self) -> CsrPattern:
        """By class: its leaf and every node above that."""
        has_leaf = self.leaf_of_class >= 0
        every_class = CsrPattern(np.arange(self.class_count + 1), self.leaf_of_class, len(self))
        frontier = every_class.where(has_leaf).to_scipy().astype(bool)
        reached = frontier
        upwards = self.children.to_scipy().T.tocsr().astype(bool)
        while frontier.nnz:
            frontier = (frontier @ upwards) > reached
            reached = reached + frontier
        return CsrPattern(
            reached.indptr.astype(np.int64), reached.indices.astype(np.int32), len(self)
        )

    def members(self, labels: CsrPattern, documents: Indices) -> CsrPattern:
        """By node: which of `documents` have a label under it, in ascending order."""
        chosen = labels.take(documents).to_scipy().astype(bool)
        by_node = (chosen @ self.ancestry.to_scipy().astype(bool)).tocsc()
        return CsrPattern(by_node.indptr.astype(np.int64), documents[by_node.indices], len(labels))

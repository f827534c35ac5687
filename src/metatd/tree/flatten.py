"""Reshaping a tree by dropping its levels."""

from collections.abc import Callable, Collection

from metatd.tree.builder import ROOT, TreeBuilder


def _regrow(tree: TreeBuilder, deep_enough: Callable[[list[int], int], bool]) -> TreeBuilder:
    """From each parent, goes down whole levels until `deep_enough(descendants, their level)`."""
    children: dict[int, list[int]] = {}
    levels = {ROOT: 0}
    queue = [ROOT]
    for key in queue:
        below = tree.children[key]
        level = levels[key] + 1
        while not deep_enough(below, level) and any(node in tree.children for node in below):
            below = tree.below(below)
            level += 1
        children[key] = below
        new = [node for node in below if node in tree.children and node not in levels]
        levels.update(dict.fromkeys(new, level))
        queue += new
    return TreeBuilder(children, tree.class_count)


def flatten(tree: TreeBuilder, threshold: int) -> TreeBuilder:
    """Gives each parent its first level of more than `threshold` descendants as children."""
    return _regrow(tree, lambda below, _: len(below) > threshold)


def keep_levels(tree: TreeBuilder, levels: Collection[int]) -> TreeBuilder:
    """Drops the inner nodes of all levels but these. The top is level 1."""
    return _regrow(tree, lambda _, level: level in levels)

"""Reshaping a tree by dropping its levels."""

from collections.abc import Callable, Collection

from metatd.tree.builder import ROOT, TreeBuilder


def _regrow(outline: TreeBuilder, deep_enough: Callable[[list[int], int], bool]) -> TreeBuilder:
    """From each parent, goes down whole levels until `deep_enough(descendants, their level)`."""
    children: dict[int, list[int]] = {}
    levels, queue = {ROOT: 0}, [ROOT]
    for key in queue:
        below, level = outline.children[key], levels[key] + 1
        while not deep_enough(below, level) and any(node in outline.children for node in below):
            below, level = outline.below(below), level + 1
        children[key] = below
        new = [node for node in below if node in outline.children and node not in levels]
        levels.update(dict.fromkeys(new, level))
        queue += new
    return TreeBuilder(children, outline.class_count)


def flatten(outline: TreeBuilder, threshold: int) -> TreeBuilder:
    """Gives each parent its first level of more than `threshold` descendants as children."""
    return _regrow(outline, lambda below, _: len(below) > threshold)


def keep_levels(outline: TreeBuilder, levels: Collection[int]) -> TreeBuilder:
    """Drops the inner nodes of every other level. The top is level 1."""
    return _regrow(outline, lambda _, level: level in levels)

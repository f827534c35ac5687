"""The training tree while it can still be reshaped."""

from collections.abc import Iterable
from dataclasses import dataclass

from metatd.data.taxonomy import Taxonomy

ROOT = -1


@dataclass
class TreeBuilder:
    """The children of each inner node, by key. `Tree.of` freezes it into arrays.

    With K classes, key c < K is the leaf for class c, and K + c is the inner node for class c.
    Learnt nodes have keys from 2K on. A node may have several parents.
    """

    children: dict[int, list[int]]
    class_count: int

    def below(self, keys: Iterable[int]) -> list[int]:
        """One level further down, where a leaf stays itself."""
        return list(
            dict.fromkeys(child for key in keys for child in self.children.get(key, (key,)))
        )

    def top_down(self) -> list[int]:
        """The keys that the root leads to, each after all of its parents."""
        parents_left = {ROOT: 0}
        inner = [ROOT]
        for key in inner:
            for child in self.children[key]:
                if child not in parents_left and child in self.children:
                    inner.append(child)
                parents_left[child] = parents_left.get(child, 0) + 1
        order = [ROOT]
        for key in order:
            for child in self.children.get(key, ()):
                parents_left[child] -= 1
                if parents_left[child] == 0:
                    order.append(child)
        return order


def tree_above(taxonomy: Taxonomy, classes: Iterable[int]) -> TreeBuilder:
    """The part of the taxonomy above `classes`. One that has children also gets a leaf."""
    class_count = len(taxonomy)
    labelled = set(classes)
    keys: dict[int, int] = {}  # For each class that is kept.
    children: dict[int, list[int]] = {}
    for node in reversed(range(class_count)):
        below = [keys[child] for child in taxonomy.child_lists[node] if child in keys]
        if node in labelled:
            below.append(node)
        if not below:
            continue
        if taxonomy.child_lists[node]:
            keys[node] = class_count + node
            children[class_count + node] = below
        else:
            keys[node] = node
    tops = [node for node, parents in enumerate(taxonomy.parent_lists) if not parents]
    children[ROOT] = [keys[node] for node in tops if node in keys]
    return TreeBuilder(children, class_count)


def without_chains(tree: TreeBuilder) -> TreeBuilder:
    """Replaces each node that has one child, and so needs no classifier, by that child."""
    children: dict[int, list[int]] = {}
    replacements: dict[int, int] = {}
    for key in reversed(tree.top_down()):
        if key in tree.children:
            below = list(dict.fromkeys(replacements.get(c, c) for c in tree.children[key]))
            if len(below) != 1:
                children[key] = below
            elif key == ROOT:  # The root must stay, so it takes over its only child's children.
                children[key] = children.get(below[0], below)
            else:
                replacements[key] = below[0]
    return TreeBuilder(children, tree.class_count)


def one_level(class_count: int, classes: Iterable[int]) -> TreeBuilder:
    return TreeBuilder({ROOT: list(classes)}, class_count)

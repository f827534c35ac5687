"""The training tree while it can still be reshaped."""

from collections.abc import Iterable
from dataclasses import dataclass

from metatd.data.taxonomy import Taxonomy

ROOT = -1


@dataclass
class TreeBuilder:
    """The children of each inner node, by key.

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
        parents_left, inner = {ROOT: 0}, [ROOT]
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


def outline_of(taxonomy: Taxonomy, classes: Iterable[int]) -> TreeBuilder:
    """The taxonomy above `classes`, with a leaf to stand for each labelled inner node."""
    count, labelled = len(taxonomy), set(classes)
    stand_ins: dict[int, int] = {}
    children: dict[int, list[int]] = {}
    for node in reversed(range(count)):
        below = [stand_ins[child] for child in taxonomy.child_lists[node] if child in stand_ins]
        if node in labelled:
            below.append(node)
        if below:
            stand_ins[node] = count + node if taxonomy.child_lists[node] else node
            if taxonomy.child_lists[node]:
                children[count + node] = below
    tops = [node for node, parents in enumerate(taxonomy.parent_lists) if not parents]
    children[ROOT] = [stand_ins[node] for node in tops if node in stand_ins]
    return TreeBuilder(children, count)


def without_chains(outline: TreeBuilder) -> TreeBuilder:
    """Replaces each node that has one child, and so needs no classifier, by that child."""
    children: dict[int, list[int]] = {}
    replacements: dict[int, int] = {}
    for key in reversed(outline.top_down()):
        if key in outline.children:
            below = list(dict.fromkeys(replacements.get(c, c) for c in outline.children[key]))
            if len(below) == 1 and key != ROOT:
                replacements[key] = below[0]
            else:
                children[key] = children.get(below[0], below) if len(below) == 1 else below
    return TreeBuilder(children, outline.class_count)


def one_level(class_count: int, classes: Iterable[int]) -> TreeBuilder:
    return TreeBuilder({ROOT: list(classes)}, class_count)

"""How likely a given label is to be a coder's mistake, from a model's probabilities."""

from typing import NamedTuple

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers, ranges
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

_MISTAKE_RATE = 0.05  # The share of labels that is taken to be wrong before any text is read.
# Of the mistakes, the shares that stay within the nearest three ancestors that offer a choice.
_NEARBY_SHARES = (0.35, 0.1, 0.05)
_LEAST_PROBABILITY = 1e-7  # Keeps the odds finite.


class _Subtrees(NamedTuple):
    """By class, with the root last. A class with several parents lies under its first.

    The classes in use are numbered depth first, so those of a subtree have a range of numbers.
    """

    starts: Integers
    sizes: Integers
    next_larger: Integers  # The nearest ancestor whose subtree has more classes in use.


def _subtrees(taxonomy: Taxonomy, in_use: Bools) -> _Subtrees:
    root = len(taxonomy)
    parents = [above[0] if above else root for above in taxonomy.parent_lists]
    sizes = [*in_use.astype(int).tolist(), 0]
    for number in reversed(range(root)):  # A parent's number is lower than its children's.
        sizes[parents[number]] += sizes[number]

    starts = [0] * (root + 1)
    next_start = [0] * (root + 1)  # Where the subtree of each class's next child will start.
    next_larger = [root] * (root + 1)
    for number, parent in enumerate(parents):
        starts[number] = next_start[parent]
        next_start[parent] += sizes[number]
        next_start[number] = starts[number] + int(in_use[number])
        next_larger[number] = parent if sizes[parent] > sizes[number] else next_larger[parent]
    return _Subtrees(np.array(starts), np.array(sizes), np.array(next_larger))


def log_odds_of_mistakes(scored: CsrMatrix, given: CsrPattern, taxonomy: Taxonomy) -> Doubles:
    """For each given label: the chance that another class was right and a coder slipped from it to
    this one, against the chance that this one is right.

    A plain ratio to the best class takes no account of where coders slip to. A wrong sibling is
    often the model's second choice, and a rare right answer is as far off as a wild mistake.
    """
    in_use = (given.column_sizes() > 0) | (scored.column_sizes() > 0)
    starts, sizes, next_larger = _subtrees(taxonomy, in_use)

    # The next arrays go by pair: each given label, with each scored class of its document.
    rows = given.row_numbers()
    label_count = len(rows)
    entries = ranges(scored.offsets[rows], scored.sizes[rows])
    label_of_pair = np.arange(label_count).repeat(scored.sizes[rows])
    given_classes = given.indices[label_of_pair]
    scored_classes = scored.indices[entries]
    probabilities = scored.values[entries].astype(float)

    # The chance that a coder who gets the scored class wrong slips to the given one nearby.
    slip_chances = np.zeros(len(entries))
    given_starts = starts[given_classes]
    ancestors: Integers = scored_classes
    for share in _NEARBY_SHARES:
        ancestors = next_larger[ancestors]
        first = starts[ancestors]
        is_inside = (first <= given_starts) & (given_starts < first + sizes[ancestors])
        slip_chances += share * is_inside / np.maximum(sizes[ancestors] - 1, 1)
    # With several labels, a class that was given as well explains no other.
    overlooked = probabilities * ~scored.within(given)[entries]

    # From here on, by given label.
    is_same = scored_classes == given_classes
    right = np.bincount(label_of_pair, probabilities * is_same, label_count)
    slipped_nearby = np.bincount(label_of_pair, overlooked * slip_chances, label_count)
    other_classes = max(sizes[-1] - 1, 1)
    slipped_anywhere = (1 - sum(_NEARBY_SHARES)) * (1 - np.minimum(right, 1)) / other_classes
    wrong = _MISTAKE_RATE * (slipped_nearby + slipped_anywhere + _LEAST_PROBABILITY**2)
    return np.asarray(np.log(wrong / (1 - _MISTAKE_RATE) / (right + _LEAST_PROBABILITY)))

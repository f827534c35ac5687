"""How likely a given label is to be a coder's mistake, from a model's probabilities."""

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers, ranges
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

MISTAKES = 0.05  # The share of labels that is taken to be wrong before any text is read.
# Of the mistakes, the shares that stay within the nearest three ancestors that offer a choice.
_NEARBY = (0.35, 0.1, 0.05)
_UNHEARD_OF = 1e-7


def _families(taxonomy: Taxonomy, used: Bools) -> tuple[Integers, Integers, Integers]:
    """By first parents, with the root last: where each class's subtree starts among the used
    classes, how many it has, and the nearest ancestor that has more."""
    root = len(taxonomy)
    parents = [own[0] if own else root for own in taxonomy.parent_lists]
    sizes = [*used.astype(int).tolist(), 0]
    for number in reversed(range(root)):
        sizes[parents[number]] += sizes[number]
    starts, free, wider = [0] * (root + 1), [0] * (root + 1), [root] * (root + 1)
    for number, parent in enumerate(parents):
        starts[number] = free[parent]
        free[number], free[parent] = (
            starts[number] + int(used[number]),
            free[parent] + sizes[number],
        )
        wider[number] = parent if sizes[parent] > sizes[number] else wider[parent]
    return np.array(starts), np.array(sizes), np.array(wider)


def log_odds_of_mistakes(scored: CsrMatrix, given: CsrPattern, taxonomy: Taxonomy) -> Doubles:
    """For each given label: the chance that another class was right and a coder slipped from it to
    this one, against the chance that this one is right.

    A plain ratio to the best class takes no account of where coders slip to. A wrong sibling is
    often the model's second choice, and a rare right answer is as far off as a wild mistake.
    """
    used = (given.column_sizes() > 0) | (scored.column_sizes() > 0)
    starts, sizes, wider = _families(taxonomy, used)
    rows = given.row_numbers()
    entries = ranges(scored.offsets[rows], scored.sizes[rows])
    label = np.arange(len(rows)).repeat(scored.sizes[rows])
    classes, chances, wanted = (
        scored.indices[entries],
        scored.values[entries].astype(float),
        given.indices[label],
    )
    own = np.bincount(label, chances * (classes == wanted), len(rows))
    slips = np.zeros(len(entries))
    family: Integers = classes
    for share in _NEARBY:
        family = wider[family]
        inside = (starts[wanted] >= starts[family]) & (
            starts[wanted] < starts[family] + sizes[family]
        )
        slips += share * inside / np.maximum(sizes[family] - 1, 1)
    # With several labels, a class that was given as well explains no other.
    missed = chances * ~scored.within(given)[entries]
    anywhere = (1 - sum(_NEARBY)) * (1 - np.minimum(own, 1)) / max(sizes[-1] - 1, 1)
    wrong = np.bincount(label, missed * slips, len(rows)) + anywhere
    return np.asarray(
        np.log(MISTAKES * (wrong + _UNHEARD_OF**2) / (1 - MISTAKES) / (own + _UNHEARD_OF))
    )

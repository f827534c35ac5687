"""Label shift: a batch that comes from only some branches of the taxonomy.

In a batch of wholesalers, every answer under manufacturing is wrong, however well it scores. The
held-out confusion between branches shows which mix of true branches would give a batch's answers
(Saerens and others, 2002), and so how many of the answers in each branch belong there.
"""

import math

import numpy as np
from numpy.typing import NDArray

from metatd.confidence.profiles import Profiles
from metatd.confidence.shift import has_excess
from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles, Floats
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

_LEAST_SCORE = 0.5  # Less sure answers are seldom automatic, and say little about a branch.
# Of the documents: a branch has at least the first share, and is divided if it has over the second.
_SMALLEST_BRANCH = 0.01
_LARGEST_BRANCH = 0.25
_MOST_BRANCHES = 255
_ROUNDS = 200
_PRIOR_DOCUMENTS = 5


class Branches(Component):
    of_class: NDArray[np.uint8]  # Branch 0 has the classes that are in no other.
    confusion: Floats  # Held-out documents by true branch and answered branch, stored flat.

    def __post_init__(self) -> None:
        ensure(self._count**2 == len(self.confusion) > 0, "a table is cut short")
        ensure(np.all(self.of_class < self._count), "a branch is missing")
        ensure(np.all(self.confusion > 0), "a branch is empty")

    @property
    def _count(self) -> int:
        return math.isqrt(len(self.confusion))

    @classmethod
    def of(
        cls, profiles: Profiles, ranked: CsrMatrix, truth: CsrPattern, taxonomy: Taxonomy
    ) -> "Branches":
        of_class = _divide(taxonomy, truth.column_sizes() / max(len(truth.indices), 1))
        count = int(of_class.max()) + 1

        best = ranked.where(ranked.ranks() == 0)
        is_right = np.zeros(len(ranked), bool)
        is_right[best.row_numbers()] = best.within(truth)
        rows = np.flatnonzero((profiles["score"] >= _LEAST_SCORE) & (truth.sizes > 0))
        answered = profiles["best_class"][rows]
        true = np.where(is_right[rows], answered, truth.indices[truth.offsets[rows]])
        confusion = 0.5 * np.eye(count) + 0.5 / count
        np.add.at(confusion, (of_class[true], of_class[answered]), 1)
        return cls(of_class, confusion.astype(np.float32).ravel())

    def discounts(self, texts: Profiles) -> Doubles | None:
        """By branch, for distinct texts. None if their answers are spread as usual."""
        confusion = self.confusion.astype(float).reshape(self._count, self._count)
        usual_shares = confusion.sum(axis=1) / confusion.sum()
        answer_chances = confusion / confusion.sum(axis=1)[:, None]
        usual_answers = usual_shares @ answer_chances
        branches = self.of_class[texts["best_class"][texts["score"] >= _LEAST_SCORE]]
        counts = np.bincount(branches, minlength=self._count).astype(float)
        if not has_excess(counts, usual_answers, math.ceil(confusion.sum())):
            return None

        # Expectation-maximisation of the true branches' shares.
        counts += _PRIOR_DOCUMENTS * usual_answers
        shares = usual_shares
        for _ in range(_ROUNDS):
            shares = shares * (answer_chances @ (counts / (shares @ answer_chances))) / counts.sum()

        # The share of a branch's answers that belong in it, now against usually.
        now = shares / (shares @ answer_chances)
        usually = usual_shares / usual_answers
        return np.asarray(np.minimum(now / usually, 1))


def _divide(taxonomy: Taxonomy, shares: Doubles) -> NDArray[np.uint8]:
    """By class, its branch, by first parents. Parents are numbered before their children."""
    parents = [above[0] if above else -1 for above in taxonomy.parent_lists]
    subtree_shares = shares.tolist()
    for number in reversed(range(len(parents))):
        if parents[number] >= 0:
            subtree_shares[parents[number]] += subtree_shares[number]

    branches = []
    count = 0
    for parent, share in zip(parents, subtree_shares, strict=True):
        is_divided = parent < 0 or subtree_shares[parent] > _LARGEST_BRANCH
        if is_divided and share >= _SMALLEST_BRANCH and count < _MOST_BRANCHES:
            count += 1
            branches.append(count)
        else:
            branches.append(0 if parent < 0 else branches[parent])
    return np.array(branches, np.uint8)

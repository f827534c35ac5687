"""The score of a whole subtree, from the scores of the classes in it."""

from typing import Literal

import numpy as np

from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

# How the scores of the classes in a subtree combine. With none can an ancestor score less.
#   exclusive: probabilities of a single label, which add up.
#   independent: probabilities of several labels, of which at least one must be right.
#   best: scores that only rank, of which the highest counts.
Pooling = Literal["exclusive", "independent", "best"]

NEGLIGIBLE = 1e-3  # A class that scores less adds nothing to its ancestors.


def with_ancestors(classes: CsrPattern, taxonomy: Taxonomy) -> tuple[CsrPattern, CsrPattern]:
    """Each entry's class with its ancestors, deepest first: by entry, and by row."""
    distinct, positions = np.unique(classes.indices, return_inverse=True)
    lineages = [sorted(taxonomy.distances_up(number), reverse=True) for number in distinct.tolist()]
    by_entry = CsrPattern.of(lineages, len(taxonomy)).take(positions)
    by_row = CsrPattern(by_entry.offsets[classes.offsets], by_entry.indices, len(taxonomy))
    return by_entry, by_row


def subtree_scores(
    ranked: CsrMatrix, nodes: CsrPattern, taxonomy: Taxonomy, pooling: Pooling
) -> CsrMatrix:
    """For each document's `nodes`, which are distinct, the score that its label is at or below."""
    # A class's score goes to each of its ancestors that is among the same document's nodes.
    by_entry, by_row = with_ancestors(ranked, taxonomy)
    ancestor_keys = by_row.keys()
    node_keys = nodes.keys()
    order = np.argsort(node_keys)
    ascending = np.append(node_keys[order], -1)  # The -1 is where a search past the end lands.
    positions = np.searchsorted(ascending[:-1], ancestor_keys)
    is_node = ascending[positions] == ancestor_keys
    targets = order[positions[is_node]]
    scores = by_entry.per_entry(ranked.values)[is_node].astype(float)

    pooled = np.zeros(len(node_keys))
    if pooling == "best":
        np.maximum.at(pooled, targets, scores)
    elif pooling == "exclusive":
        pooled += np.bincount(targets, scores, len(pooled))
    else:
        log_chances_of_miss = np.log1p(-np.minimum(scores, 1 - 1e-12))
        pooled -= np.expm1(np.bincount(targets, log_chances_of_miss, len(pooled)))
    values = np.minimum(pooled, 1).astype(np.float32)
    return CsrMatrix(nodes.offsets, nodes.indices, nodes.width, values)


def ancestor_chains(
    ranked: CsrMatrix, taxonomy: Taxonomy, pooling: Pooling, negligible: float = NEGLIGIBLE
) -> CsrMatrix:
    """The ancestors of each document's best class, deepest first, each surer than the last."""
    is_best = ranked.ranks() == 0
    _, nodes = with_ancestors(ranked.where(is_best), taxonomy)
    has_children = taxonomy.links.column_sizes()[nodes.indices] > 0
    # A class that holds the whole taxonomy would be no answer.
    nodes = nodes.where(has_children & (nodes.indices >= taxonomy.trunk))
    likely = ranked.where(is_best | (ranked.values >= negligible))
    chains = subtree_scores(likely, nodes, taxonomy, pooling)
    # Scores are at most 1, so adding 2 for each row restarts the running maximum in every row.
    running_best = np.maximum.accumulate(chains.values + 2.0 * chains.row_numbers())
    return chains.where(np.diff(running_best, prepend=-1) > 0)

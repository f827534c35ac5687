"""The score of a whole subtree, from the scores of the classes in it."""

from typing import Literal

import numpy as np

from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

# Probabilities of one label add up, those of several are taken as independent, and scores that
# only rank give their best. None of the three can fall on the way up.
Pooling = Literal["exclusive", "independent", "best"]

NEGLIGIBLE = 1e-3  # A class that scores less adds nothing to its ancestors.


def with_ancestors(classes: CsrPattern, taxonomy: Taxonomy) -> tuple[CsrPattern, CsrPattern]:
    """Each entry's class with its ancestors, deepest first: by entry, and by row."""
    distinct, places = np.unique(classes.indices, return_inverse=True)
    lineages = [sorted(taxonomy.distances_up(c), reverse=True) for c in distinct.tolist()]
    by_entry = CsrPattern.of(lineages, len(taxonomy)).take(places)
    return by_entry, CsrPattern(by_entry.offsets[classes.offsets], by_entry.indices, len(taxonomy))


def subtree_scores(
    ranked: CsrMatrix, nodes: CsrPattern, taxonomy: Taxonomy, pooling: Pooling
) -> CsrMatrix:
    """For each document's `nodes`, which are distinct, the score that its label is at or below."""
    by_entry, by_row = with_ancestors(ranked, taxonomy)
    wanted, keys = nodes.keys(), by_row.keys()
    order = np.argsort(wanted)
    ascending = np.append(wanted[order], -1)
    places = np.searchsorted(ascending[:-1], keys)
    found = ascending[places] == keys
    targets, scores = order[places[found]], by_entry.per_entry(ranked.values)[found].astype(float)
    pooled = np.zeros(len(wanted))
    if pooling == "best":
        np.maximum.at(pooled, targets, scores)
    elif pooling == "exclusive":
        pooled += np.bincount(targets, scores, len(wanted))
    else:
        misses = np.log1p(-np.minimum(scores, 1 - 1e-12))
        pooled -= np.expm1(np.bincount(targets, misses, len(wanted)))
    return CsrMatrix(
        nodes.offsets, nodes.indices, nodes.width, np.minimum(pooled, 1).astype(np.float32)
    )


def fallbacks(
    ranked: CsrMatrix, taxonomy: Taxonomy, pooling: Pooling, negligible: float = NEGLIGIBLE
) -> CsrMatrix:
    """The ancestors of each document's best class, deepest first, each surer than the last."""
    first = ranked.ranks() == 0
    _, nodes = with_ancestors(ranked.where(first), taxonomy)
    inner = taxonomy.links.column_sizes()[nodes.indices] > 0
    nodes = nodes.where(inner & (nodes.indices >= taxonomy.trunk))
    likely = ranked.where(first | (ranked.values >= negligible))
    chains = subtree_scores(likely, nodes, taxonomy, pooling)
    records = np.maximum.accumulate(chains.values + 2.0 * chains.row_numbers())
    return chains.where(np.diff(records, prepend=-1) > 0)

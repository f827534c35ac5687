"""What changed between two editions of a code list."""

from collections import Counter

from metatd.analysis.editions import Editions
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import column_key
from metatd.labels.concordances import read_concordance

Changes = dict[str, list[str]]  # By kind of change, the codes that it happened to.


def changes_between(editions: Editions) -> Changes:
    """By the concordance, the old taxonomy, or both."""
    changes: Changes = {}
    if editions.concordance is not None:
        changes |= _by_concordance(editions)
    if editions.old_taxonomy:
        changes |= _by_taxonomies(editions.old_taxonomy, editions.taxonomy)
    return changes


def _by_concordance(editions: Editions) -> Changes:
    new = editions.taxonomy
    old = editions.old_taxonomy
    old_ids = old.ids if old else ()
    successors = read_concordance(editions.concordance, editions.hints, new, old_ids).successors
    predecessor_counts = Counter(id for ids in successors.values() for id in ids)

    kinds = ("same code", "renumbered", "merged", "split", "no successor")
    changes: Changes = {kind: [] for kind in kinds}
    for code, ids in successors.items():
        mapping = f"{code} > {', '.join(ids)}"
        if not ids:
            changes["no successor"].append(code)
        elif len(ids) > 1:
            changes["split"].append(mapping)
        elif predecessor_counts[ids[0]] > 1:
            changes["merged"].append(mapping)
        elif ids == [code]:
            changes["same code"].append(code)
        else:
            changes["renumbered"].append(mapping)

    changes["new leaves that the table lacks"] = [
        id for id in new if not new.children(id) and id not in predecessor_counts
    ]
    if old:
        listed = set(map(column_key, successors))
        changes["old leaves that the table lacks"] = [
            id for id in old if not old.children(id) and column_key(id) not in listed
        ]
    return changes


def _by_taxonomies(old: Taxonomy, new: Taxonomy) -> Changes:
    kept = [id for id in old if id in new]
    return {
        "ids dropped": [id for id in old if id not in new],
        "ids added": [id for id in new if id not in old],
        "renamed": [id for id in kept if column_key(old.name(id)) != column_key(new.name(id))],
        "moved": [id for id in kept if set(old.parents(id)) != set(new.parents(id))],
    }

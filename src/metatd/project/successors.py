"""What each class of an old edition has become, by a concordance and by the two code lists."""

from collections import Counter
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote_list
from metatd.data.taxonomy import Taxonomy
from metatd.io.cells import column_key
from metatd.labels.concordances import ConcordanceOptions, read_concordance
from metatd.labels.matcher import LabelMatcher
from metatd.review.queue import Labels


def read_successors(source: Any, old: Taxonomy, new: Taxonomy) -> dict[str, Labels]:
    """By old id, for the classes whose successors are all known."""
    if set(old) == set(new) and not any(is_renamed(id, old, new) for id in old):
        raise InputError("The new code list has just the old one's classes. Is it the old one?")
    concordance = read_concordance(source, ConcordanceOptions(), new, old.ids)
    # Editions share most codes, so a concordance between two others fits nearly as well.
    new_codes = {id for ids in concordance.successors.values() for id in ids if id not in old}
    if len(concordance.incomplete) > len(new_codes):
        raise InputError(
            f"{concordance.origin} does not lead to this code list. It gives "
            f"{quote_list(sorted(concordance.incomplete))} successors that the list lacks. "
            "Check the edition of both files."
        )

    matcher = LabelMatcher(old)
    listed: dict[str, Labels] = {}
    incomplete = set()
    for code, ids in concordance.successors.items():
        if id := matcher.match(code):
            listed[id] = tuple(dict.fromkeys([*listed.get(id, ()), *ids]))
            if code in concordance.incomplete or not ids:
                incomplete.add(id)

    found = {id: ids for id, ids in listed.items() if id not in incomplete}
    if _lists_only_changes(listed):
        found |= {id: (id,) for id in old if _is_unchanged(id, listed, old, new)}
    for id in reversed(old.ids):  # Children come after their parents.
        children = old.children(id)
        if id not in listed and children and all(child in found for child in children):
            below = tuple(dict.fromkeys(one for child in children for one in found[child]))
            found[id] = (id,) if _holds_all(id, below, new) else below
    return found


def _lists_only_changes(listed: dict[str, Labels]) -> bool:
    predecessors = Counter(id for ids in listed.values() for id in ids)
    return not any(ids == (id,) and predecessors[id] == 1 for id, ids in listed.items())


def _is_unchanged(id: str, listed: dict[str, Labels], old: Taxonomy, new: Taxonomy) -> bool:
    """For a leaf. Its code alone shows nothing, since a new edition may have used it again."""
    if old.children(id) or id not in new or new.children(id):
        return False
    is_listed = any(old.ids[number] in listed for number in old.distances_up(old.number(id)))
    return not is_listed and bool(old.name(id)) and not is_renamed(id, old, new)


def is_renamed(id: str, old: Taxonomy, new: Taxonomy) -> bool:
    return column_key(old.name(id)) != column_key(new.name(id))


def _holds_all(id: str, ids: Labels, taxonomy: Taxonomy) -> bool:
    if id not in taxonomy:
        return False
    return all(taxonomy.number(id) in taxonomy.distances_up(taxonomy.number(one)) for one in ids)

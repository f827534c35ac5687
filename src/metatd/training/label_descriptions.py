"""The taxonomy's own words, as training documents."""

from collections.abc import Collection

from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy

_PARENTS = 3
_LEAST_INNER, _LEAST_INNER_SHARE = 20, 0.1


def _in_setting(taxonomy: Taxonomy, id: str) -> str:
    """With no documents to say more, a name such as "Other" needs its parents'."""
    name, parents = taxonomy.name(id), taxonomy.parents(id)[:_PARENTS]
    return " ".join([name, *map(taxonomy.name, parents)]) if name and parents else ""


def name_documents(taxonomy: Taxonomy, labels: Collection[str], rows: int) -> Documents:
    """A document for each name, synonym and note of the classes that may be predicted.

    Those are the leaves and the labels of the user's `rows`. So are the inner classes, if many of
    the labels are such, as in a library's numbers, or if there are no rows to say otherwise.
    """
    inner = sum(bool(taxonomy.child_lists[taxonomy.numbers[label]]) for label in labels)
    inner_too = inner >= max(
        min(_LEAST_INNER, _LEAST_INNER_SHARE * rows), _LEAST_INNER_SHARE * len(labels)
    )
    texts, classes = [], []
    for number, id in enumerate(taxonomy.ids):
        children = taxonomy.child_lists[number]
        # Code lists repeat a name down to their last level, where it is meant to be used.
        repeated = not rows and taxonomy.names[number] in (taxonomy.names[c] for c in children)
        if (inner_too and not repeated) or id in labels or not children:
            own = [taxonomy.names[number], *taxonomy.synonyms[number].splitlines()]
            own += [taxonomy.notes[number], "" if id in labels else _in_setting(taxonomy, id)]
            own = [text for text in own if text]
            texts += own
            classes += [(id,)] * len(own)
    return Documents(Texts((tuple(texts),)), classes, "the taxonomy", range(len(texts)))


def stand_in_documents(taxonomy: Taxonomy, labels: Collection[str]) -> Documents:
    """The name in its setting, for the classes that have documents.

    A fold uses one if it holds all of a class's documents out. Otherwise that class would look
    unlike those that have none, and the meta-classifier would learn that it is somebody's label.
    """
    ids = [id for id in taxonomy.ids if id in labels and _in_setting(taxonomy, id)]
    texts = tuple(_in_setting(taxonomy, id) for id in ids)
    return Documents(Texts((texts,)), [(id,) for id in ids], "the taxonomy", range(len(ids)))

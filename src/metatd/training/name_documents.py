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


def name_documents(taxonomy: Taxonomy, labels: Collection[str]) -> Documents:
    """A document for each name, synonym and note of the classes that may be predicted.

    Those are the leaves and the user's labels. Where many of these are inner classes, as in a
    library's numbers, all the inner classes are.
    """
    inner = sum(bool(taxonomy.child_lists[taxonomy.numbers[label]]) for label in labels)
    inner_too = inner >= max(_LEAST_INNER, _LEAST_INNER_SHARE * len(labels))
    texts, classes = [], []
    for number, id in enumerate(taxonomy.ids):
        if inner_too or id in labels or not taxonomy.child_lists[number]:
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

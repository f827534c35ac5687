"""The taxonomy's own words, as training documents."""

from collections.abc import Collection

from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy

_MOST_PARENTS = 3
_LEAST_INNER = 20
_LEAST_INNER_SHARE = 0.1


def name_documents(taxonomy: Taxonomy, labels: Collection[str], rows: int) -> Documents:
    """A document for each name, synonym and note of the classes that may be predicted.

    `labels` are those that the user's rows have, and `rows` counts those rows. The labels and the
    leaves may always be predicted.
    """
    with_inner = _predicts_inner_classes(taxonomy, labels, rows)
    texts: list[str] = []
    ids: list[str] = []
    for number, id in enumerate(taxonomy.ids):
        name = taxonomy.names[number]
        children = taxonomy.child_lists[number]
        # Code lists repeat a name down to their last level, where it is meant to be used.
        repeated = not rows and name in (taxonomy.names[child] for child in children)
        if id in labels or not children or (with_inner and not repeated):
            wordings = [name, *taxonomy.synonyms[number].splitlines(), taxonomy.notes[number]]
            if id not in labels:
                wordings.append(_description(taxonomy, id))
            wordings = [text for text in wordings if text]
            texts += wordings
            ids += [id] * len(wordings)
    return _as_documents(texts, ids)


def description_documents(taxonomy: Taxonomy, labels: Collection[str]) -> Documents:
    """A description of each class that has documents.

    A fold trains on one only if it holds all of that class's documents out. Otherwise the class
    would differ from those that really have no documents, whose descriptions are always there,
    and the meta-classifier would learn from the difference that it is some held-out row's label.
    """
    ids = [id for id in taxonomy.ids if id in labels and _description(taxonomy, id)]
    return _as_documents([_description(taxonomy, id) for id in ids], ids)


def _predicts_inner_classes(taxonomy: Taxonomy, labels: Collection[str], rows: int) -> bool:
    """True if many labels are inner classes, as in a library's numbers, or if there are no rows."""
    inner = sum(bool(taxonomy.child_lists[taxonomy.numbers[label]]) for label in labels)
    are_many = inner >= min(_LEAST_INNER, _LEAST_INNER_SHARE * rows)
    return are_many and inner >= _LEAST_INNER_SHARE * len(labels)


def _description(taxonomy: Taxonomy, id: str) -> str:
    """The name with its parents' names. With no documents to say more, "Other" needs those."""
    name = taxonomy.name(id)
    parents = taxonomy.parents(id)[:_MOST_PARENTS]
    return " ".join([name, *map(taxonomy.name, parents)]) if name and parents else ""


def _as_documents(texts: list[str], ids: list[str]) -> Documents:
    labels = [(id,) for id in ids]
    return Documents(Texts((tuple(texts),)), labels, "the taxonomy", range(len(texts)))

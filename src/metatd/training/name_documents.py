"""The taxonomy's own words, as training documents."""

from collections.abc import Collection

from metatd.data.documents import Documents, Texts
from metatd.data.taxonomy import Taxonomy

_PARENTS = 3
_LEAST_INNER, _LEAST_INNER_SHARE = 20, 0.1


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
            name, parents = taxonomy.names[number], taxonomy.parent_lists[number][:_PARENTS]
            own = [name, *taxonomy.synonyms[number].splitlines(), taxonomy.notes[number]]
            if name and parents and id not in labels:
                # With no documents to say more, a name such as "Other" needs its setting.
                own.append(" ".join([name, *(taxonomy.names[parent] for parent in parents)]))
            own = [text for text in own if text]
            texts += own
            classes += [(id,)] * len(own)
    return Documents(Texts((tuple(texts),)), classes, "the taxonomy", range(len(texts)))

"""How much meta-plus keeps and searches, by the kind of corpus. docs/methods.md has the reasons."""

from dataclasses import dataclass, replace

from metatd.evidence.postings import FULL_BITS

_MANY_DOCUMENTS = 30_000
_MANY_ENTRIES = 1_000_000  # In the matrix, with the rows of the names.
_DOCUMENTS_PER_POSTING = 1500  # Among very many documents, the postings grow again.


@dataclass(frozen=True)
class Pruning:
    """The defaults are for a search that is not pruned. postings.py describes the shares."""

    is_pruned: bool = False
    bits: int = FULL_BITS  # Of a value in the centroids, names and postings.
    centroid_terms: int = 200
    # Of the index of neighbours: a term's most postings, and the least shares that count.
    neighbour_postings: int = 200
    neighbour_term_share: float = 0.0
    neighbour_product_share: float = 0.0
    # The same for the names.
    name_postings: int = 100
    name_term_share: float = 0.0
    name_product_share: float = 0.0
    names_propose: bool = True  # Where key phrases could do so instead.
    proposals: int = 0  # For a text with one label, how many of them become candidates.
    rare_term_pruning: float = 0.0  # Of the SVMs; see `TreeTrainer`.
    # Of the word vectors.
    dimensions: int = 64
    class_vector_bits: int = 8
    most_term_vectors: int = 150_000
    # Whether the word vectors and the meta-classifier need fewer epochs.
    has_fewer_epochs: bool = False


_PRUNED = Pruning(
    is_pruned=True,
    bits=6,
    neighbour_term_share=0.25,
    neighbour_product_share=0.08,
    name_postings=50,
    name_term_share=0.25,
    name_product_share=0.05,
    proposals=16,
    rare_term_pruning=2.0,
    class_vector_bits=6,
)
QUICK = replace(_PRUNED, centroid_terms=80)


def pruning_for(documents: int, entries: int, are_long: bool) -> Pruning:
    if documents < _MANY_DOCUMENTS and are_long:
        return replace(_PRUNED, bits=7, names_propose=False)
    postings = min(max(64, documents // _DOCUMENTS_PER_POSTING), _PRUNED.neighbour_postings)
    pruning = replace(_PRUNED, neighbour_postings=postings, neighbour_product_share=0.12)
    if documents < _MANY_DOCUMENTS:
        return replace(pruning, bits=7, dimensions=64 if entries >= _MANY_ENTRIES else 32)
    pruning = replace(pruning, rare_term_pruning=1.0)
    if not are_long:
        return replace(pruning, centroid_terms=128, proposals=19)
    return replace(
        pruning,
        centroid_terms=80,
        neighbour_term_share=0.35,
        names_propose=False,
        most_term_vectors=100_000,
        has_fewer_epochs=True,
    )

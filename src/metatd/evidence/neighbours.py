"""k nearest neighbours: the training documents most like a text vote for their labels."""

from typing import Self

from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.evidence.interface import Evidence, EvidenceBatch, TrainingData
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.evidence.pruning import Pruning
from metatd.evidence.votes import Votes
from metatd.tree.candidates import Query

_VOTE_POWER = 3


class Neighbours(Evidence):
    postings: PackedRows  # An inverted index of the training documents.
    votes: Votes  # Their labels, and how votes are counted.
    min_relative_weight: float = 0.0  # See `nearest`.

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.options["neighbours"]:
            return None
        return cls(
            postings=document_postings(data.sqrt_tf, data.documents, data.pruning),
            votes=Votes.of(data, data.documents, by="terms", power=_VOTE_POWER),
            min_relative_weight=data.pruning.neighbour_product_share,
        )

    def check_fits(self, features: int, classes: int) -> None:
        documents = self.postings.width
        self.postings.check(features, documents)
        self.votes.check_fits(documents, classes)

    def signal_names(self) -> list[str]:
        return self.votes.signal_names()

    def compute(self, query: Query) -> EvidenceBatch:
        neighbours = nearest(
            query.sqrt_tf,
            self.postings,
            count=self.votes.voters,
            allowed=None,
            min_relative_weight=self.min_relative_weight,
        )
        # The kernel gives the signals, and also proposes the classes with the most votes.
        return EvidenceBatch(kernels=[self.votes.count(neighbours)])


def document_postings(sqrt_tf: CsrMatrix, documents: Indices, pruning: Pruning) -> PackedRows:
    return postings_of(
        sqrt_tf, pruning.neighbour_postings, documents, pruning.neighbour_term_share, pruning.bits
    )

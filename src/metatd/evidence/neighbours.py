"""k nearest neighbours: the training documents most like a text vote for their labels."""

from typing import Self

from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.evidence.interface import Evidence, EvidenceBatch, TrainingData
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.evidence.votes import Votes
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 200
_VOTE_POWER = 3
# What a pruned search ignores; see `nearest` and `postings_of`.
_MIN_RELATIVE_PRODUCT = 0.08
_MIN_RELATIVE_TERM = 0.25


class Neighbours(Evidence):
    postings: PackedRows  # An inverted index of the training documents.
    votes: Votes  # Their labels, and how votes are counted.
    min_relative_weight: float = 0.0  # See `nearest`.

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.options["neighbours"]:
            return None
        min_relative_term = _MIN_RELATIVE_TERM if data.is_pruned else 0.0
        return cls(
            postings=document_postings(data.sqrt_tf, data.documents, min_relative_term),
            votes=Votes.of(data, data.documents, by="terms", power=_VOTE_POWER),
            min_relative_weight=_MIN_RELATIVE_PRODUCT if data.is_pruned else 0.0,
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


def document_postings(
    sqrt_tf: CsrMatrix, documents: Indices, min_relative_weight: float = 0.0
) -> PackedRows:
    return postings_of(sqrt_tf, _LONGEST_POSTINGS, documents, min_relative_weight)

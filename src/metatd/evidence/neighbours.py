"""What the training documents that share most terms with a document are labelled."""

from typing import Self

from metatd.core.ndarrays import Indices
from metatd.core.sparse import CsrMatrix
from metatd.evidence.interface import Evidence, Findings, TrainingData
from metatd.evidence.postings import PackedRows, nearest, postings_of
from metatd.evidence.votes import Votes
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 200
_POWER = 3
_SLIGHT, _SLIGHT_TERM = 0.08, 0.25


class Neighbours(Evidence):
    postings: PackedRows
    votes: Votes
    min_relative_weight: float = 0.0  # See `nearest`.

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.options["neighbours"]:
            return None
        postings = document_postings(data.sqrt_tf, data.documents, _SLIGHT_TERM * data.is_sparing)
        return cls(
            postings, Votes.of(data, data.documents, "terms", _POWER), _SLIGHT * data.is_sparing
        )

    def check_fits(self, features: int, classes: int) -> None:
        self.postings.check(features, self.postings.width)
        self.votes.check_fits(self.postings.width, classes)

    def signal_names(self) -> list[str]:
        return self.votes.signal_names()

    def compute(self, query: Query) -> Findings:
        near = nearest(
            query.sqrt_tf, self.postings, self.votes.voters, None, self.min_relative_weight
        )
        return Findings([self.votes.count(near)])


def document_postings(
    sqrt_tf: CsrMatrix, documents: Indices, min_relative_weight: float = 0.0
) -> PackedRows:
    return postings_of(sqrt_tf, _LONGEST_POSTINGS, documents, min_relative_weight)

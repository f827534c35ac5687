"""What the training documents that share most terms with a document are labelled."""

from typing import Self

from metatd.core.arrays import Indices, Rows
from metatd.evidence.interface import Evidence, Findings, TrainingData
from metatd.evidence.postings import nearest, postings_of
from metatd.evidence.votes import Votes
from metatd.tree.candidates import Query

_LONGEST_POSTINGS = 200
_POWER = 3


class Neighbours(Evidence):
    postings: Rows
    votes: Votes

    @classmethod
    def learn(cls, data: TrainingData) -> Self | None:
        if not data.options["neighbours"]:
            return None
        postings = document_postings(data.damped, data.documents)
        return cls(postings, Votes.of(data, data.documents, "terms", _POWER))

    def check_fits(self, features: int, classes: int) -> None:
        self.postings.check(features, self.postings.width)
        self.votes.check_fits(self.postings.width, classes)

    def signal_names(self) -> list[str]:
        return self.votes.signal_names()

    def examine(self, query: Query) -> Findings:
        return self.votes.count(nearest(query.damped, self.postings, self.votes.voters, None))


def document_postings(damped: Rows, documents: Indices) -> Rows:
    return postings_of(damped, _LONGEST_POSTINGS, documents)

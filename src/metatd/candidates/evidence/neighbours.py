"""What the training documents that share most terms with a document are labelled."""

from metatd.arrays import Indices, Rows
from metatd.candidates.candidates import Query
from metatd.candidates.evidence.evidence import Evidence, Findings, Material
from metatd.candidates.evidence.index import nearest, postings_of
from metatd.candidates.evidence.votes import NEIGHBOURS, Votes

_LONGEST_POSTINGS = 200
_POWER = 3


class Neighbours(Evidence, kind="neighbours"):
    postings: Rows
    votes: Votes

    def check_fits(self, features: int, classes: int) -> None:
        self.postings.check(features, self.postings.width)
        self.votes.check_fits(self.postings.width, classes)

    def examine(self, query: Query) -> Findings:
        return self.votes.count(
            nearest(query.damped, self.postings, NEIGHBOURS, None), _POWER, "terms"
        )


def document_postings(damped: Rows, documents: Indices) -> Rows:
    return postings_of(damped, _LONGEST_POSTINGS, documents)


def learn_neighbours(material: Material) -> Neighbours | None:
    if not material.keeps_documents:
        return None
    postings = document_postings(material.damped, material.documents)
    return Neighbours(postings, Votes.of(material, material.documents))

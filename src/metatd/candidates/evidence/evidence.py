"""The interface of a kind of evidence."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from metatd.arrays import Bools, Floats, Indices, Lists, Reals, Rows
from metatd.candidates.candidates import Query
from metatd.documents import Texts
from metatd.features.encoder import Encoder
from metatd.features.featurizer import Featurizer
from metatd.kernels import native
from metatd.parts import Part
from metatd.taxonomy import Taxonomy

Signals = dict[str, Reals]  # By name, one number per candidate.


@dataclass(frozen=True)
class Material:
    """What evidence is learnt from."""

    taxonomy: Taxonomy
    known: Bools  # By class: whether it can be predicted.
    featurizer: Featurizer
    damped: Rows  # Of every row; see `Featurizer.damped`.
    labels: Lists
    documents: Indices  # The rows to learn from.
    names: Indices  # The rows that hold the classes' names.
    sample: Texts | None  # Some of the documents as they were written.
    encoder: Encoder | None
    embeddings: Floats | None  # Of each row.
    keeps_documents: bool  # Whether the model may hold single documents' vectors.


@dataclass(frozen=True)
class Findings:
    proposals: Sequence[Lists]  # By document, classes that should be among its candidates.
    signals: Callable[[Rows], Signals]  # Describes the candidates, once they are all known.


class Evidence(Part):
    @abstractmethod
    def examine(self, query: Query) -> Findings: ...

    @abstractmethod
    def check_fits(self, features: int, classes: int) -> None:
        """Raises ValueError unless it is for so many features and classes."""


def with_context(name: str, values: Floats, candidates: Rows) -> Signals:
    """A similarity, and how it compares with the best that the document has."""
    return {
        name: values,
        f"{name}, against the best": native.against_best(candidates.offsets, values),
    }

"""The input and the output of candidate generation, the first stage of a prediction."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import Component
from metatd.core.kernels import native, stop_flag
from metatd.core.messages import quote_list
from metatd.core.ndarrays import Bools, Floats, Indices, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Content, Texts, texts_of
from metatd.features.featurizer import Featurizer
from metatd.tree.classifiers import Classifiers


@dataclass(frozen=True)
class Query:
    """A batch of documents to find candidates for."""

    matrix: CsrMatrix  # Documents by terms.
    content: Content | None = None  # The documents as they came.
    allowed: Bools | None = None  # By class: whether it may be predicted. None allows all.
    embeddings: Floats | None = None  # Of the texts, where they are at hand already.
    featurizer: Featurizer | None = None
    wanted: CsrPattern | None = None  # By document, classes that must be among its candidates.

    @property
    def texts(self) -> Texts:
        """For evidence that is learnt from texts, and so is only ever asked about texts."""
        texts = texts_of(self.content)
        assert texts is not None
        return texts

    def take(self, rows: Integers) -> "Query":
        return replace(
            self,
            matrix=self.matrix.take(rows),
            content=None if self.content is None else self.content.take(rows),
            embeddings=None if self.embeddings is None else self.embeddings[rows],
            wanted=None if self.wanted is None else self.wanted.take(rows),
        )

    @cached_property
    def sqrt_tf(self) -> CsrMatrix:
        return self.featurizer.sqrt_tf(self.matrix) if self.featurizer else self.matrix


@dataclass(frozen=True)
class Paths:
    """The way from the root to each candidate."""

    edges: CsrMatrix  # With the base classifiers' scores.
    ranks: Indices  # Of each step among its siblings, from 0.
    gaps: Floats  # Each step's lead over the best other sibling.


@dataclass(frozen=True)
class Candidates:
    classes: CsrMatrix  # By document, best first, with the logarithm of the path's score.
    paths: Paths | None = None
    kernels: Sequence[native.Findings] = ()  # They compute the signals on demand.
    # In that order, each signal's name with the kind of evidence behind it.
    signal_kinds: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def table(self) -> Floats:
        """Candidates by signals, flattened."""
        return native.tabulate(self.kernels, self.classes.pattern, stop_flag.get())

    @cached_property
    def signals(self) -> dict[str, Floats]:
        """By name, one number per candidate."""
        columns = self.table.reshape(len(self.classes.indices), len(self.signal_kinds)).T
        return dict(zip(self.signal_kinds, columns, strict=True))

    @classmethod
    def of_table(cls, classes: CsrMatrix, table: Floats, kinds: Mapping[str, str]) -> "Candidates":
        """Candidates with their signals already computed, which keep no evidence in memory."""
        kernel = native.given_findings(classes.pattern, table, len(kinds))
        candidates = cls(classes, kernels=[kernel], signal_kinds=kinds)
        vars(candidates)["table"] = table  # Fills the cached property.
        return candidates

    def tabulated(self) -> "Candidates":
        return self.of_table(self.classes, self.table, self.signal_kinds)

    @classmethod
    def stack(cls, parts: Sequence["Candidates"]) -> "Candidates":
        paths = [part.paths for part in parts if part.paths is not None]
        ranks = np.concatenate([part.ranks for part in paths])
        gaps = np.concatenate([part.gaps for part in paths])
        edges = CsrMatrix.stack(part.edges for part in paths)
        return cls(CsrMatrix.stack(part.classes for part in parts), Paths(edges, ranks, gaps))


class CandidateGenerator(Component):
    """The stage that picks a few classes for each document."""

    @abstractmethod
    def find(self, query: Query, most: int | None = None) -> Candidates:
        """The `most` best by path score. Without `most`, all, with their paths, for reranking."""

    @abstractmethod
    def base(self) -> Classifiers:
        """The classifiers that read the documents' own features."""

    @cached_property
    def signal_kinds(self) -> dict[str, str]:
        """The signals that its candidates come with, each with the kind of evidence behind it."""
        return {}

    def padded(self, ranked: CsrMatrix, query: Query, count: int) -> CsrMatrix:
        """With further classes up to `count`, if it can reach more than its candidates."""
        return ranked

    def path_classifiers(self, query: Query) -> tuple[Classifiers, CsrMatrix]:
        """The classifiers whose edges make up the candidates' paths, and what they read."""
        return self.base(), query.matrix


def check_signals(actual: Collection[str], declared: Collection[str]) -> None:
    if mismatched := set(actual).symmetric_difference(declared):
        raise ValueError(f"the signals are not the declared ones: {quote_list(sorted(mismatched))}")

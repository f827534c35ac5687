"""The interface of a kind of evidence."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from metatd.core.component import Component, ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native
from metatd.core.ndarrays import Bools, Floats, Indices, Reals
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.documents import Texts
from metatd.data.taxonomy import Taxonomy
from metatd.encoders.encoder import Encoded
from metatd.evidence.phrase_learning import PhraseCounts
from metatd.features.featurizer import Featurizer
from metatd.features.field_values import FieldValues
from metatd.tree.candidates import Query

_LARGEST_COUNT = 100_000

Signals = dict[str, Reals]  # By name, one number per candidate.


@dataclass(frozen=True)
class TrainingData:
    """What evidence is learnt from."""

    taxonomy: Taxonomy
    known: Bools  # By class: whether it can be predicted.
    featurizer: Featurizer
    sqrt_tf: CsrMatrix  # Of every row; see `Featurizer.sqrt_tf`.
    labels: CsrPattern
    documents: Indices  # The rows to learn from.
    names: Indices  # The rows that hold the classes' names.
    sample: Texts | None  # Some of the documents as they were written.
    encoded: Encoded | None  # By the encoder of --embeddings.
    options: Mapping[str, Any]  # Those of training/options.py, by name.
    weights: Floats | None  # Of each row.
    fields: Mapping[str, FieldValues]  # Of each document.
    phrases: PhraseCounts | None = None
    tuned: Encoded | None = None  # By that of --fine-tune, which has seen just these rows.
    is_sparing: bool = False  # Whether to leave out the searches that add least for their time.
    executor: Executor = field(default_factory=lambda: Executor(1))
    # By kind, what its last fit left for the final one to go on from. A fold must start afresh.
    carried: dict[str, Any] = field(default_factory=dict)
    is_final: bool = False

    def weighed(self, rows: Indices) -> CsrMatrix:
        """The labels of `rows`, each with its row's weight."""
        labels = self.labels.take(rows)
        return labels.as_rows(
            None if self.weights is None else labels.per_entry(self.weights[rows])
        )


class Findings(NamedTuple):
    """The kernels give the first of a kind's signals, and `signals` any others, by name."""

    kernels: Sequence[native.Findings] = ()  # These have proposals of their own.
    proposals: Sequence[CsrMatrix] = ()  # By document, classes worth a look, best first.
    signals: Callable[[CsrMatrix], Signals] | None = None  # Called once the candidates are known.


class Evidence(Component):
    """Something that speaks for or against a candidate. evidence/kinds.py lists the kinds."""

    # Evidence that owes nothing to the labels is learnt once, and serves every fold.
    uses_labels: ClassVar[bool] = True
    uses_threads: ClassVar[bool] = False  # Those of `data.executor`. The others share them.

    @classmethod
    @abstractmethod
    def learn(cls, data: TrainingData) -> Self | None:
        """None where this kind has nothing to go on."""

    @abstractmethod
    def signal_names(self) -> list[str]:
        """What `examine` gives. The network is bound to these, so no two kinds may share one."""

    @abstractmethod
    def compute(self, query: Query) -> Findings: ...

    @abstractmethod
    def check_fits(self, features: int, classes: int) -> None:
        """Raises ValueError unless it is for so many features and classes."""


def with_context(name: str, values: Floats, candidates: CsrMatrix) -> Signals:
    """A similarity, and how it compares with the best that the document has."""
    own, relative = names_with_context(name)
    return {own: values, relative: native.against_best(candidates.offsets, values)}


def names_with_context(*names: str) -> list[str]:
    return [each for name in names for each in (name, f"{name}, against the best")]


def check_counts(*counts: int) -> None:
    ensure(all(0 < count <= _LARGEST_COUNT for count in counts), "a search constant is wrong")

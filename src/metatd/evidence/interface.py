"""What a kind of evidence is, and how to add one.

For each document, meta-plus shortlists a few classes, its *candidates*, and a small network scores
them. The network's input features are called *signals*. A kind of evidence is a group of signals,
with whatever it must learn in order to compute them. It may also propose candidates.

To add a kind:

1. Subclass `Evidence` in a new module of this package, and write its four methods. The annotated
   attributes become dataclass fields, and are what the model file stores.
2. List it in `EVIDENCE`, in kinds.py.

It is then cross-fitted, stored, explained and shown by `metatd info` with no further change.
This is a whole kind, in NumPy:

    class LengthGap(Evidence):
        lengths: Floats  # By class, the logarithm of its name's length. Floats are float32.

        @classmethod
        def learn(cls, data: TrainingData) -> Self | None:
            if data.sample is None:  # The documents are numbered features, with no text.
                return None
            return cls(np.log1p([len(name) for name in data.taxonomy.names], dtype=np.float32))

        def check_fits(self, features: int, classes: int) -> None:
            ensure(len(self.lengths) == classes, "a class has no length")

        def signal_names(self) -> list[str]:
            return ["length gap"]

        def compute(self, query: Query) -> EvidenceBatch:
            by_text = np.log1p([len(text) for text in query.texts.joined()])

            def signals(candidates: CsrMatrix) -> Signals:
                # A row of `candidates` is a text, and its entries are that text's classes.
                gaps = candidates.per_entry(by_text) - self.lengths[candidates.indices]
                return {"length gap": gaps}

            return EvidenceBatch(signals=signals)

Besides NumPy, it needs only names that this module defines or imports. To change a class variable,
assign it with no annotation: `uses_labels = False`.

For real examples, read priors.py, the simplest, whose signals come from a C++ kernel; then
centroids.py, which also proposes candidates; then fields.py, which does both in NumPy.
"""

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
from metatd.evidence.pruning import Pruning
from metatd.features.featurizer import Featurizer
from metatd.features.field_values import FieldValues
from metatd.tree.candidates import Query

_LARGEST_COUNT = 100_000

# By the signal's name, one number for each candidate, in the order of `candidates.indices`.
Signals = dict[str, Reals]


@dataclass(frozen=True)
class TrainingData:
    """What evidence is learnt from.

    The matrices cover every row of the corpus, including those that this fold holds out. Read the
    labels of `documents` and `names` only, or the network will learn to trust leaked labels.
    """

    taxonomy: Taxonomy
    known: Bools  # For each class, whether it can be predicted.
    featurizer: Featurizer
    sqrt_tf: CsrMatrix  # Rows by terms; see `Featurizer.sqrt_tf`.
    labels: CsrPattern  # Rows by classes.
    documents: Indices  # The rows to learn from.
    names: Indices  # The rows that hold the classes' names, which follow all the documents.
    sample: Texts | None  # Some documents as they were written. None for numbered features.
    encoded: Encoded | None  # Each row's vector from the encoder of --embeddings.
    options: Mapping[str, Any]  # The training options, by their Python names.
    weights: Floats | None  # For each row.
    fields: Mapping[str, FieldValues]  # For each --field, every document's value.
    phrases: PhraseCounts | None = None
    tuned: Encoded | None = None  # From the encoder of --fine-tune, tuned on just these rows.
    pruning: Pruning = field(default_factory=Pruning)
    executor: Executor = field(default_factory=lambda: Executor(1))
    # By kind, the state that a fold left for the final fit to start from. A fold never reads it,
    # since that state has seen the fold's held-out rows.
    warm_start: dict[str, Any] = field(default_factory=dict)
    is_final: bool = False  # Whether this is the fit that the model keeps, and not a fold's.

    def weighted_labels(self, rows: Indices) -> CsrMatrix:
        """The labels of `rows`, each with its row's weight."""
        labels = self.labels.take(rows)
        if self.weights is None:
            return labels.as_rows()
        return labels.as_rows(labels.per_entry(self.weights[rows]))


class EvidenceBatch(NamedTuple):
    """What one kind of evidence computed for a batch of documents. Every part is optional."""

    # C++ objects, which give the first of the kind's signals, in order, and may propose classes.
    # They are quicker than NumPy for a single text. cpp/evidence/findings.hpp lists them.
    kernels: Sequence[native.Findings] = ()
    # Documents by classes: those to shortlist, best first, with positive scores.
    proposals: Sequence[CsrMatrix] = ()
    # Gives the remaining signals. It is called with the candidates, as documents by classes.
    signals: Callable[[CsrMatrix], Signals] | None = None


class Evidence(Component):
    """A group of signals for or against a candidate."""

    # If False, the kind is learnt once and serves every fold.
    uses_labels: ClassVar[bool] = True
    # If True, it is learnt alone, with all of `data.executor`. The others are learnt side by side.
    uses_threads: ClassVar[bool] = False
    # If True, `--effort quick` keeps it even where there are many rows.
    used_if_quick: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def learn(cls, data: TrainingData) -> Self | None:
        """Called for each fold, and again for the final model.

        Return None if the kind does not apply, as when it needs text and there is none. Every
        fold must decide that alike, and have the same signals.
        """

    @abstractmethod
    def check_fits(self, features: int, classes: int) -> None:
        """Raises ValueError unless the fields suit a model of this size. It guards loading too."""

    @abstractmethod
    def signal_names(self) -> list[str]:
        """The signals that `compute` gives. Models store these names, and explanations show them.

        No two kinds may share a name.
        """

    @abstractmethod
    def compute(self, query: Query) -> EvidenceBatch:
        """Called for each batch, before its candidates are known, and from any thread.

        Propose no class that `query.allowed` rules out.
        """


def with_relative(name: str, values: Floats, candidates: CsrMatrix) -> Signals:
    """Two signals: a similarity, and its ratio to that of the document's best candidate."""
    _, relative_name = names_with_relative(name)
    return {name: values, relative_name: native.against_best(candidates.offsets, values)}


def names_with_relative(*names: str) -> list[str]:
    """The names of the signals that `with_relative` gives."""
    return [each for name in names for each in (name, f"{name}, against the best")]


def check_counts(*counts: int) -> None:
    """Bounds the stored sizes of a search, so that a damaged model cannot exhaust memory."""
    ensure(all(0 < count <= _LARGEST_COUNT for count in counts), "a search constant is wrong")

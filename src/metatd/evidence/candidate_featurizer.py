"""The candidates of meta-plus, and their signals.

The candidates are the classes that the beam search reaches, and those that the evidence proposes.
"""

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.messages import quote
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.interface import Evidence, EvidenceBatch
from metatd.evidence.kinds import EVIDENCE
from metatd.tree.candidates import CandidateGenerator, Candidates, Query, check_signals
from metatd.tree.classifiers import Classifiers
from metatd.tree.search import TreeSearch

ALL_PROPOSED = 2**31 - 1
# In the order in which `native.path_findings` gives them.
PATH_SIGNALS = (
    "path score",
    "path score above the class",
    "lead over the best other path",
    "share of the paths' scores",
    "best path score",
    "rank by path score",
    "mean score on the path",
    "lowest score on the path",
    "mean rank on the path",
    "score among its siblings",
    "lead over its siblings",
    "smallest lead on the path",
    "path length",
)


class CandidateFeaturizer(CandidateGenerator):
    search: TreeSearch
    evidence: tuple[Evidence, ...]
    worst_path: float = -30.0  # The floor under the logarithm of a path's score.
    # How many of the classes that the evidence proposes become candidates.
    # `shortlist` in cpp/evidence/findings.hpp says how they are ranked.
    most_proposed: int = ALL_PROPOSED

    def __post_init__(self) -> None:
        classifiers = self.base()
        for evidence in self.evidence:
            evidence.check_fits(classifiers.feature_count, classifiers.tree.class_count)
        ensure(0 < self.most_proposed <= ALL_PROPOSED, "a search constant is wrong")
        _ = self.signal_kinds  # Checks that the names are distinct.

    @cached_property
    def signal_kinds(self) -> dict[str, str]:
        kinds = dict.fromkeys(PATH_SIGNALS, "path")
        for evidence in self.evidence:
            for name in evidence.signal_names():
                ensure(name not in kinds, f"two signals have the name {quote(name)}")
                kinds[name] = EVIDENCE.name_of(type(evidence))
        return kinds

    def base(self) -> Classifiers:
        return self.search.classifiers

    def padded(self, ranked: CsrMatrix, query: Query, count: int) -> CsrMatrix:
        return self.search.padded(ranked, query, count)

    def find(self, query: Query, most: int | None = None) -> Candidates:
        computed = [evidence.compute(query) for evidence in self.evidence]
        reached = self.search.find(query, wanted=self._shortlist(query, computed))
        classes = reached.classes
        paths = reached.paths
        assert paths is not None

        path_kernel = native.path_findings(
            classes.matrix, paths.edges.matrix, paths.ranks, paths.gaps, float(self.worst_path)
        )
        kernels = [path_kernel]
        for evidence, batch in zip(self.evidence, computed, strict=True):
            kernels += batch.kernels
            if batch.signals:
                kernels.append(_numpy_signals_as_kernel(evidence, batch, classes))
        return Candidates(classes, paths, kernels, self.signal_kinds)

    def _shortlist(self, query: Query, computed: list[EvidenceBatch]) -> CsrPattern:
        """For each document, the classes that the search must reach whatever their paths score."""
        documents = len(query.matrix)
        class_count = self.search.classifiers.tree.class_count
        offsets, classes, _ = native.shortlist(
            [kernel for batch in computed for kernel in batch.kernels],
            [proposals.matrix for batch in computed for proposals in batch.proposals],
            documents,
            class_count,
            self.most_proposed,
        )
        shortlist = CsrPattern(offsets, classes, class_count)
        if query.wanted is None:
            return shortlist
        keys = np.append(shortlist.keys(), query.wanted.keys())
        return CsrPattern.from_keys(keys, documents, class_count)


def _numpy_signals_as_kernel(
    evidence: Evidence, batch: EvidenceBatch, candidates: CsrMatrix
) -> native.Findings:
    """The network reads signals only from kernels, so those from NumPy are wrapped in one."""
    assert batch.signals
    signals = batch.signals(candidates)
    from_kernels = sum(kernel.signals for kernel in batch.kernels)
    names = evidence.signal_names()[from_kernels:]
    check_signals(signals, names)
    for name, values in signals.items():
        if np.shape(values) != candidates.indices.shape or not np.isfinite(values).all():
            raise ValueError(
                f"The signal {quote(name)} needs one finite number for each candidate."
            )
    table = np.array([signals[name] for name in names], np.float32).T.ravel()
    return native.given_findings(candidates.pattern, table, len(names))

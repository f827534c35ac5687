"""The candidates of meta-plus: the beam's, and those that each kind of evidence proposes."""

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.kernels import native
from metatd.core.messages import quote
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.evidence.interface import Evidence
from metatd.evidence.kinds import EVIDENCE
from metatd.tree.candidates import CandidateGenerator, Candidates, Query, check_signals
from metatd.tree.classifiers import Classifiers
from metatd.tree.search import TreeSearch

ALL_PROPOSED = 2**31 - 1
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
    # Of the classes that the evidence proposes, only the likeliest are described and scored.
    # cpp/evidence/findings.hpp says what their merit is.
    most_proposed: int = ALL_PROPOSED

    def __post_init__(self) -> None:
        for evidence in self.evidence:
            evidence.check_fits(self.base().feature_count, self.base().tree.class_count)
        ensure(0 < self.most_proposed <= ALL_PROPOSED, "a search constant is wrong")
        _ = self.signal_kinds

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

    def lengthened(self, ranked: CsrMatrix, query: Query, count: int) -> CsrMatrix:
        return self.search.lengthened(ranked, query, count)

    def find(self, query: Query, most: int | None = None) -> Candidates:
        findings = [evidence.compute(query) for evidence in self.evidence]
        size = len(query.matrix), self.search.classifiers.tree.class_count
        shortlist = native.shortlist(
            [kernel for found in findings for kernel in found.kernels],
            [rows.matrix for found in findings for rows in found.proposals],
            *(*size, self.most_proposed),
        )
        wanted = CsrPattern(shortlist[0], shortlist[1], size[1])
        if query.wanted is not None:
            wanted = CsrPattern.from_keys(np.append(wanted.keys(), query.wanted.keys()), *size)
        reached = self.search.find(query, wanted=wanted)
        classes, paths = reached.classes, reached.paths
        assert paths is not None
        steps = paths.edges.matrix, paths.ranks, paths.gaps
        kernels = [native.path_findings(classes.matrix, *steps, float(self.worst_path))]
        for evidence, found in zip(self.evidence, findings, strict=True):
            kernels += found.kernels
            if found.signals:
                signals = found.signals(classes)
                names = evidence.signal_names()[sum(each.signals for each in found.kernels) :]
                check_signals(signals, names)
                table = np.array([signals[name] for name in names], np.float32).T.ravel()
                kernels.append(native.given_findings(classes.pattern, table, len(names)))
        return Candidates(classes, paths, kernels, self.signal_kinds)

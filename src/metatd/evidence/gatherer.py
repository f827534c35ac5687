"""The candidates of meta-plus: the beam's, and those that each kind of evidence proposes."""

import numpy as np

from metatd.core.arrays import FIRST, MAXIMUM, MINIMUM, SUM, Lists, Rows
from metatd.core.caching import cached_property
from metatd.core.errors import quote
from metatd.core.parts import ensure
from metatd.evidence.interface import Evidence, Signals
from metatd.evidence.kinds import EVIDENCE
from metatd.tree.candidates import Candidates, Finder, Query, check_signals
from metatd.tree.classifiers import Classifiers
from metatd.tree.search import TreeSearch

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


class Gatherer(Finder):
    search: TreeSearch
    evidence: tuple[Evidence, ...]
    worst_path: float = -30.0  # The floor under the logarithm of a path's score.

    def __post_init__(self) -> None:
        for evidence in self.evidence:
            evidence.check_fits(self.base().feature_count, self.base().tree.class_count)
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

    def lengthened(self, ranked: Rows, query: Query, count: int) -> Rows:
        return self.search.lengthened(ranked, query, count)

    def find(self, query: Query, most: int | None = None) -> Candidates:
        findings = [evidence.examine(query) for evidence in self.evidence]
        keys = [proposed.keys() for found in findings for proposed in found.proposals]
        keys += [] if query.wanted is None else [query.wanted.keys()]
        tree = self.search.classifiers.tree
        wanted = Lists.from_keys(
            np.concatenate([np.zeros(0, np.int64), *keys]), len(query.matrix), tree.class_count
        )
        candidates = self.search.find(query, wanted=wanted)
        signals = path_signals(candidates, self.worst_path)
        for found in findings:
            signals |= found.signals(candidates.classes)
        check_signals(signals, self.signal_kinds)
        return Candidates(candidates.classes, candidates.paths, signals, self.signal_kinds)


def path_signals(candidates: Candidates, worst: float) -> Signals:
    classes, paths = candidates.classes, candidates.paths
    assert paths is not None
    steps, last = paths.edges, paths.edges.offsets[1:] - 1
    scores, places = np.maximum(classes.values, worst), classes.places()
    best = classes.spread(classes.reduce(scores, FIRST))
    runner_up = classes.spread(classes.reduce(np.where(places > 0, scores, worst), MAXIMUM))
    leaf, shares = steps.values[last], np.exp(scores - best)
    lengths = steps.sizes.astype(np.float32)
    return {
        "path score": scores,
        "path score above the class": scores + np.maximum(0, 1 - leaf) ** 3,
        "lead over the best other path": scores - np.where(places > 0, best, runner_up),
        "share of the paths' scores": shares / classes.spread(classes.reduce(shares, SUM)),
        "best path score": best,
        "rank by path score": np.log1p(places, dtype=np.float32),
        "mean score on the path": steps.reduce(steps.values, SUM) / lengths,
        "lowest score on the path": steps.reduce(steps.values, MINIMUM),
        "mean rank on the path": steps.reduce(np.log1p(paths.ranks, dtype=np.float32), SUM)
        / lengths,
        "score among its siblings": leaf,
        "lead over its siblings": paths.gaps[last],
        "smallest lead on the path": steps.reduce(paths.gaps, MINIMUM),
        "path length": lengths,
    }

"""The candidates of meta-plus: the beam's, and those that each kind of evidence proposes."""

import numpy as np

from metatd.arrays import FIRST, MAXIMUM, MINIMUM, SUM, Lists
from metatd.base.classifiers import Classifiers
from metatd.candidates.candidates import Candidates, Finder, Query
from metatd.candidates.evidence.evidence import Evidence, Signals
from metatd.candidates.tree_search import TreeSearch

_WORST_PATH = -30.0


class Gatherer(Finder, kind="gatherer"):
    search: TreeSearch
    evidence: tuple[Evidence, ...]

    def __post_init__(self) -> None:
        for evidence in self.evidence:
            evidence.check_fits(self.base().feature_count, self.base().tree.class_count)

    def base(self) -> Classifiers:
        return self.search.classifiers

    def find(self, query: Query, most: int | None = None) -> Candidates:
        findings = [evidence.examine(query) for evidence in self.evidence]
        keys = [proposed.keys() for found in findings for proposed in found.proposals]
        tree = self.search.classifiers.tree
        wanted = Lists.from_keys(
            np.concatenate([np.zeros(0, np.int64), *keys]), len(query.matrix), tree.class_count
        )
        candidates = self.search.find(query, wanted=wanted)
        signals = path_signals(candidates)
        sources = ["path"] * len(signals)
        for evidence, found in zip(self.evidence, findings, strict=True):
            signals |= found.signals(candidates.classes)
            sources += [evidence.kind] * (len(signals) - len(sources))
        return Candidates(candidates.classes, candidates.paths, signals, sources)


def path_signals(candidates: Candidates) -> Signals:
    classes, paths = candidates.classes, candidates.paths
    assert paths is not None
    steps, last = paths.edges, paths.edges.offsets[1:] - 1
    scores, places = np.maximum(classes.values, _WORST_PATH), classes.places()
    best = classes.spread(classes.fold(scores, FIRST))
    runner_up = classes.spread(classes.fold(np.where(places > 0, scores, _WORST_PATH), MAXIMUM))
    leaf, shares = steps.values[last], np.exp(scores - best)
    lengths = steps.sizes.astype(np.float32)
    return {
        "path score": scores,
        "path score above the class": scores + np.maximum(0, 1 - leaf) ** 3,
        "lead over the best other path": scores - np.where(places > 0, best, runner_up),
        "share of the paths' scores": shares / classes.spread(classes.fold(shares, SUM)),
        "best path score": best,
        "rank by path score": np.log1p(places, dtype=np.float32),
        "mean score on the path": steps.fold(steps.values, SUM) / lengths,
        "lowest score on the path": steps.fold(steps.values, MINIMUM),
        "mean rank on the path": steps.fold(np.log1p(paths.ranks, dtype=np.float32), SUM) / lengths,
        "score among its siblings": leaf,
        "lead over its siblings": paths.gaps[last],
        "smallest lead on the path": steps.fold(paths.gaps, MINIMUM),
        "path length": lengths,
    }

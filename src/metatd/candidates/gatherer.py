"""The candidates of meta-plus: the beam's, and those that each kind of evidence proposes."""

import numpy as np

from metatd.arrays import Floats, Lists, Reals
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
        keys = [found.proposals.keys() for found in findings if found.proposals is not None]
        tree = self.search.classifiers.tree
        wanted = Lists.from_keys(
            np.concatenate([np.zeros(0, np.int64), *keys]), len(query.matrix), tree.class_count
        )
        candidates = self.search.find(
            query, wanted=wanted.where(tree.leaf_of_class[wanted.indices] >= 0)
        )
        signals = path_signals(candidates)
        for found in findings:
            signals |= found.signals(candidates.classes)
        return Candidates(candidates.classes, candidates.paths, signals)


def path_signals(candidates: Candidates) -> Signals:
    classes, paths = candidates.classes, candidates.paths
    assert paths is not None
    steps, last = paths.edges, paths.edges.offsets[1:] - 1

    def along(values: Reals, operation: np.ufunc) -> Floats:
        return steps.with_values(values).reduce(operation)

    def best_of(values: Reals) -> Floats:
        return np.repeat(classes.with_values(values).reduce(np.maximum), classes.sizes)

    scores = np.maximum(classes.values, _WORST_PATH)
    places, best = classes.places(), best_of(scores)
    runner_up = best_of(np.where(places > 0, scores, _WORST_PATH))
    leaf = steps.values[last]
    above = scores + np.maximum(0, 1 - leaf) ** 3
    shares = np.exp(scores - best)
    return {
        "path score": scores,
        "path score above the class": above,
        "lead over the best other path": scores - np.where(places > 0, best, runner_up),
        "share of the paths' scores": shares
        / np.repeat(classes.with_values(shares).reduce(np.add), classes.sizes),
        "best path score": best,
        "rank by path score": np.log1p(places),
        "mean score on the path": along(steps.values, np.add) / steps.sizes,
        "lowest score on the path": steps.reduce(np.minimum),
        "mean rank on the path": along(np.log1p(paths.ranks), np.add) / steps.sizes,
        "score among its siblings": leaf,
        "lead over its siblings": paths.gaps[last],
        "smallest lead on the path": along(paths.gaps, np.minimum),
        "path length": steps.sizes.astype(np.float32),
    }

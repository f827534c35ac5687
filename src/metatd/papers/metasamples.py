"""The paper's metasamples (section 2.2.1), and the linear meta-classifier that scores them."""

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Doubles, Floats, Reals, sigmoid
from metatd.core.sparse import MINIMUM, SUM, CsrMatrix
from metatd.ranking.scorers import Reason, Scorer
from metatd.tree.candidates import CandidateGenerator, Candidates, Paths

PATH_FEATURES = ("average score", "minimum score", "average rank", "pass-rate")


def path_features(paths: Paths, thresholds: Floats) -> Floats:
    """One row of PATH_FEATURES per path."""
    steps = paths.edges
    passed = steps.values >= thresholds[steps.indices]

    def mean(values: Reals) -> Floats:
        return (steps.reduce(values, SUM) / steps.sizes).astype(np.float32)

    return np.column_stack(
        [
            mean(steps.values),
            steps.reduce(steps.values, MINIMUM),
            mean(paths.ranks.astype(np.float32)),
            mean(passed.astype(np.float32)),
        ]
    )


class Scaling(Component):
    """`slope * value + shift` for each feature, through a sigmoid if `squash`."""

    slopes: Floats
    shifts: Floats
    squash: bool

    def __post_init__(self) -> None:
        ensure(len(self.slopes) == len(self.shifts), "each feature needs a slope and a shift")

    def apply(self, rows: CsrMatrix) -> CsrMatrix:
        values = rows.values * self.slopes[rows.indices] + self.shifts[rows.indices]
        return rows.with_values(sigmoid(values) if self.squash else values)


class Metasampler(Component):
    """Turns each candidate's path into the meta-classifier's features."""

    thresholds: Floats  # S-cut's, for the pass-rate.
    edge_scaling: Scaling
    path_scaling: Scaling

    def __post_init__(self) -> None:
        ensure(len(self.edge_scaling.slopes) == len(self.thresholds), "an edge has no scaling")
        ensure(len(self.path_scaling.slopes) == len(PATH_FEATURES), "a feature has no scaling")

    def features(self, paths: Paths) -> tuple[CsrMatrix, CsrMatrix]:
        """The basic and the additional features of Table 1, scaled."""
        additional = as_rows(path_features(paths, self.thresholds))
        return self.edge_scaling.apply(paths.edges), self.path_scaling.apply(additional)


def as_rows(dense: Floats) -> CsrMatrix:
    """With an entry for every cell, even for a zero."""
    height, width = dense.shape
    indices = np.tile(np.arange(width, dtype=np.int32), height)
    return CsrMatrix(np.arange(height + 1) * width, indices, width, dense.ravel())


class LinearScorer(Scorer):
    sampler: Metasampler
    edge_weights: Floats
    path_weights: Floats
    intercept: float

    def __post_init__(self) -> None:
        ensure(len(self.edge_weights) == len(self.sampler.thresholds), "an edge has no weight")
        ensure(len(self.path_weights) == len(PATH_FEATURES), "a feature has no weight")

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        ensure(
            candidate_generator.base().tree.edge_count == len(self.edge_weights),
            "the meta-classifier has another tree",
        )

    def score(self, candidates: Candidates) -> Doubles:
        assert candidates.paths is not None
        basic, additional = self.sampler.features(candidates.paths)
        margins = _dot(basic, self.edge_weights) + _dot(additional, self.path_weights)
        return sigmoid(margins + self.intercept)

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        assert candidates.paths is not None
        basic, additional = self.sampler.features(candidates.paths)
        values = path_features(candidates.paths, self.sampler.thresholds)[chosen].tolist()
        scaled = additional.values.reshape(len(basic), -1)[chosen]
        contributions = (scaled * self.path_weights).tolist()
        from_nodes = float(_dot(basic, self.edge_weights)[chosen])
        reasons = [Reason("nodes", "the score at each node", None, from_nodes)]
        for name, value, contribution in zip(PATH_FEATURES, values, contributions, strict=True):
            reasons.append(Reason("path", name, value, contribution))
        reasons.append(Reason("baseline", "baseline", None, self.intercept))
        return reasons


def _dot(rows: CsrMatrix, weights: Floats) -> Doubles:
    products = rows.values * weights[rows.indices]
    return np.bincount(rows.row_numbers(), products, len(rows)).astype(float)

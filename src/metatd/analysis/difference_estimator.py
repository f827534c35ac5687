"""Class totals from a model's probabilities, corrected by a sample that people have coded.

This is the difference estimator of survey sampling, which prediction-powered inference also uses:
the model's total, plus the sample's mean error scaled up to all the rows.
"""

from dataclasses import dataclass

import numpy as np

from metatd.core.ndarrays import Doubles, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

Z = 1.96  # For a two-sided 95% interval.


@dataclass(frozen=True)
class Level:
    """The classes at one depth. One that lies above it stands for the rows coded to it exactly."""

    of_class: Integers  # By class: the one that it counts for, by first parents.

    @classmethod
    def down_to(cls, depth: int, taxonomy: Taxonomy) -> list["Level"]:
        """The levels from the top one to `depth`."""
        parents = np.array([above[0] if above else -1 for above in taxonomy.parent_lists])
        depths = np.ones(len(parents), np.int64)
        for number, parent in enumerate(parents.tolist()):
            if parent >= 0:
                depths[number] += depths[parent]
        levels = []
        of_class = np.arange(len(parents))
        for current in range(max(int(depths.max()), depth), 0, -1):
            of_class = np.where(depths[of_class] > current, parents[of_class], of_class)
            if current <= depth:
                levels.append(cls(of_class))
        return levels[::-1]

    def pool(self, by_class: Doubles) -> Doubles:
        """Adds each class's amount to the class that it counts for."""
        return np.bincount(self.of_class, by_class, len(self.of_class)).astype(float)

    def pool_rows(self, rows: CsrMatrix) -> CsrMatrix:
        """The same, in each row."""
        moved = rows.replace(indices=self.of_class[rows.indices].astype(np.int32))
        matrix = moved.to_scipy().copy()
        matrix.sum_duplicates()
        return CsrMatrix.from_scipy(matrix)


def _class_sums(rows: CsrMatrix, weights: Doubles, values: Doubles | None = None) -> Doubles:
    """By class, the weighted sum of the rows' entries, or of `values` in their place."""
    weighted = rows.per_entry(weights) * (rows.values if values is None else values)
    return np.bincount(rows.indices, weighted, rows.width).astype(float)


@dataclass
class Population:
    """What the model says of all the rows."""

    levels: list[Level]
    rows: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0

    def __post_init__(self) -> None:
        self.expected = np.zeros(len(self.levels[0].of_class))  # By class, not pooled.
        # Of the totals at the last level, if the model's probabilities were true.
        self.variance = np.zeros_like(self.expected)

    def add(self, probabilities: CsrMatrix, weights: Doubles) -> None:
        self.rows += len(probabilities)
        self.weight += float(weights.sum())
        self.squared_weight += float(weights @ weights)
        self.expected += _class_sums(probabilities, weights)
        pooled = self.levels[-1].pool_rows(probabilities)
        variances = np.maximum(pooled.values * (1.0 - pooled.values), 0)
        self.variance += _class_sums(pooled, weights**2, variances)


@dataclass(frozen=True)
class Sample:
    probabilities: CsrMatrix
    truth: CsrPattern
    weights: Doubles
    is_part: bool  # Whether these are some of the population's rows, or only drawn as those were.


def estimate(
    population: Population, sample: Sample, exclusive: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """By class of the last level: the total, and the ends of its 95% interval.

    `exclusive` says that each row has one label, so that the totals add up to all the rows.
    """
    truth = sample.truth
    ones = np.ones(len(truth.indices), np.float32)
    coded = CsrMatrix(truth.offsets, truth.indices, len(population.expected), ones)
    errors = CsrMatrix.from_scipy(coded.to_scipy() - sample.probabilities.to_scipy())
    scale = population.weight / sample.weights.sum()
    corrected = population.expected + scale * _class_sums(errors, sample.weights)
    in_sample = _class_sums(coded, sample.weights)
    # Where the sample is part of the population, no total can be less than the sample's.
    floors = in_sample if sample.is_part else np.zeros_like(in_sample)
    totals = _consistent_totals(population, corrected, floors, exclusive)

    level = population.levels[-1]
    half_width, shift = _interval(
        population, sample, level.pool_rows(errors), level.pool(in_sample)
    )
    centre = level.pool(corrected)
    floor = level.pool(floors)
    low = np.minimum(np.maximum(centre - half_width + shift, floor), totals)
    high = np.maximum(np.maximum(centre, floor) + half_width + shift, totals)
    if exclusive:
        high = np.minimum(high, population.weight)
    return totals, low, high


def _consistent_totals(
    population: Population, corrected: Doubles, floors: Doubles, exclusive: bool
) -> Doubles:
    """The last level's totals, such that children add up to their parent and keep their floors.

    From the top down, each child gets its floor. What is left of the parent's total is shared out
    by how far the children's corrected totals exceed their floors.
    """
    width = len(corrected)
    top = population.levels[0]
    # Above the top level, all classes have the same parent, which is given the number 0.
    parents: Integers = np.zeros(width, np.int64)
    totals = np.zeros(width)
    if exclusive:
        totals[0] = population.weight
    else:
        totals[0] = np.maximum(top.pool(corrected), top.pool(floors)).sum()

    for level in population.levels:
        floor = level.pool(floors)
        excess = np.maximum(level.pool(corrected) - floor, 0)
        # Where no child has an excess, the model's own totals decide.
        excess += 1e-9 * level.pool(population.expected + 1e-9)
        left = np.maximum(totals - np.bincount(parents, floor, width), 0)
        per_excess = left / np.maximum(np.bincount(parents, excess, width), 1e-300)
        totals = floor + excess * per_excess[parents]
        parents = level.of_class
    return totals


def _interval(
    population: Population, sample: Sample, errors: CsrMatrix, in_sample: Doubles
) -> tuple[Doubles, Doubles]:
    """By class: half the interval's width, and how far up its middle is from the estimate.

    `errors` and `in_sample` are pooled to the last level.
    """
    weights = sample.weights
    size = len(weights)
    scale = population.weight / weights.sum()
    typical_weight = np.sqrt(population.squared_weight / population.rows)

    # The sum of (weight * (error - mean)) ** 2, multiplied out so that the errors stay sparse.
    mean = _class_sums(errors, weights) / weights.sum()
    squares = _class_sums(errors, weights**2, errors.values.astype(float) ** 2)
    cross_terms = 2 * mean * _class_sums(errors, weights**2)
    observed = np.maximum(squares - cross_terms + mean**2 * (weights @ weights), 0)
    # A small class's errors are rare, and a sample often has none. So the variance that the model
    # expects counts too, and as in Wilson's interval, so do a few errors that were not seen.
    expected = population.variance * size / population.rows
    variance = np.maximum(observed, (observed + expected) / 2) + (typical_weight * Z / 2) ** 2

    # The finite population correction. A separate sample adds the population's own chance instead.
    sampled_share = size / population.rows
    correction = max(1 - sampled_share, 0) if sample.is_part else 1 + sampled_share
    half_width = scale * Z * np.sqrt(correction * variance)
    # Also as in Wilson's interval, that of a rare class leans upwards.
    rarity = 1 / (1 + in_sample / typical_weight / 10)
    shift = scale * min(correction, 1) * typical_weight * rarity * Z**2 / 4
    return half_width, shift

"""Class totals from a model's probabilities, corrected by a sample that people have coded.

This is the difference estimator of survey sampling, which prediction-powered inference also uses:
the model's total, plus the sample's mean error scaled up to all the rows.
"""

from dataclasses import dataclass

import numpy as np

from metatd.core.ndarrays import Bools, Doubles, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

Z = 1.96  # For a two-sided 95% interval.
# These three were chosen for a coverage of 95 to 98%, on real rows with and without a shift.
_MOST_TRUST = 0.85  # The weight of the variance that the model expects, in a small class.
_TELLING_ERRORS = 10  # A class that can expect so many in the sample trusts the model half as much.
_UNSEEN_ERRORS = 0.2  # For the rows of a class that neither the model nor the sample has found.
_TINY = 1e-300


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

    def __post_init__(self) -> None:
        self.expected = np.zeros(len(self.levels[0].of_class))  # By class, not pooled.
        # Of the totals at the last level, if the model's probabilities were true.
        self.variance = np.zeros_like(self.expected)

    def add(self, probabilities: CsrMatrix, weights: Doubles) -> None:
        self.rows += len(probabilities)
        self.weight += float(weights.sum())
        self.expected += _class_sums(probabilities, weights)
        self.variance += self.variance_of(probabilities, weights)

    def variance_of(self, probabilities: CsrMatrix, weights: Doubles) -> Doubles:
        pooled = self.levels[-1].pool_rows(probabilities)
        variances = np.maximum(pooled.values * (1.0 - pooled.values), 0)
        return _class_sums(pooled, weights**2, variances)


@dataclass(frozen=True)
class Sample:
    probabilities: CsrMatrix
    truth: CsrPattern
    weights: Doubles
    is_part: bool  # Whether these are some of the population's rows, or only drawn as those were.
    # By row: the weight of the uncoded rows that it stands for. By default, all had equal chances.
    stands_for: Doubles | None = None
    # Rows that someone chose to code, although other rows of the sample stand for their like.
    is_chosen: Bools | None = None

    def uncoded_weights(self, population: Population) -> Doubles:
        if self.stands_for is not None:
            return self.stands_for
        coded = self.weights.sum()
        uncoded = max(population.weight - coded, 0) if self.is_part else population.weight
        return np.asarray(self.weights * uncoded / coded)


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
    stands_for = sample.uncoded_weights(population)
    counts_for = stands_for + sample.is_part * sample.weights
    corrected = population.expected + _class_sums(errors, counts_for)
    in_sample = _class_sums(coded, sample.weights)
    # Where the sample is part of the population, no total can be less than the sample's.
    floors = in_sample if sample.is_part else np.zeros_like(in_sample)
    totals = _consistent_totals(population, corrected, floors, exclusive)

    level = population.levels[-1]
    errors = level.pool_rows(errors)
    below, above = _half_widths(population, sample, errors, stands_for)
    if sample.is_chosen is not None:
        # Their errors may have been counted twice, so the interval holds the total without them.
        twice = _class_sums(errors, sample.weights * sample.is_chosen)
        below += np.maximum(twice, 0)
        above += np.maximum(-twice, 0)
    centre = level.pool(corrected)
    floor = level.pool(floors)
    low = np.maximum(centre - below, floor)
    high = np.maximum(centre, floor) + above
    if exclusive:
        high = np.minimum(high, floor + stands_for.sum())
    return totals, np.minimum(low, totals), np.maximum(high, totals)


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
        per_excess = left / np.maximum(np.bincount(parents, excess, width), _TINY)
        totals = floor + excess * per_excess[parents]
        parents = level.of_class
    return totals


def _half_widths(
    population: Population, sample: Sample, errors: CsrMatrix, stands_for: Doubles
) -> tuple[Doubles, Doubles]:
    """By class: how far the interval reaches below the estimate, and above it.

    `errors` are pooled to the last level.
    """
    weights = sample.weights
    level = population.levels[-1]
    if not stands_for.any():
        return np.zeros(len(level.of_class)), np.zeros(len(level.of_class))
    # What a row's squared error adds to the variance. With a chance p of being drawn, that is
    # Horvitz and Thompson's weight ** 2 * (1 - p) / p ** 2.
    factors = stands_for * (stands_for + weights)
    # The sum of factor * (error - mean) ** 2, multiplied out so that the errors stay sparse.
    mean = _class_sums(errors, stands_for) / stands_for.sum()
    squares = _class_sums(errors, factors, errors.values.astype(float) ** 2)
    observed = np.maximum(
        squares - 2 * mean * _class_sums(errors, factors) + mean**2 * factors.sum(), 0
    )

    # A small class's errors are rare, and a sample often has none. So the variance that the model
    # expects counts too, and whatever the sample shows beyond it is spread over all the classes.
    known = weights * sample.is_part
    uncoded_variance = population.variance - population.variance_of(sample.probabilities, known)
    expected = np.maximum(uncoded_variance, 0) * factors.sum() / (stands_for @ weights)
    excess = max(observed.sum() - expected.sum(), 0)
    explained = expected.sum() / max(expected.sum() + excess, _TINY)
    sizes = level.pool(population.expected - _class_sums(sample.probabilities, known)).clip(0)
    expected += excess * sizes / max(sizes.sum(), _TINY)

    one_error = factors.sum() / np.count_nonzero(factors)
    trust = _MOST_TRUST * (1 + explained) / 2 / (1 + expected / one_error / _TELLING_ERRORS)
    variance = trust * expected + (1 - trust) * observed
    return Z * np.sqrt(variance), Z * np.sqrt(variance + _UNSEEN_ERRORS * one_error)

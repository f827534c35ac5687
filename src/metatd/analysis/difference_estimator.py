"""Class totals from a model's probabilities, corrected by a sample that people have coded.

This is the difference estimator of survey sampling, which prediction-powered inference also uses:
the model's total, plus the sample's mean error scaled up to all the rows.
"""

from dataclasses import dataclass

import numpy as np

from metatd.core.ndarrays import Doubles, Integers
from metatd.core.sparse import CsrMatrix, CsrPattern
from metatd.data.taxonomy import Taxonomy

Z = 1.96


@dataclass(frozen=True)
class Level:
    """The classes at one depth. One that lies above it stands for the rows coded to it exactly."""

    of_class: Integers  # By class: the one that it counts for, by first parents.

    @classmethod
    def down_to(cls, depth: int, taxonomy: Taxonomy) -> list["Level"]:
        parents = np.array([own[0] if own else -1 for own in taxonomy.parent_lists])
        depths = np.ones(len(parents), np.int64)
        for number, parent in enumerate(parents.tolist()):
            depths[number] += depths[parent] if parent >= 0 else 0
        levels, of_class = [], np.arange(len(parents))
        for own in range(max(int(depths.max()), depth), 0, -1):
            of_class = np.where(depths[of_class] > own, parents[of_class], of_class)
            levels += [cls(of_class)] * (own <= depth)
        return levels[::-1]

    def pooled(self, rows: CsrMatrix) -> CsrMatrix:
        matrix = (
            rows.replace(indices=self.of_class[rows.indices].astype(np.int32)).to_scipy().copy()
        )
        matrix.sum_duplicates()
        return CsrMatrix.from_scipy(matrix)


def _sums(rows: CsrMatrix, weights: Doubles, values: Doubles | None = None) -> Doubles:
    each = rows.per_entry(weights) * (rows.values if values is None else values)
    return np.bincount(rows.indices, each, rows.width).astype(float)


@dataclass
class Population:
    """What the model says of all the rows."""

    levels: list[Level]
    rows: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0

    def __post_init__(self) -> None:
        self.expected = np.zeros(len(self.levels[0].of_class))  # By class, not pooled.
        self.variance = np.zeros_like(self.expected)  # At the last level, if its chances were true.

    def add(self, chances: CsrMatrix, weights: Doubles) -> None:
        self.rows += len(chances)
        self.weight += float(weights.sum())
        self.squared_weight += float(weights @ weights)
        self.expected += _sums(chances, weights)
        pooled = self.levels[-1].pooled(chances)
        self.variance += _sums(
            pooled, weights**2, np.maximum(pooled.values * (1.0 - pooled.values), 0)
        )


@dataclass(frozen=True)
class Sample:
    chances: CsrMatrix
    truth: CsrPattern
    weights: Doubles
    is_part: bool  # Of the population's rows, and not merely drawn as they were.


def estimate(
    population: Population, sample: Sample, exclusive: bool
) -> tuple[Doubles, Doubles, Doubles]:
    """By class of the last level: the total, and the ends of its 95% interval."""
    levels, width = population.levels, len(population.expected)

    def pooled(by_class: Doubles, level: Level) -> Doubles:
        return np.bincount(level.of_class, by_class, width).astype(float)

    size, weights, truth = len(sample.chances), sample.weights, sample.truth
    coded = CsrMatrix(truth.offsets, truth.indices, width, np.ones(len(truth.indices), np.float32))
    errors = CsrMatrix.from_scipy(coded.to_scipy() - sample.chances.to_scipy())
    scale = population.weight / weights.sum()
    corrected = population.expected + scale * _sums(errors, weights)
    seen = _sums(coded, weights) * sample.is_part
    # From the top down, so that children add up to their parent and none is below what was seen.
    above: Integers = np.zeros(width, np.int64)
    totals = np.zeros(width)
    totals[0] = (
        population.weight
        if exclusive
        else np.maximum(pooled(corrected, levels[0]), pooled(seen, levels[0])).sum()
    )
    for level in levels:
        least = pooled(seen, level)
        more = np.maximum(pooled(corrected, level) - least, 0) + 1e-9 * pooled(
            population.expected + 1e-9, level
        )
        spare = np.maximum(totals - np.bincount(above, least, width), 0)
        totals = least + more * (spare / np.maximum(np.bincount(above, more, width), 1e-300))[above]
        above = level.of_class

    errors = levels[-1].pooled(errors)
    mean = _sums(errors, weights) / weights.sum()
    squares = _sums(errors, weights**2, errors.values.astype(float) ** 2)
    found = np.maximum(
        squares - 2 * mean * _sums(errors, weights**2) + mean**2 * (weights @ weights), 0
    )
    # A small class's errors are rare, and a sample often has none. So the model's own doubt counts
    # too, and as in Wilson's interval, so do a few errors that were not seen.
    doubted = population.variance * size / population.rows
    variance = np.maximum(found, (found + doubted) / 2)
    unit = np.sqrt(population.squared_weight / population.rows)
    unsampled = max(1 - size / population.rows, 0) if sample.is_part else 1 + size / population.rows
    reach = scale * Z * np.sqrt(unsampled * (variance + (unit * Z / 2) ** 2))
    rarity = 1 / (1 + pooled(_sums(coded, weights), levels[-1]) / unit / 10)
    lean = scale * min(unsampled, 1) * unit * rarity * Z**2 / 4
    centre, least = pooled(corrected, levels[-1]), pooled(seen, levels[-1])
    low = np.minimum(np.maximum(centre - reach + lean, least), totals)
    high = np.maximum(np.maximum(centre, least) + reach + lean, totals)
    return totals, low, np.minimum(high, population.weight if exclusive else np.inf)

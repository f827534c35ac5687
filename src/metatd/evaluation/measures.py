"""Every measure of quality, added up one document at a time. docs/measures.md defines them."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from metatd.data.taxonomy import Taxonomy

RANKS = (1, 3, 5)
_GAINS = [1 / math.log2(place + 2) for place in range(max(RANKS))]
_ROOT = -1


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _harmonic_mean(a: float, b: float) -> float:
    return ratio(2 * a * b, a + b)


def _trio(name: str, precision: float, recall: float, f1: float | None = None) -> dict[str, float]:
    f1 = _harmonic_mean(precision, recall) if f1 is None else f1
    return {f"{name}_precision": precision, f"{name}_recall": recall, f"{name}_f1": f1}


class Measures:
    """Classes are the taxonomy's numbers. A higher number is a top class that it lacks."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.documents = 0
        self.weight = 0.0
        self.true: defaultdict[int, float] = defaultdict(float)  # By class, as are the next two.
        self.predicted: defaultdict[int, float] = defaultdict(float)
        self.hits: defaultdict[int, float] = defaultdict(float)
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._level_sums: defaultdict[int, float] = defaultdict(float)
        self._level_documents: defaultdict[int, float] = defaultdict(float)
        self.above = lru_cache(maxsize=100_000)(self._distances_up)

    def level(self, number: int) -> int:
        return self.taxonomy.levels[number] if number < len(self.taxonomy) else 1

    def _distances_up(self, number: int) -> dict[int, int]:
        return self.taxonomy.distances_up(number) if number < len(self.taxonomy) else {number: 0}

    def by_level(self, classes: Collection[int]) -> dict[int, set[int]]:
        """The classes and their ancestors, on each level."""
        levels: dict[int, set[int]] = {}
        for number in classes:
            for node in self.above(number):
                levels.setdefault(self.level(node), set()).add(node)
        return levels

    def add(
        self,
        truth: Collection[int],
        labels: Collection[int],
        ranked: Sequence[int],
        weight: float = 1.0,
    ) -> None:
        truth, sums = set(truth), self._sums
        right = truth.intersection(labels)
        self.documents += 1
        self.weight += weight
        for counts, classes in ((self.true, truth), (self.predicted, labels), (self.hits, right)):
            for number in classes:
                counts[number] += weight
        found = weight * len(right)
        sums["accuracy"] += found / (len(truth) + len(labels) - len(right))
        sums["example_precision"] += ratio(found, len(labels))
        sums["example_recall"] += found / len(truth)
        sums["example_f1"] += 2 * found / (len(truth) + len(labels))
        for k in RANKS:
            gains = [gain for gain, one in zip(_GAINS[:k], ranked, strict=False) if one in truth]
            sums[f"precision_at_{k}"] += weight * len(gains) / k
            sums[f"recall_at_{k}"] += weight * len(gains) / len(truth)
            sums[f"ndcg_at_{k}"] += weight * sum(gains) / sum(_GAINS[: min(k, len(truth))])
        self._add_hierarchy(truth, labels, weight)

    def _add_hierarchy(self, truth: set[int], labels: Collection[int], weight: float) -> None:
        predicted = self.by_level(labels)
        self._sums["predicted nodes"] += weight * sum(map(len, predicted.values()))
        for level, true in self.by_level(truth).items():
            found = predicted.get(level, set())
            self._sums["true nodes"] += weight * len(true)
            self._sums["shared nodes"] += weight * len(true & found)
            self._level_sums[level] += weight * len(true & found) / len(true | found)
            self._level_documents[level] += weight
        nearest = [min(self.distance(true, label) for label in labels or [_ROOT]) for true in truth]
        self._sums["tree_error"] += weight * sum(nearest) / len(nearest)

    def by_class(self) -> dict[int, tuple[float, float, float]]:
        """For each class that is true or predicted: how often it is either, and how often both."""
        counts = self.true, self.predicted, self.hits
        return {
            number: (
                counts[0].get(number, 0.0),
                counts[1].get(number, 0.0),
                counts[2].get(number, 0.0),
            )
            for number in sorted(self.true.keys() | self.predicted.keys())
        }

    def distance(self, true: int, label: int) -> int:
        if label == _ROOT:
            return self.level(true)
        other = self.above(label)
        meetings = [up + other[node] for node, up in self.above(true).items() if node in other]
        return min([*meetings, self.level(true) + self.level(label)])

    def _macro(self) -> dict[str, float]:
        classes = len(self.true.keys() | self.predicted.keys())
        hits = self.hits.items()
        precision = sum(count / self.predicted[number] for number, count in hits) / classes
        recall = sum(count / self.true[number] for number, count in hits) / classes
        f1 = sum(2 * count / (self.true[c] + self.predicted[c]) for c, count in hits) / classes
        harmonic = _harmonic_mean(precision, recall)
        return {**_trio("macro", precision, recall, f1), "macro_f1_harmonic": harmonic}

    def measures(self) -> dict[str, Any]:
        sums, hits = self._sums, sum(self.hits.values())
        means = {name: total / self.weight for name, total in sums.items()}
        shared = sums["shared nodes"]
        return {
            "documents": self.documents,
            "accuracy": means["accuracy"],
            **_trio(
                "micro", ratio(hits, sum(self.predicted.values())), hits / sum(self.true.values())
            ),
            **self._macro(),
            **{name: mean for name, mean in means.items() if name.startswith("example_")},
            **{name: mean for name, mean in means.items() if "_at_" in name},
            **_trio(
                "hierarchical", ratio(shared, sums["predicted nodes"]), shared / sums["true nodes"]
            ),
            "tree_error": means["tree_error"],
            "accuracy_by_level": [
                ratio(self._level_sums[level], self._level_documents[level])
                for level in range(1, max(self._level_documents) + 1)
            ],
        }

"""Every measure of quality, added up one document at a time. docs/predicting.md defines them."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Any

from metatd.data.taxonomy import Taxonomy

RANKS = (1, 3, 5)
_GAINS = [1 / math.log2(rank + 2) for rank in range(max(RANKS))]  # The discounts of nDCG.
_ROOT = -1  # The answer of a document that has no label, for the tree error.


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _harmonic_mean(a: float, b: float) -> float:
    return ratio(2 * a * b, a + b)


class Measures:
    """Classes are the taxonomy's numbers. A higher number is a top class that it lacks."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.documents = 0
        self.weight = 0.0
        # By class, the weight of the documents where it is true, predicted, and both.
        self.true: defaultdict[int, float] = defaultdict(float)
        self.predicted: defaultdict[int, float] = defaultdict(float)
        self.hits: defaultdict[int, float] = defaultdict(float)
        # Weighted sums over the documents: by measure, and then by level.
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._level_sums: defaultdict[int, float] = defaultdict(float)
        self._level_documents: defaultdict[int, float] = defaultdict(float)
        # For a class: itself and its ancestors, each with its distance.
        self.ancestors = lru_cache(maxsize=100_000)(self._distances_up)

    def level(self, number: int) -> int:
        return self.taxonomy.levels[number] if number < len(self.taxonomy) else 1

    def _distances_up(self, number: int) -> dict[int, int]:
        return self.taxonomy.distances_up(number) if number < len(self.taxonomy) else {number: 0}

    def by_level(self, classes: Collection[int]) -> dict[int, set[int]]:
        """The classes and their ancestors, on each level."""
        levels: dict[int, set[int]] = {}
        for number in classes:
            for node in self.ancestors(number):
                levels.setdefault(self.level(node), set()).add(node)
        return levels

    def add(
        self,
        truth: Collection[int],
        labels: Collection[int],
        ranked: Sequence[int],
        weight: float = 1.0,
    ) -> None:
        truth = set(truth)
        right = truth.intersection(labels)
        self.documents += 1
        self.weight += weight
        for number in truth:
            self.true[number] += weight
        for number in labels:
            self.predicted[number] += weight
        for number in right:
            self.hits[number] += weight

        sums = self._sums
        hits = weight * len(right)
        sums["accuracy"] += hits / (len(truth) + len(labels) - len(right))
        sums["example_precision"] += ratio(hits, len(labels))
        sums["example_recall"] += hits / len(truth)
        sums["example_f1"] += 2 * hits / (len(truth) + len(labels))
        for k in RANKS:
            top = zip(_GAINS[:k], ranked, strict=False)
            gains = [gain for gain, number in top if number in truth]
            sums[f"precision_at_{k}"] += weight * len(gains) / k
            sums[f"recall_at_{k}"] += weight * len(gains) / len(truth)
            sums[f"ndcg_at_{k}"] += weight * sum(gains) / sum(_GAINS[: min(k, len(truth))])
        self._add_hierarchy(truth, labels, weight)

    def _add_hierarchy(self, truth: set[int], labels: Collection[int], weight: float) -> None:
        predicted_by_level = self.by_level(labels)
        self._sums["predicted nodes"] += weight * sum(map(len, predicted_by_level.values()))
        for level, true in self.by_level(truth).items():
            predicted = predicted_by_level.get(level, set())
            shared = len(true & predicted)
            self._sums["true nodes"] += weight * len(true)
            self._sums["shared nodes"] += weight * shared
            self._level_sums[level] += weight * shared / len(true | predicted)
            self._level_documents[level] += weight
        answers = labels or [_ROOT]
        errors = [min(self.distance(true, answer) for answer in answers) for true in truth]
        self._sums["tree_error"] += weight * sum(errors) / len(errors)

    def distance(self, true: int, label: int) -> int:
        """The edges between two classes, through a shared ancestor or else the root."""
        if label == _ROOT:
            return self.level(true)
        above_label = self.ancestors(label)
        through_ancestors = [
            steps + above_label[node]
            for node, steps in self.ancestors(true).items()
            if node in above_label
        ]
        return min([*through_ancestors, self.level(true) + self.level(label)])

    def by_class(self) -> dict[int, tuple[float, float, float]]:
        """For each class that occurs: how often it is true, predicted, and both."""
        return {
            number: (
                self.true.get(number, 0.0),
                self.predicted.get(number, 0.0),
                self.hits.get(number, 0.0),
            )
            for number in sorted(self.true.keys() | self.predicted.keys())
        }

    def measures(self) -> dict[str, Any]:
        means = {name: total / self.weight for name, total in self._sums.items()}
        return {
            "documents": self.documents,
            "accuracy": means["accuracy"],
            **self._micro(),
            **self._macro(),
            **{name: mean for name, mean in means.items() if name.startswith("example_")},
            **{name: mean for name, mean in means.items() if "_at_" in name},
            **self._hierarchical(),
            "tree_error": means["tree_error"],
            "accuracy_by_level": [
                ratio(self._level_sums[level], self._level_documents[level])
                for level in range(1, max(self._level_documents) + 1)
            ],
        }

    def _micro(self) -> dict[str, float]:
        hits = sum(self.hits.values())
        precision = ratio(hits, sum(self.predicted.values()))
        recall = hits / sum(self.true.values())
        return {
            "micro_precision": precision,
            "micro_recall": recall,
            "micro_f1": _harmonic_mean(precision, recall),
        }

    def _macro(self) -> dict[str, float]:
        classes = len(self.true.keys() | self.predicted.keys())
        # A class with no hit adds nothing to any of the sums.
        counts = [(hits, self.true[n], self.predicted[n]) for n, hits in self.hits.items()]
        precision = sum(hits / predicted for hits, _, predicted in counts) / classes
        recall = sum(hits / true for hits, true, _ in counts) / classes
        f1 = sum(2 * hits / (true + predicted) for hits, true, predicted in counts) / classes
        return {
            "macro_precision": precision,
            "macro_recall": recall,
            "macro_f1": f1,
            "macro_f1_harmonic": _harmonic_mean(precision, recall),
        }

    def _hierarchical(self) -> dict[str, float]:
        shared = self._sums["shared nodes"]
        precision = ratio(shared, self._sums["predicted nodes"])
        recall = shared / self._sums["true nodes"]
        return {
            "hierarchical_precision": precision,
            "hierarchical_recall": recall,
            "hierarchical_f1": _harmonic_mean(precision, recall),
        }

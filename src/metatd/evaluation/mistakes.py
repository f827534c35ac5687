"""Where a model's best answers go wrong, gathered as the documents stream past."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from metatd.data.documents import excerpt
from metatd.evaluation.measures import Measures

SHOWN = 25


class Mistake(NamedTuple):
    score: float
    row: int
    text: str
    truth: list[int]
    answer: int


@dataclass
class Mistakes:
    quality: Measures  # Of the same documents.
    unanswered: int = 0
    too_general: int = 0  # The answer is an ancestor of the true class.
    too_specific: int = 0  # The answer is below the true class.
    by_level: Counter[int] = field(default_factory=Counter)  # Where any other leaves the true path.
    confusions: Counter[tuple[int, int]] = field(default_factory=Counter)  # Truth, then answer.
    surest: list[Mistake] = field(default_factory=list)  # A heap of those that scored highest.

    def add(self, truth: list[int], labels: list[int], score: float, row: int, text: str) -> None:
        if not labels:
            self.unanswered += 1
            return
        answer = labels[0]
        if answer in truth:
            return
        nearest = min(truth, key=lambda true: self.quality.distance(true, answer))
        self.confusions[nearest, answer] += 1

        above_truth = self.quality.ancestors(nearest)
        above_answer = self.quality.ancestors(answer)
        if answer in above_truth:
            self.too_general += 1
        elif nearest in above_answer:
            self.too_specific += 1
        else:
            shared = (self.quality.level(node) for node in above_truth if node in above_answer)
            self.by_level[1 + max(shared, default=0)] += 1

        heapq.heappush(self.surest, Mistake(score, row, excerpt(text), truth, answer))
        if len(self.surest) > SHOWN:
            heapq.heappop(self.surest)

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
    evaluation: Measures
    unanswered: int = 0
    too_general: int = 0
    too_specific: int = 0
    by_level: Counter[int] = field(default_factory=Counter)
    confusions: Counter[tuple[int, int]] = field(default_factory=Counter)  # Truth, then answer.
    surest: list[Mistake] = field(default_factory=list)

    def add(self, truth: list[int], labels: list[int], score: float, row: int, text: str) -> None:
        if not labels:
            self.unanswered += 1
        elif (answer := labels[0]) not in truth:
            nearest = min(truth, key=lambda true: self.evaluation.distance(true, answer))
            self.confusions[nearest, answer] += 1
            self._locate(nearest, answer)
            heapq.heappush(self.surest, Mistake(score, row, excerpt(text), truth, answer))
            if len(self.surest) > SHOWN:
                heapq.heappop(self.surest)

    def _locate(self, true: int, answer: int) -> None:
        wanted, taken = self.evaluation.above(true), self.evaluation.above(answer)
        if answer in wanted:
            self.too_general += 1
        elif true in taken:
            self.too_specific += 1
        else:
            shared = (self.evaluation.level(node) for node in wanted if node in taken)
            self.by_level[1 + max(shared, default=0)] += 1

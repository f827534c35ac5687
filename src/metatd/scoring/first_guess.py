"""What the evidence says before any coded row has shown how to weigh it."""

from collections.abc import Collection

import numpy as np

from metatd.core.arrays import MAXIMUM, SUM, Floats
from metatd.core.parts import Part, ensure
from metatd.tree.candidates import Candidates

# Rounded from a softmax that was fitted to five code lists, with no rows and with 200, on other
# rows of their train files. An encoder takes weight from the words, so each case has its own.
_ALWAYS = {
    "path score": 0.1,
    "rank by path score": -0.25,
    "class size": 1.0,
    "learnt phrase, precision": 2.0,
    "given phrase, precision": 3.0,
}
_BY_WORDS = {
    "whole name cosine": 2.3,
    "name cosine": 1.0,
    "name found": 1.3,
    "text found in the class": 4.5,
}
_WITH_ENCODER = {
    "whole name cosine": 0.7,
    "name cosine": 0.7,
    "text found in the class": 1.5,
    "centroid cosine by meaning": 3.7,
    "name cosine by meaning": 3.7,
    "nearest name by meaning": 4.0,
}
_WITH_TUNED_ENCODER = {
    "whole name cosine": 0.7,
    "name cosine": 0.7,
    "text found in the class": 1.5,
    "class cosine by tuned meaning": 8.0,
    "nearest name by tuned meaning": 4.0,
}
# Most lists are coded on their last level, so an inner class must fit clearly better. Once there
# are rows, it is a candidate only if they show otherwise.
_WITHOUT_ROWS = {"class has children": -1.5}
_ENOUGH_LABELS = 2000  # The guess fades as the networks get right answers to learn from.


class FirstGuess(Part):
    signals: tuple[str, ...]
    weights: tuple[float, ...]
    trust: float = 1.0  # From 0 to 1.
    lead: float = 1.0  # The log-odds of a candidate that has no rival.
    untrusted: float = -4.0  # Those of any candidate, with no trust. Most are wrong.

    def __post_init__(self) -> None:
        ensure(len(self.signals) == len(self.weights), "a signal has no weight")

    @classmethod
    def of(cls, signals: Collection[str], right_answers: int) -> "FirstGuess":
        cases = (_WITH_TUNED_ENCODER, "tuned meaning"), (_WITH_ENCODER, "meaning")
        found = (weights for weights, by in cases if f"centroid cosine by {by}" in signals)
        trust = max(1 - right_answers / _ENOUGH_LABELS, 0)
        weights = _ALWAYS | next(found, _BY_WORDS) | ({} if right_answers else _WITHOUT_ROWS)
        own = {name: weight for name, weight in weights.items() if name in signals and trust}
        return cls(tuple(own), tuple(own.values()), trust)

    def log_odds(self, candidates: Candidates) -> Floats:
        classes = candidates.classes
        sums = np.zeros(len(classes.indices), np.float32)
        if not self.trust:
            return sums + self.untrusted
        for name, weight in zip(self.signals, self.weights, strict=True):
            sums += weight * candidates.signals[name]
        sums -= classes.spread(classes.reduce(sums, MAXIMUM))
        sums -= classes.spread(np.log(classes.reduce(np.exp(sums), SUM).clip(1)))
        return self.trust * (sums + self.lead) + (1 - self.trust) * self.untrusted

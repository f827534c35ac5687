"""A fixed linear blend of the signals, for when there are too few labelled rows to learn one."""

from collections.abc import Collection

import numpy as np

from metatd.core.component import Component, ensure
from metatd.core.ndarrays import Floats
from metatd.core.sparse import MAXIMUM, SUM
from metatd.tree.candidates import Candidates

# Rounded from a softmax that was fitted to five code lists, with no rows and with 200, on other
# rows of their train files. An encoder takes weight from the words, so each case has its own.
_ALWAYS = {
    "path score": 0.1,
    "rank by path score": -0.25,
    "class size": 1.0,
    "given phrase, precision": 1.3,
}
_BY_WORDS = {
    "whole name cosine": 2.7,
    "name cosine": 0.5,
    "name found": 1.1,
    "text found in the class": 5.0,
}
_WITH_ENCODER = {
    "whole name cosine": 0.7,
    "name cosine": 0.2,
    "text found in the class": 1.4,
    "centroid cosine by {}": 3.7,
    "name cosine by {}": 3.7,
    "nearest name by {}": 4.0,
}
# A multilingual encoder knows each language less well, and with those weights it would often do
# worse than the words alone. These were chosen on the train files of five lists in four languages.
_WITH_MULTILINGUAL_ENCODER = _BY_WORDS | {
    "centroid cosine by {}": 2.6,
    "name cosine by {}": 2.6,
    "nearest name by {}": 2.8,
}
_BY_ENCODER = {
    "meaning": _WITH_ENCODER,
    "multilingual meaning": _WITH_MULTILINGUAL_ENCODER,
    "tuned meaning": _WITH_ENCODER,
}
# Most lists are coded on their last level, so an inner class must fit clearly better. Once there
# are rows, it is a candidate only if they show otherwise.
_WITHOUT_ROWS = {"class has children": -1.5}
_ENOUGH_LABELS = 2000  # The prior fades to nothing as the networks get this many to learn from.


class ColdStartPrior(Component):
    signals: tuple[str, ...]
    weights: tuple[float, ...]
    weight: float = 1.0  # Of the whole blend, from 0 to 1.
    bias: float = 1.0  # The log-odds of a document's only candidate.
    base_log_odds: float = -4.0  # Those of any candidate when `weight` is 0. Most are wrong.

    def __post_init__(self) -> None:
        ensure(len(self.signals) == len(self.weights), "a signal has no weight")

    @classmethod
    def of(cls, signals: Collection[str], right_answers: int) -> "ColdStartPrior":
        prior_weight = max(1 - right_answers / _ENOUGH_LABELS, 0)
        if not prior_weight:
            return cls(signals=(), weights=(), weight=prior_weight)
        text_weights = _BY_WORDS
        for by, with_encoder in _BY_ENCODER.items():
            if f"centroid cosine by {by}" in signals:
                text_weights = {name.format(by): weight for name, weight in with_encoder.items()}
        weights = _ALWAYS | text_weights
        if not right_answers:
            weights |= _WITHOUT_ROWS
        used = {name: weight for name, weight in weights.items() if name in signals}
        return cls(signals=tuple(used), weights=tuple(used.values()), weight=prior_weight)

    def log_odds(self, candidates: Candidates) -> Floats:
        classes = candidates.classes
        if not self.weight:
            return np.full(len(classes.indices), self.base_log_odds, np.float32)
        sums = np.zeros(len(classes.indices), np.float32)
        for name, weight in zip(self.signals, self.weights, strict=True):
            sums += weight * candidates.signals[name]
        # A log-softmax over each document's candidates.
        sums -= classes.per_entry(classes.reduce(sums, MAXIMUM))
        sums -= classes.per_entry(np.log(classes.reduce(np.exp(sums), SUM).clip(1)))
        return np.asarray(self.weight * (sums + self.bias) + (1 - self.weight) * self.base_log_odds)

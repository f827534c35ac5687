"""The meta-classifier of meta-plus: small networks over the candidates' signals."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from metatd.core.arrays import Bools, Doubles, Floats, Offsets, Reals, Rows, offsets_of
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.core.parts import ensure
from metatd.scoring.first_guess import FirstGuess
from metatd.scoring.scorers import Reason, Scorer, probabilities
from metatd.tree.candidates import Candidates, Finder, check_signals

_NETWORKS = 4
_EPOCHS = 12
_LEAST_STEPS = 600
_BATCH = 32
_RATE = 0.01
_MOST_DRAWS = 20
_DECAY, _MOST_DECAY = 600, 30  # Divided by the number of labels.


class NetworkScorer(Scorer):
    """cpp/network.hpp describes the parameters."""

    signals: tuple[str, ...]  # Its inputs, by name.
    means: Floats
    scales: Floats
    parameters: Floats
    exclusive: bool
    farthest: float = 8.0  # Standard deviations. The networks have seen nothing that lies beyond.
    guess: FirstGuess | None = None  # The networks' output is a correction to this.

    def __post_init__(self) -> None:
        size = (len(self.signals) + 2) * native.HIDDEN_UNITS
        sizes = {len(self.signals), len(set(self.signals)), len(self.means), len(self.scales)}
        ensure(len(sizes) == 1 and self.farthest > 0, "a signal has no scale")
        ensure(len(self.parameters) and len(self.parameters) % size == 0, "a network is cut short")

    def check_fits(self, finder: Finder) -> None:
        check_signals(finder.signal_kinds, self.signals)
        ensure(
            not self.guess or set(self.guess.signals) <= set(self.signals), "a signal is missing"
        )

    def inputs(self, signals: Mapping[str, Reals]) -> Floats:
        """For one candidate after another, the standardised signals."""
        by_signal = np.array([signals[name] for name in self.signals], np.float32)
        by_signal -= self.means[:, None]
        by_signal *= self.scales[:, None]
        return by_signal.clip(-self.farthest, self.farthest, out=by_signal).T.ravel()

    def outputs(self, candidates: Candidates) -> Floats:
        inputs = self.inputs(candidates.signals)
        outputs = native.run_networks(self.parameters, inputs, len(self.signals))
        return outputs + self.guess.log_odds(candidates) if self.guess else outputs

    def score(self, candidates: Candidates) -> Doubles:
        return probabilities(
            candidates.classes.with_values(self.outputs(candidates)), self.exclusive
        )

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """Given the units that one candidate switches on, a network is linear in its signals."""
        signals = {name: values[chosen : chosen + 1] for name, values in candidates.signals.items()}
        inputs = self.inputs(signals).astype(float)
        networks = self.parameters.reshape(-1, len(inputs) + 2, native.HIDDEN_UNITS)
        weights, biases, outgoing = networks[:, :-2], networks[:, -2], networks[:, -1]
        passed = outgoing * (inputs @ weights + biases > 0)
        passed[:, 0] = 0
        shares = inputs * (weights * passed[:, None]).sum(axis=2).mean(axis=0)
        baseline = (outgoing[:, 0] + (biases * passed).sum(axis=1)).mean()
        if guess := self.guess:
            baseline += guess.log_odds(candidates)[chosen]
            for name, weight in zip(guess.signals, guess.weights, strict=True):
                # Only a signal's lead over the other candidates' counts in the guess.
                values = candidates.signals[name].astype(float)
                shares[self.signals.index(name)] += (
                    own := guess.trust * weight * (values[chosen] - values.mean())
                )
                baseline -= own
        reasons = [
            Reason(candidates.signal_kinds[name], name, float(signals[name][0]), share)
            for name, share in zip(self.signals, shares.tolist(), strict=True)
        ]
        reasons.append(Reason("baseline", "baseline", None, float(baseline)))
        if self.exclusive:
            rivals = np.logaddexp.reduce([0.0, *np.delete(self.outputs(candidates), chosen)])
            reasons.append(Reason("rivals", "the other candidates", None, -float(rivals)))
        return reasons


def _scaling(
    parts: list[Candidates], names: Sequence[str], executor: Executor
) -> tuple[Floats, Floats]:
    def moments(part: Candidates) -> Doubles:
        precise = (part.signals[name].astype(float) for name in names)
        return np.array([(len(values), values.sum(), (values**2).sum()) for values in precise])

    counts, sums, squares = np.sum(list(executor.map(moments, parts)), axis=0).T
    deviations = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))
    # A signal that never varied in training is shut off, since its weights were never trained.
    scales = np.where(deviations > 1e-4, 1 / np.maximum(deviations, 1e-4), 0)
    return (sums / counts).astype(np.float32), scales.astype(np.float32)


def unlearnt_network(
    signals: Collection[str], exclusive: bool, right_answers: int = 0
) -> NetworkScorer:
    """It gives the first guess."""
    zeros = np.zeros(len(signals), np.float32)
    parameters = np.zeros((len(signals) + 2) * native.HIDDEN_UNITS, np.float32)
    guess = FirstGuess.of(signals, right_answers)
    return NetworkScorer(tuple(signals), zeros, zeros, parameters, exclusive, guess=guess)


def fit_network(
    parts: list[Candidates],
    right: Bools,
    groups: Offsets,
    exclusive: bool,
    seed: int,
    executor: Executor,
    weights: Floats | None = None,
) -> tuple[NetworkScorer, Rows]:
    """Each network leaves out some `groups` of documents, and so can score those honestly.

    It empties `parts`, whose signals take much memory.
    """
    classes = Rows.stack(part.classes for part in parts)
    names = tuple(parts[0].signal_kinds)
    means, scales = _scaling(parts, names, executor)
    scorer = unlearnt_network(names, exclusive, int(right.sum())).changed(
        means=means, scales=scales
    )
    assert scorer.guess
    guesses = np.concatenate([scorer.guess.log_odds(part) for part in parts])
    inputs = np.empty(len(right) * len(means), np.float32)
    ends = offsets_of([len(part.classes.indices) * len(means) for part in parts])

    def fill(numbered: tuple[int, Candidates]) -> None:
        number, part = numbered
        inputs[ends[number] : ends[number + 1]] = scorer.inputs(part.signals)

    list(executor.map(fill, enumerate(parts.pop(0) for _ in range(len(parts)))))
    left_out = groups % _NETWORKS
    outputs = np.zeros(len(right), np.float32)
    draws = np.ones(len(groups), np.int64)
    if weights is not None:  # A document comes up as often as it weighs.
        shares = np.minimum(weights / weights.mean(), _MOST_DRAWS)
        draws[:] = np.diff(np.cumsum(shares, dtype=float).round(), prepend=0)

    labels_each = max(float(right.sum()) / len(groups), 1)

    def train(number: int) -> Floats:
        documents = np.arange(len(groups), dtype=np.int32).repeat(draws * (left_out != number))
        if not len(documents):  # One group has them all.
            documents = np.arange(len(groups), dtype=np.int32)
        parameters = native.train_network(
            inputs,
            len(means),
            classes.offsets,
            right.view(np.uint8),
            guesses,
            documents,
            exclusive,
            max(_EPOCHS, _LEAST_STEPS * _BATCH // len(documents)),
            _BATCH,
            _RATE,
            min(_DECAY / len(documents) / labels_each, _MOST_DECAY),
            (seed * _NETWORKS + number) % 2**64,
            stop_flag.get(),
        )
        own = np.repeat(left_out == number, classes.sizes)
        outputs[own] = guesses[own] + native.run_networks(
            parameters, inputs.reshape(len(own), -1)[own].ravel(), len(means)
        )
        return parameters

    parameters = np.concatenate(list(executor.map(train, range(_NETWORKS))))
    honest = classes.with_values(probabilities(classes.with_values(outputs), exclusive))
    return scorer.changed(parameters=parameters), honest

"""The meta-classifier of meta-plus: small networks over the candidates' signals."""

from collections.abc import Mapping

import numpy as np

from metatd.arrays import Bools, Doubles, Floats, Offsets, Reals, Rows, offsets_of
from metatd.candidates.candidates import Candidates
from metatd.errors import ModelFileError
from metatd.jobs.executor import Executor
from metatd.kernels import native, stop_flag
from metatd.meta.scorers import Reason, Scorer, probabilities
from metatd.parts import ensure

_NETWORKS = 4
_EPOCHS = 8
_LEAST_STEPS = 600
_BATCH = 32
_RATE = 0.01
_DECAY = 300  # Divided by the number of documents.
_FARTHEST = 8  # Standard deviations. The networks have seen nothing that lies beyond.


def _standardised(signals: Mapping[str, Reals], means: Floats, scales: Floats) -> Floats:
    by_signal = np.array(list(signals.values()), np.float32)
    by_signal -= means[:, None]
    by_signal *= scales[:, None]
    return by_signal.clip(-_FARTHEST, _FARTHEST, out=by_signal).T.ravel()


class NetworkScorer(Scorer, kind="network scorer"):
    """cpp/network.hpp describes the parameters."""

    means: Floats
    scales: Floats
    parameters: Floats
    exclusive: bool

    def __post_init__(self) -> None:
        size = (len(self.means) + 2) * native.HIDDEN_UNITS
        ensure(len(self.means) == len(self.scales), "a signal has no scale")
        ensure(len(self.parameters) and len(self.parameters) % size == 0, "a network is cut short")

    def outputs(self, candidates: Candidates) -> Floats:
        if len(candidates.signals) != len(self.means):
            raise ModelFileError("The model is damaged: its network does not fit its evidence.")
        inputs = _standardised(candidates.signals, self.means, self.scales)
        return native.run_networks(self.parameters, inputs, len(self.means))

    def score(self, candidates: Candidates) -> Doubles:
        return probabilities(
            candidates.classes.with_values(self.outputs(candidates)), self.exclusive
        )

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """Given the units that one candidate switches on, a network is linear in its signals."""
        signals = {name: values[chosen : chosen + 1] for name, values in candidates.signals.items()}
        inputs = _standardised(signals, self.means, self.scales).astype(float)
        networks = self.parameters.reshape(-1, len(inputs) + 2, native.HIDDEN_UNITS)
        weights, biases, outgoing = networks[:, :-2], networks[:, -2], networks[:, -1]
        passed = outgoing * (inputs @ weights + biases > 0)
        passed[:, 0] = 0
        shares = inputs * (weights * passed[:, None]).sum(axis=2).mean(axis=0)
        baseline = (outgoing[:, 0] + (biases * passed).sum(axis=1)).mean()
        each = zip(candidates.sources, signals.items(), shares.tolist(), strict=True)
        reasons = [Reason(kind, name, float(x[0]), share) for kind, (name, x), share in each]
        reasons.append(Reason("baseline", "baseline", None, float(baseline)))
        if self.exclusive:
            rivals = np.logaddexp.reduce([0.0, *np.delete(self.outputs(candidates), chosen)])
            reasons.append(Reason("rivals", "the other candidates", None, -float(rivals)))
        return reasons


def _scaling(parts: list[Candidates], executor: Executor) -> tuple[Floats, Floats]:
    def moments(part: Candidates) -> Doubles:
        precise = (values.astype(float) for values in part.signals.values())
        return np.array([(len(values), values.sum(), (values**2).sum()) for values in precise])

    counts, sums, squares = np.sum(list(executor.map(moments, parts)), axis=0).T
    deviations = np.sqrt(np.maximum(squares / counts - (sums / counts) ** 2, 0))
    # A signal that never varied in training is shut off, since its weights were never trained.
    scales = np.where(deviations > 1e-4, 1 / np.maximum(deviations, 1e-4), 0)
    return (sums / counts).astype(np.float32), scales.astype(np.float32)


def fit_network(
    parts: list[Candidates],
    right: Bools,
    groups: Offsets,
    exclusive: bool,
    seed: int,
    executor: Executor,
) -> tuple[NetworkScorer, Rows]:
    """Each network leaves out some `groups` of documents, and so can score those honestly.

    It empties `parts`, whose signals take much memory.
    """
    classes = Rows.stack(part.classes for part in parts)
    means, scales = _scaling(parts, executor)
    inputs = np.empty(len(right) * len(means), np.float32)
    ends = offsets_of([len(part.classes.indices) * len(means) for part in parts])

    def fill(numbered: tuple[int, Candidates]) -> None:
        number, part = numbered
        inputs[ends[number] : ends[number + 1]] = _standardised(part.signals, means, scales)

    list(executor.map(fill, enumerate(parts.pop(0) for _ in range(len(parts)))))
    left_out = groups % _NETWORKS
    outputs = np.zeros(len(right), np.float32)

    def train(number: int) -> Floats:
        documents = np.flatnonzero(left_out != number).astype(np.int32)
        parameters = native.train_network(
            inputs,
            len(means),
            classes.offsets,
            right.view(np.uint8),
            documents,
            exclusive,
            max(_EPOCHS, _LEAST_STEPS * _BATCH // len(documents)),
            _BATCH,
            _RATE,
            _DECAY / len(documents),
            (seed * _NETWORKS + number) % 2**64,
            stop_flag.get(),
        )
        own = np.repeat(left_out == number, classes.sizes)
        outputs[own] = native.run_networks(
            parameters, inputs.reshape(len(own), -1)[own].ravel(), len(means)
        )
        return parameters

    parameters = np.concatenate(list(executor.map(train, range(_NETWORKS))))
    honest = classes.with_values(probabilities(classes.with_values(outputs), exclusive))
    return NetworkScorer(means, scales, parameters, exclusive), honest

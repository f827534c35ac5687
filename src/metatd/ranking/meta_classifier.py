"""The meta-classifier of meta-plus: small networks over the candidates' signals."""

from collections.abc import Collection

import numpy as np

from metatd.core.caching import cached_property
from metatd.core.component import ensure
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import native, stop_flag
from metatd.core.ndarrays import Bools, Doubles, Floats, Indices, Offsets
from metatd.core.sparse import CsrMatrix
from metatd.ranking.cold_start import ColdStartPrior
from metatd.ranking.scorers import Reason, Scorer, probabilities
from metatd.tree.candidates import CandidateGenerator, Candidates, check_signals

_NETWORKS = 4
_LEAST_STEPS = 600
_BATCH = 32
_RATE = 0.01
_MOST_DRAWS = 20
_DECAY, _MOST_DECAY = 600, 30  # Divided by the number of labels.


class NetworkScorer(Scorer):
    """cpp/ranking/network.hpp describes the parameters."""

    signals: tuple[str, ...]  # Its inputs, by name.
    means: Floats
    scales: Floats
    parameters: Floats
    exclusive: bool
    max_deviations: float = (
        8.0  # Standard deviations. The networks have seen nothing that lies beyond.
    )
    prior: ColdStartPrior | None = None  # The networks' output is a correction to this.

    def __post_init__(self) -> None:
        size = (len(self.signals) + 2) * native.HIDDEN_UNITS
        sizes = {len(self.signals), len(set(self.signals)), len(self.means), len(self.scales)}
        ensure(len(sizes) == 1 and self.max_deviations > 0, "a signal has no scale")
        ensure(len(self.parameters) and len(self.parameters) % size == 0, "a network is cut short")

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        check_signals(candidate_generator.signal_kinds, self.signals)
        ensure(
            not self.prior or set(self.prior.signals) <= set(self.signals), "a signal is missing"
        )

    @cached_property
    def kernel(self) -> native.Networks:
        return native.Networks(self.parameters, self.means, self.scales, self.max_deviations)

    @cached_property
    def _in_order(self) -> Indices:
        return np.arange(len(self.signals), dtype=np.int32)

    def outputs(self, candidates: Candidates) -> Floats:
        columns, prior = self._in_order, self.prior
        if (given := tuple(candidates.signal_kinds)) != self.signals:
            columns = np.array([given.index(name) for name in self.signals], np.int32)
        if prior and prior.weight:
            candidates = candidates.tabulated()  # Since both read the signals.
        outputs = self.kernel.outputs(
            candidates.findings, candidates.classes.pattern, columns, stop_flag.get()
        )
        return outputs + prior.log_odds(candidates) if prior else outputs

    def score(self, candidates: Candidates) -> Doubles:
        return probabilities(
            candidates.classes.with_values(self.outputs(candidates)), self.exclusive
        )

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """Given the units that one candidate switches on, a network is linear in its signals."""
        signals = {name: candidates.signals[name][chosen] for name in self.signals}
        self.kernel.standardise(standard := np.array(list(signals.values()), np.float32))
        inputs = standard.astype(float)
        networks = self.parameters.reshape(-1, len(inputs) + 2, native.HIDDEN_UNITS)
        weights, biases, outgoing = networks[:, :-2], networks[:, -2], networks[:, -1]
        passed = outgoing * (inputs @ weights + biases > 0)
        passed[:, 0] = 0
        shares = inputs * (weights * passed[:, None]).sum(axis=2).mean(axis=0)
        baseline = (outgoing[:, 0] + (biases * passed).sum(axis=1)).mean()
        if prior := self.prior:
            baseline += prior.log_odds(candidates)[chosen]
            for name, weight in zip(prior.signals, prior.weights, strict=True):
                # Only a signal's lead over the other candidates' counts in the guess.
                values = candidates.signals[name].astype(float)
                shares[self.signals.index(name)] += (
                    own := prior.weight * weight * (values[chosen] - values.mean())
                )
                baseline -= own
        reasons = [
            Reason(candidates.signal_kinds[name], name, float(signals[name]), share)
            for name, share in zip(self.signals, shares.tolist(), strict=True)
        ]
        reasons.append(Reason("baseline", "baseline", None, float(baseline)))
        if self.exclusive:
            rivals = np.logaddexp.reduce([0.0, *np.delete(self.outputs(candidates), chosen)])
            reasons.append(Reason("rivals", "the other candidates", None, -float(rivals)))
        return reasons


def _scaling(parts: list[Candidates], inputs: int, executor: Executor) -> tuple[Floats, Floats]:
    moments = executor.map(lambda part: native.moments(part.table, inputs), parts)
    sums, squares = np.sum(list(moments), axis=0).reshape(2, inputs)
    counts = sum(len(part.classes.indices) for part in parts)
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
    prior = ColdStartPrior.of(signals, right_answers)
    return NetworkScorer(tuple(signals), zeros, zeros, parameters, exclusive, prior=prior)


def fit_network(
    parts: list[Candidates],
    right: Bools,
    groups: Offsets,
    exclusive: bool,
    epochs: int,
    seed: int,
    executor: Executor,
    weights: Floats | None = None,
) -> tuple[NetworkScorer, CsrMatrix]:
    """Each network leaves out some `groups` of documents, and so can score those honestly.

    It uses up `parts`, whose signals take too much memory to be copied.
    """
    classes = CsrMatrix.stack(part.classes for part in parts)
    names = tuple(parts[0].signal_kinds)
    means, scales = _scaling(parts, len(names), executor)
    scorer = unlearnt_network(names, exclusive, int(right.sum())).replace(
        means=means, scales=scales
    )
    assert scorer.prior
    guesses = np.concatenate([scorer.prior.log_odds(part) for part in parts])
    tables = [part.table for part in parts]
    parts.clear()
    list(executor.map(scorer.kernel.standardise, tables))
    samples = native.Samples(tables, len(names), classes.offsets)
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
            samples,
            right.view(np.uint8),
            guesses,
            documents,
            exclusive,
            max(epochs, _LEAST_STEPS * _BATCH // len(documents)),
            _BATCH,
            _RATE,
            min(_DECAY / len(documents) / labels_each, _MOST_DECAY),
            (seed * _NETWORKS + number) % 2**64,
            stop_flag.get(),
        )
        unseen = np.flatnonzero(left_out == number).astype(np.int32)
        own = classes.per_entry(left_out == number)
        outputs[own] = guesses[own] + native.run_network(parameters, samples, unseen)
        return parameters

    parameters = np.concatenate(list(executor.map(train, range(_NETWORKS))))
    honest = classes.with_values(probabilities(classes.with_values(outputs), exclusive))
    return scorer.replace(parameters=parameters), honest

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
_MIN_STEPS = 600
_BATCH_SIZE = 32
_LEARNING_RATE = 0.01
_MAX_REPEATS = 20  # Of a heavily weighted document, in one epoch.
_WEIGHT_DECAY = 600  # Divided by the number of labels.
_MAX_WEIGHT_DECAY = 30


class NetworkScorer(Scorer):
    """The mean of a few networks. cpp/ranking/network.hpp describes the parameters."""

    signals: tuple[str, ...]  # Its inputs, by name.
    means: Floats
    scales: Floats
    parameters: Floats
    exclusive: bool  # Whether a document has one label, so that its candidates compete.
    max_deviations: float = (
        8.0  # Standardised inputs are clipped to this, as they were in training.
    )
    prior: ColdStartPrior | None = None  # The networks' output is a correction to this.

    def __post_init__(self) -> None:
        size = (len(self.signals) + 2) * native.HIDDEN_UNITS
        sizes = {len(self.signals), len(set(self.signals)), len(self.means), len(self.scales)}
        ensure(len(sizes) == 1 and self.max_deviations > 0, "a signal has no scale")
        ensure(len(self.parameters) and len(self.parameters) % size == 0, "a network is cut short")

    def check_fits(self, candidate_generator: CandidateGenerator) -> None:
        check_signals(candidate_generator.signal_kinds, self.signals)
        if self.prior:
            ensure(set(self.prior.signals) <= set(self.signals), "a signal is missing")

    @cached_property
    def kernel(self) -> native.Networks:
        return native.Networks(self.parameters, self.means, self.scales, self.max_deviations)

    @cached_property
    def _in_order(self) -> Indices:
        return np.arange(len(self.signals), dtype=np.int32)

    def outputs(self, candidates: Candidates) -> Floats:
        """Each candidate's log-odds, before any competition between them."""
        columns = self._in_order
        names = tuple(candidates.signal_kinds)
        if names != self.signals:
            columns = np.array([names.index(name) for name in self.signals], np.int32)
        prior = self.prior
        if prior and prior.weight:
            candidates = candidates.tabulated()  # Computes the signals once, for both.
        outputs = self.kernel.outputs(
            candidates.kernels, candidates.classes.pattern, columns, stop_flag.get()
        )
        return outputs + prior.log_odds(candidates) if prior else outputs

    def score(self, candidates: Candidates) -> Doubles:
        outputs = candidates.classes.with_values(self.outputs(candidates))
        return probabilities(outputs, self.exclusive)

    def reasons(self, candidates: Candidates, chosen: int) -> list[Reason]:
        """Splits the log-odds exactly: for fixed active units, a ReLU network is linear."""
        signals = {name: candidates.signals[name][chosen] for name in self.signals}
        standardised = np.array(list(signals.values()), np.float32)
        self.kernel.standardise(standardised)
        inputs = standardised.astype(float)

        networks = self.parameters.reshape(-1, len(inputs) + 2, native.HIDDEN_UNITS)
        weights = networks[:, :-2]
        biases = networks[:, -2]
        output_weights = networks[:, -1]
        active_weights = output_weights * (inputs @ weights + biases > 0)
        active_weights[:, 0] = 0  # Unit 0 is always 1, so its output weight is the output's bias.
        contributions = inputs * (weights * active_weights[:, None]).sum(axis=2).mean(axis=0)
        baseline = (output_weights[:, 0] + (biases * active_weights).sum(axis=1)).mean()

        if prior := self.prior:
            baseline += prior.log_odds(candidates)[chosen]
            for name, weight in zip(prior.signals, prior.weights, strict=True):
                # In the prior, only a signal's lead over the other candidates counts.
                values = candidates.signals[name].astype(float)
                contribution = prior.weight * weight * (values[chosen] - values.mean())
                contributions[self.signals.index(name)] += contribution
                baseline -= contribution

        reasons = [
            Reason(candidates.signal_kinds[name], name, float(signals[name]), contribution)
            for name, contribution in zip(self.signals, contributions.tolist(), strict=True)
        ]
        reasons.append(Reason("baseline", "baseline", None, float(baseline)))
        if self.exclusive:
            others = np.logaddexp.reduce([0.0, *np.delete(self.outputs(candidates), chosen)])
            reasons.append(Reason("rivals", "the other candidates", None, -float(others)))
        return reasons


def _scaling(parts: list[Candidates], inputs: int, executor: Executor) -> tuple[Floats, Floats]:
    """Each signal's mean, and the inverse of its standard deviation."""
    moments = executor.map(lambda part: native.moments(part.table, inputs), parts)
    sums, squares = np.sum(list(moments), axis=0).reshape(2, inputs)
    count = sum(len(part.classes.indices) for part in parts)
    deviations = np.sqrt(np.maximum(squares / count - (sums / count) ** 2, 0))
    # A signal that never varied in training is shut off, since its weights were never trained.
    scales = np.where(deviations > 1e-4, 1 / np.maximum(deviations, 1e-4), 0)
    return (sums / count).astype(np.float32), scales.astype(np.float32)


def untrained_network(
    signals: Collection[str], exclusive: bool, right_answers: int = 0
) -> NetworkScorer:
    """A network of zeros, so that the scores are those of the cold-start prior."""
    zeros = np.zeros(len(signals), np.float32)
    parameters = np.zeros((len(signals) + 2) * native.HIDDEN_UNITS, np.float32)
    prior = ColdStartPrior.of(signals, right_answers)
    return NetworkScorer(
        signals=tuple(signals),
        means=zeros,
        scales=zeros,
        parameters=parameters,
        exclusive=exclusive,
        prior=prior,
    )


def _repeats_for(weights: Floats) -> Offsets:
    """How often each document comes up in an epoch, in proportion to its weight."""
    expected = np.minimum(weights / weights.mean(), _MAX_REPEATS)
    # Rounding the running total keeps some of the documents that weigh less than a half.
    return np.diff(np.cumsum(expected, dtype=float).round(), prepend=0).astype(np.int64)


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
    """The scorer, and out-of-fold scores for the candidates that it was fitted to.

    `right` has an item for each candidate, and `groups` and `weights` one for each document. Each
    network leaves out some groups, and scores those. `parts` is emptied, since its signals are too
    large to copy and are standardised in place.
    """
    classes = CsrMatrix.stack(part.classes for part in parts)
    names = tuple(parts[0].signal_kinds)
    means, scales = _scaling(parts, len(names), executor)
    scorer = untrained_network(names, exclusive, right_answers=int(right.sum()))
    scorer = scorer.replace(means=means, scales=scales)
    assert scorer.prior
    prior_log_odds = np.concatenate([scorer.prior.log_odds(part) for part in parts])

    tables = [part.table for part in parts]
    parts.clear()
    list(executor.map(scorer.kernel.standardise, tables))
    samples = native.Samples(tables, len(names), classes.offsets)

    all_documents = np.arange(len(groups), dtype=np.int32)
    folds = groups % _NETWORKS
    repeats = np.ones(len(groups), np.int64) if weights is None else _repeats_for(weights)
    labels_per_document = max(float(right.sum()) / len(groups), 1)
    outputs = np.zeros(len(right), np.float32)

    def train(fold: int) -> Floats:
        is_held_out = folds == fold
        documents = all_documents.repeat(np.where(is_held_out, 0, repeats))
        if not len(documents):  # They are all in one group.
            documents = all_documents
        parameters = native.train_network(
            samples,
            right.view(np.uint8),
            prior_log_odds,
            documents,
            exclusive,
            max(epochs, _MIN_STEPS * _BATCH_SIZE // len(documents)),
            _BATCH_SIZE,
            _LEARNING_RATE,
            min(_WEIGHT_DECAY / len(documents) / labels_per_document, _MAX_WEIGHT_DECAY),
            (seed * _NETWORKS + fold) % 2**64,
            stop_flag.get(),
        )
        corrections = native.run_network(parameters, samples, all_documents[is_held_out])
        held_out_entries = classes.per_entry(is_held_out)
        outputs[held_out_entries] = prior_log_odds[held_out_entries] + corrections
        return parameters

    parameters = np.concatenate(list(executor.map(train, range(_NETWORKS))))
    out_of_fold = classes.with_values(probabilities(classes.with_values(outputs), exclusive))
    return scorer.replace(parameters=parameters), out_of_fold

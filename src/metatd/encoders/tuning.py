"""Tuning a sentence encoder, so that a text's vector points at a learnt vector of its class."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from metatd.core.errors import import_extra
from metatd.core.jobs.checkpoints import Checkpoints
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrPattern
from metatd.encoders.conversion import as_onnx, torch_network
from metatd.encoders.encoder import Encoded, Encoder, unit_rows
from metatd.encoders.files import locate, split_revision

log = get_logger(__name__)

_BATCH_SIZE = 64
_LEARNING_RATE = 1.5e-4
_CLASS_LEARNING_RATE = 1e-3
_WARM_UP = 0.06  # Of the steps. The rates then fall linearly to 0.
_SOFTMAX_SCALE = 20
_FIRST_VECTORS_FROM = 8  # Rows of each class, besides its names.
_SECONDS_PER_SAVE = 60
_SECONDS_TO_ESTIMATE = 5


class Tuner:
    """Holds the network, which each call of `learn` takes further."""

    def __init__(self, source: str, prefix: str | None, epochs: int, seed: int) -> None:
        self._torch = import_extra("torch", "tune")
        source, revision = split_revision(source)
        files = locate(source, revision, refresh=True, for_tuning=True)
        published = Encoder.described_by(source, files, prefix)
        pooling = ("cls",) if published.pooling == ("cls",) else ("mean",)
        self.encoder = published.replace(pooling=pooling, pools_prefix=True)
        self._device = "cuda" if self._torch.cuda.is_available() else "cpu"
        self._files = files
        self._epochs = epochs
        self._seed = seed
        self._restart()

    def _restart(self) -> None:
        # Without dropout, which costs a CPU much time, one seed also gives one result.
        self._network = torch_network(self._files).to(self._device).eval()
        # The table of tokens is most of the weights, and a step touches few of its rows.
        self._network.get_input_embeddings().weight.requires_grad = False
        self._classes: Any = None
        self._seen = np.zeros(0, np.int32)
        settings = self.encoder.prefix, self._epochs, self._seed
        # All that the weights depend on, which makes the key of their checkpoint.
        self._history: list[Any] = [self.encoder.digest, repr(settings)]

    def learn(
        self,
        texts: Sequence[str],
        labels: CsrPattern,
        rows: Indices,
        names: Indices,
        executor: Executor,
    ) -> Encoded:
        """Trains on the rows and names that it has not seen, mixed with as many that it has.

        If it has seen documents that are not in `rows`, it starts again, so that no label leaks.
        """
        training_rows = np.concatenate([rows, names])
        # Names do not count: one that only replaced held-out rows may be gone, and leaks no label.
        seen_documents = self._seen[self._seen < names.min(initial=len(texts))]
        if not np.isin(seen_documents, rows).all():
            self._restart()
        is_seen = np.isin(training_rows, self._seen)
        self._seen = training_rows
        new = training_rows[~is_seen]
        old = training_rows[is_seen]

        random = np.random.default_rng(self._seed)
        epochs = [
            np.concatenate([new, random.permutation(old)[: len(new)]]) for _ in range(self._epochs)
        ]
        tokens = CsrPattern.of([self.encoder.tokens(text) for text in texts], 2**31 - 1)
        batches = [batch for epoch in epochs for batch in _batches(epoch, tokens, random)]
        self._history += [tokens.offsets, tokens.indices, labels.offsets, labels.indices, *epochs]
        threads_before = self._torch.get_num_threads()
        self._torch.set_num_threads(executor.threads)
        try:
            self._train(tokens, labels, batches, training_rows, names, executor.checkpoints)
        finally:
            self._torch.set_num_threads(threads_before)

        encoder = self.encoder.replace(network=as_onnx(self._network)).in_8_bits()
        classes = unit_rows(self._classes.detach().cpu().numpy())
        classes[labels.take(training_rows).column_sizes() == 0] = 0
        encoded = encoder.encode_on(executor, [texts[row] for row in training_rows.tolist()])
        vectors = np.zeros((len(texts), encoded.shape[1]), np.float32)
        vectors[training_rows] = encoded
        return Encoded(encoder, vectors, classes)

    def _vectors(self, tokens: CsrPattern) -> Any:
        torch = self._torch
        is_token = np.arange(tokens.sizes.max()) < tokens.sizes[:, None]
        padded = np.full(is_token.shape, self._network.config.pad_token_id or 0, np.int64)
        padded[is_token] = tokens.indices
        ids = torch.from_numpy(padded).to(self._device)
        mask = torch.from_numpy(is_token.astype(np.int64)).to(self._device)
        # Processors that have 16-bit arithmetic are about twice as quick with it.
        if self._device == "cuda":
            has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(self._device, torch.bfloat16, enabled=has_bfloat16):
            states = self._network(input_ids=ids, attention_mask=mask)[0].float()
        if self.encoder.pooling == ("cls",):
            pooled = states[:, 0]
        else:
            pooled = (states * mask[..., None]).sum(dim=1)
        return torch.nn.functional.normalize(pooled, dim=1)

    def _centroids(
        self, tokens: CsrPattern, labels: CsrPattern, training_rows: Indices, names: Indices
    ) -> Floats:
        """Where the classes' vectors start."""
        members = labels.take(training_rows).by_column(training_rows, len(labels))
        rows = np.union1d(members.indices[members.ranks() < _FIRST_VECTORS_FROM], names)
        batches = _batches(rows, tokens, np.random.default_rng(0))
        with self._torch.no_grad():
            vectors = [self._vectors(tokens.take(batch)).cpu().numpy() for batch in batches]
        return unit_rows(labels.take(np.concatenate(batches)).to_scipy().T @ np.vstack(vectors))

    def _train(
        self,
        tokens: CsrPattern,
        labels: CsrPattern,
        batches: list[Indices],
        training_rows: Indices,
        names: Indices,
        checkpoints: Checkpoints | None,
    ) -> None:
        torch = self._torch
        key = checkpoints.key(self._history) if checkpoints else ""
        # A checkpoint holds the number of steps done, and then `state`.
        resumed = checkpoints.load(key, 0) if checkpoints else None
        if self._classes is None:
            start = resumed[1] if resumed else self._centroids(tokens, labels, training_rows, names)
            self._classes = torch.nn.Parameter(torch.from_numpy(start).to(self._device))
        optimiser, state = self._new_optimiser()
        first_step = 0
        if resumed:
            first_step = int(resumed[0])
            log.info(f"Resuming the tuning after step {first_step:,} of {len(batches):,}.")
            for tensor, values in zip(state, resumed[1:], strict=True):
                tensor.data.copy_(torch.from_numpy(values))

        # Classes with no training row are left out of the softmax, so their vectors do not move.
        absent = torch.from_numpy(labels.take(training_rows).column_sizes() == 0).to(self._device)
        token_counts = [len(batch) * int(tokens.sizes[batch].max()) for batch in batches]
        began = time.monotonic()
        last_saved = began
        has_estimated = False
        with progress("Tuning the encoder", sum(token_counts[first_step:])) as advance:
            for step in range(first_step, len(batches)):
                _set_learning_rates(optimiser, step, len(batches))
                batch = batches[step]
                self._loss(tokens.take(batch), labels.take(batch), absent).backward()
                optimiser.step()
                optimiser.zero_grad()
                advance(token_counts[step])

                done = step + 1
                now = time.monotonic()
                if not has_estimated and now > began + _SECONDS_TO_ESTIMATE:
                    has_estimated = True
                    seconds_per_token = (now - began) / sum(token_counts[first_step:done])
                    seconds_left = seconds_per_token * sum(token_counts[done:])
                    self._log_time_left(seconds_left, can_resume=checkpoints is not None)
                if checkpoints and (now > last_saved + _SECONDS_PER_SAVE or done == len(batches)):
                    arrays = [tensor.detach().cpu().numpy() for tensor in state]
                    checkpoints.save(key, 0, (np.array(done), *arrays))
                    last_saved = time.monotonic()

    def _new_optimiser(self) -> tuple[Any, list[Any]]:
        """The optimiser, and every tensor that its steps change, starting with the classes."""
        torch = self._torch
        weights = [tensor for tensor in self._network.parameters() if tensor.requires_grad]
        groups = [{"params": [self._classes]}, {"params": weights}]
        optimiser = torch.optim.AdamW(groups, fused=True)
        parameters = [self._classes, *weights]
        state = list(parameters)
        # AdamW would make these in its first step, too late for a checkpoint to be copied in.
        for parameter in parameters:
            optimiser.state[parameter] = {
                "step": torch.zeros((), device=self._device),
                "exp_avg": torch.zeros_like(parameter),
                "exp_avg_sq": torch.zeros_like(parameter),
            }
            state += optimiser.state[parameter].values()
        return optimiser, state

    def _loss(self, tokens: CsrPattern, labels: CsrPattern, absent: Any) -> Any:
        """The cross-entropy of a softmax over cosines. A text's labels share its weight."""
        torch = self._torch
        cosines = self._vectors(tokens) @ torch.nn.functional.normalize(self._classes).T
        log_softmax = (_SOFTMAX_SCALE * cosines).masked_fill(absent, -1e4).log_softmax(dim=1)
        label_weights = torch.from_numpy(labels.per_entry(1 / labels.sizes)).to(log_softmax)
        at_labels = log_softmax[labels.row_numbers(), labels.indices.astype(np.int64)]
        return -(at_labels @ label_weights) / _BATCH_SIZE

    def _log_time_left(self, seconds: float, can_resume: bool) -> None:
        device = "GPU" if self._device == "cuda" else "CPU"
        minutes = plural(math.ceil(seconds / 60), "minute")
        message = f"Tuning the encoder on the {device}: about {minutes} to go in this round."
        if not can_resume:
            message += " With --checkpoint, it could be resumed."
        log.info(message)


def _set_learning_rates(optimiser: Any, step: int, steps: int) -> None:
    share = min((step + 1) / (_WARM_UP * steps), 1 - step / steps)
    class_group, network_group = optimiser.param_groups
    class_group["lr"] = _CLASS_LEARNING_RATE * share
    network_group["lr"] = _LEARNING_RATE * share


def _batches(rows: Indices, tokens: CsrPattern, random: np.random.Generator) -> list[Indices]:
    """In random order. The texts of each have about one length, so that little is padding."""
    order = rows[np.argsort(tokens.sizes[rows] * random.uniform(1, 1.15, len(rows)))]
    starts = random.permutation(np.arange(0, len(order), _BATCH_SIZE))
    return [order[start : start + _BATCH_SIZE] for start in starts]

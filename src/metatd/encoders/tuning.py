"""Tuning a sentence encoder, so that a text's vector points at a learnt vector of its class."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from metatd.core.errors import import_extra
from metatd.core.jobs.executor import Executor
from metatd.core.jobs.progress import progress
from metatd.core.messages import get_logger, plural
from metatd.core.ndarrays import Floats, Indices
from metatd.core.sparse import CsrPattern
from metatd.encoders.conversion import as_onnx, torch_network
from metatd.encoders.encoder import Encoded, Encoder, unit_rows
from metatd.encoders.files import locate, split_revision

log = get_logger(__name__)

_BATCH = 64
_RATE, _CLASS_RATE = 1.5e-4, 1e-3
_WARM_UP = 0.06  # Of the steps. The rates then fall linearly to 0.
_SCALE = 20
_FIRST_VECTORS_FROM = 8  # Rows of each class, besides its names.
_SECONDS_PER_SAVE = 60
_SECONDS_TO_ESTIMATE = 5


class Tuner:
    """Holds the network, which each call of `learn` takes further."""

    def __init__(self, source: str, prefix: str | None, epochs: int, seed: int) -> None:
        self._torch = torch = import_extra("torch", "tune")
        source, revision = split_revision(source)
        files = locate(source, revision, refresh=True, for_tuning=True)
        published = Encoder.described_by(source, files, prefix)
        pooling = ("cls",) if published.pooling == ("cls",) else ("mean",)
        self.encoder = published.replace(pooling=pooling, pools_prefix=True)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._files, self._epochs, self._seed = files, epochs, seed
        self._restart()

    def _restart(self) -> None:
        # Without dropout, which costs a CPU much time, one seed also gives one result.
        self._network = torch_network(self._files).to(self._device).eval()
        # The table of tokens is most of the weights, and a step touches few of its rows.
        self._network.get_input_embeddings().weight.requires_grad = False
        self._classes: Any = None
        self._seen = np.zeros(0, np.int32)
        settings = self.encoder.prefix, self._epochs, self._seed
        self._history: list[Any] = [self.encoder.digest, repr(settings)]

    def learn(
        self,
        texts: Sequence[str],
        labels: CsrPattern,
        rows: Indices,
        names: Indices,
        executor: Executor,
    ) -> Encoded:
        """Learns the rows and names that are new to it, among as many that are not.

        If it has seen any others, it starts again.
        """
        given, random = np.concatenate([rows, names]), np.random.default_rng(self._seed)
        # A name that only stood in for held-out rows may be gone. No label is in that.
        if not np.isin(self._seen[self._seen < names.min(initial=len(texts))], rows).all():
            self._restart()
        seen, self._seen = np.isin(given, self._seen), given
        new, old = given[~seen], given[seen]
        passes = [
            np.concatenate([new, random.permutation(old)[: len(new)]]) for _ in range(self._epochs)
        ]
        tokens = CsrPattern.of([self.encoder.tokens(text) for text in texts], 2**31 - 1)
        batches = [batch for own in passes for batch in _batches(own, tokens, random)]
        self._history += [tokens.offsets, tokens.indices, labels.offsets, labels.indices, *passes]
        threads = self._torch.get_num_threads()
        self._torch.set_num_threads(executor.threads)
        try:
            self._descend(tokens, labels, batches, given, names, executor)
        finally:
            self._torch.set_num_threads(threads)
        encoder = self.encoder.replace(network=as_onnx(self._network))
        classes = unit_rows(self._classes.detach().cpu().numpy())
        classes[labels.take(given).column_sizes() == 0] = 0
        found = encoder.encode_on(executor, [texts[row] for row in given.tolist()])
        vectors = np.zeros((len(texts), found.shape[1]), np.float32)
        vectors[given] = found
        return Encoded(encoder, vectors, classes)

    def _vectors(self, tokens: CsrPattern) -> Any:
        torch, sizes = self._torch, tokens.sizes
        real = np.arange(sizes.max()) < sizes[:, None]
        ids = np.full(real.shape, self._network.config.pad_token_id or 0)
        ids[real] = tokens.indices
        given, mask = (torch.from_numpy(x.astype(np.int64)).to(self._device) for x in (ids, real))
        # Processors that have 16-bit arithmetic are about twice as quick with it.
        halved = (
            torch.cuda.is_bf16_supported(including_emulation=False)
            if self._device == "cuda"
            else torch.cpu._is_avx512_bf16_supported()
        )
        with torch.autocast(self._device, torch.bfloat16, enabled=halved):
            states = self._network(input_ids=given, attention_mask=mask)[0].float()
        first = self.encoder.pooling == ("cls",)
        pooled = states[:, 0] if first else (states * mask[..., None]).sum(dim=1)
        return torch.nn.functional.normalize(pooled, dim=1)

    def _centroids(
        self, tokens: CsrPattern, labels: CsrPattern, given: Indices, names: Indices
    ) -> Floats:
        """Where the classes' vectors start."""
        members = labels.take(given).by_column(given, len(labels))
        rows = np.union1d(members.indices[members.ranks() < _FIRST_VECTORS_FROM], names)
        batches = _batches(rows, tokens, np.random.default_rng(0))
        with self._torch.no_grad():
            vectors = [self._vectors(tokens.take(batch)).cpu().numpy() for batch in batches]
        return unit_rows(labels.take(np.concatenate(batches)).to_scipy().T @ np.vstack(vectors))

    def _descend(
        self,
        tokens: CsrPattern,
        labels: CsrPattern,
        batches: list[Indices],
        given: Indices,
        names: Indices,
        executor: Executor,
    ) -> None:
        torch, normalize = self._torch, self._torch.nn.functional.normalize
        saved = executor.checkpoints
        key = saved.key(self._history) if saved else ""
        resumed = saved.load(key, 0) if saved else None
        if self._classes is None:
            start = resumed[1] if resumed else self._centroids(tokens, labels, given, names)
            self._classes = torch.nn.Parameter(torch.from_numpy(start).to(self._device))
        weights = [each for each in self._network.parameters() if each.requires_grad]
        optimiser = torch.optim.AdamW(
            [{"params": [self._classes]}, {"params": weights}], fused=True
        )
        # All that a step changes. The optimiser would make its own only in its first step.
        state = [self._classes, *weights]
        for each in list(state):
            optimiser.state[each] = {
                "step": torch.zeros((), device=self._device),
                "exp_avg": torch.zeros_like(each),
                "exp_avg_sq": torch.zeros_like(each),
            }
            state += optimiser.state[each].values()
        first = int(resumed[0]) if resumed else 0
        if resumed:
            log.info(f"Resuming the tuning after step {first:,} of {len(batches):,}.")
            for tensor, values in zip(state, resumed[1:], strict=True):
                tensor.data.copy_(torch.from_numpy(values))

        # Classes that it must not learn of are out of the softmax, so as to stay where they are.
        absent = torch.from_numpy(labels.take(given).column_sizes() == 0).to(self._device)
        efforts = [len(batch) * int(tokens.sizes[batch].max()) for batch in batches]
        began = last_saved = time.monotonic()
        estimated = False
        with progress("Tuning the encoder", sum(efforts[first:])) as advance:
            for step in range(first, len(batches)):
                share = min((step + 1) / (_WARM_UP * len(batches)), 1 - step / len(batches))
                for group, rate in zip(optimiser.param_groups, (_CLASS_RATE, _RATE), strict=True):
                    group["lr"] = rate * share
                own = labels.take(batches[step])
                cosines = self._vectors(tokens.take(batches[step])) @ normalize(self._classes).T
                logs = (_SCALE * cosines).masked_fill(absent, -1e4).log_softmax(dim=1)
                parts = torch.from_numpy(own.per_entry(1 / own.sizes)).to(logs)
                (
                    -(logs[own.row_numbers(), own.indices.astype(np.int64)] @ parts) / _BATCH
                ).backward()
                optimiser.step()
                optimiser.zero_grad()
                advance(efforts[step])
                done, now = step + 1, time.monotonic()
                if not estimated and now > began + _SECONDS_TO_ESTIMATE:
                    estimated = True
                    left = (now - began) * sum(efforts[done:]) / sum(efforts[first:done])
                    log.info(
                        f"Tuning the encoder on the {'GPU' if self._device == 'cuda' else 'CPU'}: "
                        f"about {plural(math.ceil(left / 60), 'minute')} to go in this round."
                        + ("" if saved else " With --checkpoint, it could be resumed.")
                    )
                if saved and (now > last_saved + _SECONDS_PER_SAVE or done == len(batches)):
                    saved.save(key, 0, (np.array(done), *(t.detach().cpu().numpy() for t in state)))
                    last_saved = time.monotonic()


def _batches(rows: Indices, tokens: CsrPattern, random: np.random.Generator) -> list[Indices]:
    """In random order. The texts of each have about one length, so that little is padding."""
    order = rows[np.argsort(tokens.sizes[rows] * random.uniform(1, 1.15, len(rows)))]
    return [order[n : n + _BATCH] for n in random.permutation(np.arange(0, len(order), _BATCH))]

"""A sentence encoder in ONNX, read as sentence-transformers reads it."""

import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from metatd.core.arrays import Floats
from metatd.core.errors import InputError, import_extra, quote, some
from metatd.core.kernels import stop_flag
from metatd.core.parts import Part, ensure
from metatd.features.encoder_files import EncoderFiles, locate

log = logging.getLogger(__name__)

_TOKENS_PER_RUN = 1024
_MOST_TOKENS = 256
_POOLED = "sentence_embedding"  # An output that has been through every layer.
# From texts by tokens by dimensions, and each token's place from 1.
_POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "cls": lambda states, places: states[:, 0],
    "max": lambda states, places: states.max(axis=1),
    "mean": lambda states, places: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, places: states.sum(axis=1) / len(places) ** 0.5,
    "weightedmean": lambda states, places: np.average(states, 1, places),
    "lasttoken": lambda states, places: states[:, -1],
}


class _Runtime:
    def __init__(self, files: EncoderFiles) -> None:
        onnx, tokenizers = (
            import_extra(name, "embeddings") for name in ("onnxruntime", "tokenizers")
        )
        settings = onnx.SessionOptions()
        settings.intra_op_num_threads = 1  # Our own threads each run a batch.
        try:
            self.session = onnx.InferenceSession(files.network, settings, ["CPUExecutionProvider"])
            tokenizer = tokenizers.Tokenizer.from_file(files.tokenizer)
            tokenizer.padding = tokenizer.truncation = None
            self.tokenizer = tokenizer.compile()
        except Exception as error:  # Both libraries raise plain Exceptions.
            raise InputError(f"Cannot load the encoder in {files.folder}: {error}") from error
        self.outputs = [output.name for output in self.session.get_outputs()]
        self.pooling_in_format_1 = files.pooling_in_format_1()


@cache
def _runtime(source: str, revision: str, digest: str, weights_digest: str) -> _Runtime:
    files = locate(source, revision)
    if files.digest() != digest or (weights_digest and files.weights_digest() != weights_digest):
        raise InputError(
            f"The encoder {quote(source)} is not the one that this model was trained with. "
            "Name that one with --embeddings."
        )
    return _Runtime(files)


def unit_rows(vectors: Any) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


class Encoder(Part):
    """Format 1 stored only the first two fields. The defaults are how it read an encoder."""

    source: str
    digest: str
    most_tokens: int = _MOST_TOKENS
    revision: str = ""
    weights_digest: str = ""
    pooling: tuple[str, ...] = ()
    prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    first_position: int | None = None  # None gives every token the position 0.
    output: str = ""  # By default the first.

    def __post_init__(self) -> None:
        ensure(1 < self.most_tokens <= _TOKENS_PER_RUN, "a bad number of tokens")
        if unknown := [mode for mode in self.pooling if mode not in _POOLINGS]:
            raise InputError(f"The encoder pools by {some(unknown)}, which metatd does not know.")

    @classmethod
    def find(cls, source: str, prefix: str | None = None) -> "Encoder":
        """`source` is a folder, or a name on the hub with perhaps `@` and a revision."""
        is_folder = Path(source).is_dir()
        source, _, revision = (
            (str(Path(source).resolve()), "", "") if is_folder else source.partition("@")
        )
        files = locate(source, revision, refresh=True)
        known_by = files.revision, files.digest(), files.weights_digest()
        runtime, settings = _runtime(source, *known_by), files.settings("sentence_bert_config.json")
        if (layers := files.further_layers()) and _POOLED not in runtime.outputs:
            log.warning(
                f"The ONNX file of {quote(source)} lacks its last layers ({some(layers)}), so its "
                "vectors are not the publisher's."
            )
        encoder = cls(
            source,
            known_by[1],
            min(settings.get("max_seq_length") or _MOST_TOKENS, _MOST_TOKENS),
            known_by[0],
            known_by[2],
            files.pooling(),
            files.prefix(source) if prefix is None else prefix,
            files.pools_prefix(),
            bool(settings.get("do_lower_case")),
            files.first_position(),
            _POOLED if _POOLED in runtime.outputs else "",
        )
        if encoder.prefix:
            log.info(f"The encoder gets {quote(encoder.prefix)} before each text.")
        encoder.encode(("",))
        return encoder

    @property
    def pinned(self) -> str:
        """What `find` takes to give this very encoder again."""
        return f"{self.source}@{self.revision}" if self.revision else self.source

    def _tokens(self, runtime: _Runtime, text: str) -> list[int]:
        most = self.most_tokens
        plain = text[: 20 * most].encode(errors="replace").decode()
        ids = list(runtime.tokenizer.encode(plain.lower() if self.lower_case else plain).ids) or [0]
        return ids[:-1][: most - 1] + ids[-1:]  # The last one marks the end.

    def _run(self, runtime: _Runtime, tokens: Any) -> Floats:
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        places = np.arange(tokens.shape[1])
        if self.first_position is not None:
            given["position_ids"] = np.tile(places + self.first_position, (len(tokens), 1))
        names = [wanted.name for wanted in runtime.session.get_inputs()]
        inputs = {name: given.get(name, np.zeros_like(tokens)) for name in names}
        try:
            [states] = runtime.session.run([self.output or runtime.outputs[0]], inputs)
        except Exception as error:
            raise InputError(f"The encoder {quote(self.source)} does not run: {error}") from error
        if states.ndim == 3:
            unpooled = self.prefix and not self.pools_prefix
            start = min(len(self._tokens(runtime, self.prefix)), len(places)) - 1 if unpooled else 0
            modes = self.pooling or runtime.pooling_in_format_1
            pooled = [_POOLINGS[mode](states[:, start:], places[start:] + 1) for mode in modes]
            states = np.concatenate(pooled, axis=1)
        return unit_rows(states)

    def encode(self, texts: tuple[str, ...]) -> Floats:
        """A unit vector per text. Texts run with others of their own length, and so unpadded."""
        runtime = _runtime(self.source, self.revision, self.digest, self.weights_digest)
        tokens = [self._tokens(runtime, self.prefix + text) for text in texts or ("",)]
        lengths = np.array([len(ids) for ids in tokens])
        order, parts = np.argsort(lengths, kind="stable"), []
        for length in np.unique(lengths):
            alike = np.array([tokens[row] for row in order[lengths[order] == length]], np.int64)
            for start in range(0, len(alike), step := _TOKENS_PER_RUN // length):
                stop_flag.get().check()
                parts.append(self._run(runtime, alike[start : start + step]))
        return np.concatenate(parts)[np.argsort(order)][: len(texts)]

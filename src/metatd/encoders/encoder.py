"""A sentence encoder in ONNX, read as sentence-transformers reads it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metatd.core.caching import cached_property
from metatd.core.component import Component, ensure
from metatd.core.errors import InputError, import_extra
from metatd.core.jobs.executor import Executor
from metatd.core.kernels import stop_flag
from metatd.core.messages import get_logger, quote, quote_list
from metatd.core.ndarrays import Floats
from metatd.encoders.conversion import converted
from metatd.encoders.files import EncoderFiles, locate, split_revision

log = get_logger(__name__)

_TOKENS_PER_RUN = 1024
_TEXTS_PER_JOB = 1024
_MOST_TOKENS = 256
_TOKEN_LENGTH = 20  # Characters. No more is read of a text than so many for each token.
MOST_CHARACTERS = _TOKEN_LENGTH * _MOST_TOKENS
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


def _tokenizer(description: bytes) -> Any:
    """Without the padding and truncation that its file may ask for."""
    tokenizers = import_extra("tokenizers", "embeddings")
    try:
        plain = json.loads(description) | {"padding": None, "truncation": None}
        tokenizer = tokenizers.Tokenizer.from_str(json.dumps(plain))
        # transformers holds the library below 1.0, which added this step.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    except Exception as error:  # It raises plain Exceptions.
        raise InputError(f"Cannot load the encoder's tokenizer.json: {error}") from error


class _Runtime:
    def __init__(self, network: Path | bytes, origin: object) -> None:
        onnx = import_extra("onnxruntime", "embeddings")
        onnx.disable_telemetry_events()  # The caller's program may have loaded it before us.
        settings = onnx.SessionOptions()
        settings.intra_op_num_threads = 1  # Our own threads each run a batch.
        try:
            self.session = onnx.InferenceSession(network, settings, ["CPUExecutionProvider"])
        except Exception as error:  # As above.
            raise InputError(f"Cannot load the encoder in {origin}: {error}") from error
        self.outputs = [output.name for output in self.session.get_outputs()]


@cache
def _opened(
    source: str, revision: str, digest: str, weights_digest: str
) -> tuple[_Runtime, EncoderFiles]:
    files = locate(source, revision)
    same = files.digest() == digest and weights_digest in ("", files.weights_digest())
    if not (same and files.network):
        raise InputError(
            f"The encoder {quote(source)} is not the one that this model was trained with. "
            "Name that one with --embeddings."
        )
    return _Runtime(files.network, files.folder), files


def unit_rows(vectors: Any) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


class Encoder(Component):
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
    # The ONNX file and tokenizer.json of one that was converted or tuned, and so is nowhere else.
    network: NDArray[np.uint8] | None = None
    vocabulary: NDArray[np.uint8] | None = None
    # An encoder that heeds case can make little of a text in capitals. So one of this length or
    # more, which is no mere acronym, goes to it in lower case. 0 means never.
    lowercase_caps_from: int = 6

    def __post_init__(self) -> None:
        ensure(1 < self.most_tokens <= _TOKENS_PER_RUN, "a bad number of tokens")
        if unknown := [mode for mode in self.pooling if mode not in _POOLINGS]:
            raise InputError(
                f"The encoder pools by {quote_list(unknown)}, which metatd does not know."
            )

    @classmethod
    def described_by(cls, source: str, files: EncoderFiles, prefix: str | None) -> "Encoder":
        """Its settings. One that is not published as ONNX still lacks its `network`."""
        settings = files.settings("sentence_bert_config.json")
        encoder = cls(
            source,
            files.digest(),
            min(settings.get("max_seq_length") or _MOST_TOKENS, _MOST_TOKENS),
            files.revision,
            files.weights_digest(),
            files.pooling(),
            files.prefix(source) if prefix is None else prefix,
            files.pools_prefix(),
            bool(settings.get("do_lower_case")),
            files.first_position(),
            vocabulary=None if files.network else np.fromfile(files.tokenizer, np.uint8),
        )
        if encoder.prefix:
            log.info(f"The encoder gets {quote(encoder.prefix)} before each text.")
        return encoder

    @classmethod
    def find(cls, source: str, prefix: str | None = None) -> "Encoder":
        """`source` is a folder, or a name on the hub with perhaps `@` and a revision."""
        source, revision = split_revision(source)
        files = locate(source, revision, refresh=True)
        encoder = cls.described_by(source, files, prefix)
        if not files.network:
            encoder = encoder.replace(network=converted(files, encoder.digest))
        if _POOLED in encoder._runtime.outputs:
            encoder = encoder.replace(output=_POOLED)
        elif layers := files.further_layers():
            log.warning(
                f"The ONNX file of {quote(source)} lacks its last layers ({quote_list(layers)}), "
                "so its "
                "vectors are not the publisher's."
            )
        encoder.encode(("",))
        return encoder

    @property
    def pinned(self) -> str:
        """What `find` takes to give this very encoder again."""
        return f"{self.source}@{self.revision}" if self.revision else self.source

    def _published(self) -> tuple[_Runtime, EncoderFiles]:
        return _opened(self.source, self.revision, self.digest, self.weights_digest)

    @cached_property
    def _runtime(self) -> _Runtime:
        if self.network is None:
            return self._published()[0]
        return _Runtime(self.network.tobytes(), "the model")

    @cached_property
    def _tokenizer(self) -> Any:
        if self.vocabulary is None:
            return _tokenizer(self._published()[1].tokenizer.read_bytes())
        return _tokenizer(self.vocabulary.tobytes())

    @cached_property
    def _modes(self) -> tuple[str, ...]:
        return self.pooling or self._published()[1].pooling_in_format_1()

    def tokens(self, text: str) -> list[int]:
        """With the prefix."""
        most = self.most_tokens
        if len(text) >= self.lowercase_caps_from > 0 and text.isupper():
            text = text.lower()
        plain = (self.prefix + text)[: _TOKEN_LENGTH * most].encode(errors="replace").decode()
        ids = list(self._tokenizer.encode(plain.lower() if self.lower_case else plain).ids) or [0]
        return ids[:-1][: most - 1] + ids[-1:]  # The last one marks the end.

    def _run(self, tokens: Any) -> Floats:
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        places, runtime = np.arange(tokens.shape[1]), self._runtime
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
            start = min(len(self.tokens("")), len(places)) - 1 if unpooled else 0
            pooled = [_POOLINGS[m](states[:, start:], places[start:] + 1) for m in self._modes]
            states = np.concatenate(pooled, axis=1)
        return unit_rows(states)

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector per text. Texts run with others of their own length, and so unpadded."""
        tokens = [self.tokens(text) for text in texts or ("",)]
        lengths = np.array([len(ids) for ids in tokens])
        order, parts = np.argsort(lengths, kind="stable"), []
        for length in np.unique(lengths):
            alike = np.array([tokens[row] for row in order[lengths[order] == length]], np.int64)
            for start in range(0, len(alike), step := _TOKENS_PER_RUN // length):
                stop_flag.get().check()
                parts.append(self._run(alike[start : start + step]))
        return np.concatenate(parts)[np.argsort(order)][: len(texts)]

    def encode_on(self, executor: Executor, texts: Sequence[str]) -> Floats:
        """For many texts."""
        shares = (texts[n : n + _TEXTS_PER_JOB] for n in range(0, len(texts), _TEXTS_PER_JOB))
        _ = self._runtime  # Or each thread would load its own.
        return np.concatenate(list(executor.map(self.encode, shares)))


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    rows: Floats  # A unit vector for each.
    classes: Floats | None = None  # Likewise, if they were learnt with the encoder.

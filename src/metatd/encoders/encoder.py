"""A sentence encoder in ONNX, read as sentence-transformers reads it."""

import json
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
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
from metatd.core.jobs.progress import progress
from metatd.core.kernels import stop_flag
from metatd.core.messages import get_logger, quote, quote_list
from metatd.core.ndarrays import Floats
from metatd.encoders.conversion import converted
from metatd.encoders.files import EncoderFiles, locate, published_pooling, split_revision
from metatd.encoders.quantisation import quantised

log = get_logger(__name__)

_TOKENS_PER_RUN = 1024
_TEXTS_PER_JOB = 512
_MOST_TOKENS = 256
_TOKEN_LENGTH = 20  # A text is cut to this many characters for each token, before it is tokenised.
MOST_PIECES = 8
MOST_CHARACTERS = _TOKEN_LENGTH * _MOST_TOKENS  # Of one piece.
_MOST_FOR_ONE_LANGUAGE = 100_000  # Tokens in a vocabulary. English ones have up to about 50,000.
_TITLE_WEIGHT = 2.0
_TRIAL_TEXTS = ("A trial", "Pumps, valves and pipes for 12 dairy farms, in Köln and São Paulo.")
_LEAST_AGREEMENT = 0.97  # The cosine between a text's vector in 8 bits and in 32.
_POOLED = "sentence_embedding"  # An output that has been through every layer.
# Each takes the states, as texts by tokens by dimensions, and the tokens' positions from 1.
_POOLINGS: dict[str, Callable[[Any, Any], Any]] = {
    "cls": lambda states, positions: states[:, 0],
    "max": lambda states, positions: states.max(axis=1),
    "mean": lambda states, positions: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, positions: states.sum(axis=1) / len(positions) ** 0.5,
    "weightedmean": lambda states, positions: np.average(states, 1, positions),
    "lasttoken": lambda states, positions: states[:, -1],
}


def tokenizer_from(description: bytes) -> Any:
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
        except Exception as error:  # It raises plain Exceptions.
            raise InputError(f"Cannot load the encoder in {origin}: {error}") from error
        self.outputs = [output.name for output in self.session.get_outputs()]


@cache
def _opened(
    source: str, revision: str, digest: str, weights_digest: str, quantises: bool
) -> tuple[_Runtime, EncoderFiles]:
    files = locate(source, revision)
    same = files.digest() == digest and weights_digest in ("", files.weights_digest())
    if not (same and files.network):
        raise InputError(
            f"The encoder {quote(source)} is not the one that this model was trained with. "
            "Name that one with --embeddings."
        )
    network = quantised(files.network.read_bytes()) if quantises else files.network
    return _Runtime(network, files.folder), files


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
    # A cased encoder reads text in capitals badly. So such text is lower-cased if it has at least
    # this many characters, and so is not just an acronym. 0 means never.
    lowercase_caps_from: int = 6
    quantises: bool = False  # Whether the published network is put into 8 bits as it is loaded.
    pieces: int = 1  # A long text is read in up to so many, each of up to `most_tokens`.
    title_weight: float = 0.0  # Of a title's own vector, beside that of the whole text.

    def __post_init__(self) -> None:
        ensure(1 < self.most_tokens <= _TOKENS_PER_RUN, "a bad number of tokens")
        ensure(0 < self.pieces <= MOST_PIECES, "a bad number of pieces")
        if unknown := [mode for mode in self.pooling if mode not in _POOLINGS]:
            raise InputError(
                f"The encoder pools by {quote_list(unknown)}, which metatd does not know."
            )

    @classmethod
    def described_by(cls, source: str, files: EncoderFiles, prefix: str | None) -> "Encoder":
        """Its settings. One that is not published as ONNX still lacks its `network`."""
        settings = files.settings("sentence_bert_config.json")
        encoder = cls(
            source=source,
            digest=files.digest(),
            most_tokens=min(settings.get("max_seq_length") or _MOST_TOKENS, _MOST_TOKENS),
            revision=files.revision,
            weights_digest=files.weights_digest(),
            pooling=files.pooling(),
            prefix=files.prefix(source) if prefix is None else prefix,
            pools_prefix=files.pools_prefix(),
            lower_case=bool(settings.get("do_lower_case")),
            first_position=files.first_position(),
            vocabulary=None if files.network else np.fromfile(files.tokenizer, np.uint8),
        )
        if encoder.prefix:
            log.info(f"The encoder gets {quote(encoder.prefix)} before each text.")
        return encoder

    @classmethod
    def find(cls, source: str, prefix: str | None = None, pooling: str | None = None) -> "Encoder":
        """`source` is a folder, or a name on the hub with perhaps `@` and a revision."""
        source, revision = split_revision(source)
        files = locate(source, revision, refresh=True)
        encoder = cls.described_by(source, files, prefix).replace(title_weight=_TITLE_WEIGHT)
        if not files.network:
            encoder = encoder.replace(network=converted(files, encoder.digest))
        if _POOLED in encoder._runtime.outputs:
            encoder = encoder.replace(output=_POOLED)
        elif layers := files.further_layers():
            log.warning(
                f"The ONNX file of {quote(source)} lacks its last layers ({quote_list(layers)}), "
                "so its vectors are not the publisher's."
            )
        if pooling:
            encoder = encoder.replace(pooling=(pooling,))
        elif not encoder.pooling and not encoder._is_pooled_already():
            encoder = encoder.replace(pooling=published_pooling(source, files))
        encoder.encode(("",))  # If it cannot run, that shows now and not in the midst of training.
        return encoder if files.weights_beside() else encoder.in_8_bits()

    def _is_pooled_already(self) -> bool:
        return bool(self._states(np.array([self.tokens("")])).ndim == 2)

    def reading(self, tokens: int) -> "Encoder":
        """One that reads about so many tokens of a text."""
        pieces = min(max(round(tokens / self.most_tokens), 1), MOST_PIECES)
        return self.replace(most_tokens=min(self.most_tokens, tokens), pieces=pieces)

    def in_8_bits(self) -> "Encoder":
        """Or itself, if that would spoil it."""
        if self.network is None:
            quick = self.replace(quantises=True)
        else:
            quick = self.replace(network=np.frombuffer(quantised(self.network.tobytes()), np.uint8))
        exact = self.encode(_TRIAL_TEXTS)
        with suppress(InputError):
            cosines = (exact * quick.encode(_TRIAL_TEXTS)).sum(axis=1)
            if (cosines >= _LEAST_AGREEMENT * (exact**2).sum(axis=1)).all():
                return quick
        log.info("This encoder does not work in 8 bits, and runs more slowly in 32.")
        return self

    @property
    def pinned(self) -> str:
        """What `find` takes to give this very encoder again."""
        return f"{self.source}@{self.revision}" if self.revision else self.source

    def _published(self) -> tuple[_Runtime, EncoderFiles]:
        return _opened(self.source, self.revision, self.digest, self.weights_digest, self.quantises)

    @cached_property
    def _runtime(self) -> _Runtime:
        if self.network is None:
            return self._published()[0]
        return _Runtime(self.network.tobytes(), "the model")

    def _tokenizer_json(self) -> bytes:
        if self.vocabulary is None:
            return self._published()[1].tokenizer.read_bytes()
        return self.vocabulary.tobytes()

    @cached_property
    def _tokenizer(self) -> Any:
        return tokenizer_from(self._tokenizer_json())

    @cached_property
    def is_multilingual(self) -> bool:
        return len(json.loads(self._tokenizer_json())["model"]["vocab"]) > _MOST_FOR_ONE_LANGUAGE

    @cached_property
    def _modes(self) -> tuple[str, ...]:
        return self.pooling or self._published()[1].pooling_in_format_1()

    def _all_tokens(self, text: str, pieces: int) -> list[int]:
        if 0 < self.lowercase_caps_from <= len(text) and text.isupper():
            text = text.lower()
        text = (self.prefix + text)[: _TOKEN_LENGTH * self.most_tokens * pieces]
        text = text.encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.
        if self.lower_case:
            text = text.lower()
        return list(self._tokenizer.encode(text).ids) or [0]

    def tokens(self, text: str) -> list[int]:
        """The token ids of the prefix and the text, cut to `most_tokens`."""
        ids = self._all_tokens(text, pieces=1)
        return ids[:-1][: self.most_tokens - 1] + ids[-1:]  # The last one marks the end.

    def pieces_of(self, text: str) -> list[list[int]]:
        """Of about equal length. Each has the prefix, and the marks of a start and an end."""
        if self.pieces == 1:
            return [self.tokens(text)]
        ids = self._all_tokens(text, self.pieces)
        if len(ids) <= self.most_tokens:
            return [ids]
        start = ids[: min(len(self.tokens("")) - 1, self.most_tokens // 2)]
        room = max(self.most_tokens - len(start) - 1, 1)
        words = ids[len(start) : -1][: self.pieces * room]
        parts = np.array_split(words, math.ceil(len(words) / room))
        return [start + part.tolist() + ids[-1:] for part in parts]

    def _states(self, tokens: Any) -> Any:
        """Texts by tokens by dimensions, unless the network pools them itself."""
        available = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        positions = np.arange(tokens.shape[1])
        runtime = self._runtime
        if self.first_position is not None:
            available["position_ids"] = np.tile(positions + self.first_position, (len(tokens), 1))
        names = [wanted.name for wanted in runtime.session.get_inputs()]
        inputs = {name: available.get(name, np.zeros_like(tokens)) for name in names}
        try:
            [states] = runtime.session.run([self.output or runtime.outputs[0]], inputs)
        except Exception as error:
            raise InputError(f"The encoder {quote(self.source)} does not run: {error}") from error
        return states

    def _run(self, tokens: Any) -> Floats:
        states = self._states(tokens)
        if states.ndim == 3:
            positions = np.arange(tokens.shape[1])
            start = 0
            if self.prefix and not self.pools_prefix:
                start = min(len(self.tokens("")), len(positions)) - 1
            pooled = [
                _POOLINGS[mode](states[:, start:], positions[start:] + 1) for mode in self._modes
            ]
            states = np.concatenate(pooled, axis=1)
        return unit_rows(states)

    def encode(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each text. With several pieces, the later ones count for less."""
        by_text = [self.pieces_of(text) for text in texts or ("",)]
        vectors = self._encode_pieces([piece for pieces in by_text for piece in pieces])
        if len(vectors) > len(by_text):
            ranks = np.concatenate([np.arange(len(pieces)) for pieces in by_text])
            weighted = vectors / (1 + ranks[:, None])
            vectors = unit_rows(np.add.reduceat(weighted, np.flatnonzero(ranks == 0)))
        return vectors[: len(texts)]

    def with_titles(self, vectors: Floats, titles: Sequence[str]) -> Floats:
        """Adds each title's vector to its text's, in which a title counts for too little."""
        rows = [row for row, title in enumerate(titles) if title]
        if not (rows and self.title_weight):
            return vectors
        of_titles = self.encode([titles[row] for row in rows])
        blended = vectors.copy()
        blended[rows] = unit_rows(vectors[rows] + self.title_weight * of_titles)
        return blended

    def _encode_pieces(self, tokens: list[list[int]]) -> Floats:
        """Those of equal length run together, so none is padded."""
        lengths = np.array([len(ids) for ids in tokens])
        order = np.argsort(lengths, kind="stable")
        vectors = []
        for length in np.unique(lengths):
            rows = order[lengths[order] == length]
            same_length = np.array([tokens[row] for row in rows], np.int64)
            batch_size = _TOKENS_PER_RUN // length
            for start in range(0, len(same_length), batch_size):
                stop_flag.get().check()
                vectors.append(self._run(same_length[start : start + batch_size]))
        return np.concatenate(vectors)[np.argsort(order)]

    def encode_on(
        self, executor: Executor, texts: Sequence[str], titles: Sequence[str] = ()
    ) -> Floats:
        """As `encode` and `with_titles`, on the executor's threads."""

        def encode_batch(start: int) -> Floats:
            rows = slice(start, start + _TEXTS_PER_JOB)
            return self.with_titles(self.encode(texts[rows]), titles[rows])

        _ = self._runtime  # Or each thread would load its own.
        parts = []
        with progress("Encoding the texts", len(texts)) as advance:
            for part in executor.map(encode_batch, range(0, len(texts), _TEXTS_PER_JOB)):
                parts.append(part)
                advance(len(part))
        return np.concatenate(parts)


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    rows: Floats  # A unit vector for each row of the corpus.
    classes: Floats | None = None  # A unit vector for each class, if fine-tuning learnt them.

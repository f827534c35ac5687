"""A sentence encoder in ONNX. This is the only module that may use the network."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metatd.core.arrays import Floats
from metatd.core.errors import InputError, import_extra, quote
from metatd.core.kernels import stop_flag
from metatd.core.parts import Part, ensure

_NETWORK_FILES = ("onnx/model.onnx", "model.onnx")
_POOLING_FILE = "1_Pooling/config.json"
_TOKENS_PER_RUN = 1024


class _Files(NamedTuple):
    network: Path
    tokenizer: Path
    pooling: Path

    def digest(self) -> str:
        digests = hashlib.sha256()
        for path in filter(Path.exists, self):
            with path.open("rb") as file:
                digests.update(hashlib.file_digest(file, "sha256").digest())
        return digests.hexdigest()


def _files_in(folder: Path) -> _Files | None:
    found = [folder / name for name in _NETWORK_FILES if (folder / name).is_file()]
    files = _Files(found[0], folder / "tokenizer.json", folder / _POOLING_FILE) if found else None
    return files if files and files.tokenizer.is_file() else None


def _locate(source: str) -> _Files:
    """In a folder, or else in Hugging Face's cache, or else on its hub."""
    if Path(source).is_dir():
        files = _files_in(Path(source))
    else:
        hub = import_extra("huggingface_hub", "embeddings")
        try:
            cached = hub.try_to_load_from_cache(source, "tokenizer.json")
            files = _files_in(Path(cached).parent) if isinstance(cached, str) else None
            wanted = [*_NETWORK_FILES, "tokenizer.json", _POOLING_FILE]
            files = files or _files_in(Path(hub.snapshot_download(source, allow_patterns=wanted)))
        except Exception as error:  # The hub's client raises errors of several unrelated families.
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"The encoder {quote(source)} is no folder, and cannot be fetched: {reason}"
            ) from error
    if files is None:
        raise InputError(
            f"The encoder {quote(source)} needs a tokenizer.json and an onnx/model.onnx."
        )
    return files


class _Runtime:
    def __init__(self, files: _Files) -> None:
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
            pooling = json.loads(files.pooling.read_bytes()) if files.pooling.exists() else {}
        except Exception as error:  # Both libraries raise plain Exceptions.
            raise InputError(
                f"Cannot load the encoder in {files.tokenizer.parent}: {error}"
            ) from error
        self.first_token_only = bool(pooling.get("pooling_mode_cls_token"))

    def tokens(self, text: str, most: int) -> list[int]:
        plain = text[: 20 * most].encode(errors="replace").decode()
        ids = list(self.tokenizer.encode(plain).ids) or [0]
        return ids[:-1][: most - 1] + ids[-1:]  # The last one marks the end.

    def run(self, tokens: Any) -> Floats:
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        inputs = {
            x.name: given.get(x.name, np.zeros_like(tokens)) for x in self.session.get_inputs()
        }
        states = self.session.run(None, inputs)[0]
        if states.ndim == 3:
            states = states[:, 0] if self.first_token_only else states.mean(axis=1)
        return unit_rows(states)


@cache
def _runtime(source: str, digest: str) -> _Runtime:
    files = _locate(source)
    if files.digest() != digest:
        raise InputError(
            f"The encoder {quote(source)} is not the one that this model was trained with. "
            "Name that one with --embeddings."
        )
    return _Runtime(files)


def unit_rows(vectors: Any) -> Floats:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


class Encoder(Part):
    source: str
    digest: str
    most_tokens: int = 256

    def __post_init__(self) -> None:
        ensure(1 < self.most_tokens <= _TOKENS_PER_RUN, "a bad number of tokens")

    @classmethod
    def find(cls, source: str) -> "Encoder":
        source = str(Path(source).resolve()) if Path(source).is_dir() else source
        encoder = cls(source, _locate(source).digest())
        encoder.encode(("",))
        return encoder

    def encode(self, texts: tuple[str, ...]) -> Floats:
        """A unit vector per text. Texts run with others of their own length, and so unpadded."""
        runtime = _runtime(self.source, self.digest)
        tokens = [runtime.tokens(text, self.most_tokens) for text in texts or ("",)]
        lengths = np.array([len(ids) for ids in tokens])
        order, parts = np.argsort(lengths, kind="stable"), []
        for length in np.unique(lengths):
            alike = np.array([tokens[row] for row in order[lengths[order] == length]], np.int64)
            for start in range(0, len(alike), step := _TOKENS_PER_RUN // length):
                stop_flag.get().check()
                parts.append(runtime.run(alike[start : start + step]))
        return np.concatenate(parts)[np.argsort(order)][: len(texts)]

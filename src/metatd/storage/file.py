"""The model file: a signature, a JSON header, arrays and a checksum. See docs/architecture.md."""

import hashlib
import json
import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import xxhash

from metatd.core.component import Component, ensure
from metatd.core.errors import InputError, ModelFileError
from metatd.core.files import MODEL_SIGNATURE, FilePath, replacing
from metatd.core.messages import quote
from metatd.model.pipeline import Pipeline
from metatd.storage.migrations.model_file import MIGRATIONS
from metatd.storage.serialising import ALIGNMENT, Flattener, UnknownKindError, padding, restore

FORMAT = 3
_PREAMBLE = struct.Struct("<8sQ")  # The signature, and the header's length.
_CHECKSUM = "xxh3-128"
_CHECKSUM_SIZE = 16
# What reading a damaged or forged file can raise.
_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
)


class StoredModel(NamedTuple):
    pipeline: Pipeline
    format: int  # The file's, before any migration.


def pieces(component: Component) -> Iterator[bytes | memoryview]:
    """The file's bytes, in order. No array is copied into one large buffer."""
    flattener = Flattener()
    content = flattener.flatten(component)
    header = json.dumps(
        {"format": FORMAT, "checksum": _CHECKSUM, "data_size": flattener.size, "content": content},
        separators=(",", ":"),
        allow_nan=False,
        ensure_ascii=False,
    ).encode(errors="surrogatepass")
    header += b" " * padding(_PREAMBLE.size + len(header))
    start = _PREAMBLE.pack(MODEL_SIGNATURE, len(header)) + header
    checksum = xxhash.xxh3_128(start)
    yield start
    for array in flattener.arrays:
        array_bytes = np.ascontiguousarray(array).view(np.uint8).data
        for piece in (array_bytes, bytes(padding(array.nbytes))):
            checksum.update(piece)
            yield piece
    yield checksum.digest()


def write(pipeline: Pipeline, path: FilePath) -> None:
    with replacing(path) as file:
        file.writelines(pieces(pipeline))


def parse(buffer: bytes | mmap.mmap, origin: str) -> StoredModel:
    if buffer[: len(MODEL_SIGNATURE)] != MODEL_SIGNATURE:
        raise ModelFileError(
            f"{origin} is not a metatd model, or its start is damaged. The model comes before "
            "the data."
        )
    try:
        return _parse(buffer, origin)
    except ModelFileError:
        raise
    except UnknownKindError as error:
        raise ModelFileError(
            f"{origin} has a part of the kind {quote(str(error))}, which this installation lacks. "
            "Open it with the installation that trained it."
        ) from error
    except _DAMAGE as error:
        # Only our own checks have messages that mean something to a user.
        reason = str(error) if type(error) in (ValueError, InputError) else "its header is wrong"
        raise ModelFileError(
            f"{origin} is a damaged model: {reason.rstrip('.')}. Copy or train it again."
        ) from error


def _parse(buffer: bytes | mmap.mmap, origin: str) -> StoredModel:
    _, header_size = _PREAMBLE.unpack_from(buffer)
    data_start = _PREAMBLE.size + header_size
    ensure(data_start <= len(buffer), "it is cut short")
    header = json.loads(buffer[_PREAMBLE.size : data_start])
    format = header["format"]
    ensure(len(buffer) >= data_start + header["data_size"], "it is cut short")

    # The checksum comes first, since the format's number may be what is damaged. Format 1 had none.
    if format in range(2, FORMAT + 1) or header.get("checksum") == _CHECKSUM:
        digest = xxhash.xxh3_128_digest(memoryview(buffer)[:-_CHECKSUM_SIZE])
        ensure(digest == buffer[-_CHECKSUM_SIZE:], "its checksum does not match")
    if format > FORMAT:
        raise ModelFileError(
            f"{origin} is in model format {format}, and this version reads up to "
            f"format {FORMAT}. Upgrade metatd to open it."
        )
    ensure(data_start % ALIGNMENT == 0 and type(format) is int, "its header is wrong")

    content = header["content"]
    data = np.frombuffer(buffer, np.uint8, offset=data_start)
    for older in range(format, FORMAT):
        content = MIGRATIONS[older](content, data)
    return StoredModel(restore(content, Pipeline, data), format)


def read(path: FilePath, embeddings: FilePath | None = None) -> StoredModel:
    """`embeddings` says where the model's encoder is, if that has moved."""
    try:
        with Path(path).open("rb") as file:
            return read_open(file, os.fspath(path), embeddings)
    except OSError as error:
        raise ModelFileError(f"Cannot read {os.fspath(path)}: {error.strerror}.") from error


def read_open(file: IO[bytes], origin: str, embeddings: FilePath | None = None) -> StoredModel:
    """The model stays usable after the file is closed."""
    # Windows lets nobody replace or delete a file while it is mapped.
    mapped = os.name != "nt" and os.fstat(file.fileno()).st_size > 0
    buffer = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if mapped else file.read()
    pipeline, format = parse(buffer, origin)
    if embeddings is not None:
        pipeline = pipeline.with_encoder_at(os.fspath(embeddings))
    return StoredModel(pipeline, format)


def identity_of(path: FilePath) -> str:
    """A short hash that tells one file from another."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()

"""The model file: a signature, a JSON header, then aligned arrays. See docs/model-file.md."""

import dataclasses
import json
import math
import mmap
import os
import struct
import types
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray

from metatd.errors import InputError, ModelFileError, quote
from metatd.io.files import FilePath, replacing
from metatd.parts import Part, ensure

FORMAT = 1
_SIGNATURE = b"\x89metatd\n"
_PREAMBLE = struct.Struct("<8sQ")  # The signature, and the header's length.
_ALIGNMENT = 64
_LARGEST_NUMBER = 1e12  # Sums and products of stored numbers then stay finite.

P = TypeVar("P", bound=Part)


def _padding(length: int) -> int:
    return -length % _ALIGNMENT


class _Encoder:
    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.size = 0
        self._placed: dict[int, dict[str, Any]] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, Part):
            fields = {name: self.encode(field) for name, field in value.fields().items()}
            return {"kind": value.kind, "fields": fields}
        if isinstance(value, tuple):
            return [self.encode(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        if id(value) not in self._placed:
            self._placed[id(value)] = {"type": value.dtype.str, "at": self.size, "size": value.size}
            self.arrays.append(value)
            self.size += value.nbytes + _padding(value.nbytes)
        return self._placed[id(value)]


def pieces(part: Part) -> Iterator[bytes | memoryview]:
    encoder = _Encoder()
    content = encoder.encode(part)
    header = json.dumps(
        {"format": FORMAT, "data_size": encoder.size, "content": content},
        separators=(",", ":"),
        allow_nan=False,
    ).encode()
    header += b" " * _padding(_PREAMBLE.size + len(header))
    yield _PREAMBLE.pack(_SIGNATURE, len(header)) + header
    for array in encoder.arrays:
        yield np.ascontiguousarray(array).view(np.uint8).data
        yield bytes(_padding(array.nbytes))


def write(part: Part, path: FilePath) -> None:
    with replacing(path) as file:
        file.writelines(pieces(part))


@cache
def _field_types(cls: type[Part]) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}  # type: ignore[arg-type]


def _decode(value: Any, hint: Any, data: NDArray[np.uint8]) -> Any:
    """Builds only what the fields' annotations allow."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):
        return None if value is None else _decode(value, arguments[0], data)
    if origin is NDArray:  # From NumPy 2.5 on, this alias no longer expands.
        return _decode_array(value, np.dtype(arguments[0]), data)
    if origin is np.ndarray:
        return _decode_array(value, np.dtype(get_args(arguments[1])[0]), data)
    if origin is tuple:
        ensure(isinstance(value, list), "a list is missing")
        if arguments[0] is str and set(map(type, value)) <= {str}:
            return tuple(value)
        return tuple(_decode(item, arguments[0], data) for item in value)
    if issubclass(hint, Part):
        cls = Part.kinds[value["kind"]]
        ensure(issubclass(cls, hint), f"a {cls.kind} is out of place")
        hints = _field_types(cls)
        return cls(**{name: _decode(v, hints[name], data) for name, v in value["fields"].items()})
    ensure(type(value) is hint or (hint, type(value)) == (float, int), f"{quote(value)} is wrong")
    ensure(hint is not float or math.fabs(value) < _LARGEST_NUMBER, "a number is out of range")
    return value


def _decode_array(place: Any, dtype: np.dtype[Any], data: NDArray[np.uint8]) -> NDArray[Any]:
    start, size = place["at"], place["size"]
    ensure(place["type"] == dtype.str, "an array has the wrong type")
    ensure(start >= 0 and size >= 0 and start % _ALIGNMENT == 0, "an array is misplaced")
    array = np.frombuffer(data, dtype, size, start)
    if dtype.kind == "f" and size:
        sane = array.min() > -_LARGEST_NUMBER and array.max() < _LARGEST_NUMBER
        ensure(sane, "a number is out of range")
    return array


def parse(buffer: bytes | mmap.mmap, cls: type[P], origin: str) -> P:
    if buffer[: len(_SIGNATURE)] != _SIGNATURE:
        raise ModelFileError(f"{origin} is not a metatd model.")
    try:
        start = _PREAMBLE.size + _PREAMBLE.unpack_from(buffer)[1]
        ensure(start <= len(buffer), "it is cut short")
        header = json.loads(buffer[_PREAMBLE.size : start])
        if header["format"] > FORMAT:
            raise ModelFileError(
                f"{origin} is in model format {header['format']}, and this version reads up to "
                f"format {FORMAT}. Upgrade metatd to open it."
            )
        ensure(header["format"] == FORMAT and start % _ALIGNMENT == 0, "its header is wrong")
        data = np.frombuffer(buffer, np.uint8, offset=start)
        ensure(len(data) >= header["data_size"], "it is cut short")
        part: P = _decode(header["content"], cls, data)
        return part
    except ModelFileError:
        raise
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
        struct.error,
    ) as error:
        reason = str(error) if type(error) in (ValueError, InputError) else "its header is wrong"
        raise ModelFileError(f"{origin} is a damaged model: {reason.rstrip('.')}.") from error


def read(path: FilePath, cls: type[P]) -> P:
    origin = os.fspath(path)
    try:
        with Path(path).open("rb") as file:
            empty = os.fstat(file.fileno()).st_size == 0
            buffer = file.read() if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ModelFileError(f"Cannot read {origin}: {error.strerror}.") from error
    return parse(buffer, cls, origin)

"""Components as JSON and arrays, and back. A component's annotations are its schema."""

import dataclasses
import math
import types
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import xxhash
from numpy.typing import NDArray

from metatd.core.component import Component, ensure
from metatd.core.messages import quote
from metatd.storage.kinds import KINDS
from metatd.storage.packing import Packed, packed, unpacked

ALIGNMENT = 64
_LARGEST_NUMBER = 1e12  # Sums and products of stored numbers then stay finite.


class UnknownKindError(LookupError):
    """A stored component is of a kind that this installation does not list."""


def padding(length: int) -> int:
    return -length % ALIGNMENT


class Flattener:
    """Turns components into JSON. Their arrays go to `arrays`, and the JSON says where."""

    def __init__(self) -> None:
        self.arrays: list[NDArray[Any]] = []
        self.size = 0  # In bytes, of the arrays with their padding.
        # By an array's type and hash, so that equal ones are stored once.
        self._locations: dict[tuple[str, int], dict[str, Any]] = {}

    def flatten(self, value: Any) -> Any:
        if isinstance(value, Component):
            _check_array_types(value)
            fields = {name: self.flatten(field) for name, field in value.fields().items()}
            return {"kind": KINDS.name_of(type(value)), "fields": fields}
        if isinstance(value, tuple):
            return [self.flatten(item) for item in value]
        if not isinstance(value, np.ndarray):
            return value
        key = (value.dtype.str, xxhash.xxh3_128_intdigest(np.ascontiguousarray(value).data))
        if key not in self._locations:
            self._locations[key] = self._add_smallest(value)
        return self._locations[key]

    def _add_smallest(self, array: NDArray[Any]) -> dict[str, Any]:
        smaller = packed(array)
        if smaller is None:
            return self._add(array)
        location = {"type": array.dtype.str, "size": array.size, "bits": self._add(smaller.bits)}
        if smaller.levels is not None:
            location["levels"] = self._add(smaller.levels)
        return location

    def _add(self, array: NDArray[Any]) -> dict[str, Any]:
        location = {"type": array.dtype.str, "at": self.size, "size": array.size}
        self.arrays.append(array)
        self.size += array.nbytes + padding(array.nbytes)
        return location


@cache
def _field_types(cls: type[Component]) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}  # type: ignore[arg-type]


def _dtype_in(hint: Any) -> np.dtype[Any] | None:
    """None unless the annotation is an array's, or that of an array or None."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin in (Union, types.UnionType):
        return _dtype_in(arguments[0])
    if origin is NDArray:  # From NumPy 2.5 on, this alias no longer expands.
        return np.asarray([], arguments[0]).dtype
    if origin is np.ndarray:
        return np.asarray([], get_args(arguments[1])[0]).dtype
    return None


def _check_array_types(component: Component) -> None:
    """A file that could not be loaded again must not replace one that can."""
    for name, hint in _field_types(type(component)).items():
        value = getattr(component, name)
        if isinstance(value, np.ndarray) and value.dtype != _dtype_in(hint):
            field = f"{type(component).__name__}.{name}"
            raise TypeError(f"{field} holds {value.dtype}, and is declared as {_dtype_in(hint)}.")


def restore(value: Any, hint: Any, data: NDArray[np.uint8]) -> Any:
    """Builds only what the fields' annotations allow."""
    origin = get_origin(hint)
    arguments = get_args(hint)
    if origin in (Union, types.UnionType):  # The only unions are `X | None`.
        return None if value is None else restore(value, arguments[0], data)
    if (dtype := _dtype_in(hint)) is not None:
        return restore_array(value, dtype, data)
    if origin is dict:
        ensure(isinstance(value, dict), "a table is missing")
        return value
    if origin is tuple:
        ensure(isinstance(value, list), "a list is missing")
        if arguments[0] is str and set(map(type, value)) <= {str}:  # Quick for many names.
            return tuple(value)
        return tuple(restore(item, arguments[0], data) for item in value)
    if issubclass(hint, Component):
        if isinstance(value["kind"], str) and value["kind"] not in KINDS:
            raise UnknownKindError(value["kind"])
        cls = KINDS.load(value["kind"])
        ensure(issubclass(cls, hint), f"a {value['kind']} is out of place")
        hints = _field_types(cls)
        # No default may stand in for a field, since a later version may have another.
        ensure(value["fields"].keys() == hints.keys(), f"a {value['kind']} has other fields")
        fields = value["fields"].items()
        return cls(**{name: restore(field, hints[name], data) for name, field in fields})
    is_whole_float = hint is float and type(value) is int
    ensure(type(value) is hint or is_whole_float, f"{quote(value)} is wrong")
    ensure(hint is not float or math.fabs(value) < _LARGEST_NUMBER, "a number is out of range")
    return value


def restore_array(location: Any, dtype: np.dtype[Any], data: NDArray[np.uint8]) -> NDArray[Any]:
    if isinstance(location, np.ndarray):  # A migration has made it.
        return location
    size = location["size"]
    ensure(location["type"] == dtype.str, "an array has the wrong type")
    if "bits" in location:
        bits = restore_array(location["bits"], np.dtype(np.uint8), data)
        levels = location.get("levels") and restore_array(location["levels"], dtype, data)
        return unpacked(Packed(bits, levels), dtype, size)
    start = location["at"]
    ensure(start >= 0 and size >= 0 and start % ALIGNMENT == 0, "an array is misplaced")
    array = np.frombuffer(data, dtype, size, start)
    if dtype.kind == "f" and size:
        in_range = array.min() > -_LARGEST_NUMBER and array.max() < _LARGEST_NUMBER
        ensure(in_range, "a number is out of range")
    return array

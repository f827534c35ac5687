"""Fits that are made once for all the methods that are compared. Each is still charged the time."""

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

Result = TypeVar("Result")


@dataclass
class FitCache:
    """One method's view of the work."""

    done: dict[Hashable, tuple[Any, float]] = field(default_factory=dict)  # With the seconds.
    borrowed_seconds: float = 0.0
    _used: set[Hashable] = field(default_factory=set)

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """`make` must not share anything itself, or that time would be charged twice."""
        if key not in self.done:
            start = time.perf_counter()
            self.done[key] = make(), time.perf_counter() - start
        elif key not in self._used:
            self.borrowed_seconds += self.done[key][1]
        self._used.add(key)
        result: Result = self.done[key][0]
        return result

"""A cached property without a lock."""

from typing import TYPE_CHECKING

# Python 3.11's has one lock for all instances. Threads would queue on it, and a fork could copy
# it while it is held. Here two threads may both compute a value, which does no harm.
if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        def __init__(self, compute):
            self.compute = compute
            self.__doc__ = compute.__doc__

        def __get__(self, instance, owner=None):
            if instance is None:
                return self
            return instance.__dict__.setdefault(self.compute.__name__, self.compute(instance))


__all__ = ["cached_property"]

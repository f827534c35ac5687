"""How many cores this process may use."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


def available_threads() -> int:
    """Heeds the CPU affinity and a container's CPU quota."""
    # It is slow to import, and loading a model or classifying one text never gets here.
    import joblib

    return int(joblib.cpu_count())


def _visible_cores() -> int:
    """A CPU quota hides no cores, so this may be more than `available_threads`."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def blas_within(threads: int) -> Iterator[None]:
    """Limits BLAS, which otherwise starts a thread for every core that it can see."""
    if threads >= _visible_cores():
        yield
        return
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    current_limit = min((library["num_threads"] for library in blas.info()), default=threads)
    with blas.limit(limits=min(threads, current_limit)):
        yield

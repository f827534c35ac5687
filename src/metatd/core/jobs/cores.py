"""How many cores this process may use: a container's quota counts, though it hides none."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath

_SYSTEM = Path("/")


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _quota(system: Path) -> float:
    """In cores: the least that its cgroup, or any above that, allows."""
    shares, groups = [math.inf], []
    with suppress(OSError):
        groups = (system / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in groups):
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = system / "sys/fs/cgroup" / controllers / group
            with suppress(OSError, ValueError):  # With no quota, it is "max" or -1.
                quota, period = map(int, " ".join((folder / n).read_text() for n in names).split())
                shares += [quota / period] * (quota > 0)
    return min(shares)


def available_threads() -> int:
    return math.ceil(min(_visible_cores(), _quota(_SYSTEM)))


@contextmanager
def blas_within(threads: int) -> Iterator[None]:
    """BLAS takes a thread for every core that it can see."""
    if threads >= _visible_cores():
        yield
        return
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    already = min((library["num_threads"] for library in blas.info()), default=threads)
    with blas.limit(limits=min(threads, already)):
        yield

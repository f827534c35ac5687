"""The executor that the user asked for."""

from contextlib import closing
from typing import Any

from metatd.io.files import FilePath
from metatd.jobs.executor import Executor


def executor_for(
    threads: int | None, scheduler: Any = None, checkpoint: FilePath | None = None
) -> closing[Executor]:
    if scheduler is None:
        return closing(Executor(threads, checkpoint))
    from metatd.jobs.cluster import ClusterExecutor

    return closing(ClusterExecutor(scheduler, threads, checkpoint))

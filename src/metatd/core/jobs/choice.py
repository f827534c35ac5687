"""The executor that the user asked for."""

from contextlib import closing
from typing import Any

from metatd.core.files import FilePath
from metatd.core.jobs.executor import Executor


def executor_for(
    threads: int | None, scheduler: Any = None, checkpoint: FilePath | None = None
) -> closing[Executor]:
    if scheduler is None:
        return closing(Executor(threads, checkpoint))
    from metatd.core.jobs.cluster import ClusterExecutor

    return closing(ClusterExecutor(scheduler, threads, checkpoint))

"""The executor that the user asked for."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from metatd.core.files import FilePath
from metatd.core.jobs.cores import blas_within
from metatd.core.jobs.executor import Executor


@contextmanager
def executor_for(
    threads: int | None, scheduler: Any = None, checkpoint: FilePath | None = None
) -> Iterator[Executor]:
    if scheduler is None:
        executor = Executor(threads, checkpoint)
    else:
        from metatd.core.jobs.dask_cluster import ClusterExecutor

        executor = ClusterExecutor(scheduler, threads, checkpoint)
    with closing(executor), blas_within(executor.threads):
        yield executor

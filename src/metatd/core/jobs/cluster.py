"""Jobs on a Dask cluster."""

import copy
import os
import secrets
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from importlib.metadata import version
from typing import Any, TypeVar

from metatd.core.errors import InputError, import_extra
from metatd.core.files import FilePath
from metatd.core.jobs.checkpoints import Arrays
from metatd.core.jobs.executor import Executor, Jobs

distributed = import_extra("distributed", "dask")

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_PATIENCE_SECONDS = 5


class _Holder(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """The scheduler sends a plugin to each worker once, and to any that joins or restarts later.

    Scattered data would be lost with the workers that hold it.
    """

    def __init__(self, value: object) -> None:
        self.value = value


def _held(name: str) -> Any:
    return distributed.get_worker().plugins[name].value


def _run_job(name: str, matrix_name: str, job: int) -> Any:
    jobs = copy.copy(_held(name))
    vars(jobs)["matrix"] = _held(matrix_name)
    return jobs.run(job)


def _apply(work: Callable[[Any, Any], Result], name: str, item: Any) -> Result:
    return work(_held(name), item)


class ClusterExecutor(Executor):
    """Sends training jobs and batches to the cluster. Everything else runs on local threads."""

    def __init__(self, scheduler: Any, threads: int | None, checkpoint: FilePath | None) -> None:
        super().__init__(threads, checkpoint)
        self._held: dict[int, tuple[str, object]] = {}
        self._closing = ExitStack()
        self.client = scheduler
        try:
            if isinstance(scheduler, str):
                client = distributed.Client(
                    scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False
                )
                self.client = self._closing.enter_context(client)
            self.client.wait_for_workers(1, timeout=2 * _PATIENCE_SECONDS)
            versions = set(self.client.run(version, "metatd", on_error="return").values())
        except (OSError, ValueError) as error:
            self.close()
            raise InputError(f"Cannot use the Dask scheduler at {scheduler}: {error}") from error
        if versions != {version("metatd")}:
            self.close()
            raise InputError(f"Every Dask worker needs metatd {version('metatd')} installed.")

    def close(self) -> None:
        try:
            for key in list(self._held):
                self._release(key)
        finally:
            self._closing.close()

    def _hold(self, value: object) -> str:
        if id(value) not in self._held:
            name = f"metatd-{os.getpid()}-{secrets.token_hex(8)}"
            self.client.register_plugin(_Holder(value), name=name)
            self._held[id(value)] = name, value
        return self._held[id(value)][0]

    def _release(self, key: int) -> None:
        name, _ = self._held.pop(key)
        if self.client.status == "running":
            # A worker that dies meanwhile takes its copy with it.
            with suppress(OSError):
                self.client.unregister_worker_plugin(name)

    def _result(self, future: Any) -> Any:
        try:
            return future.result()
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise InputError(f"The Dask cluster failed: {error}") from error

    def finish(self, jobs: Jobs, order: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        # The matrix is by far the largest part, and serves every fit of a run.
        shell = copy.copy(jobs)
        matrix = vars(shell).pop("matrix")
        names = self._hold(shell), self._hold(matrix)
        futures = {
            self.client.submit(_run_job, *names, job, pure=False, priority=-place): job
            for place, job in enumerate(order)
        }
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                yield futures[future], self._result(future)
                del futures[future]
        finally:
            for future in futures:
                future.release()
            self._release(id(shell))

    def map_with(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        name, ahead = self._hold(shared), 2 * sum(self.client.nthreads().values())
        pending: deque[Any] = deque()
        for item in items:
            pending.append(self.client.submit(_apply, work, name, item, pure=False))
            if len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

"""Jobs on a Dask cluster."""

import asyncio
import copy
import os
import pickle
import secrets
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version
from typing import Any, TypeVar

from metatd.core.errors import InputError, import_extra
from metatd.core.files import FilePath
from metatd.core.jobs.checkpoints import Arrays
from metatd.core.jobs.executor import Executor, Jobs, interruptibly
from metatd.core.messages import get_logger

distributed = import_extra("distributed", "dask")
log = get_logger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_PATIENCE_SECONDS = 5
_ROUNDS_OF_PAUSE = 6  # Of that patience. Workers that stay paused so long have nothing to free.
_USABLE_MEMORY = 0.8  # Past this share of its limit, a worker starts no task.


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


def _state(dask_worker: Any) -> tuple[str, int | None]:
    return dask_worker.status.name, dask_worker.memory_manager.memory_limit


def _bytes_of(value: object) -> int:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, 5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _check_release(who: str, theirs: dict[str, Any]) -> None:
    """Across releases of Dask or Python, a task is dropped with no word to the client."""

    def releases(found: dict[str, Any]) -> str:
        packages = found["packages"]
        python = ".".join(packages["python"].split(".")[:2])
        return f"distributed {packages['distributed']} on Python {python}"

    if releases(theirs) != (ours := releases(distributed.versions.get_versions())):
        raise ValueError(f"{who} has {releases(theirs)}, and this machine has {ours}.")


async def _scheduler_versions(address: str) -> Any:
    """Without a client, which may not get as far as asking, and then fails to close."""
    secured = distributed.Security().get_connection_args("client")
    async with distributed.rpc(
        address, timeout=_PATIENCE_SECONDS, connection_args=secured
    ) as asked:
        return await asyncio.wait_for(asked.versions(), 2 * _PATIENCE_SECONDS)


def _check_versions(client: Any) -> None:
    def ask(question: Any, **details: Any) -> Any:
        return client.sync(question, callback_timeout=2 * _PATIENCE_SECONDS, **details)

    _check_release("the scheduler", ask(client.scheduler.versions))
    client.wait_for_workers(1, timeout=2 * _PATIENCE_SECONDS)
    for address, found in ask(client.scheduler.broadcast, msg={"op": "versions"}).items():
        _check_release(f"the worker at {address}", found)
    if set(client.run(version, "metatd", on_error="return").values()) != {version("metatd")}:
        raise ValueError(f"every worker needs metatd {version('metatd')} installed.")


class ClusterExecutor(Executor):
    """Sends training jobs and batches to the cluster. Everything else runs on local threads."""

    is_local = False

    def __init__(self, scheduler: Any, threads: int | None, checkpoint: FilePath | None) -> None:
        super().__init__(threads, checkpoint)
        self._held: dict[int, tuple[str, object]] = {}
        self._closing = ExitStack()
        self.client = scheduler
        try:
            if isinstance(scheduler, str):
                theirs = interruptibly(lambda: asyncio.run(_scheduler_versions(scheduler)))
                _check_release("the scheduler", theirs)
                with warnings.catch_warnings():  # Its table of versions would bury our message.
                    warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
                    client = distributed.Client(
                        scheduler, timeout=_PATIENCE_SECONDS, set_as_default=False
                    )
                self.client = self._closing.enter_context(client)
            _check_versions(self.client)
        except (OSError, ValueError, TypeError, LookupError, AssertionError) as error:
            self.close()
            reason = str(error) or "it does not answer. Its version of Dask may differ."
            raise InputError(f"Cannot use the Dask scheduler at {scheduler}: {reason}") from error

    def close(self) -> None:
        try:
            for key in list(self._held):
                self._release(key)
        finally:
            self._closing.close()

    def _hold(self, value: object) -> str:
        if id(value) not in self._held:
            size = _bytes_of([value, *(held for _, held in self._held.values())])
            for address, (_, limit) in self._workers().items():
                if limit and size > _USABLE_MEMORY * limit:
                    raise InputError(
                        f"Each Dask worker must hold {size / 1e6:,.0f} MB, and {address} "
                        f"is limited to {limit / 1e6:,.0f} MB. Start it with a higher memory limit."
                    )
            name = f"metatd-{os.getpid()}-{secrets.token_hex(8)}"
            with self._failures():
                self.client.register_plugin(_Holder(value), name=name)
            self._held[id(value)] = name, value
        return self._held[id(value)][0]

    def _release(self, key: int) -> None:
        name, _ = self._held.pop(key)
        if self.client.status == "running":
            # A worker that dies meanwhile takes its copy with it.
            with suppress(OSError):
                self.client.unregister_worker_plugin(name)

    def _workers(self) -> dict[str, tuple[str, int | None]]:
        states: dict[str, tuple[str, int | None]] = self.client.run(_state, on_error="ignore")
        return states

    def _some_done(self, futures: Collection[Any]) -> set[Any]:
        """Waits for them, for as long as the cluster can still get on."""
        paused, told = 0, False
        while True:
            with suppress(TimeoutError):
                with self.client.as_current():
                    waited = distributed.wait(list(futures), _PATIENCE_SECONDS, "FIRST_COMPLETED")
                return set(waited.done)
            states = [status for status, _ in self._workers().values()]
            paused = paused + 1 if states and "running" not in states else 0
            if paused >= _ROUNDS_OF_PAUSE:
                raise InputError(
                    "Every Dask worker has paused at its memory limit, so the tasks are too large "
                    "for them. Start the workers with a higher one."
                )
            if not states and not told:
                log.warning("The Dask cluster has no worker left. Waiting for one to join.")
            told = not states

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise InputError(f"The Dask cluster failed: {error}") from error

    def _result(self, future: Any) -> Any:
        with self._failures():
            self._some_done([future])
            return future.result()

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
            while futures:
                with self._failures():
                    done = self._some_done(futures)
                for future in done:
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
            with warnings.catch_warnings():  # A batch is bounded, and is sent only once.
                warnings.filterwarnings("ignore", "Sending large graph")
                pending.append(self.client.submit(_apply, work, name, item, pure=False))
            if len(pending) > ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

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

_TIMEOUT_SECONDS = 5
_MAX_PAUSED_WAITS = 6  # Workers that stay paused for so many timeouts have nothing to free.
_USABLE_MEMORY = 0.8  # Past this share of its limit, a worker starts no task.


class _SharedValue(distributed.WorkerPlugin):  # type: ignore[misc, name-defined]
    """Puts a value on every worker.

    The scheduler sends a plugin to each worker once, and to any that joins or restarts later.
    Scattered data would be lost with the workers that hold it.
    """

    def __init__(self, value: object) -> None:
        self.value = value


def _shared_value(name: str) -> Any:
    return distributed.get_worker().plugins[name].value


def _run_job(name: str, matrix_name: str, job: int) -> Any:
    jobs = copy.copy(_shared_value(name))
    vars(jobs)["matrix"] = _shared_value(matrix_name)
    return jobs.run(job)


def _apply(work: Callable[[Any, Any], Result], names: str | list[str], item: Any) -> Result:
    shared = _shared_value(names) if isinstance(names, str) else tuple(map(_shared_value, names))
    return work(shared, item)


def _worker_state(dask_worker: Any) -> tuple[str, int | None]:
    return dask_worker.status.name, dask_worker.memory_manager.memory_limit


def _bytes_of(value: object) -> int:
    arrays: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(value, 5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)


def _check_release(who: str, their_versions: dict[str, Any]) -> None:
    """If the releases of Dask or Python differ, tasks are dropped without telling the client."""

    def describe(versions: dict[str, Any]) -> str:
        packages = versions["packages"]
        python = ".".join(packages["python"].split(".")[:2])
        return f"distributed {packages['distributed']} on Python {python}"

    theirs = describe(their_versions)
    ours = describe(distributed.versions.get_versions())
    if theirs != ours:
        raise ValueError(f"{who} has {theirs}, and this machine has {ours}.")


async def _scheduler_versions(address: str) -> Any:
    """Asks without a client, since a mismatched one may fail to connect and then fail to close."""
    security = distributed.Security().get_connection_args("client")
    connection = distributed.rpc(address, timeout=_TIMEOUT_SECONDS, connection_args=security)
    async with connection as scheduler:
        return await asyncio.wait_for(scheduler.versions(), 2 * _TIMEOUT_SECONDS)


def _check_versions(client: Any) -> None:
    def ask(question: Any, **details: Any) -> Any:
        return client.sync(question, callback_timeout=2 * _TIMEOUT_SECONDS, **details)

    _check_release("the scheduler", ask(client.scheduler.versions))
    client.wait_for_workers(1, timeout=2 * _TIMEOUT_SECONDS)
    for address, versions in ask(client.scheduler.broadcast, msg={"op": "versions"}).items():
        _check_release(f"the worker at {address}", versions)
    if set(client.run(version, "metatd", on_error="return").values()) != {version("metatd")}:
        raise ValueError(f"every worker needs metatd {version('metatd')} installed.")


class ClusterExecutor(Executor):
    """Sends training jobs and batches to the cluster. Everything else runs on local threads."""

    is_local = False

    def __init__(self, scheduler: Any, threads: int | None, checkpoint: FilePath | None) -> None:
        super().__init__(threads, checkpoint)
        self._shared: dict[int, tuple[str, object]] = {}  # By id(value): its name, and itself.
        self._closing = ExitStack()
        self.client = scheduler
        try:
            if isinstance(scheduler, str):
                theirs = interruptibly(lambda: asyncio.run(_scheduler_versions(scheduler)))
                _check_release("the scheduler", theirs)
                with warnings.catch_warnings():  # Its table of versions would bury our message.
                    warnings.simplefilter("ignore", distributed.versions.VersionMismatchWarning)
                    client = distributed.Client(
                        scheduler, timeout=_TIMEOUT_SECONDS, set_as_default=False
                    )
                self.client = self._closing.enter_context(client)
            _check_versions(self.client)
        except (OSError, ValueError, TypeError, LookupError, AssertionError) as error:
            self.close()
            reason = str(error) or "it does not answer. Its version of Dask may differ."
            raise InputError(f"Cannot use the Dask scheduler at {scheduler}: {reason}") from error

    def close(self) -> None:
        try:
            for key in list(self._shared):
                self._release(key)
        finally:
            self._closing.close()

    def _share(self, value: object) -> str:
        """Sends `value` to the workers, unless they have it, and returns its name there."""
        if id(value) not in self._shared:
            size = _bytes_of([value, *(shared for _, shared in self._shared.values())])
            for address, (_, limit) in self._workers().items():
                if limit and size > _USABLE_MEMORY * limit:
                    raise InputError(
                        f"Each Dask worker must hold {size / 1e6:,.0f} MB, and {address} "
                        f"is limited to {limit / 1e6:,.0f} MB. Start it with a higher memory limit."
                    )
            name = f"metatd-{os.getpid()}-{secrets.token_hex(8)}"
            with self._as_input_errors():
                self.client.register_plugin(_SharedValue(value), name=name)
            self._shared[id(value)] = name, value
        name, _ = self._shared[id(value)]
        return name

    def _release(self, key: int) -> None:
        name, _ = self._shared.pop(key)
        if self.client.status == "running":
            # A worker that dies meanwhile takes its copy with it.
            with suppress(OSError):
                self.client.unregister_worker_plugin(name)

    def _workers(self) -> dict[str, tuple[str, int | None]]:
        states: dict[str, tuple[str, int | None]] = self.client.run(
            _worker_state, on_error="ignore"
        )
        return states

    def _wait_for_any(self, futures: Collection[Any]) -> set[Any]:
        """The futures that are done. It waits for as long as the cluster can make progress."""
        paused_waits = 0
        has_warned = False
        while True:
            with suppress(TimeoutError):
                with self.client.as_current():
                    waited = distributed.wait(list(futures), _TIMEOUT_SECONDS, "FIRST_COMPLETED")
                return set(waited.done)
            states = [status for status, _ in self._workers().values()]
            all_paused = states and "running" not in states
            paused_waits = paused_waits + 1 if all_paused else 0
            if paused_waits >= _MAX_PAUSED_WAITS:
                raise InputError(
                    "Every Dask worker has paused at its memory limit, so the tasks are too large "
                    "for them. Start the workers with a higher one."
                )
            if not states and not has_warned:
                log.warning("The Dask cluster has no worker left. Waiting for one to join.")
            has_warned = not states

    @contextmanager
    def _as_input_errors(self) -> Iterator[None]:
        try:
            yield
        except (distributed.KilledWorker, CancelledError, OSError) as error:
            raise InputError(f"The Dask cluster failed: {error}") from error

    def _result(self, future: Any) -> Any:
        with self._as_input_errors():
            self._wait_for_any([future])
            return future.result()

    def finish(self, jobs: Jobs, order: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        # The matrix is by far the largest part, and serves every fit of a run.
        without_matrix = copy.copy(jobs)
        matrix = vars(without_matrix).pop("matrix")
        jobs_name = self._share(without_matrix)
        matrix_name = self._share(matrix)
        futures = {
            self.client.submit(
                _run_job, jobs_name, matrix_name, job, pure=False, priority=-rank
            ): job
            for rank, job in enumerate(order)
        }
        try:
            while futures:
                with self._as_input_errors():
                    done = self._wait_for_any(futures)
                for future in done:
                    yield futures[future], self._result(future)
                    del futures[future]
        finally:
            for future in futures:
                future.release()
            self._release(id(without_matrix))

    def map_with(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        # The parts of a tuple go one by one, since the workers may have some already.
        names = list(map(self._share, shared)) if isinstance(shared, tuple) else self._share(shared)
        most_pending = 2 * sum(self.client.nthreads().values())
        pending: deque[Any] = deque()
        for item in items:
            with warnings.catch_warnings():  # A batch is bounded, and is sent only once.
                warnings.filterwarnings("ignore", "Sending large graph")
                pending.append(self.client.submit(_apply, work, names, item, pure=False))
            if len(pending) > most_pending:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

"""Runs work on threads, which suits the kernels because they release the GIL.

The main thread only waits, so that it can always respond to Ctrl-C.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from metatd.core.errors import InputError
from metatd.core.files import FilePath
from metatd.core.jobs.checkpoints import Arrays, Checkpoints
from metatd.core.jobs.cores import available_threads
from metatd.core.jobs.progress import progress
from metatd.core.kernels import native, stop_flag

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_WORKER = "metatd-worker"
_WAKE_SECONDS = 0.1 if os.name == "nt" else None  # On Windows, Ctrl-C cannot end a wait.


def _in_a_worker() -> bool:
    """Nested work runs in the worker itself, since Ctrl-C would not reach a pool inside a pool."""
    return threading.current_thread().name.startswith(_WORKER)


def _next_in(queue: SimpleQueue[Item]) -> Item:
    while True:
        with suppress(Empty):
            return queue.get(timeout=_WAKE_SECONDS)


def _result_of(future: Future[Result]) -> Result:
    while not wait([future], _WAKE_SECONDS).done:
        pass
    return future.result()


class Jobs(Protocol):
    """Numbered jobs over shared data. A job's result depends on its number and nothing else."""

    def time_estimates(self) -> Sequence[float]:
        """Roughly how long each job takes, in any unit."""

    def inputs(self) -> Iterable[NDArray[Any] | str]:
        """All that the results depend on."""

    def run(self, job: int) -> Arrays: ...


class Executor:
    is_local = True

    def __init__(self, threads: int | None = None, checkpoint: FilePath | None = None) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"--threads must be 1 or more, not {threads}.")
        self.threads = threads or available_threads()
        self.checkpoints = None if checkpoint is None else Checkpoints(checkpoint)

    def close(self) -> None:
        """Releases what a subclass holds between calls."""

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        # A pool lives for one call, so none is left over to break a forked child.
        flag = native.StopFlag()
        pool = ThreadPoolExecutor(
            self.threads, thread_name_prefix=_WORKER, initializer=stop_flag.set, initargs=(flag,)
        )
        try:
            yield pool
        finally:
            flag.set()
            pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Results in order. It reads only a few items ahead, so a stream stays a stream."""
        if _in_a_worker():
            yield from map(work, items)
            return
        with self._pool() as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > 2 * self.threads:
                    yield _result_of(pending.popleft())
            while pending:
                yield _result_of(pending.popleft())

    def call(self, *works: Callable[[], Result]) -> list[Result]:
        """Calls them in parallel. It is useful even for one, which Ctrl-C can then interrupt."""
        return list(self.map(lambda work: work(), works))

    def map_with(
        self, work: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """As `map`, for work that may be sent to other machines."""
        return self.map(partial(work, shared), items)

    def run(self, jobs: Jobs, title: str) -> list[Arrays]:
        """Every job's result, in order. It shows progress, and saves and resumes checkpoints."""
        estimates = jobs.time_estimates()
        key = ""
        results: dict[int, Arrays] = {}
        if self.checkpoints:
            key = self.checkpoints.key(jobs.inputs())
            results = self.checkpoints.finished(key, len(estimates))
        remaining = [job for job in range(len(estimates)) if job not in results]
        longest_first = sorted(remaining, key=lambda job: -estimates[job])
        with progress(title, sum(estimates[job] for job in remaining)) as advance:
            for job, result in self.finish(jobs, longest_first):
                results[job] = result
                if self.checkpoints:
                    self.checkpoints.save(key, job, result)
                advance(estimates[job])
        return [results[job] for job in range(len(estimates))]

    def finish(self, jobs: Jobs, order: Sequence[int]) -> Iterator[tuple[int, Arrays]]:
        """Starts the jobs in `order`, and yields each with its result as soon as it ends."""
        if _in_a_worker():
            yield from ((job, jobs.run(job)) for job in order)
            return
        with self._pool() as pool:
            futures = {pool.submit(jobs.run, job): job for job in order}
            ended = SimpleQueue[Future[Arrays]]()
            for future in futures:
                future.add_done_callback(ended.put)
            for _ in futures:
                future = _next_in(ended)
                yield futures[future], future.result()


def interruptibly(work: Callable[[], Result]) -> Result:
    """Runs another library's blocking call in a daemon thread, which Ctrl-C can abandon."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return _result_of(future)

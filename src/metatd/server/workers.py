"""Running an application, in one process or in several that share a socket."""

import gc
import logging
import multiprocessing
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

import uvicorn

from metatd.core.errors import InputError, WorkerError
from metatd.core.jobs.cores import available_threads, blas_within
from metatd.core.messages import get_logger
from metatd.core.signals import on_termination

log = get_logger(__name__)

_LAST_SECONDS = 10  # For the requests that are under way at a stop.
_METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

# From the folder that several workers share, to one's application. It must survive pickling.
Opener = Callable[[Path | None], AbstractContextManager[Any]]


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from error
    # Connections inherit this. Without it, each answer's body would wait 40 ms behind its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _serve(app: Any, listener: socket.socket, workers: int, others: list[Any]) -> bool:
    """Until a signal comes, or one of `others` has something to say. True if it was a signal."""
    settings = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        workers=workers,  # On Windows, a shared socket needs another event loop.
        timeout_graceful_shutdown=_LAST_SECONDS,
    )
    server, signals = uvicorn.Server(settings), list[int]()

    def stop(*numbers: int) -> None:
        signals.extend(numbers)
        server.should_exit = True

    def watch() -> None:
        wait(others)
        stop()

    if others:
        threading.Thread(target=watch, daemon=True).start()
    gc.freeze()  # Or each full collection would walk a long queue's millions of objects.
    # uvicorn passes the signal on when it is done, which would look like a failure.
    with on_termination(stop), blas_within(max(available_threads() // workers, 1)):
        server.run([listener])
    return bool(signals)


def _work(
    opener: Opener, shared: Path, listener: socket.socket, workers: int, first: Connection
) -> None:
    """A further worker. The first one speaks for all, and stops them by closing `first`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("metatd").setLevel(logging.ERROR)
    with opener(shared) as app:
        first.send("ready")
        _serve(app, listener, workers, [first])
    if not (parent := multiprocessing.parent_process()) or not parent.is_alive():
        shutil.rmtree(shared, ignore_errors=True)


@contextmanager
def _further_workers(
    opener: Opener, shared: Path, listener: socket.socket, workers: int
) -> Iterator[list[BaseProcess]]:
    spawn, processes, pipes = multiprocessing.get_context("spawn"), list[BaseProcess](), []
    try:
        for _ in range(workers - 1):
            own, theirs = spawn.Pipe()
            process = spawn.Process(target=_work, args=(opener, shared, listener, workers, theirs))
            process.start()
            theirs.close()
            processes.append(process)
            pipes.append(own)
        for pipe in pipes:
            try:
                pipe.recv()
            except EOFError:
                raise WorkerError("A worker could not start.") from None
        yield processes
    finally:
        for pipe in pipes:
            pipe.close()
        for started in processes:
            started.join()


def run(opener: Opener, host: str, port: int, workers: int) -> None:
    if workers < 1:
        raise InputError(f"--workers must be 1 or more, not {workers}.")
    with ExitStack() as stack:
        shared, others = None, list[BaseProcess]()
        if workers > 1:
            folder = tempfile.TemporaryDirectory(prefix="metatd-", ignore_cleanup_errors=True)
            shared = Path(stack.enter_context(folder))
            os.environ[_METRICS_FOLDER] = str(shared)
            stack.callback(os.environ.pop, _METRICS_FOLDER)
        app = stack.enter_context(opener(shared))
        listener = stack.enter_context(_listen(host, port))
        if shared:
            others = stack.enter_context(_further_workers(opener, shared, listener, workers))
        shown = f"[{host}]" if ":" in host else host
        log.info(f"Serving on http://{shown}:{listener.getsockname()[1]}/ until Ctrl-C.")
        was_asked = _serve(app, listener, workers, [process.sentinel for process in others])
    if failed := [process.exitcode for process in others if process.exitcode or not was_asked]:
        raise WorkerError(f"A worker ended with status {failed[0]}, so the service has stopped.")

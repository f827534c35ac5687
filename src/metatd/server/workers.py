"""Runs an application with uvicorn: in this process, or in several that share a socket."""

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
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.config import STARTUP_FAILURE, LifespanType
from uvicorn.supervisors.multiprocess import SIGNALS, Multiprocess

from metatd.core.errors import InputError, MetatdError, WorkerError
from metatd.core.jobs.cores import available_threads, blas_within
from metatd.core.messages import get_logger, suppress_logs
from metatd.core.signals import on_termination

log = get_logger(__name__)

_SHUTDOWN_SECONDS = 10  # For the requests that are under way at a stop.
_HUNG_SECONDS = 30  # A worker that is silent for so long is killed and replaced.
_METRICS_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_MAX_LOG_CHARACTERS = 1000  # So that one write to the pipe is atomic, and workers' lines never mix.

# Opens a worker's application, given the folder that several workers share. It must be picklable.
AppFactory = Callable[[Path | None], AbstractContextManager[ASGIApp]]


def run(open_app: AppFactory, host: str, port: int, workers: int) -> None:
    """Serves until a signal comes. The port opens only once the application has."""
    if workers == 1:
        _run_in_this_process(open_app, host, port)
    else:
        _run_supervised(open_app, host, port, workers)


def _run_in_this_process(open_app: AppFactory, host: str, port: int) -> None:
    with open_app(None) as app, listen(host, port) as listener:
        run_here(app, listener, lambda: _announce(address_of(host, listener)))


def run_here(app: ASGIApp, listener: socket.socket, on_start: Callable[[], None]) -> None:
    """Serves in this process until a signal comes."""
    server = uvicorn.Server(_uvicorn_config(app, workers=1, lifespan="off"))

    def stop(signal_number: int) -> None:
        server.should_exit = True

    # uvicorn raises the signal again when it is done, which would look like a failure.
    with on_termination(stop), _tuned_for_serving(workers=1):
        on_start()
        server.run([listener])


def _run_supervised(open_app: AppFactory, host: str, port: int, workers: int) -> None:
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix="metatd-", ignore_cleanup_errors=True)
        shared_folder = Path(stack.enter_context(temporary))
        os.environ[_METRICS_FOLDER_VARIABLE] = str(shared_folder)
        stack.callback(os.environ.pop, _METRICS_FOLDER_VARIABLE)

        # A trial run here reports bad files and settings once, and as the caller's exceptions.
        with open_app(shared_folder):
            pass
        gc.collect()  # Frees the trial's models.

        listener = stack.enter_context(listen(host, port))
        log_pipe = stack.enter_context(_logs_from_workers())
        worker = _Worker(open_app, shared_folder, workers, log_pipe)
        config = _uvicorn_config(worker, workers=workers, lifespan="on")
        _Supervisor(config, listener, host).supervise()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from error
    # Connections inherit this. Without it, each response's body would wait 40 ms for its header.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    shown = f"[{host}]" if ":" in host else host
    return f"http://{shown}:{listener.getsockname()[1]}/"


def _announce(address: str) -> None:
    log.info(f"Serving on {address} until Ctrl-C.")


def _uvicorn_config(app: ASGIApp, workers: int, lifespan: LifespanType) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        lifespan=lifespan,
        ws="none",
        workers=workers,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=_HUNG_SECONDS,
    )


@contextmanager
def _tuned_for_serving(workers: int) -> Iterator[None]:
    gc.freeze()  # Or each full collection would walk a long queue's millions of objects.
    with blas_within(max(available_threads() // workers, 1)):
        yield


class _Supervisor(Multiprocess):
    """uvicorn's supervisor, which replaces dead workers, with the start and stop of one process."""

    def __init__(self, config: uvicorn.Config, listener: socket.socket, host: str) -> None:
        # Its last step takes over many signals for good, and makes SIGHUP a restart, so the
        # handlers are put back. Outside the main thread that step fails, and is not needed.
        handlers = {number: signal.getsignal(number) for number in SIGNALS}
        with suppress(ValueError):
            super().__init__(config, [listener])
            for number, handler in handlers.items():
                if handler is not None:
                    signal.signal(number, handler)
        self._listener = listener
        self._host = host

    def supervise(self) -> None:
        with on_termination(lambda _: self.signal_queue.append(signal.SIGTERM)):
            try:
                self.run()
            except BaseException:  # Such as Ctrl-C.
                self.terminate_all()
                self.join_all()
                raise

    def init_processes(self) -> None:
        super().init_processes()
        for process in self.processes:
            process.child_conn.close()  # See `keep_subprocess_alive`.
            while not process.wait_until_ready(timeout=1):
                if self.signal_queue:
                    return
                if process.exitcode is not None:
                    raise WorkerError("A worker could not start.")
        _announce(address_of(self._host, self._listener))

    def keep_subprocess_alive(self) -> None:
        before = list(self.processes)
        super().keep_subprocess_alive()
        for old, new in zip(before, self.processes, strict=True):
            if old.exitcode == STARTUP_FAILURE:
                raise WorkerError("A worker could not start again, so the service has stopped.")
            if new is not old:
                log.warning(f"A worker ended with status {old.exitcode}. Starting another.")
                # While the worker's end of this pipe is open here too, a health check that
                # reaches a dying worker waits out its whole timeout.
                new.child_conn.close()

    def terminate_all(self) -> None:
        self._listener.close()  # Or new clients would queue while the last requests finish.
        super().terminate_all()


@dataclass
class _Worker:
    """The ASGI application that is sent to each worker process, and opens the real one there."""

    open_app: AppFactory
    shared_folder: Path
    workers: int
    log_pipe: Connection

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        else:
            await self._app(scope, receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()  # The start.
        logger = logging.getLogger("metatd")
        logger.handlers = [_PipeHandler(self.log_pipe)]
        logger.propagate = False
        logger.setLevel(logging.INFO)
        if hasattr(signal, "SIGHUP"):  # The supervisor hears it too, and stops the workers.
            signal.signal(signal.SIGHUP, signal.SIG_IGN)

        with ExitStack() as stack:
            stack.enter_context(self._ending_with_the_supervisor())
            try:
                with suppress_logs(logging.ERROR):  # The trial run has given the warnings.
                    self._app = stack.enter_context(self.open_app(self.shared_folder))
            except MetatdError as error:
                log.error(error)
                await send({"type": "lifespan.startup.failed"})
                return
            stack.enter_context(_tuned_for_serving(self.workers))
            await send({"type": "lifespan.startup.complete"})
            await receive()  # The stop.
        await send({"type": "lifespan.shutdown.complete"})

    @contextmanager
    def _ending_with_the_supervisor(self) -> Iterator[None]:
        """uvicorn's workers would outlive a killed supervisor, and keep the port and its files."""
        supervisor = multiprocessing.parent_process()
        assert supervisor is not None

        def stop_when_it_ends() -> None:
            supervisor.join()
            signal.raise_signal(signal.SIGTERM)

        threading.Thread(target=stop_when_it_ends, daemon=True).start()
        try:
            yield
        finally:
            if not supervisor.is_alive():
                shutil.rmtree(self.shared_folder, ignore_errors=True)


class _PipeHandler(logging.Handler):
    """A worker's end of the log. A multiprocessing.Queue would stay locked if a worker died."""

    def __init__(self, pipe: Connection) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # The supervisor has ended.
            self._pipe.send((record.levelno, record.getMessage()[:_MAX_LOG_CHARACTERS]))


@contextmanager
def _logs_from_workers() -> Iterator[Connection]:
    """Yields a pipe whose messages are logged here, where the caller has set up logging."""
    reader, writer = multiprocessing.Pipe(duplex=False)

    def relay() -> None:
        with reader, suppress(EOFError):
            while True:
                level, message = reader.recv()
                log.log(level, message)

    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield writer
    finally:
        writer.close()
        thread.join()

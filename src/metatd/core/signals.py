"""The operating system's signals that ask a program to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = "SIGTERM", "SIGHUP", "SIGBREAK"  # The last is Windows's, for Ctrl-Break.


@contextmanager
def on_termination(handle: Callable[[int], None]) -> Iterator[None]:
    """Calls `handle` with the signal's number. One that is ignored, as under nohup, stays so."""
    previous_handlers = {}
    if threading.current_thread() is threading.main_thread():  # No other may set a handler.
        for name in _NAMES:
            number = getattr(signal, name, None)
            if number is not None and signal.getsignal(number) not in (signal.SIG_IGN, None):
                previous_handlers[number] = signal.signal(number, lambda sent, _: handle(sent))
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)

"""The signals by which a system asks a program to end."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_NAMES = "SIGTERM", "SIGHUP", "SIGBREAK"  # The last is Windows's, for Ctrl-Break.


@contextmanager
def on_termination(handle: Callable[[int], None]) -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so. Only the main thread hears any."""
    in_main = threading.current_thread() is threading.main_thread()
    known = [getattr(signal, name) for name in _NAMES if in_main and hasattr(signal, name)]
    before = {
        n: signal.getsignal(n) for n in known if signal.getsignal(n) not in (signal.SIG_IGN, None)
    }
    for number in before:
        signal.signal(number, lambda number, _: handle(number))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

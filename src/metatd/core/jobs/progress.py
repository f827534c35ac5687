"""A progress bar on standard error, shown only on a terminal and only for slow work."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_QUIET_SECONDS = 0.5
_terminal = threading.Lock()  # Only one bar is shown at a time.

# Each hears of all progress in this process: the title, the work done and the total.
listeners: list[Callable[[str, float, float | None], None]] = []


@contextmanager
def progress(title: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Yields a function that adds to the work done."""
    done = 0.0
    with _bar(title, total) as advance_bar:

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            advance_bar(amount)
            for listener in listeners if title else ():
                listener(title, done, total)

        yield advance


@contextmanager
def _bar(title: str, total: float | None) -> Iterator[Callable[[float], None]]:
    if not (title and sys.stderr and sys.stderr.isatty() and _terminal.acquire(blocking=False)):
        yield lambda amount: None
        return
    with ExitStack() as stack:
        stack.callback(_terminal.release)
        from rich import progress as rich
        from rich.console import Console

        amount_done = "{task.completed:,.0f}" if total is None else "{task.percentage:.0f}%"
        bar = rich.Progress(
            title,
            rich.BarColumn(),
            amount_done,
            rich.TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        task = bar.add_task(title, total=total)
        start = time.monotonic()

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            if not bar.live.is_started and time.monotonic() > start + _QUIET_SECONDS:
                stack.enter_context(bar)

        yield advance

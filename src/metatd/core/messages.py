"""Wording for errors and log messages.

A message names a setting by its flag, such as `--back-off`. A Python function sets
`message_translator`, which turns each flag into the keyword that its caller can type.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice

message_translator: ContextVar[Callable[[str], str] | None] = ContextVar("translator", default=None)


def _translate_record(record: logging.LogRecord) -> bool:
    if translate := message_translator.get():
        record.msg = translate(str(record.msg))
    return True


def get_logger(name: str) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.addFilter(_translate_record)
    return logger


@contextmanager
def suppress_logs(level: int) -> Iterator[None]:
    """Logs only `level` and above, for repeated work that would say the same each time."""
    logger = logging.getLogger("metatd")
    level_before = logger.level
    logger.setLevel(max(level, logger.getEffectiveLevel()))
    try:
        yield
    finally:
        logger.setLevel(level_before)


def quote(text: object, longest: int = 60) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= longest else shown[:longest] + "...")


def quote_list(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted."""
    first = [quote(item) for item in islice(items, most + 1)]
    return ", ".join([*first[:most], "..."] if len(first) > most else first)


def plural(count: int, singular: str, irregular: str = "") -> str:
    """The count with its noun, such as "1 row" or "2,000 rows"."""
    if count == 1:
        return f"1 {singular}"
    return f"{count:,} {irregular or singular + 's'}"


@dataclass
class ExampleCounter:
    """How often something happened, with the first few examples."""

    count: int = 0
    examples: list[str] = field(default_factory=list)

    def add(self, example: str) -> None:
        self.count += 1
        if len(self.examples) < 5:
            self.examples.append(example)

    def __str__(self) -> str:
        shown = "; ".join(self.examples)
        more = self.count - len(self.examples)
        return f"{shown}; and {more:,} more" if more else shown

"""Plain output. Nothing here reads markup, so users' text stays text."""

import json
import logging
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from metatd.io.terminal import printable


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def say(text: str = "") -> None:
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def shown(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
    if isinstance(value, list | tuple):
        return ", ".join(map(shown, value)) or "-"
    return "-" if value is None else printable(" ".join(str(value).split()))


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def say_table(rows: Iterable[Sequence[Any]], indent: str = "") -> None:
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (w - _width(cell)) for cell, w in zip(row, widths, strict=True))
        say((indent + "  ".join(padded)).rstrip())


def say_records(records: Sequence[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for record in records for name in record))
    say_table([[n.replace("_", " ") for n in names], *([r.get(n) for n in names] for r in records)])


def say_summary(summary: dict[str, Any], titles: dict[str, str], most: int = 10) -> None:
    """Counts first, and then the start of each list that has a title."""
    counts = [row for value in summary.values() if isinstance(value, dict) for row in value.items()]
    say_table([("rows", summary["rows"]), *counts])
    for name, title in titles.items():
        if rows := summary[name]:
            say(f"\n{title}:")
            say_records(
                [
                    {k: v[:40] if isinstance(v, str) else v for k, v in row.items()}
                    for row in rows[:most]
                ]
            )
            if len(rows) > most:
                say(f"and {len(rows) - most:,} more, which --json lists")


def say_json(value: Any) -> None:
    say(json.dumps(value, indent=2))

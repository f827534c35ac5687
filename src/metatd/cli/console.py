"""Plain output. Nothing here reads markup, so users' text stays text."""

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from metatd.io.terminal import printable


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        print(prefix + printable(record.getMessage()), file=sys.stderr)


def echo(text: str = "") -> None:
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


def echo_table(rows: Iterable[Sequence[Any]], indent: str = "") -> None:
    cells = [[shown(value) for value in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = map(set_cell_size, row, widths)
        echo((indent + "  ".join(padded)).rstrip())


def echo_records(records: Sequence[dict[str, Any]]) -> None:
    names = list(dict.fromkeys(name for record in records for name in record))
    header = [name.replace("_", " ") for name in names]
    rows = [[record.get(name) for name in names] for record in records]
    echo_table([header, *rows])


def echo_summary(summary: dict[str, Any], titles: dict[str, str], most: int = 10) -> None:
    """Counts first, and then the start of each list that has a title."""
    counts = [row for value in summary.values() if isinstance(value, dict) for row in value.items()]
    echo_table([("rows", summary["rows"]), *counts])
    for name, title in titles.items():
        records = summary[name]
        if not records:
            continue
        echo(f"\n{title}:")
        echo_records(list(map(_shortened, records[:most])))
        if len(records) > most:
            echo(f"and {len(records) - most:,} more, which --json lists")


def _shortened(record: dict[str, Any]) -> dict[str, Any]:
    return {name: cell[:40] if isinstance(cell, str) else cell for name, cell in record.items()}

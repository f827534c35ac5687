"""JSON Lines: one object on each line."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from metatd.documents import BATCH_SIZE
from metatd.errors import InputError, some
from metatd.io.table import Chunk, Table

log = logging.getLogger(__name__)


class WrittenNumber(str):
    """A JSON number as it was written, since the code 3.10 is not 3.1."""


def _decimal(written: str) -> WrittenNumber | int:
    return int(written[:-2]) if written.endswith(".0") else WrittenNumber(written)


JSON = json.JSONDecoder(parse_float=_decimal)


def read_objects(origin: str, lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = JSON.decode(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise InputError(
                    f"{origin}, line {number}: this is not JSON ({reason})."
                ) from error
            if not isinstance(record, dict):
                raise InputError(f"{origin}, line {number}: each line must be one JSON object.")
            yield number, record


def read_json_lines(origin: str, lines: Iterator[str]) -> Table:
    records = read_objects(origin, lines)
    head = list(islice(records, 4 * BATCH_SIZE))
    if not head:
        raise InputError(f"{origin} is empty.")
    header = list(dict.fromkeys(key for _, record in head for key in record))
    return Table(origin, "JSON Lines", header, _chunks(origin, chain(head, records), header))


def _chunks(
    origin: str, records: Iterator[tuple[int, dict[str, Any]]], header: list[str]
) -> Iterator[Chunk]:
    seen = set(header)
    while batch := list(islice(records, BATCH_SIZE)):
        if late := {key for _, record in batch for key in record} - seen:
            log.warning(f"{origin}: left out {some(sorted(late))}, which the first lines lack.")
            seen |= late
        columns = [[record.get(key) for _, record in batch] for key in header]
        yield Chunk([number for number, _ in batch], columns)

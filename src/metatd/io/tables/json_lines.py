"""JSON Lines, with one object on each line, and JSON that is read whole."""

import json
import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from metatd.core.errors import InputError, some
from metatd.data.documents import BATCH_SIZE
from metatd.io.tables.table import HEADER_SEARCH_ROWS, Chunk, Table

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


def read_json(origin: str, lines: list[str]) -> Any:
    """One JSON value, or a list of objects if the file is JSON Lines after all."""
    try:
        return JSON.decode("".join(lines))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise InputError(
                f"{origin}, line {error.lineno}: this is not JSON ({error.msg})."
            ) from error
    except RecursionError as error:
        raise InputError(f"{origin} is nested too deeply.") from error
    return [record for _, record in read_objects(origin, lines)]


def _records(origin: str, lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects on the lines, or those of one array."""
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    if not "".join(head).lstrip().startswith("["):
        return read_objects(origin, chain(head, lines))
    records = read_json(origin, [*head, *lines])
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{origin} is a JSON array, so each item must be an object.")
    return enumerate(records, 1)


def read_json_lines(origin: str, lines: Iterator[str]) -> Table:
    records = _records(origin, lines)
    head = list(islice(records, 4 * BATCH_SIZE))
    if not head:
        raise InputError(f"{origin} is empty.")
    header = list(dict.fromkeys(key for _, record in head for key in record))
    return Table(origin, "JSON records", header, _chunks(origin, chain(head, records), header))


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

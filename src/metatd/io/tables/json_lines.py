"""JSON Lines, with one object on each line, and JSON that is read whole."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from operator import itemgetter
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import ExampleCounter, get_logger, plural, quote
from metatd.data.documents import in_batches
from metatd.io.cells import MAX_NESTING, column_key
from metatd.io.file_kinds import refuse_markup
from metatd.io.files import numbered_lines
from metatd.io.tables.json_shapes import rows_of_object
from metatd.io.tables.table import HEADER_SEARCH_ROWS, Chunk, Table, bytes_in

log = get_logger(__name__)

Record = dict[str, Any]
SizedRecord = tuple[int, Record, int]  # Its row's number, the record, and its size in bytes.
_SAMPLED_BATCHES = 4  # The keys in these become the columns.
_MAX_RARE_COLUMNS = 200


class WrittenNumber(str):
    """A JSON number as it was written, since the code 3.10 is not 3.1."""


def _decimal(written: str) -> WrittenNumber | int:
    return int(written[:-2]) if written.endswith(".0") else WrittenNumber(written)


DECODER = json.JSONDecoder(parse_float=_decimal)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for item in chain.from_iterable(inner) if isinstance(item, dict | list)]
        if not level:
            return False
    return True


def _parse_object(origin: str, line_number: int, line: str) -> Record:
    try:
        record = DECODER.decode(line)
    except ValueError as error:
        reason = getattr(error, "msg", error)
        raise InputError(f"{origin}, line {line_number}: this is not JSON ({reason}).") from error
    except RecursionError as error:
        raise InputError(f"{origin}, line {line_number}: this is nested too deeply.") from error
    if not isinstance(record, dict):
        raise InputError(f"{origin}, line {line_number}: each line must be one JSON object.")
    if line.count("[") + line.count("{") > MAX_NESTING and _is_too_deep(record):
        raise InputError(f"{origin}, line {line_number}: this is nested too deeply.")
    return record


def read_objects(origin: str, lines: Iterable[str]) -> Iterator[tuple[int, Record]]:
    for line_number, line in numbered_lines(lines, keep_empty=False):
        yield line_number, _parse_object(origin, line_number, line)


def read_json(origin: str, lines: list[str]) -> Any:
    """One JSON value, or a list of objects if the file is JSON Lines after all."""
    try:
        return DECODER.decode("".join(lines))
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" in error.doc[: error.pos].strip():
            raise InputError(
                f"{origin}, line {error.lineno}: a second JSON value starts here. Put the records "
                "in one array, or each on a single line."
            ) from error
        if error.msg != "Extra data":
            raise InputError(
                f"{origin}, line {error.lineno}: this is not JSON ({error.msg})."
            ) from error
    except ValueError as error:  # A whole number of thousands of digits.
        raise InputError(f"{origin} has a number that is too long to read.") from error
    except RecursionError as error:
        raise InputError(f"{origin} is nested too deeply.") from error
    return [record for _, record in read_objects(origin, lines)]


def require_record(where: str, value: Any) -> Record:
    if not isinstance(value, dict):
        raise InputError(f"{where}: each item must be an object.")
    if _is_too_deep(value):
        raise InputError(f"{where}: this is nested too deeply.")
    return value


def records_in(
    origin: str, lines: Iterator[str], wanted_keys: Collection[str], keep_empty: bool
) -> Iterator[SizedRecord]:
    """The objects on the lines, or the rows of one array or object."""
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    refuse_markup(origin, "".join(head[:5]))
    filled = [line.strip() for line in head if line.strip()]
    if _is_one_value(filled):
        value = read_json(origin, [*head, *lines])
        items = rows_of_object(value, wanted_keys) if isinstance(value, dict) else value
        for item_number, item in enumerate(items, 1):
            record = require_record(f"{origin}, item {item_number}", item)
            yield item_number, record, bytes_in(list(record.values()))
    else:
        for line_number, line in numbered_lines(chain(head, lines), keep_empty):
            record = _parse_object(origin, line_number, line) if line else {}
            yield line_number, record, len(line)


def _is_one_value(first_lines: list[str]) -> bool:
    """An array, an object alone on its line, or one that goes on after its first line."""
    first = first_lines[0] if first_lines else ""
    if first.startswith("{"):
        goes_on = first.endswith(("{", "[", ",", ":")) and not first.endswith("},")
        return goes_on or len(first_lines) == 1
    return first.startswith("[")


def read_json_lines(
    origin: str, lines: Iterator[str], wanted_keys: Collection[str] = (), keep_empty: bool = False
) -> Table:
    return table_of_records(origin, records_in(origin, lines, wanted_keys, keep_empty), wanted_keys)


def table_of_records(
    origin: str, records: Iterator[SizedRecord], wanted_keys: Collection[str]
) -> Table:
    """The columns are the keys of the first records, less very rare ones that are not wanted."""
    first_batches = islice(in_batches(records, itemgetter(2)), _SAMPLED_BATCHES)
    head = list(chain.from_iterable(first_batches))
    if not head:
        raise InputError(f"{origin} is empty.")
    counts = Counter(key for _, record, _ in head for key in record)
    # If each rare key were a column, rows that all bring new keys would take quadratic time.
    commonest = dict(counts.most_common(_MAX_RARE_COLUMNS))
    header = [
        key
        for key, count in counts.items()
        if key in commonest or 10 * count >= len(head) or column_key(key) in wanted_keys
    ]
    return Table(origin, "JSON records", header, _chunks(origin, chain(head, records), header))


def _chunks(origin: str, records: Iterator[SizedRecord], header: list[str]) -> Iterator[Chunk]:
    left_out = ExampleCounter()
    for batch in in_batches(records, lambda sized: sized[2] + 8 * len(header)):
        columns: dict[str, list[Any]] = {key: [None] * len(batch) for key in header}
        for index, (row_number, record, _) in enumerate(batch):
            for key, value in record.items():
                if key in columns:
                    columns[key][index] = value
                else:
                    left_out.add(f"{quote(key)} in row {row_number}")
        yield Chunk([row_number for row_number, _, _ in batch], list(columns.values()))
    if left_out.count:
        log.warning(
            f"{origin}: left out {plural(left_out.count, 'value')} whose keys the first rows lack "
            f"or seldom have: {left_out}."
        )

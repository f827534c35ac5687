"""A table's cells and types as JSON, so that an export gives back what was uploaded."""

import io
import json
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from metatd.io.cells import PaddedNumber, SheetCell, as_text, is_list
from metatd.storage.ledger_schema import storable

_PYTHON_TYPES = (str, bool, int, float, date, datetime, time, timedelta)
_FROM_JSON: dict[str, Callable[[Any], Any]] = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
    "decimal": Decimal,
    "bytes": bytes.fromhex,
    "object": dict,
    "sheet": lambda parts: _sheet_cell(SheetCell, *parts),
    "padded": lambda parts: _sheet_cell(PaddedNumber, *parts),
}
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def cells_as_json(cells: Sequence[Any]) -> str:
    return storable(_encode([cell if type(cell) is str else _plain(cell) for cell in cells]))


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=_restored)


def _plain(cell: Any) -> Any:
    """What JSON lacks becomes an object, whose one key names its kind."""
    if cell is None or type(cell) in (str, bool, int, float):
        return cell
    if isinstance(cell, SheetCell):
        kind = "padded" if isinstance(cell, PaddedNumber) else "sheet"
        return {kind: [str(cell), _plain(cell.value)]}
    if isinstance(cell, bytes):
        return {"bytes": cell.hex()}
    if isinstance(cell, dict):
        return {"object": [[str(key), _plain(value)] for key, value in cell.items()]}
    if is_list(cell):
        return list(map(_plain, cell))
    if not as_text(cell):  # Such as pandas's NaT, which is a datetime.
        return None
    for moment_type in (datetime, date, time):
        if isinstance(cell, moment_type):
            return {moment_type.__name__: cell.isoformat()}
    if isinstance(cell, timedelta):
        return {"timedelta": [cell.days, cell.seconds, cell.microseconds]}
    if isinstance(cell, Decimal):
        return {"decimal": str(cell)}
    return as_text(cell)


def _restored(tagged: dict[str, Any]) -> Any:
    [(kind, value)] = tagged.items()
    return _FROM_JSON[kind](value)


def _sheet_cell(kind: type[SheetCell], text: str, value: Any) -> SheetCell:
    cell = kind(text)
    cell.value = value
    return cell


def type_as_text(column_type: Any) -> str:
    """A Python type by its name, and a Polars one as an empty Parquet file in hexadecimal."""
    if any(column_type is known for known in _PYTHON_TYPES):
        return str(column_type.__name__)
    import polars as pl

    content = io.BytesIO()
    pl.DataFrame(schema={"column": column_type}).write_parquet(content)
    return content.getvalue().hex()


def type_from_text(text: str) -> Any:
    for known in _PYTHON_TYPES:
        if known.__name__ == text:
            return known
    import polars as pl

    return pl.read_parquet(io.BytesIO(bytes.fromhex(text))).dtypes[0]

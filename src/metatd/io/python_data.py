"""Documents from Python objects: lists, arrays, pandas and Polars columns, sparse matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.core.sparse import CsrMatrix
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, Texts
from metatd.io.cells import MAX_NESTING, as_id, as_labels, as_text, column_key, is_list
from metatd.io.documents.machine_labels import machine_labelled
from metatd.io.documents.side_columns import as_weights, warn_of_missing_field

log = get_logger(__name__)

_NUMBERS = (int, float, np.bool_, Decimal, Real)
_PLAIN = {str, int, float, bool, type(None)}


def column_names(data: Any) -> list[Any] | None:
    """The columns of a data frame, an Arrow table or a dict of columns."""
    if isinstance(data, Mapping):
        return list(data)
    if hasattr(type(data), "column_names"):
        return list(data.column_names)
    return list(data.columns) if hasattr(data, "columns") else None


def unnamed_columns(data: Any, content: Content) -> int:
    """For `Columns.unnamed`, given training data and what was read from it."""
    return len(content.columns) if isinstance(content, Texts) and not column_names(data) else 0


def listed(data: Any, what: str) -> list[Any]:
    if type(data) is list:
        return data
    if not is_list(data):
        raise InputError(f"The {what} must be a list or a column, not {type(data).__name__}.")
    if getattr(data, "ndim", 1) > 1 and hasattr(data, "columns"):
        raise InputError(f"Several columns are named {quote(data.columns[0])}.")
    if str(getattr(data, "dtype", "")).lower() == "float32":
        return list(np.asarray(data))  # As a Python float, 1.1 would be 1.100000023841858.
    if hasattr(data, "to_pylist"):
        return list(data.to_pylist())
    return data.to_list() if hasattr(data, "to_list") else list(data)


def _check_cells(cells: Sequence[Any], what: str) -> None:
    """Refuses what would be read as its printed form."""

    def fits(cell: Any, depth: int = 0) -> bool:
        if type(cell) in _PLAIN:
            return True
        if isinstance(cell, Mapping) or hasattr(cell, "tocsr"):
            return False
        if isinstance(cell, list | tuple):
            return depth > MAX_NESTING or all(fits(item, depth + 1) for item in cell)
        kind: Any = type(cell)
        spelt = kind.__str__ is not object.__str__ or isinstance(cell, _NUMBERS)
        return spelt or is_list(cell) or not as_text(cell)

    kinds = set(map(type, cells))
    if kinds <= {list, tuple}:
        kinds = set(map(type, chain.from_iterable(cells)))
    for row, cell in enumerate(() if kinds <= _PLAIN else cells, 1):
        if not fits(cell):
            raise InputError(
                f"The data, row {row}: expected a {what}, and found the {type(cell).__name__} "
                f"{quote(cell)}. Pass the {what}s themselves, a data frame, or one matrix."
            )


def _cells_named(data: Any, name: str, needed: bool = True) -> list[Any] | None:
    names = column_names(data) or []
    found = [x for x in names if x == name] or [
        x for x in names if column_key(x) == column_key(name)
    ]
    if needed and not found:
        has = (
            f"It has: {quote_list(names, 10)}."
            if names
            else "Pass a data frame or a dict of columns."
        )
        raise InputError(f"The data has no column {quote(name)}. {has}")
    return listed(data[found[0]], "cells") if found else None


def as_content(
    data: Any, columns: Columns | None = None, extra_columns: Sequence[str] = ()
) -> Content:
    """From a table, its texts, fields and `extra_columns`. With no `columns`, all are text."""
    content, cells = _main_content(data, columns), {}
    for name in dict.fromkeys([*extra_columns, *(columns.field if columns else ())]):
        if (found := _cells_named(data, name, name in extra_columns)) is None:
            warn_of_missing_field("The data", name)
        elif len(found) != len(content):
            raise InputError("The data needs columns, all of the same length.")
        else:
            cells[name] = tuple(map(as_id, found))
    if cells and not isinstance(content, Texts):
        raise InputError(
            f"The column {quote_list(cells)} goes beside a text, and the data is numbers."
        )
    return (
        replace(content, extra_columns=cells) if cells and isinstance(content, Texts) else content
    )


def _main_content(data: Any, columns: Columns | None) -> Content:
    if hasattr(data, "tocsr"):
        return _as_rows(data)
    if (names := column_names(data)) is not None:
        chosen = names if columns is None else _text_columns(data, names, columns)
        return _from_columns([listed(data[name], "texts") for name in chosen])
    if len(shape := getattr(data, "shape", ())) > 1:
        if (data := np.asarray(data)).dtype.kind in "biufc" or len(shape) > 2:
            return _as_rows(data)
        return _from_columns([list(column) for column in data.T])
    items = listed(data, "texts")
    if not items or not is_list(items[0]) or hasattr(items[0], "tocsr"):
        return _as_texts([items])
    if not all(is_list(item) and len(item) == len(items[0]) for item in items):
        raise InputError("Each document must have the same number of columns.")
    return _from_columns([list(column) for column in zip(*items, strict=True)])


def _text_columns(table: Any, names: list[Any], columns: Columns) -> list[Any]:
    """By name where the model and the table both have names, and otherwise by position."""
    if all(own in names for own in columns.text):
        return list(columns.text)
    exact, loose = ({key(name): name for name in names} for key in (str, column_key))
    found = {own: exact.get(own, loose.get(column_key(own))) for own in columns.text}
    if not (missing := [own for own, name in found.items() if name is None]):
        return list(found.values())
    numbers = (_is_numeric(listed(table[name], "texts")) for name in names)
    if columns.text == Columns.text and len(names) > 1 and all(numbers):
        return names  # A matrix, whose width is checked.
    if names == list(range(columns.unnamed or len(columns.text))):
        return names
    if len(names) == columns.unnamed:
        log.warning(
            f"There is no column {quote_list(missing)}, so the text is read from "
            f"{quote_list(names)}."
        )
        return names
    raise InputError(
        f"The data has no column {quote_list(missing)}, which the model reads. "
        f"It has: {quote_list(names, 10)}. Rename a column, or pass the texts themselves."
    )


def _is_numeric(column: Sequence[Any]) -> bool:
    return bool(column) and all(isinstance(cell, _NUMBERS) and cell == cell for cell in column)


def _from_columns(columns: list[list[Any]]) -> Content:
    if len({len(column) for column in columns}) != 1:
        raise InputError("The data needs columns, all of the same length.")
    if columns[0] and type(columns[0][0]) is str:
        return _as_texts(columns)
    if all(map(_is_numeric, columns)):
        return _as_rows(np.array(columns, float).T)
    texts = _as_texts(columns)
    given = (
        cell
        for pair in zip(columns, texts.columns, strict=True)
        for cell, text in zip(*pair, strict=True)
        if text or isinstance(cell, str)
    )
    # Numbers with gaps would otherwise be learnt by their spelling.
    if len(columns) > 1 and any(texts.joined()) and all(isinstance(c, _NUMBERS) for c in given):
        raise InputError("The matrix holds NaN, or cells with no value.")
    return texts


def _as_texts(columns: list[list[Any]]) -> Texts:
    def texts_in(cells: list[Any]) -> tuple[str, ...]:
        if set(map(type, cells)) <= {str}:
            return tuple(cells)
        _check_cells(cells, "text")
        return tuple(map(as_text, cells))

    texts = Texts(tuple(map(texts_in, columns)))
    texts.check_lengths("The data", range(1, len(texts) + 1))
    return texts


def _as_rows(data: Any) -> CsrMatrix:
    from scipy.sparse import csr_array

    if data.ndim != 2 or data.shape[1] >= 2**31:
        raise InputError(f"A matrix needs two axes and under 2**31 columns, not {data.shape}.")
    if data.dtype.kind == "c":
        raise InputError("The matrix holds complex numbers.")
    with np.errstate(over="ignore"):
        matrix = csr_array(data.astype(np.float32, copy=False))
    if not (matrix.has_canonical_format and matrix.data.all()):
        matrix = matrix.copy()  # The caller's stays as it is.
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise InputError("The matrix holds NaN, infinity, or a value too large for 32 bits.")
    return CsrMatrix.from_scipy(matrix)


def _label_cells(labels: Any) -> list[Any]:
    """In a 0/1 matrix or table, each column is a class."""
    if hasattr(labels, "tocsr"):
        return CsrMatrix.from_scipy(labels != 0).tolists()
    if (names := column_names(labels)) is not None:
        columns = [listed(labels[name], "labels") for name in names]
    elif isinstance(labels, np.ndarray) and labels.ndim == 2:
        names, columns = list(range(labels.shape[1])), list(map(list, np.asarray(labels).T))
    else:
        return listed(labels, "labels")
    if len({len(column) for column in columns}) > 1:
        raise InputError("The label columns must all have the same length.")
    rows = zip(*columns, strict=True)
    if len(columns) > 1 and all(_is_numeric(c) and set(c) <= {0, 1} for c in columns):
        return [[name for name, cell in zip(names, row, strict=True) if cell] for row in rows]
    return list(rows)


def _labels_of(cells: list[Any], separator: str) -> list[tuple[str, ...]]:
    """Each distinct string or whole number is read only once."""
    kinds = set(map(type, cells))
    if kinds <= {str, int}:
        read = {cell: as_labels(cell, separator) for cell in set(cells)}
        return [read[cell] for cell in cells]
    if kinds <= {list, tuple} and set(map(type, chain.from_iterable(cells))) <= {str, int}:
        id_of = {item: as_id(item) for item in set(chain.from_iterable(cells))}.__getitem__
        return [tuple(dict.fromkeys(filter(None, map(id_of, cell)))) for cell in cells]
    return [as_labels(cell, separator) for cell in cells]


def as_documents(
    texts: Any,
    labels: Any,
    columns: Columns,
    extra_columns: Sequence[str] = (),
    weight: Any = None,
    group: Any = None,
) -> Documents:
    """`weight` and `group` name a column, or hold a value for each row.

    Without them, those that `columns` remembers are taken if the data has them.
    """
    content = as_content(texts, columns, extra_columns)
    rows = range(1, len(content) + 1)

    def for_each_row(given: Any, remembered: str | None, what: str) -> list[Any] | None:
        if given is None:
            return _cells_named(texts, remembered, False) if remembered else None
        cells = _cells_named(texts, given) if isinstance(given, str) else listed(given, f"{what}s")
        if cells is None or len(cells) != len(rows):
            count = plural(len(cells or ()), what)
            raise InputError(f"There are {plural(len(rows), 'text')} and {count}.")
        return cells

    _check_cells(cells := for_each_row(_label_cells(labels), None, "label") or [], "label")
    weights = for_each_row(weight, columns.weight, "weight")
    groups = for_each_row(group, columns.group, "group")
    return Documents(
        content,
        _labels_of(cells, columns.label_separator),
        "the data",
        rows,
        weights=None if weights is None else as_weights(weights, "The data", rows),
        groups=None if groups is None else list(map(as_id, groups)),
        by_machine=machine_labelled(
            [str(getattr(labels, "name", ""))],
            partial(_cells_named, texts, needed=False),
            len(rows),
        ),
    )

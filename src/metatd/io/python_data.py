"""Documents from Python objects: lists, arrays, pandas and Polars columns, sparse matrices."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial
from itertools import chain, compress
from numbers import Real
from typing import Any

import numpy as np

from metatd.core.errors import InputError
from metatd.core.messages import get_logger, plural, quote, quote_list
from metatd.core.sparse import CsrMatrix
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, Texts, texts_of
from metatd.io.cells import MAX_NESTING, as_id, as_text, column_key, is_list
from metatd.io.dates import DATE_COLUMN, sortable_dates
from metatd.io.documents.machine_labels import machine_labelled
from metatd.io.documents.side_columns import warn_of_missing_field
from metatd.io.documents.weights import WeightColumn
from metatd.io.label_cells import LabelColumn, LabelColumns, Labels

log = get_logger(__name__)

_NUMBERS = (int, float, np.bool_, Decimal, Real)
_PLAIN = {str, int, float, bool, type(None)}


def _is_from_a_library(data: Any) -> bool:
    """Asking narwhals costs an import, which plain lists and arrays can do without."""
    return type(data).__module__.partition(".")[0] not in ("builtins", "numpy", "scipy")


def column_names(data: Any) -> list[Any] | None:
    """The columns of a data frame of any kind, or of a dict of columns."""
    if isinstance(data, Mapping):
        return list(data)
    if not _is_from_a_library(data):
        return None
    import narwhals

    try:
        frame = narwhals.from_native(data, eager_only=True, pass_through=True)
    except narwhals.exceptions.DuplicateError as error:
        name = next(name for name, count in Counter(data.columns).items() if count > 1)
        raise InputError(f"Several columns are named {quote(name)}.") from error
    return frame.columns if isinstance(frame, narwhals.DataFrame) else None


def unnamed_columns(data: Any, content: Content) -> int:
    """For `Columns.unnamed`, given training data and what was read from it."""
    texts = texts_of(content)
    return 0 if texts is None or column_names(data) else len(texts.columns)


def listed(data: Any, what: str) -> list[Any]:
    """A column of any kind as a list of Python values."""
    if type(data) is list:
        return data
    if not is_list(data) or type(data).__name__ == "LazyFrame":
        advice = " Collect it first." if hasattr(data, "collect") else ""
        kind = type(data).__name__
        raise InputError(f"The {what} must be a list or a column, not {kind}.{advice}")
    if not _is_from_a_library(data):
        return list(data)
    import narwhals

    series = narwhals.from_native(data, series_only=True, pass_through=True)
    if not isinstance(series, narwhals.Series):  # Such as a pandas index, or one Arrow array.
        return list(data.to_pylist() if hasattr(data, "to_pylist") else data)
    if series.dtype == narwhals.Float32:
        return list(series.to_numpy())  # As a Python float, 1.1 would be 1.100000023841858.
    return series.to_list()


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
    if kinds <= _PLAIN:
        return
    for row, cell in enumerate(cells, 1):
        if not fits(cell):
            raise InputError(
                f"The data, row {row}: expected a {what}, and found the {type(cell).__name__} "
                f"{quote(cell)}. Pass the {what}s themselves, a data frame, or one matrix."
            )


def _cells_named(data: Any, name: str, needed: bool = True) -> list[Any] | None:
    names = column_names(data) or []
    if name in names:
        return listed(data[name], "cells")
    for candidate in names:
        if column_key(candidate) == column_key(name):
            return listed(data[candidate], "cells")
    if not needed:
        return None
    advice = "Pass a data frame or a dict of columns."
    if names:
        advice = f"It has: {quote_list(names, 10)}."
    raise InputError(f"The data has no column {quote(name)}. {advice}")


def as_content(
    data: Any, columns: Columns | None = None, extra_columns: Sequence[str] = ()
) -> Content:
    """From a table, its texts, fields and `extra_columns`. With no `columns`, all are text."""
    content = _main_content(data, columns)
    extra_cells = {}
    for name in dict.fromkeys([*extra_columns, *(columns.field if columns else ())]):
        cells = _cells_named(data, name, needed=name in extra_columns)
        if cells is None:
            warn_of_missing_field("The data", name)
        elif len(cells) != len(content):
            raise InputError("The data needs columns, all of the same length.")
        else:
            extra_cells[name] = tuple(map(as_id, cells))
    if not extra_cells:
        return content
    if (texts := texts_of(content)) is None:
        raise InputError(
            f"The column {quote_list(extra_cells)} goes beside a text, and the data is numbers."
        )
    return replace(texts, extra_columns=extra_cells)


def _main_content(data: Any, columns: Columns | None) -> Content:
    if hasattr(data, "tocsr"):
        return _as_matrix(data)
    if (names := column_names(data)) is not None:
        chosen = names if columns is None else _text_columns(data, names, columns)
        return _from_columns([listed(data[name], "texts") for name in chosen])
    if len(shape := getattr(data, "shape", ())) > 1:
        if (data := np.asarray(data)).dtype.kind in "biufc" or len(shape) > 2:
            return _as_matrix(data)
        return _from_columns([list(column) for column in data.T])
    items = listed(data, "texts")
    if not items or not is_list(items[0]) or hasattr(items[0], "tocsr"):
        return _as_texts([items])
    if not all(is_list(item) and len(item) == len(items[0]) for item in items):
        raise InputError("Each document must have the same number of columns.")
    return _from_columns([list(column) for column in zip(*items, strict=True)])


def _text_columns(table: Any, names: list[Any], columns: Columns) -> list[Any]:
    """By name where the model and the table both have names, and otherwise by position."""
    if all(name in names for name in columns.text):
        return list(columns.text)
    by_spelling = {str(name): name for name in names}
    by_key = {column_key(name): name for name in names}
    matches = {name: by_spelling.get(name, by_key.get(column_key(name))) for name in columns.text}
    missing = [name for name, match in matches.items() if match is None]
    if not missing:
        return list(matches.values())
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
        f"It has: {quote_list(names, 10)}. Name the right one with --text, or pass the texts "
        "themselves."
    )


def _is_numeric(column: Sequence[Any]) -> bool:
    return bool(column) and all(isinstance(cell, _NUMBERS) and cell == cell for cell in column)


def _from_columns(columns: list[list[Any]]) -> Content:
    if len({len(column) for column in columns}) != 1:
        raise InputError("The data needs columns, all of the same length.")
    if columns[0] and type(columns[0][0]) is str:
        return _as_texts(columns)
    if all(map(_is_numeric, columns)):
        return _as_matrix(np.array(columns, float).T)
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


def _as_matrix(data: Any) -> CsrMatrix:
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


def _labels_of(labels: Any, columns: Columns) -> list[Labels]:
    """In a 0/1 matrix or table, each column is a class."""
    if hasattr(labels, "tocsr"):
        return [tuple(map(str, row)) for row in CsrMatrix.from_scipy(labels != 0).tolists()]
    if (names := column_names(labels)) is not None:
        cells = [listed(labels[name], "labels") for name in names]
    elif isinstance(labels, np.ndarray) and labels.ndim == 2:
        names = list(range(labels.shape[1]))
        cells = list(map(list, np.asarray(labels).T))
    else:
        return _labels_in_column(listed(labels, "labels"), columns)
    if len({len(column) for column in cells}) != 1:
        raise InputError("The label columns must all have the same length.")
    if len(cells) > 1 and all(_is_numeric(column) and set(column) <= {0, 1} for column in cells):
        ids = list(map(as_id, names))  # Much quicker, for a wide matrix.
        return [tuple(compress(ids, row)) for row in zip(*cells, strict=True)]
    for column in cells:
        _check_cells(column, "label")
    reader = LabelColumns("The data", names, columns.replace(label_separator=""))
    return reader.labels(range(1, len(cells[0]) + 1), cells)


def _labels_in_column(cells: list[Any], columns: Columns) -> list[Labels]:
    # An object is read or refused by its keys.
    _check_cells([None if _holds_objects(cell) else cell for cell in cells], "label")
    reader = LabelColumn("The data", columns.label_separator, columns.path_separator)
    return reader.labels(range(1, len(cells) + 1), cells)


def _holds_objects(cell: Any) -> bool:
    return isinstance(cell[0] if isinstance(cell, list) and cell else cell, dict)


def _weights_of(cells: list[Any], content: Content, given: Any) -> list[float]:
    """A table may have rows of totals. Weights that are `given` one by one have none."""
    texts = texts_of(content)

    def others_of(row: int) -> list[str]:
        return [column[row] for column in texts.columns] if texts else []

    is_column = texts is not None and (given is None or isinstance(given, str))
    column = WeightColumn("The data")
    weights = column.read(cells, range(1, len(cells) + 1), others_of if is_column else None)
    column.finish()
    return weights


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

    row_labels: list[Labels] = [()] * len(rows)
    if labels is not None:
        row_labels = for_each_row(_labels_of(labels, columns), None, "label") or []
    weights = for_each_row(weight, columns.weight, "weight")
    groups = for_each_row(group, columns.group, "group")
    keys = [column_key(str(name)) for name in column_names(texts) or ()]
    dates = _cells_named(texts, DATE_COLUMN) if keys.count(DATE_COLUMN) == 1 else None
    return Documents(
        content,
        row_labels,
        origin="the data",
        rows=rows,
        weights=None if weights is None else _weights_of(weights, content, weight),
        groups=None if groups is None else list(map(as_id, groups)),
        dates=None if dates is None else sortable_dates(dates),
        by_machine=machine_labelled(
            [str(getattr(labels, "name", ""))],
            column_names(texts) or [],
            partial(_cells_named, texts, needed=False),
            len(rows),
        ),
    )

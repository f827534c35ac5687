"""Documents from Python objects: lists, arrays, pandas and Polars columns, sparse matrices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from metatd.core.arrays import Rows
from metatd.core.errors import InputError, counted
from metatd.data.columns import Columns
from metatd.data.documents import Content, Documents, Texts
from metatd.io.cells import as_labels, as_text, is_list


def column_names(data: Any) -> list[Any] | None:
    """The columns of a data frame or a dict of columns."""
    if isinstance(data, Mapping):
        return list(data)
    return list(data.columns) if hasattr(data, "columns") else None


def _listed(data: Any, what: str) -> list[Any]:
    if not is_list(data):
        raise InputError(f"The {what} must be a list or a column, not {type(data).__name__}.")
    return data.to_list() if hasattr(data, "to_list") else list(data)


def as_content(data: Any, text_columns: Sequence[str] = ()) -> Content:
    """From a table that has all of `text_columns`, only those are taken."""
    if hasattr(data, "tocsr"):
        return _as_rows(data)
    if (names := column_names(data)) is not None:
        chosen = text_columns if text_columns and set(text_columns) <= set(names) else names
        columns = [_listed(data[name], "texts") for name in chosen]
        if columns and all(_is_numeric(column) for column in columns):
            return _as_rows(np.array(columns).T)
        return _as_texts(columns)
    if isinstance(data, np.ndarray) and data.ndim == 2 and data.dtype.kind in "biuf":
        return _as_rows(data)
    items = _listed(data, "texts")
    if not items or not is_list(items[0]):
        return _as_texts([items])
    if not all(is_list(item) and len(item) == len(items[0]) for item in items):
        raise InputError("Each document must have the same number of columns.")
    return as_content(dict(enumerate(zip(*items, strict=True))))


def _is_numeric(column: Iterable[Any]) -> bool:
    numbers = [isinstance(cell, int | float | np.number) and cell == cell for cell in column]
    return bool(numbers) and all(numbers)


def _as_texts(columns: list[list[Any]]) -> Texts:
    if len({len(column) for column in columns}) != 1:
        raise InputError("The text columns must all have the same length.")
    texts = Texts(tuple(tuple(map(as_text, column)) for column in columns))
    texts.check_lengths("The data", range(1, len(texts) + 1))
    return texts


def _as_rows(data: Any) -> Rows:
    from scipy.sparse import csr_array

    if data.ndim != 2 or data.shape[1] >= 2**31:
        raise InputError(f"A matrix needs two axes and under 2**31 columns, not {data.shape}.")
    with np.errstate(over="ignore"):
        matrix = csr_array(data.astype(np.float32))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        raise InputError("The matrix holds NaN, infinity, or a value too large for 32 bits.")
    return Rows.from_scipy(matrix)


def as_documents(texts: Any, labels: Any, columns: Columns) -> Documents:
    content, separator = as_content(texts, columns.text), columns.label_separator
    if hasattr(labels, "tocsr"):
        labels = Rows.from_scipy(labels != 0).tolists()
    elif (names := column_names(labels)) is not None:
        labels = zip(*(_listed(labels[name], "labels") for name in names), strict=True)
    given = [as_labels(cell, separator) for cell in _listed(labels, "labels")]
    if len(given) != len(content):
        raise InputError(
            f"There are {counted(len(content), 'text')} and {counted(len(given), 'label')}."
        )
    return Documents(content, given, "the data", range(1, len(given) + 1))

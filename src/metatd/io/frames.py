"""A command's table as a data frame, of the kind that the caller gave."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

from metatd.core.errors import InputError
from metatd.data.documents import Content, texts_of
from metatd.io.python_data import column_names
from metatd.io.writers import OutputTable, renamed_beside

if TYPE_CHECKING:
    import polars as pl


def as_frame(table: OutputTable, source: Any = None, extends: bool = True) -> Any:
    """A pandas frame or an Arrow table if `source` is one, and otherwise a Polars frame.

    If the table `extends` a frame, that frame's own columns and index stay exactly as they were.
    """
    import polars as pl
    from narwhals.dependencies import is_pandas_dataframe, is_pyarrow_table

    from metatd.io.tables.parquet_writer import as_series

    own = _native_frame(source) if extends else None
    kept = len(column_names(own) or ())
    chunks = list(table.chunks)
    added = [
        as_series(name, table.types[place], list(chain.from_iterable(c[place] for c in chunks)))
        for place, name in enumerate(table.header)
        if place >= kept
    ]
    if own is not None:
        return _extended(own, table.header[:kept], added)
    if is_pandas_dataframe(source):
        return type(source)({column.name: _for_pandas(column) for column in added})
    frame = pl.DataFrame(added)
    return frame.to_arrow() if is_pyarrow_table(source) else frame


def as_own_frame(data: Any, content: Content, text_names: Sequence[str]) -> Any:
    """The caller's frame. Texts that came without one get one."""
    import polars as pl
    from narwhals.dependencies import is_pandas_series

    if is_pandas_series(data):
        return data.to_frame(text_names[0] if data.name is None else data.name)
    if (frame := _native_frame(data)) is not None:
        return frame
    if column_names(data):
        raise InputError(f"Pass a pandas, Polars or Arrow table, not {type(data).__name__}.")
    texts = texts_of(content)
    if texts is None:
        raise InputError("A matrix has no columns to keep. Use predict.")
    if len(texts.columns) == len(text_names):
        columns = dict(zip(text_names, texts.columns, strict=True))
    else:
        columns = {"text": texts.joined()}
    return pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def with_added_columns(frame: Any, added: Mapping[str, Any], rows: Sequence[Sequence[Any]]) -> Any:
    """`added` has each new column's type, and `rows` their cells."""
    from metatd.io.tables.parquet_writer import as_series

    columns = [
        as_series(name, column_type, [row[place] for row in rows])
        for place, (name, column_type) in enumerate(added.items())
    ]
    names = renamed_beside(list(map(str, column_names(frame) or ())), added)
    return _extended(frame, names, columns)


def _native_frame(source: Any) -> Any:
    import polars as pl
    from narwhals.dependencies import is_pandas_dataframe, is_pyarrow_table

    if isinstance(source, dict):
        return pl.DataFrame(source, strict=False)
    is_frame = is_pandas_dataframe(source) or is_pyarrow_table(source)
    return source if is_frame or isinstance(source, pl.DataFrame) else None


def _extended(frame: Any, names: Sequence[str], added: Sequence["pl.Series"]) -> Any:
    """`names` are for the frame's own columns. The frame itself does not change."""
    import polars as pl
    from narwhals.dependencies import is_pandas_dataframe

    if is_pandas_dataframe(frame):
        changed = {old: new for old, new in zip(frame, names, strict=True) if str(old) != new}
        columns = {column.name: _for_pandas(column) for column in added}
        return frame.rename(columns=changed).assign(**columns)
    if isinstance(frame, pl.DataFrame):
        return pl.DataFrame([*map(pl.Series.alias, frame, names), *added])
    frame = frame.rename_columns(list(names))
    for column in added:
        frame = frame.append_column(column.name, column.to_arrow())
    return frame


def _for_pandas(column: "pl.Series") -> Any:
    """With no index of its own, so that it goes by position. Polars's own way needs PyArrow."""
    return column.to_numpy() if column.dtype.is_float() or not len(column) else column.to_list()

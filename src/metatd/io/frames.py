"""A command's table as a data frame."""

from itertools import chain
from typing import Any

from metatd.io.python_data import column_names
from metatd.io.writers import OutputTable


def as_frame(table: OutputTable, source: Any = None, extends: bool = True) -> Any:
    """A pandas frame if `source` is one, and otherwise a Polars one.

    If the table `extends` a frame, that frame's own columns and index stay exactly as they were.
    """
    import polars as pl
    from narwhals.dependencies import is_pandas_dataframe

    from metatd.io.tables.parquet_writer import as_series

    chunks = list(table.chunks)
    header = table.header
    columns = [list(chain.from_iterable(c[place] for c in chunks)) for place in range(len(header))]
    kept = len(column_names(source) or ()) if extends else 0
    if is_pandas_dataframe(source):
        added = dict(zip(header[kept:], columns[kept:], strict=True))
        if extends:
            return source.set_axis(header[:kept], axis=1).assign(**added)
        return type(source)(added)

    series = []
    if kept and isinstance(source, pl.DataFrame | dict):
        frame = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source, strict=False)
        series = [column.alias(name) for column, name in zip(frame, header, strict=False)]
    for place in range(len(series), len(header)):
        series.append(as_series(header[place], table.types[place], columns[place]))
    return pl.DataFrame(series)

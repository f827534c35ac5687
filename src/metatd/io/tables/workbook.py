"""Spreadsheets. Every cell is read as text, so a numeric 111110 is `111110`."""

import fastexcel

from metatd.core.errors import InputError, quote, some
from metatd.core.files import FilePath
from metatd.io.cells import column_key
from metatd.io.files import name_of, reading
from metatd.io.tables.table import HEADER_SEARCH_ROWS, HeaderTest, Row, Table, find_header, table_of


def read_sheets(path: FilePath, sheet: str | None, flag: str) -> dict[str, list[Row]]:
    """The named sheet, which may be a number from 1, or else all of them."""
    origin = name_of(path)
    with reading(path) as file:
        content = file.read()
    try:
        workbook = fastexcel.read_excel(content)
        names = workbook.sheet_names
        if sheet is not None:
            chosen = [name for name in names if column_key(name) == column_key(sheet)]
            chosen = chosen or [name for place, name in enumerate(names, 1) if str(place) == sheet]
            if not chosen:
                raise InputError(
                    f"{origin} has no sheet {quote(sheet)}. {flag} can be {some(names, 30)}."
                )
            names = chosen
        frames = {
            name: workbook.load_sheet(
                name, header_row=None, skip_rows=0, dtypes="string"
            ).to_polars()
            for name in names
        }
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot read {origin} as a spreadsheet: {reason}.") from error
    return {
        name: [(n, [cell or "" for cell in row]) for n, row in enumerate(frame.iter_rows(), 1)]
        for name, frame in frames.items()
    }


def read_workbook(path: FilePath, sheet: str | None, is_header: HeaderTest) -> Table:
    sheets, origin = read_sheets(path, sheet, "--sheet"), name_of(path)
    fitting = [
        n
        for n, rows in sheets.items()
        if find_header(rows[:HEADER_SEARCH_ROWS], is_header) is not None
    ]
    if len(fitting) > 1:
        raise InputError(
            f"Several sheets of {origin} have these columns: {some(fitting, 30)}. "
            "Choose one with --sheet."
        )
    name = fitting[0] if fitting else max(sheets, key=lambda name: len(sheets[name]))
    return table_of(origin, f"sheet {quote(name)}", iter(sheets[name]), is_header)

"""Telling whether a table's first row is a header at all."""

from collections.abc import Sequence

_MIN_ROWS_BELOW = 3


def _is_number(cell: str) -> bool:
    return cell.replace(".", "", 1).isdigit()


def _columns(first: Sequence[str], below: Sequence[Sequence[str]]) -> list[tuple[str, list[str]]]:
    """Each filled cell of the first row, with the filled cells below it."""
    rows = [row for row in below if len(row) == len(first) and row != first]
    return [
        (cell.strip(), [row[position].strip() for row in rows if row[position].strip()])
        for position, cell in enumerate(first)
        if cell.strip()
    ]


def looks_like_header(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether it has a usual heading, or a word above a column of numbers."""
    return any(
        cell.lower() in ("text", "label")
        or (
            len(cells) >= _MIN_ROWS_BELOW
            and all(map(_is_number, cells))
            and not any(map(str.isdigit, cell))
        )
        for cell, cells in _columns(first, below)
    )


def looks_like_data(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether one of its cells comes again below, or is a number as those below are."""
    if looks_like_header(first, below) or all(map(_is_number, filter(None, first))):
        return False
    return any(
        cell in cells or (cells and all(map(_is_number, [cell, *cells])))
        for cell, cells in _columns(first, below)
    )


def numbers_its_columns(first: Sequence[str]) -> bool:
    """As pandas writes a header for columns with no names, and as metatd writes these again."""
    filled = [cell for cell in first if cell]
    return all(map(str.isdigit, filled)) or (
        list(first[:2]) == ["1", "2"] and "predicted_label" in first
    )

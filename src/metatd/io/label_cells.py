"""The labels in a column: plain, separated, in lists or objects, or as 0 and 1 for each class.

What the first rows with labels show of a column's form holds for all its rows.
"""

import re
from collections.abc import Hashable, Mapping, Sequence, Sized
from itertools import chain, compress, islice
from statistics import mode
from typing import Any

from metatd.core.errors import InputError
from metatd.core.messages import quote, quote_list
from metatd.data.columns import Columns
from metatd.io.cells import MAX_NESTING, PATH_SEPARATOR, as_id, as_labels, is_filler, is_list
from metatd.io.printed_lists import parse_printed

Labels = tuple[str, ...]

_LABEL_KEYS = ("uri", "id", "notation", "label")  # As in Annif's subjects.
# `[340.1]` is a code in some lists, and in a column of lists it is a list of one.
_ONE_BARE_ITEM = re.compile(r"""\s*[\[{][^\s,'"\[\]{}]+[\]}]\s*""")
_BITS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
_MARKS = _BITS | {"": False, "no": False, "yes": True, "x": True}
_MIN_MARKS = 0.9  # If this share of the cells say only yes or no, the others are mistakes.
_SAMPLED_CELLS = 4096


def _without_stray_commas(labels: Labels) -> Labels:
    if not any("," in label for label in labels):
        return labels
    return tuple(dict.fromkeys(label.strip(", ") or label for label in labels))


def _bits_of(value: Any) -> list[bool] | None:
    """The value as a list of 0 and 1, if it is one."""
    if not (is_list(value) and hasattr(value, "__len__")) or len(value) < 2:
        return None
    bits = []
    for item in value:
        bit = None if is_list(item) else _BITS.get(as_id(item).lower())
        if bit is None:
            return None
        bits.append(bit)
    return bits


def _bit_count(values: Sequence[Any]) -> int:
    """The number of classes, if most values are lists with a 0 or 1 for each. Otherwise 0."""
    bit_lists = list(filter(None, map(_bits_of, values)))
    # The classes may be called 0 and 1. But no list of them has one twice, and not all have both.
    with_repeats = sum(len(set(bits)) < len(bits) for bits in bit_lists)
    are_one_hot = len(bit_lists) >= _MIN_MARKS * len(values) and [True, False] in bit_lists
    if not (are_one_hot or (with_repeats and 2 * len(bit_lists) > len(values))):
        return 0
    return mode(map(len, bit_lists))


def _is_filled(cell: Any) -> bool:
    if is_list(cell):
        return not isinstance(cell, Sized) or len(cell) > 0
    text = as_id(cell)
    return text != "[]" and not is_filler(text)


def _keys_of(cells: Sequence[Any]) -> Sequence[Hashable] | None:
    """Equal for cells that read alike, which 1 and True do not. None unless all are plain."""
    lists = [cell for cell in cells if type(cell) in (list, tuple)]
    kinds = set(map(type, cells)) - {list, tuple}
    kinds.update(map(type, chain.from_iterable(lists)))
    if not kinds <= {str, int, type(None)}:
        return None
    return [tuple(cell) if type(cell) is list else cell for cell in cells] if lists else cells


class LabelColumn:
    def __init__(self, origin: str, separator: str, path_separator: str | None = None) -> None:
        self._origin = origin
        self._separator = separator
        self._path_separator = path_separator
        self._is_settled = False
        self._holds_lists = False
        self._bit_count = 0  # If each cell is a list with 0 or 1 for each class.

    def labels(self, rows: Sequence[int], cells: Sequence[Any]) -> list[Labels]:
        if not self._is_settled:
            self._settle(cells)
        keys = _keys_of(cells)
        if keys is None:
            return list(map(self._read, rows, cells))
        known: dict[Hashable, Labels] = {}  # Each distinct cell is read only once.
        for row, key, cell in zip(rows, keys, cells, strict=True):
            if key not in known:
                known[key] = self._read(row, cell)
        return [known[key] for key in keys]

    def _settle(self, cells: Sequence[Any]) -> None:
        filled = list(islice(filter(_is_filled, cells), _SAMPLED_CELLS))
        self._is_settled = bool(filled)
        texts = {cell for cell in filled if isinstance(cell, str)}
        printed = [text for text in texts if parse_printed(text) is not None]
        self._holds_lists = len(printed) == len(texts) or any(
            parse_printed(text) and not _ONE_BARE_ITEM.fullmatch(text) for text in printed
        )
        self._bit_count = _bit_count(list(map(self._parsed, filled)))

    def _parsed(self, cell: Any) -> Any:
        if not isinstance(cell, str) or (_ONE_BARE_ITEM.fullmatch(cell) and not self._holds_lists):
            return cell
        if not self._separator and "'" not in cell and '"' not in cell:
            return cell  # The user says that a cell is one label, so `[0, 10]` is a range.
        parsed = parse_printed(cell)
        return cell if parsed is None else parsed

    def _read(self, row: int, cell: Any) -> Labels:
        cell = self._parsed(cell)
        if self._bit_count:
            return self._positions(row, cell)
        if isinstance(cell, str):
            return _without_stray_commas(as_labels(cell, self._separator))
        return _without_stray_commas(tuple(dict.fromkeys(filter(None, self._items(row, cell)))))

    def _positions(self, row: int, cell: Any) -> Labels:
        bits = _bits_of(cell)
        if bits is not None and len(bits) == self._bit_count:
            return tuple(str(position) for position, bit in enumerate(bits) if bit)
        if is_filler(as_id(cell)):
            return ()
        raise InputError(
            f"{self._origin}, row {row}: the other rows have a 0 or 1 for each of "
            f"{self._bit_count} classes, and this one has {quote(cell)}."
        )

    def _items(self, row: int, value: Any, depth: int = 0) -> list[str]:
        if depth > MAX_NESTING:
            raise InputError(f"{self._origin}, row {row}: the labels are nested too deeply.")
        if isinstance(value, Mapping):
            return self._in_object(row, value, depth)
        if not is_list(value):
            return [as_id(value)]
        labels = []
        for item in value:
            if isinstance(item, str):
                labels.append(as_id(item))
            elif is_list(item) and len(item) > 1 and not isinstance(next(iter(item)), Mapping):
                labels.append(self._inner_list(row, item))
            else:
                labels += self._items(row, item, depth + 1)
        return labels

    def _inner_list(self, row: int, items: Any) -> str:
        if self._path_separator is None:
            raise InputError(
                f"{self._origin}, row {row}: the labels hold the inner list {quote(items)}. If "
                f"that is a path from the top, add --path-separator '{PATH_SEPARATOR}'. Otherwise "
                "make each cell one flat list of classes."
            )
        return self._path(items)

    def _path(self, steps: Any) -> str:
        steps = steps if is_list(steps) else [steps]
        return (self._path_separator or PATH_SEPARATOR).join(filter(None, map(as_id, steps)))

    def _in_object(self, row: int, value: Mapping[Any, Any], depth: int) -> list[str]:
        """An answer to one of Label Studio's controls, or an object that names its class."""
        where = f"{self._origin}, row {row}"
        if "start" in value and "end" in value:
            raise InputError(
                f"{where}: the labels mark parts of the text, and a class must be that of the "
                "whole text. Name a column of such classes with --label."
            )
        if is_list(value.get("taxonomy")):
            return list(map(self._path, value["taxonomy"]))
        if is_list(value.get("choices")):  # A nested choice is a path.
            return list(map(self._path, value["choices"]))
        for key in _LABEL_KEYS:
            if value.get(key) not in (None, ""):
                return self._items(row, value[key], depth + 1)
        if not value:
            return []
        raise InputError(
            f"{where}: a label is an object with none of {quote_list(_LABEL_KEYS)}, but "
            f"{quote_list(value)}. Put the classes themselves in the column, as a list."
        )


class LabelColumns:
    """Several columns hold a label each, or else each is a class, and its cells say 0 or 1."""

    def __init__(self, origin: str, names: Sequence[str], columns: Columns) -> None:
        self._origin = origin
        self._names = list(map(as_id, names))
        self._readers = [
            LabelColumn(origin, columns.label_separator, columns.path_separator) for _ in names
        ]
        self._are_classes: bool | None = None if len(names) > 1 else False

    def labels(self, rows: Sequence[int], columns: Sequence[Sequence[Any]]) -> list[Labels]:
        if self._are_classes is None:
            self._are_classes = are_marks(columns)
        if self._are_classes:
            return list(map(self._marked, rows, zip(*columns, strict=True)))
        read = [x.labels(rows, cells) for x, cells in zip(self._readers, columns, strict=True)]
        if len(read) == 1:
            return read[0]
        return [tuple(dict.fromkeys(chain(*labels))) for labels in zip(*read, strict=True)]

    def _marked(self, row: int, cells: Sequence[Any]) -> Labels:
        marks = [_MARKS.get(_mark_of(cell)) for cell in cells]
        if None in marks:
            position = marks.index(None)
            raise InputError(
                f"{self._origin}, row {row}: each label column is a class, with 0 or 1 in its "
                f"cells, and {quote(self._names[position])} has {quote(cells[position])}."
            )
        return tuple(compress(self._names, marks))


def _mark_of(cell: Any) -> str:
    text = str(cell) if is_list(cell) else as_id(cell)
    return "" if is_filler(text) else text.lower()


def are_marks(columns: Sequence[Sequence[Any]]) -> bool | None:
    """Whether the columns say only yes or no. None if they are empty."""
    rows = [list(filter(None, map(_mark_of, cells))) for cells in zip(*columns, strict=True)]
    filled = list(chain.from_iterable(rows))
    if not filled:
        return None
    share = sum(mark in _MARKS for mark in filled) / len(filled)
    if share < (_MIN_MARKS if len(columns) > 2 else 1):
        return False
    # Columns for a first and a second label may have the classes 0 and 1. They have gaps too,
    # and no row has a class twice.
    has_noes = any(_MARKS.get(mark) is False for mark in filled)
    has_gaps = any(0 < len(row) < len(columns) for row in rows)
    return not (has_noes and has_gaps) or any(len(set(row)) < len(row) for row in rows)

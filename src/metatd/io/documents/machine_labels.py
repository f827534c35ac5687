"""Telling people's labels from the machine's, in a file that predict, migrate or merge wrote."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from metatd.io.cells import column_key

_MACHINES_COLUMN = re.compile(r"(previous_)*(predicted_label|predicted_\d+_id|suggested_label)")
# A concordance only rewrites the code that a person gave.
_FROM_PEOPLE = ("person", "given", "concordance")


def machine_labelled(
    label_columns: Sequence[str], cells_of: Callable[[str], Sequence[Any] | None], count: int
) -> list[bool] | None:
    """By row, whether no person gave its label. None if nothing says where the labels are from.

    `cells_of` gives a column of the same rows by its name, if there is one.
    """
    names = [column_key(name) for name in label_columns]
    if any(map(_MACHINES_COLUMN.fullmatch, names)):
        sources = cells_of("predicted_source") or [""] * count
    elif "final_label" in names or cells_of("final_label") is None:  # It may have been renamed.
        sources = cells_of("final_source") or []
    else:
        return None
    return [column_key(source) not in _FROM_PEOPLE for source in sources] or None
